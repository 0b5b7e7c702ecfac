//! The doctor's probes on macOS and Windows.

mod probes;

use std::time::Duration;
use std::{env, fs, net};

use probes::{Probe, Targets};

use crate::capability::SealedBytes;
use crate::process::launching::doctor::{Examination, Finding, Subject, Verdict};
use crate::process::{SpawnError, Spawner};
use crate::sandbox::{Layers, Policy};
use crate::sys::tree;
use crate::{Function, Role};

/// How long one act may take.
const PROBE_TIMEOUT: Duration = Duration::from_secs(20);

/// A probe's index, its targets, and bytes that show that the child can receive shared memory.
type Request = (usize, Targets, SealedBytes);

type Prober = Function<Request, Result<(), String>>;

pub(in crate::process) static PROBER: Role<Prober> =
    Role::function("doctor", |(index, targets, _): Request| {
        let probe = probes::all().into_iter().nth(index).ok_or("there is no such probe")?;
        (probe.act)(&targets).map_err(|error| error.to_string())
    });

pub(in crate::process) fn examine(spawner: Spawner) -> Result<Examination, SpawnError> {
    let layers = spawner.spawn(&PROBER)?.0.layers().clone();
    let listener = net::TcpListener::bind((net::Ipv4Addr::LOCALHOST, 0))?;
    let root = tree::create(&env::temp_dir(), "doctor-")?;
    let targets = Targets { root: root.clone().into(), tcp: listener.local_addr()? };
    let findings = run_probes(&spawner, &layers, &targets);
    let _ = tree::remove(&root);

    let unenforced = Policy::baseline().unenforced().into_iter().map(|part| Finding {
        subject: Subject::Policy,
        claim: format!("enforces {part}"),
        verdict: Verdict::Untested("this system cannot express it".to_owned()),
    });
    Ok(Examination { findings: findings?.into_iter().chain(unenforced).collect(), layers })
}

fn run_probes(
    spawner: &Spawner,
    layers: &Layers,
    targets: &Targets,
) -> Result<Vec<Finding>, SpawnError> {
    for directory in [targets.granted(), targets.withheld()] {
        fs::create_dir(&directory)?;
        fs::write(directory.join(Targets::FILE), "")?;
    }
    let probes = probes::all().into_iter().enumerate();
    let findings = probes.map(|(index, probe)| {
        let verdict = if layers.has(probe.layer) {
            run_probe(spawner, index, &probe, targets)?
        } else {
            Verdict::Untested(format!("there is no {} layer", probe.layer))
        };
        Ok(Finding { subject: Subject::Layer(probe.layer), claim: probe.claim.to_owned(), verdict })
    });
    findings.collect()
}

fn run_probe(
    spawner: &Spawner,
    index: usize,
    probe: &Probe,
    targets: &Targets,
) -> Result<Verdict, SpawnError> {
    // Only an error from the act itself counts as a denial. A child that dies has shown nothing.
    let attempt = |spawner: Spawner| -> Result<_, SpawnError> {
        let (child, prober) = spawner.spawn(&PROBER)?;
        child.kill_after(PROBE_TIMEOUT);
        let answer = prober.call((index, targets.clone(), SealedBytes::new(b"shared"))).wait();
        let exit = child.shutdown(PROBE_TIMEOUT);
        Ok(answer.map_err(|_| exit))
    };
    let describe = |outcome| match outcome {
        Ok(Ok(())) => "it succeeded".to_owned(),
        Ok(Err(error)) => format!("it failed: {error}"),
        Err(exit) => format!("it {exit}"),
    };
    let control = attempt(spawner.clone().unconfined())?;
    if control != Ok(Ok(())) {
        return Ok(Verdict::Untested(format!("even unconfined, {}", describe(control))));
    }
    Ok(match attempt(spawner.clone().policy((probe.policy)(targets)))? {
        Ok(outcome) if outcome.is_ok() == probe.is_allowed => Verdict::Holds,
        outcome => Verdict::Fails(describe(outcome)),
    })
}
