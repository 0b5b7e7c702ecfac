//! One end of a pair of bounded queues, which behaves as a Unix stream socket does. No call blocks.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;
use std::task::Waker;

use parking_lot::{Mutex, MutexGuard};

use super::Handle;
use super::inbox::{Inbox, MAX_WRITES, Write};
use crate::sys::{Descriptor, Flow, FromHandle, Interest, MAX_DESCRIPTORS, SocketError};

#[derive(Debug, Clone)]
pub(crate) struct Socket(pub(super) Arc<SocketEnd>);

#[derive(Debug)]
pub(super) struct SocketEnd {
    pub pair: Arc<Mutex<Pair>>,
    pub side: usize,
}

#[derive(Debug, Default)]
pub(super) struct Pair {
    pub inboxes: [Inbox; 2],
    /// For each side, those who wait for it to be ready.
    watchers: [Vec<Waker>; 2],
    /// For a side whose owner is in another process, the bridge to tell of each change.
    pub bridges: [Option<Waker>; 2],
    pub is_closed: bool,
    /// Why it closed, if neither side closed it.
    pub failure: Option<String>,
    /// Counts the pair against the process that made this one hold it.
    #[cfg(feature = "multi-process")]
    pub charge: Option<super::reach::Charge>,
}

impl Pair {
    fn closure(&self) -> Result<Flow, SocketError> {
        match &self.failure {
            None => Ok(Flow::Closed),
            Some(reason) => Err(SocketError::Io(io::Error::other(reason.clone()))),
        }
    }
}

impl Socket {
    pub(crate) fn pair() -> io::Result<(Self, Self)> {
        let pair = Arc::<Mutex<Pair>>::default();
        let end = |side| Self(Arc::new(SocketEnd { pair: pair.clone(), side }));
        Ok((end(0), end(1)))
    }

    /// The descriptors go with the first byte, so they are sent if any byte is.
    pub(crate) fn write(
        &self,
        parts: [&[u8]; 2],
        descriptors: &[Descriptor],
    ) -> Result<Flow, SocketError> {
        let mut pair = self.0.pair.lock();
        if pair.is_closed {
            return pair.closure();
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
        inbox.push(Write {
            bytes,
            handles: descriptors.iter().map(|sent| sent.duplicate()).collect(),
        });
        wake(pair, self.0.peer());
        Ok(Flow::Moved(moved))
    }

    /// The bytes that a write may have.
    pub(crate) fn room(&self) -> usize {
        self.0.pair.lock().inboxes[self.0.peer()].room()
    }

    /// Writes one byte past the [`room`](Self::room), and says whether it went.
    pub(crate) fn write_reserved(&self, byte: u8) -> bool {
        let write = Write { bytes: [byte].into(), handles: Vec::new() };
        let mut pair = self.0.pair.lock();
        if pair.is_closed || !pair.inboxes[self.0.peer()].admits(&write) {
            return false;
        }
        pair.inboxes[self.0.peer()].push(write);
        wake(pair, self.0.peer());
        true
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
            0 if pair.is_closed => pair.closure()?,
            0 => Flow::Blocked,
            bytes => Flow::Moved(bytes),
        };
        self.0.note_room(pair, was_full);
        if descriptors.len() - held > MAX_DESCRIPTORS {
            return Err(SocketError::TooManyDescriptors);
        }
        Ok(flow)
    }

    /// Wakes a peer that sleeps on its end.
    pub(crate) fn wake_peer(&self) {
        let mut pair = self.0.pair.lock();
        if !pair.is_closed {
            pair.inboxes[self.0.peer()].push_wake_up();
            wake(pair, self.0.peer());
        }
    }

    /// Takes wake-ups off a socket that carries nothing else.
    pub(crate) fn take_wake_ups(&self) -> Flow {
        self.read(&mut [0; MAX_WRITES], &mut VecDeque::new()).unwrap_or(Flow::Closed)
    }

    /// Ends both directions at once. What has been written can still be read.
    pub(crate) fn shut_down(&self) {
        self.0.shut_down();
    }

    /// Whether the peer has taken every handle.
    pub(crate) fn has_peer_read_all(&self) -> bool {
        self.0.pair.lock().inboxes[self.0.peer()].unread.handles == 0
    }

    pub(crate) fn has_hung_up(&self) -> bool {
        self.0.pair.lock().is_closed
    }

    /// Whether it is ready. If not, `waker` is woken once, when that may have changed.
    pub(super) fn watch(&self, interest: Interest, waker: Option<&Waker>) -> bool {
        let Pair { inboxes, watchers, is_closed, .. } = &mut *self.0.pair.lock();
        let is_ready = (interest.read && (*is_closed || inboxes[self.0.side].unread.bytes > 0))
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
pub(super) fn wake(mut pair: MutexGuard<'_, Pair>, side: usize) {
    let watchers = std::mem::take(&mut pair.watchers[side]);
    let bridge = pair.bridges[side].clone();
    drop(pair);
    watchers.into_iter().chain(bridge).for_each(Waker::wake);
}

impl SocketEnd {
    pub(super) fn peer(&self) -> usize {
        1 - self.side
    }

    /// Tells the writer, if it needs to know, that this side's inbox has more room.
    pub(super) fn note_room(&self, pair: MutexGuard<'_, Pair>, was_full: bool) {
        let is_bridged = pair.bridges[self.peer()].is_some();
        if was_full || (is_bridged && pair.inboxes[self.side].freed.is_worth_reporting()) {
            wake(pair, self.peer());
        }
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
