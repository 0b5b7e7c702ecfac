//! A child's own temporary directory, which is removed when the child or its parent ends.
//!
//! The parent holds a lock on the directory. An unlocked one was therefore left behind by a killed
//! parent, and is removed by the next process that makes a temporary directory.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Once, Weak};
use std::time::Duration;
use std::{env, io};

use parking_lot::Mutex;

use crate::process::Exit;
use crate::process::liveness::Liveness;
use crate::sys::{self, Deadline, PerProcess, tree};

const PREFIX: &str = "ipc-core-temp-";

/// A younger directory may be one whose maker has yet to lock it.
const ORPHAN_AGE: Duration = Duration::from_secs(60);

/// How long an exiting program waits for its children's directories to be removed.
const EXIT_PATIENCE: Duration = Duration::from_secs(5);

/// The children that have a temporary directory.
static OWNERS: PerProcess<Mutex<Vec<Weak<Liveness>>>> = PerProcess::new();

/// Removed when dropped, which must not be before its child has ended.
pub(super) struct TempDir {
    path: PathBuf,
    _lock: File,
}

impl TempDir {
    pub(super) fn create() -> io::Result<Self> {
        static FIRST: Once = Once::new();
        let parent = std::path::absolute(env::temp_dir())?;
        let made = Self::create_in(&parent).map_err(|error| {
            let reason =
                format!("no temporary directory can be made in {}: {error}", parent.display());
            io::Error::new(error.kind(), reason)
        })?;
        let user = made.path.metadata()?.uid();
        FIRST.call_once(|| {
            sys::process::at_exit(end_owners);
            let _ = remove_orphans(&parent, user);
        });
        Ok(made)
    }

    fn create_in(parent: &Path) -> io::Result<Self> {
        let path = tree::create(parent, PREFIX)?;
        let lock = File::open(&path).inspect_err(|_| _ = fs::remove_dir(&path))?;
        // Where the file system has no locks, no directory is ever taken for an orphan.
        let _ = lock.try_lock();
        Ok(Self { path, _lock: lock })
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    /// Has `child` killed and waited for if this process exits first.
    pub(super) fn belongs_to(&self, child: &Arc<Liveness>) {
        let owners = OWNERS.get(Mutex::default);
        let mut owners = owners.lock();
        owners.retain(|owner| owner.strong_count() > 0);
        owners.push(Arc::downgrade(child));
    }
}

impl Drop for TempDir {
    fn drop(&mut self) {
        let _ = tree::remove(&self.path);
    }
}

extern "C" fn end_owners() {
    let owners: Vec<_> =
        OWNERS.get(Mutex::default).lock().iter().filter_map(Weak::upgrade).collect();
    owners.iter().for_each(|owner| owner.kill(Exit::Killed));
    let deadline = Deadline::after(EXIT_PATIENCE);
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
