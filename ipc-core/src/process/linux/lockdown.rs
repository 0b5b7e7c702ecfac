//! Confinement for the broker itself, which leaves it able to spawn and confine children.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use nix::sys::prctl;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use parking_lot::Mutex;

use super::{launcher, oom, report};
use crate::Untrusted;
use crate::process::{AnyRole, SpawnError};
use crate::sandbox::linux::{
    cannot_open, descriptor_named, restrict_writes, seal_broker, undeclared,
};
use crate::sandbox::policy::Grant;
use crate::sandbox::{Layer, Layers, Policy};
use crate::sys::process::SingleThreaded;

/// For each lockdown that is in force, where it allows writing.
static DECLARED: Mutex<Vec<Vec<PathBuf>>> = Mutex::new(Vec::new());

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
/// ```no_run
/// ipc_core::sandbox::Lockdown::new().write("/var/lib/thumbnails").apply()?;
/// # Ok::<(), ipc_core::sandbox::LockdownError>(())
/// ```
#[derive(Debug, Clone, Default)]
#[must_use = "nothing happens until `apply`"]
pub struct Lockdown {
    writable: Vec<OsString>,
    accepts_no_landlock: bool,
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
        self.writable.extend(written_by(&role.declared_policy()()));
        self
    }

    /// With `false`, a host without Landlock is a warning on stderr, and **writes are not restricted**
    /// there. By default it is an error.
    pub fn strict(self, is_strict: bool) -> Self {
        Self { accepts_no_landlock: !is_strict, ..self }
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
    pub(crate) fn apply_quietly(mut self) -> Result<Layers, LockdownError> {
        let alone = SingleThreaded::check()?.map_err(LockdownError::Threads)?;
        // `Stdio::null` opens it for writing.
        self.writable.extend(Path::new("/dev/null").exists().then(|| "/dev/null".into()));

        let mut layers = Layers::default();
        let resolve =
            |path: &Path| fs::canonicalize(path).map_err(|error| cannot_open(path, error));
        let declared = self.writable.iter().map(Path::new).map(resolve);
        let declared = declared.collect::<io::Result<Vec<_>>>()?;
        prepare()?;
        // One that a first lockdown started would allow more than a second one does.
        if is_in_force() {
            launcher::dismiss();
        } else {
            launcher::start(&alone, declared.clone())?;
        }
        report::install_in_broker()?;
        layers.record(Layer::Landlock, restrict_writes(declared.iter().map(|path| &**path))?);
        if let Some((layer, reason)) = layers.missing().next().filter(|_| !self.accepts_no_landlock)
        {
            return Err(LockdownError::Missing(layer, reason.clone()));
        }
        DECLARED.lock().push(declared);
        seal_broker(&mut layers)?;
        Ok(layers)
    }
}

fn written_by(policy: &Policy) -> impl Iterator<Item = OsString> {
    let temp_dir = policy.grants.contains(&Grant::TempDir).then(|| env::temp_dir().into());
    policy.writable.iter().cloned().chain(temp_dir)
}

pub(super) fn is_in_force() -> bool {
    !DECLARED.lock().is_empty()
}

/// Fails if a lockdown would keep a child from a write that its policy grants.
pub(super) fn check_writes(name: &'static str, policy: &Policy) -> Result<(), SpawnError> {
    for declared in DECLARED.lock().iter() {
        // A path that does not exist has an error of its own, later.
        let paths = written_by(policy).filter(|path| descriptor_named(path.as_ref()).is_none());
        let mut paths = paths.filter_map(|path| fs::canonicalize(path).ok());
        if let Some(path) = paths.find(|path| !declared.iter().any(|it| path.starts_with(it))) {
            return Err(SpawnError::Setup(name, undeclared(&path).into()));
        }
    }
    Ok(())
}

fn prepare() -> io::Result<()> {
    oom::keep_own_score_writable();
    let (_, hard) = getrlimit(Resource::RLIMIT_NOFILE)?;
    setrlimit(Resource::RLIMIT_NOFILE, hard, hard)?;
    Ok(prctl::set_dumpable(false)?)
}
