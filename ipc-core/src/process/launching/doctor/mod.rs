//! Proves, on this host, that each layer of the sandbox stops what it should.
//!
//! Every probe runs in a child of its own. One that expects a denial also runs in an unconfined
//! child, and counts only if the act is not stopped there. Probes touch only their own files,
//! sockets and processes, and give privileged calls invalid arguments.
//!
//! ```
//! use ipc_core::process::Spawner;
//! use ipc_core::sandbox::doctor;
//!
//! ipc_core::register!(doctor::ROLE);
//! for finding in doctor::examine(&Spawner::processes())?.findings {
//!     println!("{}: {}: {}", finding.subject, finding.claim, finding.verdict);
//! }
//! # Ok::<(), ipc_core::process::SpawnError>(())
//! ```

pub(in crate::process) mod fixture;
pub(in crate::process) mod probe;

use std::fmt;

use crate::process::{AnyRole, SpawnError, Spawner, platform};
use crate::sandbox::{Layer, Layers};

/// The role that runs the probes. [Register](crate::register) it, or list it in [`dispatch`](crate::dispatch).
pub static ROLE: &dyn AnyRole = &probe::PROBER;

/// What [`examine`] found.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Examination {
    /// The layers that a child gets here. On Linux they are those of a zygote's, and its private view.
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
    /// What [`Policy::tolerant`](crate::sandbox::Policy::tolerant) gives, and what it still stops.
    Tolerance,
    /// The confinement of a [`Command`](crate::process::Command).
    Command,
    /// What a grant of a path or a server gives, and no more.
    Grants,
    /// A part of the baseline that this system [cannot enforce](crate::sandbox::Policy::unenforced).
    Policy,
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
///
/// # Errors
/// If a child cannot be spawned. A probe that fails is a finding, and no error.
pub fn examine(spawner: &Spawner) -> Result<Examination, SpawnError> {
    let fixture = fixture::Fixture::new()?;
    platform::doctor::examine(spawner.for_doctor(), &fixture.targets)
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
            Self::Grants => f.pad("grants"),
            Self::Policy => f.pad("policy"),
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
