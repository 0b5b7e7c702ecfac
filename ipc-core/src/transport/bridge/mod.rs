//! Carries all the sockets between a parent and one child over a single pipe.
//!
//! A socket that is sent stays in this process as a [`Proxy`], and the receiver makes a new pair for
//! it. Each socket keeps its own bounds from end to end, so the pipe's reader never has to wait for
//! room, and one full link holds up no other.
//!
//! A child writes on the thread that sends, so that what it has sent outlasts its crash. A parent
//! writes on a thread of its own, so that a child that stops reading cannot block it.

mod record;
#[cfg(test)]
mod tests;

use std::cell::Cell;
use std::collections::{HashMap, VecDeque};
use std::io::{self, Read};
use std::sync::{Arc, Weak};
use std::task::Wake;
use std::thread;

use parking_lot::{Condvar, Mutex, ReentrantMutex};
use zerocopy::{FromBytes, FromZeros, IntoBytes};

use self::record::{CLOSE, FREED, Header, Label, SOCKET, SocketId, WRITE};
use crate::sys::os::Pipe;
use crate::sys::{
    Budget, Handle, Load, MAX_BYTES, MAX_DESCRIPTORS, News, Parcel, Proxy, Socket, Write,
};

/// Handles in one write. It is more than a frame may have, so that the link refuses a forged one.
const MAX_HANDLES: usize = 2 * MAX_DESCRIPTORS;

/// Which end of a bridge this process is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kin {
    Parent,
    Child,
}

#[derive(Debug)]
pub(crate) struct Bridge {
    pipe: Pipe,
    kin: Kin,
    table: Mutex<Table>,
    has_news: Condvar,
    /// Held while a record is written. Dropping a handle can bring the same thread back for more.
    is_writing: ReentrantMutex<Cell<bool>>,
    budget: Budget,
}

#[derive(Debug, Default)]
struct Table {
    /// Each with whether it is in `queue`.
    proxies: HashMap<SocketId, (Arc<Proxy>, bool)>,
    /// Those that may have news.
    queue: VecDeque<SocketId>,
    /// How many sockets each [`Kin`] has sent.
    sent: [u64; 2],
    is_closed: bool,
}

/// Tells a bridge that one of its sockets may have news.
struct Notice(Weak<Bridge>, SocketId);

impl Wake for Notice {
    fn wake(self: Arc<Self>) {
        if let Some(bridge) = self.0.upgrade() {
            bridge.enqueue(self.1);
            bridge.pass_on();
        }
    }
}

impl Bridge {
    /// Also gives the first socket. Nothing arrives until a thread [`receive`](Self::receive)s.
    pub(crate) fn open(pipe: Pipe, kin: Kin) -> io::Result<(Arc<Self>, Socket)> {
        let bridge = Arc::new(Self {
            pipe,
            kin,
            table: Mutex::default(),
            has_news: Condvar::new(),
            is_writing: ReentrantMutex::default(),
            budget: Budget::default(),
        });
        let (ours, theirs) = Socket::pair()?;
        bridge.add_proxy(0, theirs);
        if kin == Kin::Parent {
            let writer = bridge.clone();
            thread::Builder::new()
                .name("child writer".into())
                .spawn(move || writer.write_until_closed())?;
        }
        Ok((bridge, ours))
    }

    /// Passes on what the other process writes until the pipe ends, and then closes every socket.
    ///
    /// An error says how that process broke the rules, or what the system refused.
    pub(crate) fn receive(self: &Arc<Self>) -> io::Result<()> {
        let error = loop {
            if let Err(error) = self.receive_record() {
                break error;
            }
        };
        let failure = (!is_hang_up(&error))
            .then(|| io::Error::other(format!("the pipe to the other process failed: {error}")));
        self.close(failure.as_ref());
        failure.map_or(Ok(()), Err)
    }

    /// For when the other process has ended. What it wrote is still received.
    pub(crate) fn hang_up(&self) {
        self.pipe.stop();
    }

    /// Closes every socket, and ends the writer's thread.
    pub(crate) fn close(&self, failure: Option<&io::Error>) {
        let mut table = self.table.lock();
        table.is_closed = true;
        let proxies = std::mem::take(&mut table.proxies);
        drop(table);
        self.has_news.notify_one();
        for (proxy, _) in proxies.into_values() {
            proxy.close(failure);
        }
        self.pipe.stop();
    }

    /// How many sockets wait for the writer, and how much of what the child sent is still held.
    #[cfg(test)]
    fn footprint(&self) -> (usize, usize) {
        (self.table.lock().queue.len(), self.budget.held())
    }

    fn next_id(&self, sender: Kin) -> SocketId {
        let sent = &mut self.table.lock().sent[sender as usize];
        *sent += 1;
        2 * *sent + sender as u64
    }

    fn add_proxy(self: &Arc<Self>, id: SocketId, socket: Socket) {
        let proxy = Arc::new(Proxy::new(socket, Arc::new(Notice(Arc::downgrade(self), id)).into()));
        let mut table = self.table.lock();
        if !table.is_closed {
            table.proxies.insert(id, (proxy.clone(), false));
        }
    }

    fn proxy(&self, id: SocketId) -> Option<Arc<Proxy>> {
        self.table.lock().proxies.get(&id).map(|(proxy, _)| proxy.clone())
    }

    fn remove_proxy(&self, id: SocketId, failure: Option<&io::Error>) {
        let mut table = self.table.lock();
        let removed = table.proxies.remove(&id);
        // The writer may be stuck behind a child that reads nothing.
        table.queue.retain(|&queued| queued != id);
        drop(table);
        if let Some((proxy, _)) = removed {
            proxy.close(failure);
        }
    }
}

/// From the pipe to the sockets.
impl Bridge {
    /// A record may name a socket that this side has just closed, and is then dropped.
    fn receive_record(self: &Arc<Self>) -> io::Result<()> {
        let header = Header::read_from_io(&self.pipe)?;
        let (id, load) = (header.socket.get(), header.load());
        match header.kind.get() {
            WRITE => {
                // It is looked up first, or a write could put a new socket inside itself for good.
                let (proxy, write) = (self.proxy(id), self.receive_write(load)?);
                proxy.map_or(Ok(()), |proxy| proxy.write(write))
            }
            FREED => self.proxy(id).map_or(Ok(()), |proxy| proxy.free(load)),
            CLOSE => {
                self.remove_proxy(id, None);
                Ok(())
            }
            _ => Err(io::Error::other("it wrote something that is no record")),
        }
    }

    fn receive_write(self: &Arc<Self>, load: Load) -> io::Result<Write> {
        if !(1..=MAX_BYTES).contains(&load.bytes) || load.handles > MAX_HANDLES {
            return Err(io::Error::other("it made a write of an impossible size"));
        }
        let mut bytes = vec![0; load.bytes];
        (&self.pipe).read_exact(&mut bytes)?;
        let handles =
            (0..load.handles).map(|_| self.receive_handle()).collect::<io::Result<_>>()?;
        Ok(Write { bytes: bytes.into(), handles })
    }

    fn receive_handle(self: &Arc<Self>) -> io::Result<Handle> {
        let mut label = Label::new_zeroed();
        (&self.pipe).read_exact(label.as_mut_bytes())?;
        let (sender, charge) = match self.kin {
            Kin::Parent => (Kin::Child, Some(self.budget.charge()?)),
            Kin::Child => (Kin::Parent, None),
        };
        if label != SOCKET {
            let length = label.get().try_into().unwrap_or(0);
            return Ok(Handle::of_object(self.pipe.receive_object()?, length, charge));
        }
        let (ours, theirs) = Socket::pair()?;
        ours.count_as(charge);
        self.add_proxy(self.next_id(sender), theirs);
        Ok(ours.into())
    }
}

/// From the sockets to the pipe.
impl Bridge {
    fn enqueue(&self, id: SocketId) {
        let Table { proxies, queue, .. } = &mut *self.table.lock();
        if let Some((_, is_queued @ false)) = proxies.get_mut(&id) {
            *is_queued = true;
            queue.push_back(id);
        }
    }

    fn dequeue(&self) -> Option<(SocketId, Arc<Proxy>)> {
        let Table { proxies, queue, .. } = &mut *self.table.lock();
        std::iter::from_fn(|| queue.pop_front()).find_map(|id| {
            let (proxy, is_queued) = proxies.get_mut(&id)?;
            *is_queued = false;
            Some((id, proxy.clone()))
        })
    }

    fn pass_on(self: &Arc<Self>) {
        match self.kin {
            Kin::Parent => _ = self.has_news.notify_one(),
            Kin::Child => self.write_queued(),
        }
    }

    fn write_until_closed(self: &Arc<Self>) {
        loop {
            self.write_queued();
            let mut table = self.table.lock();
            self.has_news
                .wait_while(&mut table, |table| table.queue.is_empty() && !table.is_closed);
            if table.is_closed {
                return;
            }
        }
    }

    /// Sockets take turns, a record each.
    fn write_queued(self: &Arc<Self>) {
        let is_writing = self.is_writing.lock();
        if is_writing.replace(true) {
            return;
        }
        while let Some((id, proxy)) = self.dequeue() {
            let Some(news) = proxy.news() else { continue };
            self.enqueue(id);
            match self.write_record(id, news) {
                Ok(()) => {}
                // The receiving thread closes the sockets, once it has read the rest.
                Err(error) if is_hang_up(&error) => self.hang_up(),
                Err(error) => self.close(Some(&error)),
            }
        }
        is_writing.set(false);
    }

    fn write_record(self: &Arc<Self>, id: SocketId, news: News) -> io::Result<()> {
        let failure = match news {
            News::Freed(load) => return self.pipe.send(Header::new(FREED, id, load).as_bytes()),
            News::Write(write) => match write.handles.iter().map(Parcel::of).collect() {
                Ok(parcels) => return self.write_write(id, &write, parcels),
                Err(error) => Some(error),
            },
            News::Closed => None,
        };
        self.remove_proxy(id, failure.as_ref());
        self.pipe.send(Header::new(CLOSE, id, Load::default()).as_bytes())
    }

    fn write_write(
        self: &Arc<Self>,
        id: SocketId,
        write: &Write,
        parcels: Vec<Parcel<'_>>,
    ) -> io::Result<()> {
        let (front, back) = write.bytes.as_slices();
        self.pipe.send(&[Header::new(WRITE, id, write.load()).as_bytes(), front, back].concat())?;
        for parcel in parcels {
            match parcel {
                Parcel::Socket(socket) => {
                    let id = self.next_id(self.kin);
                    self.add_proxy(id, socket);
                    self.enqueue(id);
                    self.pipe.send(SOCKET.as_bytes())?;
                }
                Parcel::Object(object, length) => {
                    self.pipe.send(Label::new(length as u64).as_bytes())?;
                    self.pipe.send_object(object)?;
                }
            }
        }
        Ok(())
    }
}

fn is_hang_up(error: &io::Error) -> bool {
    use io::ErrorKind::{BrokenPipe, ConnectionReset, NotConnected, UnexpectedEof};
    matches!(error.kind(), BrokenPipe | ConnectionReset | NotConnected | UnexpectedEof)
}
