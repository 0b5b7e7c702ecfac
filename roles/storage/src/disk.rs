//! Items in the file: a redb table, and over it the changes that only the journal has so far.

use std::collections::BTreeSet;
use std::fs::File;
use std::hash::{BuildHasher, RandomState};

use database::{Database, Failure, Format, Unreadable};
use redb::{ReadableTable, TableDefinition, WriteTransaction};

use crate::items::{Items, Scope};
use crate::journal::{self, Changes, Journal};

const FORMAT: Format = Format {
    name: "storage",
    magic: *b"bulkhead storage",
    version: 1,
    reserved: journal::SIZE as u64,
    cache: 16 << 20,
};
const ITEMS: TableDefinition<&str, &str> = TableDefinition::new("items");
/// The current salt. Journal records that have it are the changes that `ITEMS` does not have yet.
const SALT: TableDefinition<(), u64> = TableDefinition::new("salt");

pub(crate) struct Disk {
    database: Database,
    recent: Changes,
    /// `None` at first and after a failure, when it is not certain where the journal ends. A commit
    /// starts a new one.
    journal: Option<Journal>,
}

impl Disk {
    /// Sets up a new file, or shows each label and value of an existing one to `count`.
    pub(crate) fn open(
        file: File,
        mut count: impl FnMut(&str, &str) -> Result<(), Failure>,
    ) -> Result<Self, Unreadable> {
        let mut database = Database::open(file, FORMAT, |tables| {
            tables.open_table(ITEMS)?;
            draw_salt(tables).map(drop)
        })?;
        let mut load = || {
            let salt = database.read(|tables| {
                Ok(tables.open_table(SALT)?.get(())?.ok_or(Failure::Malformed)?.value())
            })?;
            let recent = journal::replay(database.file(), salt)?;
            database.read(|tables| {
                for entry in tables.open_table(ITEMS)?.iter()? {
                    let (label, value) = entry?;
                    if !recent.contains_key(label.value()) {
                        count(label.value(), value.value())?;
                    }
                }
                Ok(())
            })?;
            for (label, value) in &recent {
                value.as_ref().map_or(Ok(()), |value| count(label, value))?;
            }
            Ok(recent)
        };
        let recent = load().map_err(Unreadable::Damaged)?;
        Ok(Self { database, recent, journal: None })
    }

    /// Makes every change so far survive a power cut.
    pub(crate) fn flush(&mut self) -> Result<(), Failure> {
        if self.recent.is_empty() { Ok(()) } else { self.commit(self.recent.clone(), None) }
    }

    /// Erases a scope, and stores `changes` in place of the recent ones.
    fn commit(&mut self, changes: Changes, erased: Option<&Scope>) -> Result<(), Failure> {
        self.journal = None;
        let mut salt = 0;
        self.database.write(|tables| {
            let mut items = tables.open_table(ITEMS)?;
            if let Some(labels) = erased.map(Scope::labels) {
                items.retain_in(&*labels.start..&*labels.end, |_, _| false)?;
            }
            for (label, value) in &changes {
                match value {
                    Some(value) => items.insert(&**label, &**value)?,
                    None => items.remove(&**label)?,
                };
            }
            salt = draw_salt(tables)?;
            Ok(())
        })?;
        self.recent.clear();
        self.journal = Some(Journal::new(salt));
        Ok(())
    }
}

fn draw_salt(tables: &WriteTransaction) -> Result<u64, Failure> {
    let salt = RandomState::new().hash_one(());
    tables.open_table(SALT)?.insert((), salt)?;
    Ok(salt)
}

impl Items for Disk {
    fn value(&mut self, label: &str) -> Result<Option<String>, Failure> {
        if let Some(value) = self.recent.get(label) {
            return Ok(value.clone());
        }
        self.database.read(|tables| {
            Ok(tables.open_table(ITEMS)?.get(label)?.map(|value| value.value().to_owned()))
        })
    }

    fn keys_in(&mut self, scope: &Scope) -> Result<Vec<String>, Failure> {
        let labels = scope.labels();
        let mut keys: BTreeSet<_> = self.database.read(|tables| {
            let items = tables.open_table(ITEMS)?;
            let entries = items.range(&*labels.start..&*labels.end)?;
            entries.map(|entry| Ok(scope.key(entry?.0.value()))).collect()
        })?;
        for (label, value) in self.recent.range(labels) {
            match value {
                Some(_) => keys.insert(scope.key(label)),
                None => keys.remove(&scope.key(label)),
            };
        }
        Ok(keys.into_iter().collect())
    }

    fn put(&mut self, label: String, value: Option<String>) -> Result<(), Failure> {
        let append = |to: Journal| to.append(self.database.file(), &label, value.as_deref());
        self.journal = self.journal.take().and_then(append);
        if self.journal.is_some() {
            self.recent.insert(label, value);
            return Ok(());
        }
        let mut changes = self.recent.clone();
        changes.insert(label, value);
        self.commit(changes, None)
    }

    fn erase(&mut self, scope: &Scope) -> Result<(), Failure> {
        let mut changes = self.recent.clone();
        changes.extract_if(scope.labels(), |_, _| true).for_each(drop);
        self.commit(changes, Some(scope))
    }
}
