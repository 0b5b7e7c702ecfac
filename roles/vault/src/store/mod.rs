//! Mirrors the jar's persistent cookies in a redb table, on the file that the broker handed over.
//!
//! The jar is the truth. The file is read once, without a write, and is next touched when a
//! persistent cookie changes.

mod backend;
mod header;
mod record;

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use contracts::Zone;
use redb::{Database, ReadableDatabase, ReadableTable, StorageBackend, Table, TableDefinition};

use crate::jar::{Changes, Jar, Serial};
use crate::rules::Cookie;
use backend::{Direct, Scratch};

const COOKIES: TableDefinition<Serial, &[u8]> = TableDefinition::new("cookies");
/// Bytes of redb's cache. Lookups never reach it, so it need only hold one commit's pages.
const CACHE: usize = 1 << 20;

type Records<'a> = Table<'a, Serial, &'static [u8]>;

/// Why the file cannot be used.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Unreadable {
    #[error("it is not a cookie file")]
    Foreign,
    #[error("it has format version {0}, and this build reads only version {v}", v = header::VERSION)]
    Version(u32),
    #[error("it is damaged: {0}")]
    Damaged(Failure),
    #[error("it could not be set up: {0}")]
    SetUp(Failure),
    #[error("it could not be read: {0}")]
    Io(#[from] io::Error),
}

/// What went wrong in the database. No variant holds any of a cookie.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error(transparent)]
    Database(redb::Error),
    #[error("record {0} is malformed")]
    Record(Serial),
    #[error("the database met an inconsistency")]
    Panic,
}

impl<E: Into<redb::Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Database(error.into())
    }
}

pub(crate) struct Store {
    file: Arc<File>,
    /// Opened for the first commit, and again after a failure, which redb does not forget.
    database: Option<Database>,
    /// Records for the next commit to remove.
    expired: Vec<Serial>,
    /// Whether the last commit failed, so that the file may differ from the jar anywhere.
    is_behind: bool,
}

impl Store {
    /// Sets up a new file, or passes each cookie of an existing one to `restore`.
    pub(crate) fn open(
        file: File,
        restore: impl FnMut(Serial, Zone, Cookie),
    ) -> Result<Self, Unreadable> {
        let is_set_up = header::is_set_up(&file)?;
        let mut store =
            Self { file: Arc::new(file), database: None, expired: Vec::new(), is_behind: false };
        if is_set_up {
            guarded(|| store.read(restore)).map_err(Unreadable::Damaged)?;
        } else if let Err(failure) = store.set_up() {
            store.database = None;
            // Should this fail too, the header still marks the file as unfinished.
            let _ = store.file.set_len(0);
            return Err(Unreadable::SetUp(failure));
        }
        Ok(store)
    }

    fn set_up(&mut self) -> Result<(), Failure> {
        header::begin(&self.file)?;
        self.commit(|_| Ok(()))?;
        Ok(header::finish(&self.file)?)
    }

    fn read(&self, mut restore: impl FnMut(Serial, Zone, Cookie)) -> Result<(), Failure> {
        let database = open_database(Scratch::over(Direct(self.file.clone()))?)?;
        for entry in database.begin_read()?.open_table(COOKIES)?.iter()? {
            let (serial, record) = entry?;
            let serial = serial.value();
            let (zone, cookie) = record::decode(record.value()).ok_or(Failure::Record(serial))?;
            restore(serial, zone, cookie);
        }
        Ok(())
    }

    /// Leaves these records for the next commit to remove.
    pub(crate) fn forget_later(&mut self, expired: Vec<Serial>) {
        if !self.is_behind {
            self.expired.extend(expired);
        }
    }

    /// Returns once the `changes` that a zone of `jar` has been through are on disk.
    pub(crate) fn save(&mut self, zone: &str, changes: Changes, jar: &Jar) -> Result<(), Failure> {
        self.forget_later(changes.expired);
        // Repeating a line that failed to be stored changes nothing in the jar, yet must be written.
        let is_retry = self.is_behind && changes.expects_storage;
        if changes.edits.is_empty() && !is_retry {
            return Ok(());
        }
        let expired = std::mem::take(&mut self.expired);
        if self.is_behind {
            return self.commit(|records| catch_up(records, jar));
        }
        self.commit(|records| {
            for (serial, cookie) in
                expired.into_iter().map(|gone| (gone, None)).chain(changes.edits)
            {
                match cookie {
                    Some(cookie) => records.insert(serial, &*record::encode(zone, &cookie))?,
                    None => records.remove(serial)?,
                };
            }
            Ok(())
        })
    }

    fn commit(&mut self, edit: impl FnOnce(&mut Records) -> redb::Result) -> Result<(), Failure> {
        let outcome = guarded(|| {
            let reopen = || open_database(Direct(self.file.clone()));
            let database = self.database.take().map_or_else(reopen, Ok)?;
            let mut transaction = database.begin_write()?;
            // Otherwise damage to the last commit looks like a crash, and is silently rolled back.
            transaction.set_two_phase_commit(true);
            edit(&mut transaction.open_table(COOKIES)?)?;
            transaction.commit()?;
            self.database = Some(database);
            Ok(())
        });
        self.is_behind = outcome.is_err();
        outcome
    }
}

/// Writes only what differs, since the disk is likely to be short of room.
fn catch_up(records: &mut Records, jar: &Jar) -> redb::Result {
    let mut missing: BTreeMap<_, _> =
        jar.persistent().map(|(serial, zone, cookie)| (serial, (zone, cookie))).collect();
    records.retain(|serial, stored| {
        let wanted = missing.get(&serial).map(|(zone, cookie)| record::encode(zone, cookie));
        wanted.is_some_and(|wanted| wanted == stored) && missing.remove(&serial).is_some()
    })?;
    for (serial, (zone, cookie)) in missing {
        records.insert(serial, &*record::encode(zone, cookie))?;
    }
    Ok(())
}

fn open_database(backend: impl StorageBackend) -> Result<Database, redb::DatabaseError> {
    let mut builder = Database::builder();
    builder.set_cache_size(CACHE).set_check_integrity_on_open(true).create_with_backend(backend)
}

/// redb can panic on a file that is damaged while it is open. `work` must own the database.
fn guarded(work: impl FnOnce() -> Result<(), Failure>) -> Result<(), Failure> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or(Err(Failure::Panic))
}
