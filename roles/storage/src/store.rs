//! Every origin's items, under the quotas. Usage is counted as the file opens, and then kept.

use std::collections::BTreeMap;
use std::fmt::Arguments;
use std::fs::File;

use contracts::{Quotas, StorageError, Zone};
use database::{Failure, Unreadable};

use crate::disk::Disk;
use crate::items::{Items, Scope};

/// Bytes in the list of an origin's keys, which is one message.
const MAX_LIST: usize = 16 << 20;

type Result<T = ()> = std::result::Result<T, StorageError>;

pub(crate) struct Store {
    disk: Option<Disk>,
    /// Throwaway zones, and every zone when there is no file.
    memory: BTreeMap<String, String>,
    quotas: Quotas,
    usage: Usage,
}

impl Store {
    pub(crate) fn open(
        file: Option<File>,
        quotas: Quotas,
    ) -> std::result::Result<Self, Unreadable> {
        let mut usage = Usage::default();
        let count = |label: &str, value: &str| {
            let origin = Scope::of_label(label).ok_or(Failure::Malformed)?;
            usage.replace(&origin, 0, cost(label, Some(value)));
            Ok(())
        };
        let disk = file.map(|file| Disk::open(file, count)).transpose()?;
        Ok(Self { disk, memory: BTreeMap::new(), quotas, usage })
    }

    pub(crate) fn get(&mut self, origin: &Scope, key: &str) -> Result<Option<String>> {
        self.items(origin).value(&origin.label(key)).map_err(failed)
    }

    pub(crate) fn keys(&mut self, origin: &Scope) -> Result<Vec<String>> {
        let keys = self.items(origin).keys_in(origin).map_err(failed)?;
        if keys.iter().map(|key| key.len() + size_of::<usize>()).sum::<usize>() > MAX_LIST {
            return Err(over(format_args!("a list of keys may have {MAX_LIST} bytes")));
        }
        Ok(keys)
    }

    pub(crate) fn set(&mut self, origin: &Scope, key: &str, value: String) -> Result {
        if key.len() > Quotas::MAX_KEY {
            return Err(over(format_args!("a key may have {} bytes", Quotas::MAX_KEY)));
        }
        if value.len() > Quotas::MAX_VALUE {
            return Err(over(format_args!("a value may have {} bytes", Quotas::MAX_VALUE)));
        }
        self.put(origin, key, Some(value))
    }

    pub(crate) fn remove(&mut self, origin: &Scope, key: &str) -> Result {
        self.put(origin, key, None)
    }

    pub(crate) fn clear(&mut self, origin: &Scope) -> Result {
        if let used @ 1.. = self.usage.of(origin) {
            self.items(origin).erase(origin).map_err(failed)?;
            self.usage.replace(origin, used, 0);
        }
        Ok(())
    }

    /// Forgets a throwaway zone, and leaves a named one as it is.
    pub(crate) fn close(&mut self, zone: &Zone) -> Result {
        let zone = Scope::of_zone(zone);
        let origins = self.usage.origins.range(&zone..).map(|(origin, _)| origin);
        let gone = origins.take_while(|origin| zone.is_throwaway() && zone.contains(origin));
        gone.cloned().collect::<Vec<_>>().iter().try_for_each(|origin| self.clear(origin))
    }

    /// Makes every change so far survive a power cut. Should it fail, the journal still has them.
    pub(crate) fn flush(&mut self) {
        if let Some(Err(error)) = self.disk.as_mut().map(Disk::flush) {
            tracing::warn!(%error, "recent changes to storage may not survive a power cut");
        }
    }

    fn put(&mut self, origin: &Scope, key: &str, value: Option<String>) -> Result {
        let label = origin.label(key);
        let old = self.items(origin).value(&label).map_err(failed)?;
        if old == value {
            return Ok(());
        }
        let (before, after) = (cost(&label, old.as_deref()), cost(&label, value.as_deref()));
        if let growth @ 1.. = after.saturating_sub(before) {
            let Quotas { origin: each, total, .. } = self.quotas;
            if self.usage.of(origin) + growth > each {
                return Err(over(format_args!("an origin may store {each} bytes")));
            }
            if self.usage.total + growth > total {
                return Err(over(format_args!("all origins together may store {total} bytes")));
            }
        }
        self.items(origin).put(label, value).map_err(failed)?;
        self.usage.replace(origin, before, after);
        Ok(())
    }

    fn items(&mut self, origin: &Scope) -> &mut dyn Items {
        match &mut self.disk {
            Some(disk) if !origin.is_throwaway() => disk,
            _ => &mut self.memory,
        }
    }
}

/// Bytes in use. An origin that has no items has no entry.
#[derive(Default)]
struct Usage {
    origins: BTreeMap<Scope, u64>,
    total: u64,
}

impl Usage {
    fn of(&self, origin: &Scope) -> u64 {
        self.origins.get(origin).copied().unwrap_or(0)
    }

    fn replace(&mut self, origin: &Scope, before: u64, after: u64) {
        // A commit whose last `fsync` failed may have left an item that was never counted.
        self.total = (self.total + after).saturating_sub(before);
        match (self.of(origin) + after).saturating_sub(before) {
            0 => self.origins.remove(origin),
            used => self.origins.insert(origin.clone(), used),
        };
    }
}

fn cost(label: &str, value: Option<&str>) -> u64 {
    value.map_or(0, |value| (label.len() + value.len() + Quotas::OVERHEAD) as u64)
}

fn over(limit: Arguments) -> StorageError {
    tracing::debug!(%limit, "refused a change over the quota");
    StorageError::Quota(format!("the quota is exceeded: {limit}").into())
}

fn failed(failure: Failure) -> StorageError {
    StorageError::Failed(failure.to_string().into())
}
