//! A lane: a one-way ring buffer in shared memory. A byte ring uses it as below, and a link
//! with [`packets`](super::packets).
//!
//! Each side keeps its own cursor to itself and only publishes copies. The peer's cursor is read
//! once, checked, and then used from the local copy, so no address depends on shared memory.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use super::doorbell::Doorbell;
use crate::sys::memory::Volatile;
use crate::sys::{Control, HEAD, Socket};

/// One read or write moves at most `window / SLICES` bytes, so that both sides can copy at once.
const SLICES: usize = 4;

/// The peer published a cursor that it cannot have reached.
#[derive(Debug, Clone, Copy, thiserror::Error)]
#[error("the peer corrupted the ring's cursor")]
pub(crate) struct Corrupt;

/// Where a lane lies in a mapping.
#[derive(Debug, Clone)]
pub(crate) struct Lane {
    pub memory: Arc<Volatile<true>>,
    pub start: usize,
    /// The capacity in bytes: a power of two, and no less than [`SLICES`].
    pub window: usize,
}

impl Lane {
    #[inline]
    pub(crate) fn control(&self) -> &Control {
        self.memory.control(self.start)
    }

    #[inline]
    fn written(&self) -> Doorbell<'_, AtomicU64> {
        let control = self.control();
        Doorbell { cursor: &control.written.word, asleep: &control.reader_asleep.word }
    }

    #[inline]
    pub(super) fn read(&self) -> Doorbell<'_, AtomicU64> {
        let control = self.control();
        Doorbell { cursor: &control.read.word, asleep: &control.writer_asleep.word }
    }

    /// The offset of `cursor` in the mapping, and how many of `length` bytes fit before it wraps.
    #[inline]
    pub(super) fn locate(&self, cursor: u64, length: usize) -> (usize, usize) {
        let index = cursor as usize & (self.window - 1);
        (self.start + HEAD + index, length.min(self.window - index))
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Producer {
    pub lane: Lane,
    pub(super) written: u64,
    /// The consumer's cursor when it was last checked.
    read: u64,
}

impl Producer {
    pub(crate) fn new(lane: Lane) -> Self {
        Self { lane, written: 0, read: 0 }
    }

    /// Copies in as much of `from` as there is room for, and returns how much that was.
    #[inline]
    pub(crate) fn write(&mut self, from: &[u8], socket: &Socket) -> Result<usize, Corrupt> {
        let wanted = from.len().min(self.lane.window / SLICES);
        if self.room() < wanted {
            self.refresh(1)?;
        }
        let total = wanted.min(self.room());
        if total == 0 {
            return Ok(0);
        }
        let (offset, straight) = self.lane.locate(self.written, total);
        self.lane.memory.copy_in(offset, &from[..straight]);
        self.lane.memory.copy_in(self.lane.start + HEAD, &from[straight..total]);
        self.written += total as u64;
        if self.lane.written().advance(self.written) {
            socket.wake_peer();
        }
        Ok(total)
    }

    /// Checks and returns the consumer's cursor, which moves in multiples of `step` bytes.
    #[inline]
    pub(super) fn refresh(&mut self, step: usize) -> Result<u64, Corrupt> {
        let read = self.lane.read().position();
        if !(self.read..=self.written).contains(&read) || !read.is_multiple_of(step as u64) {
            return Err(Corrupt);
        }
        self.read = read;
        Ok(read)
    }

    #[inline]
    pub(super) fn room(&self) -> usize {
        self.lane.window - (self.written - self.read) as usize
    }

    /// Whether the consumer's cursor has moved since it was last checked.
    #[inline]
    pub(crate) fn has_news(&self) -> bool {
        self.lane.read().position() != self.read
    }

    pub(crate) fn may_sleep(&self) -> bool {
        self.lane.read().may_sleep(self.read)
    }
}

#[derive(Debug)]
pub(crate) struct Consumer {
    pub lane: Lane,
    read: u64,
    /// The producer's cursor when it was last checked.
    written: u64,
}

impl Consumer {
    pub(crate) fn new(lane: Lane) -> Self {
        Self { lane, read: 0, written: 0 }
    }

    /// Copies out as much as there is, and returns how much that was.
    #[inline]
    pub(crate) fn read(&mut self, into: &mut [u8], socket: &Socket) -> Result<usize, Corrupt> {
        let wanted = into.len().min(self.lane.window / SLICES);
        if self.available() < wanted {
            let written = self.lane.written().position();
            if !(self.written..=self.read + self.lane.window as u64).contains(&written) {
                return Err(Corrupt);
            }
            self.written = written;
        }
        let total = wanted.min(self.available());
        if total == 0 {
            return Ok(0);
        }
        let (offset, straight) = self.lane.locate(self.read, total);
        self.lane.memory.copy_out(offset, &mut into[..straight]);
        if straight < total {
            self.lane.memory.copy_out(self.lane.start + HEAD, &mut into[straight..total]);
        }
        self.read += total as u64;
        if self.lane.read().advance(self.read) {
            socket.wake_peer();
        }
        Ok(total)
    }

    #[inline]
    fn available(&self) -> usize {
        (self.written - self.read) as usize
    }

    #[inline]
    pub(crate) fn has_news(&self) -> bool {
        self.lane.written().position() != self.read
    }

    pub(crate) fn may_sleep(&self) -> bool {
        self.lane.written().may_sleep(self.read)
    }
}
