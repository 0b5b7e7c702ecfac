//! A probe is an act, the policy that it runs under, and what must come of it.

use std::time::Duration;
use std::{fmt, io};

use super::fixture::Targets;
use super::{Finding, Subject, Verdict};
use crate::capability::SealedBytes;
use crate::process::{Exit, SpawnError, Spawner, platform};
use crate::sandbox::{Layer, Layers, Policy};
use crate::{Function, Role};

/// How long one act may take.
pub(in crate::process) const PROBE_TIMEOUT: Duration = Duration::from_secs(20);

/// A probe's index, its targets, and bytes that show that the child can receive shared memory.
type Request = (usize, Targets, SealedBytes);

pub(in crate::process) static PROBER: Role<Function<Request, io::Result<()>>> =
    Role::function("doctor", |(index, targets, _): Request| {
        let probe = platform::doctor::probes().into_iter().nth(index);
        (probe.ok_or(io::ErrorKind::NotFound)?.act)(&targets)
    });

#[expect(dead_code, reason = "each backend uses some")]
pub(in crate::process) enum Expect {
    Success,
    /// Success, unless the host stops the act even with no sandbox.
    Permission,
    Errno(i32),
    /// With whichever error the first layer to stop it gives.
    Refusal,
    Death(Exit),
}

type Act = Box<dyn Fn(&Targets) -> io::Result<()>>;

pub(in crate::process) struct Probe {
    pub subject: Subject,
    pub claim: String,
    pub needs: Vec<Layer>,
    /// It is started by exec, and not forked from a zygote.
    pub is_executed: bool,
    /// Adjusts the baseline, so that no other layer stops the act before the layer under test does.
    pub policy: fn(Policy, &Targets) -> Policy,
    pub act: Act,
    pub expect: Expect,
}

impl Subject {
    pub(in crate::process) fn probe<T>(
        self,
        claim: &str,
        expect: Expect,
        act: impl Fn(&Targets) -> io::Result<T> + 'static,
    ) -> Probe {
        Probe {
            subject: self,
            claim: claim.to_owned(),
            needs: if let Self::Layer(layer) = self { vec![layer] } else { Vec::new() },
            is_executed: false,
            policy: |policy, _| policy,
            act: Box::new(move |targets| act(targets).map(drop)),
            expect,
        }
    }
}

impl Probe {
    pub(in crate::process) fn under(self, policy: fn(Policy, &Targets) -> Policy) -> Self {
        Self { policy, ..self }
    }
}

pub(in crate::process) struct Doctor<'a> {
    pub spawner: Spawner,
    pub layers: &'a Layers,
    pub targets: &'a Targets,
}

/// What came of an act.
enum Outcome {
    Succeeded,
    Failed(io::Error),
    Ended(Exit),
}

impl Doctor<'_> {
    /// `probes` are in the order in which a child lists them.
    pub(in crate::process) fn run(&self, probes: Vec<Probe>) -> Result<Vec<Finding>, SpawnError> {
        let findings = probes.into_iter().enumerate().map(|(index, probe)| {
            let verdict = self.run_probe(index, &probe)?;
            Ok(Finding { subject: probe.subject, claim: probe.claim, verdict })
        });
        findings.collect()
    }

    fn run_probe(&self, index: usize, probe: &Probe) -> Result<Verdict, SpawnError> {
        if let Some(layer) = probe.needs.iter().find(|&&layer| !self.layers.has(layer)) {
            return Ok(Verdict::Untested(format!("there is no {layer} layer")));
        }
        let unconfined = self.spawner.clone().unconfined();
        let confined =
            self.spawner.clone().policy((probe.policy)(Policy::baseline(), self.targets));
        let spawner = match probe.subject {
            Subject::Lockdown => unconfined.clone(),
            _ if probe.is_executed => confined,
            _ => confined.zygote(&[&PROBER])?,
        };
        if !matches!(probe.expect, Expect::Success) {
            // The control: the act must work when unconfined. If a kill for a call is expected, an
            // error counts too, since some acts pass invalid arguments on purpose.
            let may_fail = matches!(probe.expect, Expect::Death(Exit::Blocked(_)));
            match attempt(&unconfined, index, self.targets.clone())? {
                Outcome::Succeeded => {}
                Outcome::Failed(_) if may_fail => {}
                control => return Ok(Verdict::Untested(format!("even unconfined, it {control}"))),
            }
        }
        let outcome =
            attempt(&spawner, index, Targets { is_confined: true, ..self.targets.clone() })?;
        let is_expected = match (&outcome, &probe.expect) {
            (Outcome::Succeeded, Expect::Success | Expect::Permission)
            | (Outcome::Failed(_), Expect::Refusal) => true,
            (Outcome::Failed(error), &Expect::Errno(errno)) => error.raw_os_error() == Some(errno),
            (Outcome::Ended(exit), Expect::Death(expected)) => exit == expected,
            _ => false,
        };
        Ok(if is_expected { Verdict::Holds } else { Verdict::Fails(format!("it {outcome}")) })
    }
}

fn attempt(spawner: &Spawner, index: usize, targets: Targets) -> Result<Outcome, SpawnError> {
    let (child, prober) = spawner.spawn(&PROBER)?;
    child.kill_after(PROBE_TIMEOUT);
    let answer = prober.call((index, targets, SealedBytes::new(b"shared"))).wait();
    let exit = child.shutdown(PROBE_TIMEOUT);
    Ok(match answer {
        Ok(Ok(())) => Outcome::Succeeded,
        Ok(Err(error)) => Outcome::Failed(error),
        Err(_) => Outcome::Ended(exit),
    })
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Succeeded => f.write_str("succeeded"),
            Self::Failed(error) => write!(f, "failed: {error}"),
            Self::Ended(exit) => exit.fmt(f),
        }
    }
}
