//! Proves, on this host, that each layer of the sandbox stops what it should.
//!
//! Every probe runs in a child of its own. One that expects a denial also runs in an unconfined
//! child, and counts only if the act is not stopped there. Probes touch only their own files,
//! sockets and processes, and give privileged calls invalid arguments.
//!
//! ```standalone_crate
//! use ipc_core::process::Spawner;
//! use ipc_core::sandbox::doctor;
//!
//! ipc_core::dispatch(&[doctor::ROLE]);
//! for finding in doctor::examine(&Spawner::processes())?.findings {
//!     println!("{}: {}: {}", finding.subject, finding.claim, finding.verdict);
//! }
//! # Ok::<(), ipc_core::process::SpawnError>(())
//! ```

mod commands;
mod fixture;
mod probes;

use std::time::Duration;
use std::{fmt, io};

use fixture::{Fixture, Targets};
use nix::errno::Errno;
use probes::{Expect, Place, Probe};

use crate::process::{AnyRole, Exit, SpawnError, Spawner};
use crate::sandbox::{Layer, Layers, Policy};
use crate::{Protocol, Role};

/// How long one act may take.
const PATIENCE: Duration = Duration::from_secs(20);

/// The role that runs the probes. List it in [`dispatch`](crate::dispatch).
pub static ROLE: &dyn AnyRole = &PROBER;

static PROBER: Role<probing::Server> = Role::new("doctor", |link| Ok(link.serve(Prober)?));

#[derive(Protocol)]
enum Probing {
    /// The error is an errno.
    #[call(reply = Result<(), i32>)]
    Attempt(usize, Targets),
}

struct Prober;

impl probing::server::Handler for Prober {
    fn attempt(&mut self, index: usize, targets: Targets) -> Result<(), i32> {
        let probe = probes::all().into_iter().nth(index).ok_or(Errno::EINVAL as i32)?;
        (probe.act)(&targets).map_err(|error| error.raw_os_error().unwrap_or_default())
    }
}

/// What [`examine`] found.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Examination {
    /// The layers that a child of a zygote gets here under the baseline policy.
    pub layers: Layers,
    /// One for each probe.
    pub findings: Vec<Finding>,
}

/// The result of one probe.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Finding {
    /// What it tests.
    pub subject: Subject,
    /// What should be true, such as "cannot open a socket".
    pub claim: String,
    /// Whether it is.
    pub verdict: Verdict,
}

/// A part of the sandbox.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Subject {
    /// A layer around a role.
    Layer(Layer),
    /// A role's capabilities, privileges and dumpability.
    Privileges,
    /// A role's resource limits.
    Limits,
    /// The broker's [`Lockdown`](crate::sandbox::Lockdown).
    Lockdown,
    /// What [`Policy::tolerant`] still stops.
    Tolerance,
    /// The confinement of a [`Command`](crate::process::Command).
    Command,
}

/// Whether a claim is true here.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// It is.
    Holds,
    /// It is not, for this reason.
    Fails(String),
    /// It could not be tested, for this reason: its layer is missing, or the host stops the act too.
    Untested(String),
}

/// Runs every probe, with the spawner's executable and cgroup. It takes a few seconds.
///
/// Call it before any [`Lockdown`](crate::sandbox::Lockdown), which would also stop the unconfined children.
pub fn examine(spawner: &Spawner) -> Result<Examination, SpawnError> {
    let spawner = spawner.for_doctor();
    let fixture = Fixture::new()?;
    let (child, _link) = spawner.clone().zygote(&[ROLE])?.spawn(&PROBER)?;
    let layers = child.layers().clone();
    child.shutdown(PATIENCE);

    let doctor = Doctor { spawner, layers: &layers, targets: &fixture.targets };
    let findings = probes::all().into_iter().enumerate().map(|(index, probe)| {
        Ok(Finding {
            verdict: doctor.judge(index, &probe)?,
            subject: probe.subject,
            claim: probe.claim,
        })
    });
    let mut findings = findings.collect::<Result<Vec<_>, SpawnError>>()?;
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
    fn judge(&self, index: usize, probe: &Probe) -> Result<Verdict, SpawnError> {
        if let Some(layer) = probe.needs.filter(|&layer| !self.layers.has(layer)) {
            return Ok(Verdict::Untested(format!("there is no {layer} layer")));
        }
        let unconfined = self.spawner.clone().unconfined();
        let confined =
            self.spawner.clone().policy((probe.policy)(Policy::baseline(), self.targets));
        let (spawner, targets) = match probe.place {
            Place::Executed => (confined, self.targets.clone()),
            Place::Forked => (confined.zygote(&[ROLE])?, self.targets.clone()),
            Place::Broker => (unconfined.clone(), self.targets.locking_down()),
        };
        let expected = match probe.expect {
            Expect::Success => Outcome::Succeeded,
            Expect::Errno(errno) => Outcome::Failed(errno),
            Expect::Death(ref exit) => Outcome::Ended(exit.clone()),
        };
        if expected != Outcome::Succeeded {
            // Invalid arguments make a call fail, which for a kill is still not being stopped.
            match (attempt(&unconfined, index, self.targets.clone())?, &expected) {
                (Outcome::Succeeded, _) | (Outcome::Failed(_), Outcome::Ended(_)) => {}
                (control, _) => {
                    return Ok(Verdict::Untested(format!("even unconfined, it {control}")));
                }
            }
        }
        let outcome = attempt(&spawner, index, targets)?;
        Ok(if outcome == expected {
            Verdict::Holds
        } else {
            Verdict::Fails(format!("it {outcome}"))
        })
    }
}

fn attempt(spawner: &Spawner, index: usize, targets: Targets) -> Result<Outcome, SpawnError> {
    let (child, prober) = spawner.spawn(&PROBER)?;
    child.kill_after(PATIENCE);
    let answer = prober.attempt(index, targets).wait();
    let exit = child.shutdown(PATIENCE);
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

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Layer(layer) => layer.fmt(f),
            Self::Privileges => f.pad("privileges"),
            Self::Limits => f.pad("resource limits"),
            Self::Lockdown => f.pad("broker lockdown"),
            Self::Tolerance => f.pad("tolerant policy"),
            Self::Command => f.pad("commands"),
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Holds => f.write_str("holds"),
            Self::Fails(reason) => write!(f, "FAILS: {reason}"),
            Self::Untested(reason) => write!(f, "untested: {reason}"),
        }
    }
}
