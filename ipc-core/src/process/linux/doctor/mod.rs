//! The doctor's probes of Linux's layers.

mod commands;
mod machine;
mod probes;

use std::fs;
use std::path::{Path, PathBuf};

use nix::unistd::geteuid;
pub(in crate::process) use probes::all as probes;

use crate::Message;
use crate::process::launching::doctor::fixture::Targets;
use crate::process::launching::doctor::probe::{Doctor, PROBE_TIMEOUT, PROBER};
use crate::process::launching::doctor::{Examination, Finding, Subject, Verdict};
use crate::process::{SpawnError, Spawner};
use crate::sandbox::linux::Plan;
use crate::sandbox::{Layer, Policy};

/// A process's user, and those of its namespaces that a probe compares with the doctor's.
#[derive(Debug, Clone, Message)]
pub(in crate::process) struct Identity {
    user: u32,
    namespaces: Vec<PathBuf>,
}

/// That of this process.
impl Default for Identity {
    fn default() -> Self {
        let namespaces = ["user", "ipc", "uts"].into_iter().flat_map(namespace).collect();
        Self { user: geteuid().as_raw(), namespaces }
    }
}

/// Names the kind and the instance.
fn namespace(kind: &str) -> std::io::Result<PathBuf> {
    fs::read_link(Path::new("/proc/self/ns").join(kind))
}

pub(in crate::process) fn examine(
    spawner: Spawner,
    targets: &Targets,
) -> Result<Examination, SpawnError> {
    let (child, _link) = spawner.clone().zygote(&[&PROBER])?.spawn(&PROBER)?;
    let (with_a_view, _link) = spawner.clone().policy(Policy::tolerant()).spawn(&PROBER)?;
    let mut layers = with_a_view.layers().clone();
    layers.extend(child.layers().clone());
    [child, with_a_view].iter().for_each(|child| drop(child.shutdown(PROBE_TIMEOUT)));

    let (doctor, mut probes) = (Doctor { spawner, layers: &layers, targets }, probes());
    for probe in &mut probes {
        let plan = Plan::for_role((probe.policy)(Policy::baseline(), targets));
        probe.needs.extend(plan.needs_paths().then_some(Layer::Landlock));
    }
    let mut findings = [doctor.run(probes)?, commands::examine(&doctor)?].concat();
    // Each subject's findings stand together, where its first one was.
    let subjects = Vec::from_iter(findings.iter().map(|finding| finding.subject));
    findings.sort_by_key(|finding| subjects.iter().position(|&it| it == finding.subject));
    Ok(Examination { findings, layers })
}
