//! Moves frames over a socket or through shared memory. It knows no session protocol, and only
//! a `bridge` ever blocks.

#[cfg(portable_processes)]
pub(crate) mod bridge;
mod doorbell;
pub(crate) mod fast;
mod framing;
pub(crate) mod lane;
mod packets;
pub(crate) mod park;
mod spin;
mod switch;

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;

use fast::FastPath;
pub(crate) use framing::{Incoming, Outgoing, Parsed};
use lane::{Corrupt, Producer};
use packets::Reader;
pub(crate) use spin::Spin;
use switch::Switch;

use crate::sys::Descriptor;
use crate::sys::memory::Shared;
use crate::sys::{self, Handle};
use crate::sys::{Flow, Interest, Socket, SocketError, WRITE_OVERHEAD};
use crate::wire::Side;

#[derive(Debug)]
pub(crate) enum Fault {
    /// A violation by the peer. The text completes the sentence "the peer sent ...".
    Peer(&'static str),
    Io(io::Error),
}

impl Fault {
    pub(crate) const TOO_MANY_DESCRIPTORS: Self = Self::Peer("too many descriptors");

    fn lost_descriptors() -> Self {
        Self::Io(io::Error::other(
            "descriptors were lost on arrival, because this process has too many open files; \
             close some, or raise its limit",
        ))
    }
}

impl From<SocketError> for Fault {
    fn from(error: SocketError) -> Self {
        match error {
            SocketError::TooManyDescriptors => Self::TOO_MANY_DESCRIPTORS,
            SocketError::LostDescriptors { .. } => Self::lost_descriptors(),
            SocketError::Io(error) => Self::Io(error),
        }
    }
}

impl From<Corrupt> for Fault {
    fn from(_: Corrupt) -> Self {
        Self::Peer("a corrupt ring cursor")
    }
}

/// What to spin on while the link is unlocked.
pub(crate) enum Watch {
    Reader(Reader),
    Lanes(Option<Reader>, Producer),
    Socket(Arc<Socket>, Interest),
}

impl Watch {
    #[inline]
    pub(crate) fn spin(&self, spin: &mut Spin) {
        match self {
            Self::Reader(reader) => spin.until(|| reader.has_news()),
            Self::Lanes(reader, writer) => {
                spin.until(|| writer.has_news() || reader.as_ref().is_some_and(Reader::has_news));
            }
            Self::Socket(socket, interest) => spin.until(|| sys::is_ready(socket, *interest)),
        }
    }
}

/// Where a link's frames travel at first.
#[derive(Debug, Clone)]
pub(crate) enum Route {
    /// On its socket, for good.
    Socket,
    /// On its socket, until it is busy.
    Auto,
    Memory(Shared),
}

/// A byte stream each way, with descriptors beside it.
#[derive(Debug)]
pub(crate) struct ByteStream {
    socket: Arc<Socket>,
    fast: Option<FastPath>,
    /// Which directions use `fast`. They differ only in the middle of a switch.
    reads_lane: bool,
    writes_lane: bool,
    switch: Switch,
    /// Received, and not yet claimed by a frame.
    descriptors: VecDeque<Handle>,
    /// The last read's descriptors were lost, because this process has too many open. That is not
    /// an error if they came with an offer of shared memory.
    has_lost_descriptors: bool,
    /// Bytes that the socket is known to have room for.
    socket_room: usize,
    pub max_unread: Option<usize>,
    /// Descriptors that have been sent since the peer was last seen to have read everything.
    unread: usize,
    /// The last write was `Congested` by `max_unread`, and not by the kernel's limit.
    pub is_held_back: bool,
}

impl ByteStream {
    pub(crate) fn new(socket: Arc<Socket>, route: Route, side: Side) -> io::Result<Self> {
        let switch = Switch::new(side, matches!(route, Route::Auto));
        let fast = match route {
            Route::Memory(memory) => Some(FastPath::new(memory, side)?),
            Route::Socket | Route::Auto => None,
        };
        Ok(Self {
            reads_lane: fast.is_some(),
            writes_lane: fast.is_some(),
            switch,
            socket,
            fast,
            descriptors: VecDeque::new(),
            has_lost_descriptors: false,
            socket_room: 0,
            max_unread: None,
            unread: 0,
            is_held_back: false,
        })
    }

    #[inline]
    fn read(&mut self, buffer: &mut [u8]) -> Result<Flow, Fault> {
        if let Some(fast) = self.fast.as_mut().filter(|_| self.reads_lane) {
            return fast.read(&self.socket, buffer);
        }
        self.read_from_socket(buffer)
    }

    #[inline(never)]
    fn read_from_socket(&mut self, buffer: &mut [u8]) -> Result<Flow, Fault> {
        match self.socket.read(buffer, &mut self.descriptors) {
            Err(SocketError::LostDescriptors { bytes }) if !self.has_lost_descriptors => {
                self.has_lost_descriptors = true;
                Ok(Flow::Moved(bytes))
            }
            flow => Ok(flow?),
        }
    }

    /// Writes a whole frame that has no descriptors, or a part of it, if the link is on its lanes.
    #[inline(always)]
    fn write_to_lane(&mut self, parts: [&[u8]; 2]) -> Option<Result<usize, Corrupt>> {
        let fast = self.fast.as_mut().filter(|_| self.writes_lane && self.reads_lane)?;
        fast.write_plain(&self.socket, parts)
    }

    /// Empties `descriptors` once they are sent. It leaves room for one more byte.
    fn write(
        &mut self,
        parts: [&[u8]; 2],
        descriptors: &mut Vec<Descriptor>,
    ) -> Result<Flow, Fault> {
        let count = descriptors.len();
        self.is_held_back = count > 0 && !self.may_send_descriptors(count);
        if self.is_held_back {
            return Ok(Flow::Congested);
        }
        let flow = match self.fast.as_mut().filter(|_| self.writes_lane) {
            Some(fast) => fast.write(&self.socket, parts, descriptors)?,
            None => self.write_to_socket(parts, descriptors)?,
        };
        if let Flow::Moved(_) = flow {
            descriptors.clear();
        }
        self.unread += count - descriptors.len();
        Ok(flow)
    }

    fn write_to_socket(
        &mut self,
        [head, body]: [&[u8]; 2],
        descriptors: &[Descriptor],
    ) -> Result<Flow, Fault> {
        let length = self.take_socket_room(head.len() + body.len());
        if length == 0 {
            return Ok(if self.socket.has_hung_up() { Flow::Closed } else { Flow::Blocked });
        }
        let head = &head[..length.min(head.len())];
        Ok(self.socket.write([head, &body[..length - head.len()]], descriptors)?)
    }

    /// How many of `wanted` bytes the next write to the socket may have.
    fn take_socket_room(&mut self, wanted: usize) -> usize {
        if self.socket_room < wanted {
            self.socket_room = self.socket.room();
        }
        let length = wanted.min(self.socket_room);
        self.socket_room = self.socket_room.saturating_sub(length + WRITE_OVERHEAD);
        length
    }

    /// Writes the byte that [`write`](Self::write) leaves room for, and says whether it went.
    fn write_reserved(&mut self, byte: u8) -> Result<bool, Fault> {
        self.socket_room = 0;
        match self.fast.as_mut().filter(|_| self.writes_lane) {
            Some(fast) => fast.write_reserved(&self.socket, byte),
            None => Ok(self.socket.write_reserved(byte)),
        }
    }

    fn may_send_descriptors(&mut self, count: usize) -> bool {
        let fits = self.max_unread.is_some_and(|most| self.unread + count <= most);
        if !fits && (self.max_unread.is_none() || self.socket.has_peer_read_all()) {
            self.unread = 0;
        }
        // If the peer has gone, let the write go ahead, so that it fails and the sender finds out.
        fits || self.unread == 0 || self.socket.has_hung_up()
    }

    /// Takes the descriptors of a frame whose header has been read.
    #[inline(never)]
    fn claim(&mut self, count: usize) -> Result<Vec<Descriptor>, Fault> {
        if self.has_lost_descriptors {
            return Err(Fault::lost_descriptors());
        }
        // An honest peer's batch takes one read. If it takes more than one read for each
        // descriptor, the peer is flooding the socket with wake-ups.
        for _ in 0..=count {
            if self.descriptors.len() >= count {
                return Ok(self.descriptors.drain(..count).map(Descriptor::new).collect());
            }
            self.take_wake_ups()?;
        }
        Err(Fault::Peer("too few descriptors"))
    }

    /// Called when every header read so far has claimed its descriptors.
    #[inline]
    fn check_none_unclaimed(&self) -> Result<(), Fault> {
        // On the fast path descriptors run ahead of their frames, within a bound of its own.
        if !self.reads_lane && !self.descriptors.is_empty() {
            return Err(Fault::TOO_MANY_DESCRIPTORS);
        }
        Ok(())
    }

    /// Whether `take_wake_ups` found the socket closed. The next read reports that.
    pub(crate) fn has_seen_the_end(&self) -> bool {
        self.fast.as_ref().is_some_and(|fast| fast.has_peer_left)
    }

    /// Whether a write would go into shared memory that nobody reads, where a socket would have failed.
    #[inline]
    fn is_lane_abandoned(&mut self) -> bool {
        let fast = self.fast.as_mut().filter(|fast| self.writes_lane && fast.has_replaced_a_socket);
        fast.is_some_and(|fast| fast.has_peer_stopped_reading(&self.socket))
    }

    pub(crate) fn has_peer_stopped_reading(&mut self) -> bool {
        match self.fast.as_mut().filter(|_| self.writes_lane) {
            Some(fast) => fast.has_peer_stopped_reading(&self.socket),
            None => self.socket.has_hung_up(),
        }
    }

    /// Reads the fast path's wake-ups from the socket. `true` means that something was read, so the
    /// caller should check the link again.
    pub(crate) fn take_wake_ups(&mut self) -> Result<bool, Fault> {
        match self.fast.as_mut().filter(|_| self.reads_lane) {
            Some(fast) => fast.drain(&self.socket, &mut self.descriptors),
            None => Ok(false),
        }
    }

    /// What to poll the socket for in order to wait for `wanted`. `None` means do not wait.
    pub(crate) fn arm(&self, wanted: Interest) -> Option<Interest> {
        match (&self.fast, self.reads_lane, self.writes_lane) {
            (Some(fast), true, true) => fast.arm(wanted),
            (Some(fast), true, false) => {
                let armed = fast.arm(Interest { write: false, ..wanted })?;
                Some(Interest { write: wanted.write, ..armed })
            }
            (_, false, true) => Some(Interest { write: false, ..wanted }),
            _ => Some(wanted),
        }
    }

    /// Whether a blocked write must be retried on a timer. In the middle of a switch the socket
    /// still carries the peer's frames, so the peer cannot send a wake-up when the lane has room.
    pub(crate) fn must_poll_for_room(&self) -> bool {
        self.writes_lane && !self.reads_lane
    }

    #[inline]
    pub(crate) fn watch(&self, wanted: Interest) -> Watch {
        match self.fast.as_ref().filter(|_| self.reads_lane && self.writes_lane) {
            Some(fast) => fast.watch(wanted),
            None => Watch::Socket(self.socket.clone(), wanted),
        }
    }

    pub(crate) fn shut_down(&mut self) {
        self.socket.shut_down();
        self.abandon_switch();
        self.descriptors.clear();
        if let Some(fast) = &self.fast {
            fast.leave();
        }
    }
}
