//! Moves frames over a socket or through shared memory. It never blocks and knows no protocol.

mod doorbell;
pub(crate) mod fast;
mod framing;
pub(crate) mod lane;
pub(crate) mod park;
mod spin;

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;

use fast::{FastPath, Lanes};
pub(crate) use framing::{Incoming, Outgoing, Parsed};
pub(crate) use spin::Spin;

use crate::sys::Descriptor;
use crate::sys::memory::Shared;
use crate::sys::{self, Handle};
use crate::sys::{Flow, Interest, Socket, SocketError};
use crate::wire::Side;

#[derive(Debug)]
pub(crate) enum Fault {
    /// What the peer sent, as the object of "the peer sent".
    Peer(&'static str),
    Io(io::Error),
}

impl Fault {
    pub(crate) const TOO_MANY_DESCRIPTORS: Self = Self::Peer("too many descriptors");
}

impl From<SocketError> for Fault {
    fn from(error: SocketError) -> Self {
        match error {
            SocketError::TooManyDescriptors => Self::TOO_MANY_DESCRIPTORS,
            SocketError::Io(error) => Self::Io(error),
        }
    }
}

impl From<lane::Corrupt> for Fault {
    fn from(_: lane::Corrupt) -> Self {
        Self::Peer("a corrupt ring cursor")
    }
}

/// What to spin on while the link is unlocked.
pub(crate) enum Watch {
    Lanes(Lanes),
    Socket(Arc<Socket>, Interest),
}

impl Watch {
    #[inline]
    pub(crate) fn has_news(&self) -> bool {
        match self {
            Self::Lanes(lanes) => lanes.has_news(),
            Self::Socket(socket, interest) => sys::is_ready(socket, *interest),
        }
    }
}

/// A byte stream each way, with descriptors beside it.
#[derive(Debug)]
pub(crate) struct ByteStream {
    socket: Arc<Socket>,
    fast: Option<FastPath>,
    /// Received, and not yet claimed by a frame.
    descriptors: VecDeque<Handle>,
}

impl ByteStream {
    pub(crate) fn new(socket: Arc<Socket>, memory: Option<Shared>, side: Side) -> io::Result<Self> {
        let fast = memory.map(|memory| FastPath::new(memory, side)).transpose()?;
        Ok(Self { socket, fast, descriptors: VecDeque::new() })
    }

    #[inline]
    fn read(&mut self, buffer: &mut [u8]) -> Result<Flow, Fault> {
        match &mut self.fast {
            Some(fast) => fast.read(&self.socket, buffer),
            None => Ok(self.socket.read(buffer, &mut self.descriptors)?),
        }
    }

    /// Empties `descriptors` once they are sent.
    #[inline]
    fn write(
        &mut self,
        parts: [&[u8]; 2],
        descriptors: &mut Vec<Descriptor>,
    ) -> Result<Flow, Fault> {
        if let Some(fast) = &mut self.fast {
            return fast.write(&self.socket, parts, descriptors);
        }
        let flow = self.socket.write(parts, descriptors)?;
        if let Flow::Moved(_) = flow {
            descriptors.clear();
        }
        Ok(flow)
    }

    /// Takes the descriptors of a frame whose header has been read.
    fn claim(&mut self, count: usize) -> Result<Vec<Descriptor>, Fault> {
        // An honest batch needs one read. More than one for each descriptor is a flood of wake-ups.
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
        if self.fast.is_none() && !self.descriptors.is_empty() {
            return Err(Fault::TOO_MANY_DESCRIPTORS);
        }
        Ok(())
    }

    /// `true` means that there were some, so the link deserves another look.
    pub(crate) fn take_wake_ups(&mut self) -> Result<bool, Fault> {
        match &mut self.fast {
            Some(fast) => fast.drain(&self.socket, &mut self.descriptors),
            None => Ok(false),
        }
    }

    /// What to poll the socket for in order to wait for `wanted`. `None` means do not wait.
    pub(crate) fn arm(&self, wanted: Interest) -> Option<Interest> {
        self.fast.as_ref().map_or(Some(wanted), |fast| fast.arm(wanted))
    }

    #[inline]
    pub(crate) fn watch(&self, wanted: Interest) -> Watch {
        match &self.fast {
            Some(fast) => Watch::Lanes(fast.watch(wanted)),
            None => Watch::Socket(self.socket.clone(), wanted),
        }
    }

    pub(crate) fn shut_down(&mut self) {
        self.socket.shut_down();
        self.descriptors.clear();
    }
}
