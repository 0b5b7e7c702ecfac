//! Blocks a thread on many sockets, with epoll.

use std::io;

use nix::errno::Errno;
use nix::sys::epoll::{Epoll, EpollCreateFlags, EpollEvent, EpollFlags};

use super::{Alarm, AsFd};
use crate::sys::Ready;
use crate::sys::{Deadline, Interest};

/// Level-triggered: reports a socket at every wait, for as long as it is ready.
pub(crate) struct Poller(Epoll);

impl Poller {
    /// `alarm` ends a wait too, and is reported as 0.
    pub(crate) fn new(alarm: &Alarm) -> io::Result<Self> {
        let epoll = Epoll::new(EpollCreateFlags::EPOLL_CLOEXEC)?;
        epoll.add(alarm, EpollEvent::new(EpollFlags::EPOLLIN, 0))?;
        Ok(Self(epoll))
    }

    /// Changes what `socket` is watched for.
    #[inline]
    pub(crate) fn change(
        &mut self,
        id: u64,
        socket: &impl AsFd,
        before: Interest,
        after: Interest,
    ) -> io::Result<()> {
        let mut flags = EpollFlags::empty();
        flags.set(EpollFlags::EPOLLIN, after.read);
        flags.set(EpollFlags::EPOLLOUT, after.write);
        let mut event = EpollEvent::new(flags, id);
        match (before, after) {
            _ if before == after => {}
            // epoll reports a hang-up even when nothing is asked for.
            (_, Interest::NONE) => self.0.delete(socket)?,
            (Interest::NONE, _) => self.0.add(socket, event)?,
            _ => self.0.modify(socket, &mut event)?,
        }
        Ok(())
    }

    /// May return early.
    #[inline]
    pub(crate) fn wait(
        &mut self,
        until: Deadline,
    ) -> io::Result<impl Iterator<Item = Ready> + use<>> {
        let mut events = [EpollEvent::empty(); 64];
        let count = match self.0.wait(&mut events, until.poll_timeout()) {
            Err(Errno::EINTR) => 0,
            count => count?,
        };
        Ok(events.into_iter().take(count).map(|event| Ready {
            id: event.data(),
            has_hung_up: event.events().contains(EpollFlags::EPOLLHUP),
        }))
    }
}
