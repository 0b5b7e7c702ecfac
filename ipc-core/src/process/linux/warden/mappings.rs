//! Counts a sandbox's shared anonymous mappings.
//!
//! Unmapping a part of one frees nothing, so each counts with the length that it was made with. Only
//! the `mmap` tells that length, and only `/proc` tells which are still there.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs;

use nix::unistd::Pid;

use super::pending::PendingCalls;
use super::processes::Process;

/// How many mappings may wait to be looked for, and how many that are gone are remembered.
const MANY: usize = 1024;

/// Bytes, by the inode behind each mapping.
type Lengths = BTreeMap<u64, u64>;

#[derive(Debug, Default)]
pub(super) struct Mappings {
    present: Lengths,
    /// One that is moved while `/proc` is read may be missed, and come back.
    gone: Lengths,
    /// The lengths of those that have not been looked for yet.
    new: Vec<u64>,
    /// The lengths of those that may not have been made yet.
    pending: PendingCalls<u64>,
}

impl Mappings {
    /// The most that they can hold.
    pub(super) fn bytes(&self) -> u64 {
        self.present.values().copied().fold(self.unmatched(), u64::saturating_add)
    }

    fn unmatched(&self) -> u64 {
        let pending = self.pending.iter().map(|call| call.value);
        self.new.iter().copied().chain(pending).fold(0, u64::saturating_add)
    }

    pub(super) fn add(&mut self, thread: Pid, length: u64) {
        self.pending.add(thread, length);
    }

    /// Notes that the last `mmap` of this thread has returned, and so have any that are old.
    pub(super) fn settle(&mut self, thread: Pid) {
        self.new.extend(self.pending.settle(Some(thread)));
    }

    /// Whether to recount before adding `length`. Those that are added between two recounts can be
    /// taken for each other, which must make little difference beside `limit`.
    pub(super) fn is_due(&self, length: u64, limit: u64) -> bool {
        self.new.len() > MANY || self.unmatched().saturating_add(length) > limit / MANY as u64
    }

    pub(super) fn recount(&mut self, processes: &[Process]) {
        self.new.extend(self.pending.settle(None));
        let has_had_any = self.bytes() > 0 || !self.gone.is_empty();
        let Some(mapped) = has_had_any.then(|| mapped_by(processes)).flatten() else { return };
        self.gone.append(&mut self.present);
        let mut unknown = Vec::new();
        for (inode, extent) in mapped {
            match self.gone.remove(&inode) {
                Some(length) => _ = self.present.insert(inode, length.max(extent)),
                None => unknown.push((extent, inode)),
            }
        }
        while self.gone.len() > MANY {
            self.gone.pop_first();
        }

        // Nothing tells which is which, so those that are there get the largest lengths.
        let mut lengths: Vec<_> = self.new.drain(..).map(|length| (length, None)).collect();
        lengths.extend(self.pending.iter().map(|call| (call.value, Some(call.thread))));
        lengths.sort_unstable();
        unknown.sort_unstable_by_key(|&it| Reverse(it));
        for (extent, inode) in unknown {
            let (length, thread) = lengths.pop().unwrap_or_default();
            if let Some(thread) = thread {
                self.pending.forget(thread);
            }
            self.present.insert(inode, length.max(extent));
        }
    }
}

/// How far each is mapped. `None` if a process keeps its mappings out of sight.
fn mapped_by(processes: &[Process]) -> Option<Lengths> {
    let mut extents = Lengths::new();
    for process in processes {
        let maps = match fs::read(format!("/proc/{}/maps", process.task)) {
            Err(error) if error.kind() == std::io::ErrorKind::PermissionDenied => return None,
            maps => maps.unwrap_or_default(),
        };
        for (inode, extent) in String::from_utf8_lossy(&maps).lines().filter_map(anonymous) {
            let most = extents.entry(inode).or_default();
            *most = extent.max(*most);
        }
    }
    Some(extents)
}

/// The inode and the length in a line of `maps`, if that is of a shared anonymous mapping.
fn anonymous(line: &str) -> Option<(u64, u64)> {
    let fields: Vec<_> = line.strip_suffix(" /dev/zero (deleted)")?.split_whitespace().collect();
    let [range, _, _, _, inode] = fields[..] else { return None };
    let [start, end] = <[_; 2]>::from(range.split_once('-')?).map(|it| u64::from_str_radix(it, 16));
    Some((inode.parse().ok()?, end.ok()?.saturating_sub(start.ok()?)))
}
