//! Confinement for the broker itself, which leaves it able to spawn and confine children.

use std::ffi::OsString;
use std::io;
use std::path::Path;

use nix::sys::prctl;
use nix::sys::resource::{Resource, getrlimit, setrlimit};

use super::{oom, report};
use crate::Untrusted;
use crate::process::launch::dispatch;
use crate::sandbox::linux::{restrict_writes, seal_broker};
use crate::sandbox::policy::Grant;
use crate::sandbox::{Layer, Layers};
use crate::sys::process::SingleThreaded;

/// Confines the calling process, and all that it later starts, for good.
///
/// - It cannot be traced or dumped, gains no privileges, and reports a crash on stderr.
/// - It writes only where [`write`](Self::write) or the policy of a dispatched role allows.
/// - Tracing other processes, loading kernel code, BPF, perf, userfaultfd, the keyring, mounting,
///   joining namespaces and opening files by handle all kill it.
///
/// Its limit on open files also rises to the hard limit, since each child takes four.
///
/// ```no_run
/// ipc_core::dispatch(&[]);
/// ipc_core::sandbox::Lockdown::new().write("/var/lib/thumbnails").apply()?;
/// # Ok::<(), ipc_core::sandbox::LockdownError>(())
/// ```
#[derive(Debug, Clone, Default)]
#[must_use = "nothing happens until `apply`"]
pub struct Lockdown {
    writable: Vec<OsString>,
    is_strict: bool,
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
    /// The lockdown is strict, and this layer is unavailable for this reason.
    #[error("strict mode refuses to run without the {0} layer: {1}")]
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
    /// This also caps what children can be granted, and must cover a spawner's cgroup. For a
    /// command or a spawner whose policy has a `temp_dir`, it must cover [`std::env::temp_dir`].
    pub fn write(mut self, path: impl AsRef<Path>) -> Self {
        self.writable.push(path.as_ref().into());
        self
    }

    /// Makes a missing layer an error, rather than a warning on stderr.
    pub fn strict(self, is_strict: bool) -> Self {
        Self { is_strict, ..self }
    }

    /// Applies the lockdown, and returns the layers that it got.
    ///
    /// # Errors
    /// If another thread is running, a path does not exist, the kernel refuses a step, or the lockdown is
    /// strict and a layer is missing. The steps before that one stay in force.
    pub fn apply(mut self) -> Result<Layers, LockdownError> {
        for policy in dispatch::policies() {
            self.writable.extend(policy.has(Grant::TempDir).then(|| std::env::temp_dir().into()));
            self.writable.extend(policy.writable);
        }
        self.apply_quietly().inspect(Layers::warn_once)
    }

    /// Like `apply`, for the doctor. It prints no warnings, and does not add the writable paths of
    /// the program's roles, which could include the paths that the doctor expects to be refused.
    pub(crate) fn apply_quietly(mut self) -> Result<Layers, LockdownError> {
        SingleThreaded::check()?.map_err(LockdownError::Threads)?;
        // `Stdio::null` opens it for writing.
        self.writable.extend(Path::new("/dev/null").exists().then(|| "/dev/null".into()));

        let mut layers = Layers::default();
        prepare()?;
        layers.record(Layer::Landlock, restrict_writes(self.writable.iter().map(|path| &**path))?);
        if let Some((layer, reason)) = layers.missing().next().filter(|_| self.is_strict) {
            return Err(LockdownError::Missing(layer, reason.clone()));
        }
        seal_broker(&mut layers)?;
        Ok(layers)
    }
}

fn prepare() -> io::Result<()> {
    oom::keep_own_score_writable();
    let (_, hard) = getrlimit(Resource::RLIMIT_NOFILE)?;
    setrlimit(Resource::RLIMIT_NOFILE, hard, hard)?;
    prctl::set_dumpable(false)?;
    report::install_in_broker()
}
