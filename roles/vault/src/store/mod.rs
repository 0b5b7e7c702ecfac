//! Mirrors the jar's persistent cookies in a redb table, on the file that the broker handed over.
//!
//! The jar is the truth. The file is read once, without a write, and is next touched when a
//! persistent cookie changes.

mod record;

use std::collections::BTreeMap;
use std::fs::File;

use contracts::Zone;
use database::{Database, Failure, Format, Unreadable};
use redb::{ReadableTable, Table, TableDefinition};

use crate::jar::{Changes, Jar, Serial};
use crate::rules::Cookie;

const FORMAT: Format = Format {
    name: "cookie",
    magic: *b"bulkhead cookies",
    version: 1,
    reserved: 0,
    // Lookups never reach it, so it need only hold one commit's pages.
    cache: 1 << 20,
};
const COOKIES: TableDefinition<Serial, &[u8]> = TableDefinition::new("cookies");

type Records<'a> = Table<'a, Serial, &'static [u8]>;

pub(crate) struct Store {
    database: Database,
    /// Records for the next commit to remove.
    expired: Vec<Serial>,
    /// Whether the last commit failed, so that the file may differ from the jar anywhere.
    is_behind: bool,
}

impl Store {
    /// Sets up a new file, or passes each cookie of an existing one to `restore`.
    pub(crate) fn open(
        file: File,
        mut restore: impl FnMut(Serial, Zone, Cookie),
    ) -> Result<Self, Unreadable> {
        let mut database =
            Database::open(file, FORMAT, |tables| Ok(tables.open_table(COOKIES).map(drop)?))?;
        let restored = database.read(|tables| {
            for entry in tables.open_table(COOKIES)?.iter()? {
                let (serial, record) = entry?;
                let (zone, cookie) = record::decode(record.value()).ok_or(Failure::Malformed)?;
                restore(serial.value(), zone, cookie);
            }
            Ok(())
        });
        restored.map_err(Unreadable::Damaged)?;
        Ok(Self { database, expired: Vec::new(), is_behind: false })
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
        let outcome = self.database.write(|tables| Ok(edit(&mut tables.open_table(COOKIES)?)?));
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

#[cfg(test)]
mod tests {
    use super::*;

    /// The role itself would sweep these cookies away once they expire.
    #[test]
    fn a_version_1_file_still_opens() {
        let fixture = include_bytes!("../../tests/fixtures/version-1.gz");
        let mut file = tempfile::tempfile().unwrap();
        std::io::copy(&mut flate2::read::GzDecoder::new(&fixture[..]), &mut file).unwrap();
        let mut found = Vec::new();
        let describe = |_, zone: Zone, Cookie { name, value, path, scope, is_http_only, .. }| {
            let [name, value, path] = [name, value, path].map(|it| String::from_utf8(it).unwrap());
            let (zone, host) = (zone.name().unwrap(), scope.host);
            found.push(format!("{zone} {host}{path} {name}={value} {is_http_only}"));
        };
        Store::open(file, describe).unwrap();
        assert_eq!(
            found,
            ["work 127.0.0.1/ id=precious true", "work 127.0.0.1/docs theme=dark false"]
        );
    }
}
