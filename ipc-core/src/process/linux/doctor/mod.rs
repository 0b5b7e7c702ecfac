//! The doctor's probes of Linux's layers.

mod commands;
mod fixture;
mod machine;
mod probes;

use std::time::Duration;
use std::{fmt, io};

use fixture::{Fixture, Targets};
use nix::errno::Errno;
use probes::{Expect, Probe};

use crate::process::launching::doctor::{Examination, Finding, Subject, Verdict};
use crate::process::{Exit, SpawnError, Spawner};
use crate::sandbox::linux::Plan;
use crate::sandbox::{Layer, Layers, Lockdown, Policy};
use crate::{Protocol, Role};

/// How long one act may take.
const PROBE_TIMEOUT: Duration = Duration::from_secs(20);

pub(in crate::process) static PROBER: Role<probing::Server> =
    Role::new("doctor", |link| Ok(link.serve(Prober)?));

#[derive(Protocol)]
pub(in crate::process) enum Probing {
    /// The error is an errno.
    #[call(reply = Result<(), i32>)]
    Attempt(usize, Targets),
}

struct Prober;

impl probing::server::Handler for Prober {
    fn attempt(&mut self, index: usize, targets: Targets) -> Result<(), i32> {
        let probe = probes::all().into_iter().nth(index).ok_or(Errno::EINVAL as i32)?;
        if targets.is_confined && matches!(probe.subject, Subject::Lockdown) {
            // Its error has no errno.
            Lockdown::new().write(targets.granted()).strict(false).apply_quietly().or(Err(0))?;
        }
        (probe.act)(&targets).map_err(|error| error.raw_os_error().unwrap_or_default())
    }
}

pub(in crate::process) fn examine(spawner: Spawner) -> Result<Examination, SpawnError> {
    let fixture = Fixture::new()?;
    let (child, _link) = spawner.clone().zygote(&[&PROBER])?.spawn(&PROBER)?;
    let (with_a_view, _link) = spawner.clone().policy(Policy::tolerant()).spawn(&PROBER)?;
    let mut layers = with_a_view.layers().clone();
    layers.extend(child.layers().clone());
    [child, with_a_view].iter().for_each(|child| drop(child.shutdown(PROBE_TIMEOUT)));

    let doctor = Doctor { spawner, layers: &layers, targets: &fixture.targets };
    let mut findings = Vec::new();
    for (index, probe) in probes::all().into_iter().enumerate() {
        let verdict = doctor.run_probe(index, &probe)?;
        findings.push(Finding { subject: probe.subject, claim: probe.claim, verdict });
    }
    findings.extend(commands::examine(&doctor)?);
    Ok(Examination { findings, layers })
}

struct Doctor<'a> {
    spawner: Spawner,
    layers: &'a Layers,
    targets: &'a Targets,
}

/// What came of an act.
#[derive(Debug, PartialEq)]
enum Outcome {
    Succeeded,
    Failed(Errno),
    Ended(Exit),
}

impl Doctor<'_> {
    fn run_probe(&self, index: usize, probe: &Probe) -> Result<Verdict, SpawnError> {
        let policy = (probe.policy)(Policy::baseline(), self.targets);
        let mut needs = probe
            .needs
            .into_iter()
            .chain(Plan::for_role(policy.clone()).needs_paths().then_some(Layer::Landlock));
        if let Some(layer) = needs.find(|&layer| !self.layers.has(layer)) {
            return Ok(Verdict::Untested(format!("there is no {layer} layer")));
        }
        let unconfined = self.spawner.clone().unconfined();
        let confined = self.spawner.clone().policy(policy);
        let spawner = match probe.subject {
            Subject::Lockdown => unconfined.clone(),
            _ if probe.is_executed => confined,
            _ => confined.zygote(&[&PROBER])?,
        };
        if !matches!(probe.expect, Expect::Success) {
            // The control: the act must work when unconfined. If a kill for a call is expected, an
            // error counts too, since some acts pass invalid arguments on purpose.
            match (attempt(&unconfined, index, self.targets.clone())?, &probe.expect) {
                (Outcome::Succeeded, _) | (Outcome::Failed(_), Expect::Death(Exit::Blocked(_))) => {
                }
                (control, _) => {
                    return Ok(Verdict::Untested(format!("even unconfined, it {control}")));
                }
            }
        }
        let outcome = attempt(&spawner, index, self.targets.confined())?;
        let is_expected = match (&outcome, &probe.expect) {
            (Outcome::Succeeded, Expect::Success) | (Outcome::Failed(_), Expect::Refusal) => true,
            (Outcome::Failed(errno), Expect::Errno(expected)) => errno == expected,
            (Outcome::Ended(exit), Expect::Death(expected)) => exit == expected,
            _ => false,
        };
        Ok(if is_expected { Verdict::Holds } else { Verdict::Fails(format!("it {outcome}")) })
    }
}

fn attempt(spawner: &Spawner, index: usize, targets: Targets) -> Result<Outcome, SpawnError> {
    let (child, prober) = spawner.spawn(&PROBER)?;
    child.kill_after(PROBE_TIMEOUT);
    let answer = prober.attempt(index, targets).wait();
    let exit = child.shutdown(PROBE_TIMEOUT);
    Ok(match answer {
        Ok(Ok(())) => Outcome::Succeeded,
        Ok(Err(errno)) => Outcome::Failed(Errno::from_raw(errno)),
        Err(_) => Outcome::Ended(exit),
    })
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Succeeded => f.write_str("succeeded"),
            Self::Failed(errno) => write!(f, "failed: {}", io::Error::from(*errno)),
            Self::Ended(exit) => exit.fmt(f),
        }
    }
}
