//! Stands in, in this process, for the end of a socket that has been sent to another.

use std::collections::VecDeque;
use std::io;
use std::task::Waker;

use parking_lot::Mutex;

use crate::sys::platform::inbox::{Load, Write};
use crate::sys::platform::socket::wake;
use crate::sys::{Handle, Socket};

#[derive(Debug)]
pub(crate) struct Proxy {
    socket: Socket,
    /// What has been passed on, and not yet reported as read.
    in_flight: Mutex<Load>,
    /// The handles of that. macOS can close a socket in flight once its sender has closed it.
    lent: Mutex<VecDeque<Handle>>,
}

/// What the other process should hear next.
pub(crate) enum News {
    Write(Write),
    Freed(Load),
    Closed,
}

impl Proxy {
    /// `bridge` is woken whenever there may be [`news`](Self::news).
    pub(crate) fn new(socket: Socket, bridge: Waker) -> Self {
        socket.0.pair.lock().bridges[socket.0.side] = Some(bridge);
        Self { socket, in_flight: Mutex::default(), lent: Mutex::default() }
    }

    pub(crate) fn news(&self) -> Option<News> {
        let end = &self.socket.0;
        let mut pair = end.pair.lock();
        let freed = &mut pair.inboxes[end.peer()].freed;
        if freed.is_worth_reporting() {
            Some(News::Freed(std::mem::take(freed)))
        } else if let Some(write) = pair.inboxes[end.side].writes.pop_front() {
            self.in_flight.lock().add(write.load());
            self.lent.lock().extend(write.handles.iter().map(Handle::duplicate));
            Some(News::Write(write))
        } else {
            pair.is_closed.then_some(News::Closed)
        }
    }

    /// Makes a write of the other process's, which must have kept to the inbox's bounds.
    pub(crate) fn write(&self, write: Write) -> io::Result<()> {
        let end = &self.socket.0;
        let mut pair = end.pair.lock();
        if pair.is_closed {
            return Ok(());
        }
        let inbox = &mut pair.inboxes[end.peer()];
        if !inbox.admits(&write) {
            return Err(io::Error::other("it wrote to a link that was full"));
        }
        inbox.push(write);
        wake(pair, end.peer());
        Ok(())
    }

    /// Takes the other process's word that it has read this much.
    pub(crate) fn free(&self, read: Load) -> io::Result<()> {
        let end = &self.socket.0;
        let mut pair = end.pair.lock();
        let mut in_flight = self.in_flight.lock();
        *in_flight = in_flight
            .checked_sub(read)
            .ok_or_else(|| io::Error::other("it read more than it was sent"))?;
        drop(in_flight);
        // They are dropped last, when nothing is locked, since one can be a socket.
        let _returned: Vec<_> = self.lent.lock().drain(..read.handles).collect();
        let inbox = &mut pair.inboxes[end.side];
        let was_full = inbox.room() == 0;
        inbox.free(read);
        end.note_room(pair, was_full);
        // An owed wake-up may have found room.
        wake(end.pair.lock(), end.side);
        Ok(())
    }

    /// With a `failure`, the socket's owner gets that as an error in place of a plain end.
    pub(crate) fn close(&self, failure: Option<&io::Error>) {
        let mut pair = self.socket.0.pair.lock();
        if !pair.is_closed {
            pair.failure = failure.map(io::Error::to_string);
        }
        drop(pair);
        self.socket.shut_down();
    }
}
