//! Applies a `Lockdown`, and holds later spawns to what it declared.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fs, io};

use nix::sys::prctl;
use nix::sys::resource::{Resource, getrlimit, setrlimit};

use super::{launcher, oom, report};
use crate::process::SpawnError;
use crate::sandbox::linux::{
    cannot_open, descriptor_named, restrict_writes, seal_broker, undeclared,
};
use crate::sandbox::{Layer, Layers, LockdownError, Policy};
use crate::sys::AppendOnly;
use crate::sys::process::SingleThreaded;

/// For each lockdown that is in force, where it allows writing.
static DECLARED: AppendOnly<Vec<PathBuf>> = AppendOnly::new();

/// `check` sees the layers before the last step, and may refuse them.
pub(in crate::process) fn lock_down(
    mut writable: Vec<OsString>,
    check: impl FnOnce(&Layers) -> Result<(), LockdownError>,
) -> Result<Layers, LockdownError> {
    let alone = SingleThreaded::check()?.map_err(LockdownError::Threads)?;
    // `Stdio::null` opens it for writing.
    writable.extend(Path::new("/dev/null").exists().then(|| "/dev/null".into()));

    let mut layers = Layers::default();
    let resolve = |path: &Path| fs::canonicalize(path).map_err(|error| cannot_open(path, error));
    let declared = writable.iter().map(Path::new).map(resolve);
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
    check(&layers)?;
    DECLARED.push(declared);
    seal_broker(&mut layers)?;
    Ok(layers)
}

pub(super) fn is_in_force() -> bool {
    DECLARED.iter().next().is_some()
}

/// Fails if a lockdown would keep a child from a write that its policy grants.
pub(super) fn check_writes(name: &'static str, policy: &Policy) -> Result<(), SpawnError> {
    for declared in DECLARED.iter() {
        // A path that does not exist has an error of its own, later.
        let paths = policy.written().filter(|path| descriptor_named(path.as_ref()).is_none());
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
