//! A profile's directory. The broker locks it and opens its files; it reads none of them.

use std::fs::{self, DirBuilder, File, OpenOptions, TryLockError};
use std::io;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use ipc_core::capability::ReadWriteFile;

use crate::Error;

const COOKIES: &str = "cookies.redb";

/// A new cookie file is set up under this name, so that a crash cannot leave half of one in use.
const NEW_COOKIES: &str = "cookies.redb.new";

/// Holds the lock, which ends with this process however that ends.
#[derive(Debug)]
pub(crate) struct Profile {
    path: PathBuf,
    directory: File,
}

impl Profile {
    pub(crate) fn create_directory(path: &Path) -> Result<(), Error> {
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(path)
            .map_err(|error| unusable(path, &error))
    }

    pub(crate) fn lock(path: &Path) -> Result<Self, Error> {
        Self::create_directory(path)?;
        let directory = File::open(path).map_err(|error| unusable(path, &error))?;
        match directory.try_lock() {
            Ok(()) => Ok(Self { path: std::path::absolute(path)?, directory }),
            Err(TryLockError::WouldBlock) => Err(Error::ProfileInUse(path.to_owned())),
            Err(TryLockError::Error(error)) => Err(unusable(path, &error)),
        }
    }

    pub(crate) fn cookies(&self) -> PathBuf {
        self.path.join(COOKIES)
    }

    /// Lets `load` have the cookie file. A new one takes its name only once `load` has succeeded.
    pub(crate) fn with_cookies<T>(
        &self,
        load: impl FnOnce(ReadWriteFile) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let (path, new_path) = (self.cookies(), self.path.join(NEW_COOKIES));
        let explain = |error| unusable(&path, &error);
        match private().open(&path) {
            Ok(file) => load(file.try_into().map_err(explain)?),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                let file = private()
                    .create(true)
                    .truncate(true)
                    .open(&new_path)
                    .and_then(TryInto::try_into);
                let loaded = load(file.map_err(explain)?)
                    .inspect_err(|_| drop(fs::remove_file(&new_path)))?;
                fs::rename(&new_path, &path)
                    .and_then(|()| self.directory.sync_all())
                    .map_err(explain)?;
                Ok(loaded)
            }
            Err(error) => Err(explain(error)),
        }
    }
}

fn private() -> OpenOptions {
    let mut options = File::options();
    options.read(true).write(true).mode(0o600);
    options
}

fn unusable(path: &Path, error: &io::Error) -> Error {
    Error::Profile(path.to_owned(), error.to_string().into())
}
