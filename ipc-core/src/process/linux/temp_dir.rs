//! The directory that holds a child's scratch space where that cannot be mounted. It is removed when
//! the child or its parent ends.
//!
//! Whoever makes the directory holds a lock on it. An unlocked one was therefore left behind by a killed
//! parent, and is removed by the next process that makes a temporary directory.

use std::fs::{self, DirBuilder, File};
use std::hash::{BuildHasher, RandomState};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;
use std::{env, io};

use nix::unistd::geteuid;
use parking_lot::Mutex;

use crate::process::Exit;
use crate::process::watching::liveness::Liveness;
use crate::sandbox::linux::view::SCRATCH_PARTS;
use crate::sys::{self, Deadline, PerProcess, tree};

const PREFIX: &str = "ipc-core-temp-";

/// A younger directory may be one whose maker has yet to lock it.
const ORPHAN_AGE: Duration = Duration::from_secs(60);

/// How long an exiting program waits for its children's directories to be removed.
const EXIT_TIMEOUT: Duration = Duration::from_secs(5);

/// The children that may have a temporary directory.
static OWNERS: PerProcess<Mutex<Vec<Owner>>> = PerProcess::new();

type Owner = (Weak<Liveness>, PathBuf);

/// Removed when dropped, which must not be before its child has ended.
pub(super) struct TempDir {
    path: PathBuf,
    lock: Option<File>,
}

impl TempDir {
    /// Chooses a name that nobody can guess, and makes nothing yet.
    pub(super) fn name() -> io::Result<Self> {
        let parent = env::temp_dir();
        let parent = parent.canonicalize().map_err(|error| cannot_make(&parent, &error))?;
        // A fork has its parent's keys, and another process ID.
        let random = RandomState::new().hash_one(std::process::id());
        Ok(Self { path: parent.join(format!("{PREFIX}{random:016x}")), lock: None })
    }

    pub(super) fn make(&mut self) -> io::Result<()> {
        let parent = self.path.parent().unwrap_or(&self.path);
        self.lock = Some(make(&self.path).map_err(|error| cannot_make(parent, &error))?);
        Ok(())
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    /// Has `child` killed and waited for, if this process exits first and the directory exists.
    pub(super) fn belongs_to(&self, child: &Arc<Liveness>) {
        static IS_FIRST: AtomicBool = AtomicBool::new(true);
        if IS_FIRST.swap(false, Ordering::Relaxed) {
            sys::process::at_exit(end_owners);
        }
        let owners = OWNERS.get(Mutex::default);
        let mut owners = owners.lock();
        owners.retain(|(owner, _)| owner.strong_count() > 0);
        owners.push((Arc::downgrade(child), self.path.clone()));
    }
}

impl Drop for TempDir {
    fn drop(&mut self) {
        let _ = tree::remove(&self.path);
    }
}

fn cannot_make(parent: &Path, error: &io::Error) -> io::Error {
    let reason = format!("no temporary directory can be made in {}: {error}", parent.display());
    io::Error::new(error.kind(), reason)
}

/// Makes the directory and its parts, unless this user already has. Returns its lock.
pub(super) fn make(path: &Path) -> io::Result<File> {
    static IS_FIRST: AtomicBool = AtomicBool::new(true);
    let mut builder = DirBuilder::new();
    builder.recursive(true).mode(0o700).create(path)?;
    let (user, found) = (geteuid().as_raw(), path.symlink_metadata()?);
    if !found.is_dir() || found.uid() != user {
        return Err(io::ErrorKind::AlreadyExists.into());
    }
    let lock = File::open(path)?;
    // Where the file system has no locks, no directory is ever taken for an orphan.
    let _ = lock.try_lock_shared();
    SCRATCH_PARTS.iter().try_for_each(|part| builder.create(path.join(part)))?;
    if IS_FIRST.swap(false, Ordering::Relaxed) {
        let _ = path.parent().map(|parent| remove_orphans(parent, user));
    }
    Ok(lock)
}

extern "C" fn end_owners() {
    let owners = OWNERS.get(Mutex::default).lock().clone();
    let owners = owners.iter().filter(|(_, path)| path.exists());
    let owners: Vec<_> = owners.filter_map(|(owner, _)| owner.upgrade()).collect();
    owners.iter().for_each(|owner| owner.kill(Exit::Killed));
    let deadline = Deadline::after(EXIT_TIMEOUT);
    owners.iter().for_each(|owner| drop(owner.wait(deadline)));
}

fn remove_orphans(parent: &Path, user: u32) -> io::Result<()> {
    for entry in fs::read_dir(parent)?.flatten() {
        let is_old_and_ours = |it: fs::Metadata| {
            let age = it.modified().ok().and_then(|time| time.elapsed().ok());
            it.is_dir() && it.uid() == user && age > Some(ORPHAN_AGE)
        };
        if entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes())
            && entry.metadata().is_ok_and(is_old_and_ours)
            && File::open(entry.path()).is_ok_and(|directory| directory.try_lock().is_ok())
        {
            let _ = tree::remove(&entry.path());
        }
    }
    Ok(())
}
