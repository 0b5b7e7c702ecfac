//! A versioned redb database on one file that a role is handed open.
//!
//! A file that has been set up is not changed before the first [`Database::write`]. A failure
//! fails one transaction, and the next starts afresh from the last commit.

#![forbid(unsafe_code)]

mod backend;
mod header;

use std::fs::File;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use backend::{Direct, Scratch};
pub use header::Format;
use redb::{ReadTransaction, ReadableDatabase, WriteTransaction};

/// Why the file cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    /// The file lacks the magic number of the format with this name.
    #[error("it is not a {0} file")]
    Foreign(&'static str),
    /// Another release wrote it.
    #[error("it has format version {found}, and this build reads only version {known}")]
    Version {
        /// The file's.
        found: u32,
        /// This build's.
        known: u32,
    },
    /// The header is valid, but the rest of the file is not.
    #[error("it is damaged: {0}")]
    Damaged(Failure),
    /// The file was empty, and setting it up failed.
    #[error("it could not be set up: {0}")]
    SetUp(Failure),
    /// The system refused.
    #[error("it could not be read: {0}")]
    Io(#[from] io::Error),
}

/// What went wrong in a transaction. No variant holds any of what is stored.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// redb, or the file beneath it, gave an error.
    #[error(transparent)]
    Database(redb::Error),
    /// The role could not make sense of what it read.
    #[error("a record is malformed")]
    Malformed,
    /// redb can panic on a file that is damaged while it is open.
    #[error("the database met an inconsistency")]
    Panic,
}

impl<E: Into<redb::Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Database(error.into())
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Access {
    Read,
    Write,
}

/// The tables in one file.
#[derive(Debug)]
pub struct Database {
    backend: Direct,
    cache: usize,
    /// Opened when it is needed, and reopened after a failure, because redb stays in its failed
    /// state.
    open: Option<(redb::Database, Access)>,
    /// Whether every page has been checked in the file itself, which takes too long to repeat.
    is_verified: bool,
}

impl Database {
    /// Checks the file's header, or lets `set_up` make the tables of an empty file.
    ///
    /// The first transaction checks the rest.
    pub fn open(
        file: File,
        format: Format,
        set_up: impl FnOnce(&WriteTransaction) -> Result<(), Failure>,
    ) -> Result<Self, Unreadable> {
        let is_set_up = format.is_set_up(&file)?;
        let file = Arc::new(file);
        let backend = Direct { file: file.clone(), start: Format::HEADER + format.reserved };
        let mut database = Self { backend, cache: format.cache, open: None, is_verified: false };
        if is_set_up {
            return Ok(database);
        }
        let make = move || {
            format.begin(database.file())?;
            database.write(set_up)?;
            format.finish(database.file())?;
            Ok(database)
        };
        make().map_err(|failure| {
            // Should this fail too, the header still marks the file as unfinished.
            let _ = file.set_len(0);
            Unreadable::SetUp(failure)
        })
    }

    /// The whole file, for the sake of its [`reserved`](Format::reserved) bytes.
    pub fn file(&self) -> &File {
        &self.backend.file
    }

    /// Reads the last commit. It needs no room on the disk.
    pub fn read<T>(
        &mut self,
        work: impl FnOnce(&ReadTransaction) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        self.with(Access::Read, |database| work(&database.begin_read()?))
    }

    /// Returns once all that `work` did is on disk.
    pub fn write(
        &mut self,
        work: impl FnOnce(&WriteTransaction) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        self.with(Access::Write, |database| {
            let mut transaction = database.begin_write()?;
            // Otherwise damage to the last commit looks like a crash, and is silently rolled back.
            transaction.set_two_phase_commit(true);
            // Otherwise each reopening walks the whole file.
            transaction.set_quick_repair(true);
            work(&transaction)?;
            Ok(transaction.commit()?)
        })
    }

    fn with<T>(
        &mut self,
        needed: Access,
        work: impl FnOnce(&redb::Database) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let attempt = || {
            let (database, access) = match self.open.take().filter(|open| open.1 >= needed) {
                Some(open) => open,
                None => (self.connect(needed)?, needed),
            };
            let value = work(&database)?;
            self.open = Some((database, access));
            Ok(value)
        };
        catch_unwind(AssertUnwindSafe(attempt)).unwrap_or(Err(Failure::Panic))
    }

    fn connect(&mut self, access: Access) -> Result<redb::Database, Failure> {
        let mut builder = redb::Database::builder();
        builder.set_cache_size(self.cache).set_check_integrity_on_open(!self.is_verified);
        let database = match access {
            Access::Read => builder.create_with_backend(Scratch::over(self.backend.clone())?)?,
            Access::Write => builder.create_with_backend(self.backend.clone())?,
        };
        self.is_verified |= access == Access::Write;
        Ok(database)
    }
}
