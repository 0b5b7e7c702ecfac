//! Confinement for the broker itself, which leaves it able to spawn and confine children.

use std::ffi::OsString;
use std::io;
use std::path::Path;

use super::{AnyRole, platform};
use crate::Untrusted;
use crate::sandbox::{Layer, Layers};

/// Confines the calling process, and all that it later starts, for good.
///
/// - It cannot be traced or dumped, gains no privileges, and reports a crash on stderr.
/// - It writes only where [`write`](Self::write) or [`role`](Self::role) allows, and so do its children.
/// - Tracing other processes, loading kernel code, BPF, perf, userfaultfd, the keyring, mounting,
///   joining namespaces and opening files by handle all kill it.
///
/// It first starts a small process, the *launcher*, which mounts the views of its children.
///
/// Its limit on open files also rises to the hard limit, since each child takes four.
///
/// Only Linux has all this. On macOS and Windows a confined process could not confine its children,
/// so there a lockdown is an error unless it is not [strict](Self::strict).
///
/// ```no_run
/// ipc_core::sandbox::Lockdown::new().write("/var/lib/thumbnails").apply()?;
/// # Ok::<(), ipc_core::sandbox::LockdownError>(())
/// ```
#[derive(Debug, Clone, Default)]
#[must_use = "nothing happens until `apply`"]
pub struct Lockdown {
    writable: Vec<OsString>,
    is_lenient: bool,
}

/// Why a [`Lockdown`] was refused.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LockdownError {
    /// This many threads are running, and the others would stay unconfined.
    #[error(
        "cannot lock down with {0} threads running; do it at the top of `main`, before any thread or child starts"
    )]
    Threads(u64),
    /// This layer is unavailable for this reason, and the lockdown is [strict](Lockdown::strict).
    #[error("cannot lock down without the {0} layer: {1}")]
    Missing(Layer, Untrusted),
    /// A path does not exist, or the kernel refused a step.
    #[error("cannot lock down: {0}")]
    Io(#[from] io::Error),
}

impl Lockdown {
    /// A lockdown that allows no writes of the program's own.
    pub fn new() -> Self {
        Self::default()
    }

    /// Allows writing a file, or everything beneath a directory. The path must exist.
    ///
    /// A child whose policy writes anywhere else then fails to spawn. So this must cover a spawner's
    /// cgroup, and for a policy with a `temp_dir`, [`std::env::temp_dir`].
    pub fn write(mut self, path: impl AsRef<Path>) -> Self {
        self.writable.push(path.as_ref().into());
        self
    }

    /// Allows writing wherever the role's own policy does.
    pub fn role(mut self, role: &dyn AnyRole) -> Self {
        self.writable.extend(role.declared_policy()().written());
        self
    }

    /// With `false`, a host without Landlock, such as macOS or Windows, is a warning on stderr, and
    /// **writes are not restricted** there. By default it is an error.
    pub fn strict(self, is_strict: bool) -> Self {
        Self { is_lenient: !is_strict, ..self }
    }

    /// Applies the lockdown, and returns the layers that it got.
    ///
    /// # Errors
    /// If another thread is running, a path does not exist, the kernel refuses a step, or the host
    /// lacks Landlock. The steps before that one stay in force.
    pub fn apply(self) -> Result<Layers, LockdownError> {
        self.apply_quietly().inspect(Layers::warn_once)
    }

    /// Like `apply`, for the doctor. It prints no warnings.
    pub(crate) fn apply_quietly(self) -> Result<Layers, LockdownError> {
        platform::lock_down(self.writable, |layers| match layers.missing().next() {
            Some((layer, reason)) if !self.is_lenient => {
                Err(LockdownError::Missing(layer, reason.clone()))
            }
            _ => Ok(()),
        })
    }
}
