//! The shared-memory path of a link: a lane each way, with the socket for wake-ups and descriptors.
//!
//! A frame's descriptors are sent before its first byte is published, so they are in the socket,
//! in order, by the time the reader has the header.

use std::collections::VecDeque;
use std::hint::spin_loop;
use std::io;
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::lane::{Corrupt, Lane, Producer};
use super::packets::Reader;
use super::{Fault, Watch};
use crate::sys::Handle;
use crate::sys::memory::Shared;
use crate::sys::{Descriptor, MAX_DESCRIPTORS};
use crate::sys::{Flow, HEAD, Interest, LINE, Socket, Tick};
use crate::wire::Side;

/// The memory of a link that starts on the fast path: 64 KiB each way. Pages are taken only as
/// traffic touches them.
pub(crate) const MEMORY: NonZeroUsize = memory_for(64 << 10);

/// The memory of a link that switches from its socket. It must buffer at least as much unread data
/// as the socket did, which is 208 KiB. Frames of 1 MiB cross a tenth faster with this much than
/// with half of it.
pub(super) const MEMORY_AFTER_A_SOCKET: NonZeroUsize = memory_for(512 << 10);

const fn memory_for(window: usize) -> NonZeroUsize {
    NonZeroUsize::new(2 * (HEAD + window)).unwrap()
}

/// Descriptors that a reader may hold for frames it has not parsed. A writer stays one batch ahead
/// of the reader's cursor, and two more batches fit between that cursor and the parser.
const MAX_HELD: usize = 4 * MAX_DESCRIPTORS;

/// A read that empties the lane with fewer bytes than this has caught up with the writer.
const SMALL_READ: usize = 2 << 10;

/// How many spin-loop hints (a microsecond or two) a reader that has caught up waits before it
/// reads again, so that the writer can get ahead.
///
/// Looking again at once would take the writer's cache lines for every message, which makes a
/// flood three times slower. A reader that has sent something since does not hold back.
const HOLD_BACK: u32 = 64;

#[derive(Debug)]
pub(super) struct FastPath {
    writer: Producer,
    reader: Reader,
    /// Descriptors sent for frames that the reader may not have reached.
    ahead: usize,
    /// Where the last of those frames starts.
    last_carrier: u64,
    /// The last write waits for the socket rather than for the lane.
    is_socket_full: bool,
    pub has_peer_left: bool,
    /// The link began on its socket. Its sends must then still fail once the peer has gone, as they
    /// did on the socket.
    pub has_replaced_a_socket: bool,
    /// When a write last made sure that the peer is there.
    checked: Option<Tick>,
    /// The last thing done was a small read that emptied the lane.
    has_caught_up: bool,
}

impl FastPath {
    pub(super) fn new(memory: Shared, side: Side) -> io::Result<Self> {
        let window = memory.len() / 2 - HEAD;
        let memory = Arc::new(memory.map()?);
        let lane = |sender: Side| Lane {
            memory: memory.clone(),
            start: sender as usize * (HEAD + window),
            window,
        };
        Ok(Self {
            writer: Producer::new(lane(side)),
            reader: Reader::new(lane(side.other())),
            ahead: 0,
            last_carrier: 0,
            is_socket_full: false,
            has_peer_left: false,
            has_replaced_a_socket: false,
            checked: None,
            has_caught_up: false,
        })
    }

    /// For a link that began on its socket.
    pub(super) fn replacing_a_socket(memory: Shared, side: Side) -> io::Result<Self> {
        let mut fast = Self::new(memory, side)?;
        fast.has_replaced_a_socket = true;
        Ok(fast)
    }

    /// Returns how much went, or `None` if the peer has left.
    #[inline(always)]
    pub(super) fn write_plain(
        &mut self,
        socket: &Socket,
        parts: [&[u8]; 2],
    ) -> Option<Result<usize, Corrupt>> {
        (self.is_socket_full, self.has_caught_up) = (false, false);
        (!self.has_peer_left).then(|| self.writer.write_packet(parts, LINE, socket))
    }

    /// Empties `descriptors` once they are sent.
    pub(super) fn write(
        &mut self,
        socket: &Socket,
        parts: [&[u8]; 2],
        descriptors: &mut Vec<Descriptor>,
    ) -> Result<Flow, Fault> {
        self.is_socket_full = false;
        if !descriptors.is_empty() && !self.has_peer_left {
            match self.send_descriptors(socket, descriptors)? {
                Flow::Moved(_) => descriptors.clear(),
                other => return Ok(other),
            }
        }
        Ok(match self.write_plain(socket, parts).transpose()? {
            None => Flow::Closed,
            Some(0) => Flow::Blocked,
            Some(bytes) => Flow::Moved(bytes),
        })
    }

    /// Writes the byte that [`write`](Self::write) leaves room for, and says whether it went.
    pub(super) fn write_reserved(&mut self, socket: &Socket, byte: u8) -> Result<bool, Fault> {
        Ok(self.writer.write_packet([&[byte], &[]], 0, socket)? == 1)
    }

    /// A write to shared memory succeeds even if nobody reads it. So this checks the socket for a
    /// hang-up: when the peer says that it has left, and every few milliseconds in case it died.
    #[inline]
    pub(super) fn has_peer_stopped_reading(&mut self, socket: &Socket) -> bool {
        // This runs before a write, so the next read is for an answer and not part of a flood. That
        // read need not hold back.
        self.has_caught_up = false;
        let now = Tick::now();
        let is_due = self.checked != Some(now)
            || self.writer.lane.control().ending.word.load(Ordering::Relaxed) != 0;
        let has_stopped = is_due && socket.has_hung_up();
        self.checked = (!has_stopped).then_some(now);
        has_stopped
    }

    /// Flags that this side is leaving, so that the peer's next write checks the socket.
    pub(super) fn leave(&self) {
        self.reader.lane.control().ending.word.store(1, Ordering::Relaxed);
    }

    fn send_descriptors(
        &mut self,
        socket: &Socket,
        descriptors: &[Descriptor],
    ) -> Result<Flow, Fault> {
        if self.writer.refresh(LINE)? > self.last_carrier {
            self.ahead = 0;
        }
        // A batch that is too large by itself, as a forged one can be, has nothing to wait for.
        if self.ahead > 0 && self.ahead + descriptors.len() > MAX_DESCRIPTORS {
            return Ok(Flow::Blocked);
        }
        let flow = socket.write([&[0], &[]], descriptors)?;
        self.is_socket_full = flow == Flow::Blocked;
        if let Flow::Moved(_) = flow {
            self.ahead += descriptors.len();
            self.last_carrier = self.writer.written;
        }
        Ok(flow)
    }

    #[inline]
    pub(super) fn read(&mut self, socket: &Socket, buffer: &mut [u8]) -> Result<Flow, Fault> {
        if self.has_caught_up {
            (0..HOLD_BACK).for_each(|_| spin_loop());
        }
        let bytes = self.reader.read(buffer, socket)?;
        self.has_caught_up = (1..buffer.len().min(SMALL_READ)).contains(&bytes);
        Ok(match bytes {
            0 if self.has_peer_left => Flow::Closed,
            0 => Flow::Blocked,
            bytes => Flow::Moved(bytes),
        })
    }

    /// Reads wake-ups and descriptors from the socket. `false` means that it was empty.
    pub(super) fn drain(
        &mut self,
        socket: &Socket,
        descriptors: &mut VecDeque<Handle>,
    ) -> Result<bool, Fault> {
        if self.has_peer_left {
            return Ok(false);
        }
        // Large enough for all the wake-ups that a socket can hold.
        let flow = socket.read(&mut [0; 1024], descriptors)?;
        if descriptors.len() > MAX_HELD {
            return Err(Fault::TOO_MANY_DESCRIPTORS);
        }
        self.has_peer_left = flow == Flow::Closed;
        Ok(flow != Flow::Blocked)
    }

    /// Asks the peer for a wake-up, and returns what to poll the socket for. `None` means that a
    /// lane has already changed, so the caller must not sleep.
    pub(super) fn arm(&self, wanted: Interest) -> Option<Interest> {
        let waits_for_lane = wanted.write && !self.is_socket_full;
        let is_quiet = (!wanted.read || self.reader.may_sleep())
            && (!waits_for_lane || self.writer.may_sleep());
        is_quiet.then_some(Interest {
            read: !self.has_peer_left,
            write: wanted.write && self.is_socket_full,
        })
    }

    #[inline]
    pub(super) fn watch(&self, wanted: Interest) -> Watch {
        match wanted {
            Interest { read: true, write: false } => Watch::Reader(self.reader.clone()),
            Interest { read, .. } => {
                Watch::Lanes(read.then(|| self.reader.clone()), self.writer.clone())
            }
        }
    }
}

impl Drop for FastPath {
    fn drop(&mut self) {
        self.leave();
    }
}
