//! Which layers of confinement a process got, and why it lacks the others.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};

use serde::{Deserialize, Serialize};

use crate::Untrusted;

/// One mechanism of the sandbox.
///
/// Each system has a main layer, without which a spawn fails: seccomp on Linux, Seatbelt on macOS and
/// AppContainer on Windows. It also fails without a layer that the policy rests on, as one with paths
/// does on Landlock. Any other that is missing is a warning, or for a
/// [strict](crate::process::Spawner::strict) spawner an error.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Layer {
    /// The system call filter.
    Seccomp,
    /// The rules on paths, TCP ports and signals.
    Landlock,
    /// A user namespace, with IPC and UTS namespaces of its own. The next three need it.
    UserNamespace,
    /// A network with no interfaces, for a role that has no use for one.
    NetworkNamespace,
    /// No other process in sight, for a child of a zygote and for a command.
    PidNamespace,
    /// A root directory with nothing in it, for a role that has no paths.
    EmptyRoot,
    /// A cgroup with `memory.max` and `pids.max`, when the spawner was given a delegated subtree.
    Cgroup,
    /// On macOS, the profile that denies all but the granted paths and network.
    Seatbelt,
    /// On Windows, the identity that can open only the granted paths and network.
    AppContainer,
    /// On Windows, the level at which a process can change almost nothing of its user's.
    LowIntegrity,
    /// On Windows, no dynamic code, no child processes, no extension points and no win32k calls.
    Mitigations,
    /// The limits of a Windows job, or macOS's resource limits.
    Limits,
    /// On macOS and Windows, that the system can express every limit and grant that the policy names.
    /// A spawn fails without it.
    /// [`Policy::unenforced`](super::Policy::unenforced) also lists what a policy only implies.
    WholePolicy,
    /// A file system of its own, in which only what it may use exists. It needs a user namespace.
    ///
    /// Without it, the parent answers a role's calls on paths, to the same effect. A command is
    /// held by Landlock alone, and can learn whether other files exist, and their sizes and times.
    View,
    /// The seccomp listener, through which the parent sets modes and times, and counts shared memory.
    Listener,
    /// All of a [`Lockdown`](super::Lockdown), which is missing on macOS and Windows.
    Lockdown,
}

static IS_UNPROVED_ACCEPTED: AtomicBool = AtomicBool::new(false);

/// Lets this process spawn roles **with next to no sandbox**, where a child cannot prove that it has
/// [`Layer::Seatbelt`] or [`Layer::AppContainer`]. Such a spawn otherwise fails, as it does under Wine.
///
/// ```
/// if std::env::args().any(|argument| argument == "--no-sandbox") {
///     ipc_core::sandbox::accept_unproved();
/// }
/// ```
///
/// The layer is still used wherever it works. Where it does not, that is a warning on stderr and is
/// in [`Child::layers`](crate::process::Child::layers), and a strict spawner still refuses. On Linux this
/// changes nothing: no child there runs without seccomp.
pub fn accept_unproved() {
    IS_UNPROVED_ACCEPTED.store(true, Ordering::Relaxed);
}

#[cfg(feature = "multi-process")]
impl Layer {
    /// Whether a spawn by this process must fail without it. A child sees to seccomp itself.
    pub(crate) fn is_required(self) -> bool {
        matches!(self, Self::Seatbelt | Self::AppContainer)
            && !IS_UNPROVED_ACCEPTED.load(Ordering::Relaxed)
    }
}

/// The layers that apply to one process, each in force or missing.
///
/// ```
/// use ipc_core::{Function, Role};
///
/// static IDLE: Role<Function<(), ()>> = Role::function("idle", |()| ());
/// ipc_core::register!(IDLE);
///
/// let (child, _link) = IDLE.spawn()?;
/// println!("in force: {}", child.layers());
/// for (layer, reason) in child.layers().missing() {
///     println!("no {layer}: {reason}");
/// }
/// # Ok::<(), ipc_core::process::SpawnError>(())
/// ```
///
/// A role that runs as a thread has none.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layers(BTreeMap<Layer, Result<(), Untrusted>>);

impl Layers {
    /// Whether `layer` is in force.
    pub fn has(&self, layer: Layer) -> bool {
        matches!(self.0.get(&layer), Some(Ok(())))
    }

    /// The layers in force.
    pub fn in_force(&self) -> impl Iterator<Item = Layer> {
        self.0.keys().copied().filter(|&layer| self.has(layer))
    }

    /// The layers that should be in force and are not, each with the reason.
    pub fn missing(&self) -> impl Iterator<Item = (Layer, &Untrusted)> {
        self.0.iter().filter_map(|(&layer, state)| Some((layer, state.as_ref().err()?)))
    }
}

#[cfg(feature = "multi-process")]
impl Layers {
    pub(crate) fn record(&mut self, layer: Layer, outcome: Result<(), impl fmt::Display>) {
        self.0.insert(layer, outcome.map_err(|reason| reason.to_string().into()));
    }

    pub(crate) fn extend(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// Says on stderr which layers are missing, each once in the life of the process.
    pub(crate) fn warn_once(&self) {
        use std::io::Write;
        use std::sync::atomic::AtomicU32;

        /// A bit for each layer. A `fork` could inherit a lock as held.
        static WARNED: AtomicU32 = AtomicU32::new(0);
        for (layer, reason) in self.missing() {
            let bit = 1 << layer as u32;
            if WARNED.fetch_or(bit, Ordering::Relaxed) & bit == 0 {
                let _ = writeln!(
                    std::io::stderr(),
                    "warning: the sandbox runs without its {layer} layer: {reason}"
                );
            }
        }
    }
}

impl fmt::Display for Layer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Seccomp => "seccomp",
            Self::Landlock => "Landlock",
            Self::UserNamespace => "user namespace",
            Self::NetworkNamespace => "network namespace",
            Self::PidNamespace => "PID namespace",
            Self::EmptyRoot => "empty root",
            Self::Cgroup => "cgroup",
            Self::Seatbelt => "Seatbelt",
            Self::AppContainer => "AppContainer",
            Self::LowIntegrity => "low integrity",
            Self::Mitigations => "mitigations",
            Self::Limits => "limits",
            Self::WholePolicy => "whole policy",
            Self::View => "private view",
            Self::Listener => "seccomp listener",
            Self::Lockdown => "broker lockdown",
        })
    }
}

/// The layers in force, or "no sandbox".
impl fmt::Display for Layers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.in_force().map(|layer| layer.to_string()).collect();
        f.write_str(&if names.is_empty() { "no sandbox".to_owned() } else { names.join(", ") })
    }
}
