//! One direction of a socket: a bounded queue of writes.
//!
//! A write counts against the bounds until it is read. That can be after it has left the queue, if
//! the reader is in another process.

use std::collections::VecDeque;
use std::io::{self, Read};

use super::Handle;
use crate::sys::MAX_DESCRIPTORS;

/// Unread bytes: about what Linux allows, so that sends block at the same point.
pub(crate) const MAX_BYTES: usize = 208 << 10;

/// Unread writes. One read of the fast path must be able to take all wake-ups.
pub(crate) const MAX_WRITES: usize = 256;

/// An amount of traffic.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Load {
    pub bytes: usize,
    pub writes: usize,
    pub handles: usize,
}

impl Load {
    pub(super) fn add(&mut self, more: Self) {
        // A socket that has no bridge never takes what it has freed.
        self.bytes = self.bytes.saturating_add(more.bytes);
        self.writes = self.writes.saturating_add(more.writes);
        self.handles = self.handles.saturating_add(more.handles);
    }

    pub(super) fn checked_sub(self, less: Self) -> Option<Self> {
        Some(Self {
            bytes: self.bytes.checked_sub(less.bytes)?,
            writes: self.writes.checked_sub(less.writes)?,
            handles: self.handles.checked_sub(less.handles)?,
        })
    }

    /// Whether a writer in another process should hear that this much has been read. To tell it of
    /// every read would double the traffic.
    pub(super) fn is_worth_reporting(self) -> bool {
        self.bytes >= MAX_BYTES / 4 || self.writes >= MAX_WRITES / 4 || self.handles > 0
    }
}

/// What is left of one write. Its handles go with its first byte.
#[derive(Debug)]
pub(crate) struct Write {
    pub bytes: VecDeque<u8>,
    pub handles: Vec<Handle>,
}

impl Write {
    pub(crate) fn load(&self) -> Load {
        Load { bytes: self.bytes.len(), writes: 1, handles: self.handles.len() }
    }
}

#[derive(Debug, Default)]
pub(super) struct Inbox {
    pub writes: VecDeque<Write>,
    pub unread: Load,
    /// Read since a writer in another process was last told.
    pub freed: Load,
    /// A wake-up found no room. The earlier ones may all have been read, with the news on its way.
    owes_wake_up: bool,
}

impl Inbox {
    /// The bytes that one more write may have.
    pub(super) fn room(&self) -> usize {
        let Load { bytes, writes, handles } = self.unread;
        let takes_a_write = writes < MAX_WRITES && handles < MAX_DESCRIPTORS;
        if takes_a_write { MAX_BYTES.saturating_sub(bytes) } else { 0 }
    }

    /// Whether the write fits the [`room`](Self::room), or is the one byte that is reserved past it.
    pub(super) fn admits(&self, write: &Write) -> bool {
        let has_reserve = self.unread.bytes <= MAX_BYTES && self.unread.writes <= MAX_WRITES;
        write.bytes.len() <= self.room()
            || (has_reserve && write.bytes.len() == 1 && write.handles.is_empty())
    }

    /// The inbox must [admit](Self::admits) the write.
    pub(super) fn push(&mut self, write: Write) {
        self.unread.add(write.load());
        self.writes.push_back(write);
    }

    pub(super) fn push_wake_up(&mut self) {
        self.owes_wake_up = self.room() == 0;
        if !self.owes_wake_up {
            self.push(Write { bytes: [0].into(), handles: Vec::new() });
        }
    }

    /// Stops after a write that has handles, so that a read brings those of one frame at most.
    pub(super) fn take(
        &mut self,
        buffer: &mut [u8],
        handles: &mut VecDeque<Handle>,
    ) -> io::Result<usize> {
        let mut taken = Load::default();
        while taken.bytes < buffer.len()
            && taken.handles == 0
            && let Some(write) = self.writes.front_mut()
        {
            taken.handles = write.handles.len();
            handles.extend(write.handles.drain(..));
            taken.bytes += write.bytes.read(&mut buffer[taken.bytes..])?;
            if write.bytes.is_empty() {
                self.writes.pop_front();
                taken.writes += 1;
            }
        }
        self.free(taken);
        Ok(taken.bytes)
    }

    /// Counts a part of what was unread as read.
    pub(super) fn free(&mut self, read: Load) {
        self.unread = self.unread.checked_sub(read).unwrap_or_default();
        self.freed.add(read);
        if self.owes_wake_up {
            self.push_wake_up();
        }
    }
}
