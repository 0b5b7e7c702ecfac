//! A profile's directory. The broker locks it and opens its files; it reads none of them.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use ipc_core::Untrusted;
use ipc_core::capability::ReadWriteFile;

use crate::{Error, host};

/// One of a profile's files.
#[derive(Debug, Clone, Copy)]
pub(crate) enum ProfileFile {
    Cookies,
    Storage,
}

impl ProfileFile {
    fn name(self) -> &'static str {
        match self {
            Self::Cookies => "cookies",
            Self::Storage => "storage",
        }
    }
}

/// Holds the profile's lock. The kernel releases it when this process ends, even by a crash.
#[derive(Debug)]
pub(crate) struct Profile {
    path: PathBuf,
    lock: File,
}

impl Drop for Profile {
    /// Closing is not enough: a child that another thread has just forked shares the lock until it
    /// calls `exec`.
    fn drop(&mut self) {
        let _ = self.lock.unlock();
    }
}

impl Profile {
    pub(crate) fn create_directory(path: &Path) -> Result<(), Error> {
        host::private_directory()
            .recursive(true)
            .create(path)
            .map_err(|error| unusable(path, &error))
    }

    pub(crate) fn lock(path: &Path) -> Result<Self, Error> {
        Self::create_directory(path)?;
        let lock = host::open_lock(path).map_err(|error| unusable(path, &error))?;
        match lock.try_lock() {
            Ok(()) => Ok(Self { path: std::path::absolute(path)?, lock }),
            Err(TryLockError::WouldBlock) => Err(Error::ProfileInUse(path.to_owned())),
            Err(TryLockError::Error(error)) => Err(unusable(path, &error)),
        }
    }

    /// Opens a store's file and passes it to `load`, which hands it to a role. Without a profile it
    /// passes `None`. `load`'s inner error is the role's reason for refusing the file.
    pub(crate) fn load<T>(
        profile: Option<&Self>,
        store: ProfileFile,
        load: impl FnOnce(Option<ReadWriteFile>) -> Result<Result<T, Untrusted>, Error>,
    ) -> Result<T, Error> {
        let name = store.name();
        let Some(profile) = profile else { return load(None)?.map_err(Error::Settings) };
        let path = profile.path.join(name).with_extension("redb");
        profile.with_file(&path, |file| {
            load(Some(file))?.map_err(|reason| {
                let remedy = format!("{reason}; to start without its {name}, move it away");
                Error::Profile(path.clone(), remedy.into())
            })
        })
    }

    /// A new file is set up under another name, so that a crash cannot leave half of one in use.
    fn with_file<T>(
        &self,
        path: &Path,
        load: impl FnOnce(ReadWriteFile) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let explain = |error| unusable(path, &error);
        match private().open(path) {
            Ok(file) => load(file.try_into().map_err(explain)?),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                let new_path = path.with_added_extension("new");
                let file = private().create(true).truncate(true).open(&new_path);
                let loaded = load(file.and_then(TryInto::try_into).map_err(explain)?)
                    .inspect_err(|_| drop(fs::remove_file(&new_path)))?;
                fs::rename(&new_path, path)
                    .and_then(|()| host::sync_names(&self.lock))
                    .map_err(explain)?;
                Ok(loaded)
            }
            Err(error) => Err(explain(error)),
        }
    }
}

fn private() -> OpenOptions {
    host::private_file().read(true).write(true).clone()
}

fn unusable(path: &Path, error: &io::Error) -> Error {
    Error::Profile(path.to_owned(), error.to_string().into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lock_ends_with_its_owner_even_if_a_fork_still_has_the_descriptor() {
        let directory = tempfile::tempdir().unwrap();
        let profile = Profile::lock(directory.path()).unwrap();
        let _inherited = profile.lock.try_clone().unwrap();
        assert!(matches!(Profile::lock(directory.path()), Err(Error::ProfileInUse(_))));
        drop(profile);
        Profile::lock(directory.path()).unwrap();
    }
}
