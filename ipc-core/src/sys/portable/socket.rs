//! One end of a pair of bounded queues, which behaves as a Unix stream socket does. No call blocks.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::sync::Arc;
use std::task::Waker;

use parking_lot::{Mutex, MutexGuard};

use super::Handle;
use crate::sys::{Descriptor, Flow, FromHandle, Interest, MAX_DESCRIPTORS, SocketError};

/// Unread bytes in each direction: about what Linux allows, so that sends block at the same point.
const MAX_BYTES: usize = 208 << 10;

/// Unread writes in each direction. One read of the fast path must be able to take all wake-ups.
const MAX_WRITES: usize = 256;

#[derive(Debug, Clone)]
pub(crate) struct Socket(Arc<SocketEnd>);

#[derive(Debug)]
struct SocketEnd {
    pair: Arc<Mutex<Pair>>,
    side: usize,
}

#[derive(Debug, Default)]
struct Pair {
    inboxes: [Inbox; 2],
    /// For each side, those who wait for it to be ready.
    watchers: [Vec<Waker>; 2],
    is_closed: bool,
    is_marked: bool,
}

#[derive(Debug, Default)]
struct Inbox {
    bytes: usize,
    /// What is left of each write. Its handles go with its first byte.
    writes: VecDeque<(VecDeque<u8>, Vec<Handle>)>,
}

impl Inbox {
    fn room(&self) -> usize {
        if self.writes.len() < MAX_WRITES { MAX_BYTES - self.bytes } else { 0 }
    }

    /// Stops after a write that has handles, so that a read brings those of one frame at most.
    fn take(&mut self, buffer: &mut [u8], handles: &mut VecDeque<Handle>) -> io::Result<usize> {
        let (mut taken, held) = (0, handles.len());
        while taken < buffer.len()
            && handles.len() == held
            && let Some((bytes, attached)) = self.writes.front_mut()
        {
            handles.extend(attached.drain(..));
            taken += bytes.read(&mut buffer[taken..])?;
            if bytes.is_empty() {
                self.writes.pop_front();
            }
        }
        self.bytes -= taken;
        Ok(taken)
    }
}

impl Socket {
    pub(crate) fn pair() -> io::Result<(Self, Self)> {
        let pair = Arc::<Mutex<Pair>>::default();
        let end = |side| Self(Arc::new(SocketEnd { pair: pair.clone(), side }));
        Ok((end(0), end(1)))
    }

    /// A pair with a mark, which stays with each end wherever it is sent.
    pub(crate) fn marked_pair() -> io::Result<(Self, Self)> {
        let (one, other) = Self::pair()?;
        one.0.pair.lock().is_marked = true;
        Ok((one, other))
    }

    pub(crate) fn is_marked(&self) -> bool {
        self.0.pair.lock().is_marked
    }

    /// The descriptors go with the first byte, so they are sent if any byte is.
    pub(crate) fn write(
        &self,
        parts: [&[u8]; 2],
        descriptors: &[Descriptor],
    ) -> Result<Flow, SocketError> {
        let mut pair = self.0.pair.lock();
        if pair.is_closed {
            return Ok(Flow::Closed);
        }
        let inbox = &mut pair.inboxes[self.0.peer()];
        let mut room = inbox.room();
        let bytes = parts.map(|part| {
            let part = &part[..part.len().min(room)];
            room -= part.len();
            part
        });
        let bytes = VecDeque::from(bytes.concat());
        let moved = bytes.len();
        if moved == 0 {
            return Ok(Flow::Blocked);
        }
        inbox.bytes += moved;
        inbox.writes.push_back((bytes, descriptors.iter().map(|sent| sent.duplicate()).collect()));
        wake(pair, self.0.peer());
        Ok(Flow::Moved(moved))
    }

    pub(crate) fn read(
        &self,
        buffer: &mut [u8],
        descriptors: &mut VecDeque<Handle>,
    ) -> Result<Flow, SocketError> {
        let mut pair = self.0.pair.lock();
        let inbox = &mut pair.inboxes[self.0.side];
        let (was_full, held) = (inbox.room() == 0, descriptors.len());
        let flow = match inbox.take(buffer, descriptors).map_err(SocketError::Io)? {
            0 if pair.is_closed => Flow::Closed,
            0 => Flow::Blocked,
            bytes => Flow::Moved(bytes),
        };
        if was_full {
            wake(pair, self.0.peer());
        }
        if descriptors.len() - held > MAX_DESCRIPTORS {
            return Err(SocketError::TooManyDescriptors);
        }
        Ok(flow)
    }

    /// Wakes a peer that sleeps on its end. If the socket is full, the peer has wake-ups to spare.
    pub(crate) fn wake_peer(&self) {
        let _ = self.write([&[0], &[]], &[]);
    }

    /// Takes wake-ups off a socket that carries nothing else.
    pub(crate) fn take_wake_ups(&self) -> Flow {
        self.read(&mut [0; MAX_WRITES], &mut VecDeque::new()).unwrap_or(Flow::Closed)
    }

    /// Ends both directions at once. What has been written can still be read.
    pub(crate) fn shut_down(&self) {
        self.0.shut_down();
    }

    pub(crate) fn has_peer_read_all(&self) -> bool {
        self.0.pair.lock().inboxes[self.0.peer()].writes.is_empty()
    }

    pub(crate) fn has_hung_up(&self) -> bool {
        self.0.pair.lock().is_closed
    }

    /// Whether it is ready. If not, `waker` is woken once, when that may have changed.
    pub(super) fn watch(&self, interest: Interest, waker: Option<&Waker>) -> bool {
        let Pair { inboxes, watchers, is_closed, .. } = &mut *self.0.pair.lock();
        let is_ready = (interest.read && (*is_closed || inboxes[self.0.side].bytes > 0))
            || (interest.write && (*is_closed || inboxes[self.0.peer()].room() > 0));
        let watchers = &mut watchers[self.0.side];
        let is_new = |waker: &&Waker| !watchers.iter().any(|known| known.will_wake(waker));
        watchers.extend(waker.filter(|_| !is_ready).filter(is_new).cloned());
        is_ready
    }

    pub(super) fn unwatch(&self, waker: &Waker) {
        self.0.pair.lock().watchers[self.0.side].retain(|known| !known.will_wake(waker));
    }
}

/// Unlocks first, because a waker runs foreign code.
fn wake(mut pair: MutexGuard<'_, Pair>, side: usize) {
    let watchers = std::mem::take(&mut pair.watchers[side]);
    drop(pair);
    watchers.into_iter().for_each(Waker::wake);
}

impl SocketEnd {
    fn peer(&self) -> usize {
        1 - self.side
    }

    fn shut_down(&self) {
        self.pair.lock().is_closed = true;
        for side in [self.side, self.peer()] {
            wake(self.pair.lock(), side);
        }
    }
}

/// Unread handles are closed too, with the lock released, since one can be a socket.
impl Drop for SocketEnd {
    fn drop(&mut self) {
        self.shut_down();
        let unread = std::mem::take(&mut self.pair.lock().inboxes[self.side]);
        drop(unread);
    }
}

impl From<Socket> for Handle {
    fn from(socket: Socket) -> Self {
        Self(socket.0)
    }
}

impl FromHandle for Socket {
    fn from_handle(handle: Handle) -> io::Result<Self> {
        handle.downcast("the end of a link").map(Self)
    }
}
