//! One end of an open link, shared by every handle to it, and the ways to wait on it.
//!
//! There is no background thread. A thread that waits also reads and writes the link's bytes, on
//! behalf of every handle. One round of reading and writing is a *pump*.

mod state;
#[cfg(feature = "tokio")]
mod task;
mod wait;
mod waiters;

use std::any::Any;
use std::io;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};
use std::task::Waker;
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};

pub(crate) use self::state::{Driver, LinkState};
use self::wait::Wait;
use super::Spec;
use super::machine::Machine;
use super::shapes::Shapes;
use super::spec::SizeLimit;
use super::unconnected::End;
use crate::sys::Deadline;
use crate::sys::{Interest, Maker, Socket};
use crate::transport::ByteStream;
use crate::wire::Settings;
use crate::wire::Side;
use crate::{Error, Result};

/// Pumps in one turn of a driver, before other links get theirs.
const PUMPS_PER_TURN: u32 = 8;

#[derive(Debug)]
pub(crate) struct Connection {
    pub spec: &'static Spec,
    pub size_limit: SizeLimit,
    pub settings: Settings,
    pub socket: Arc<Socket>,
    /// Something that must live as long as the link, such as the child at its other end.
    pub companion: OnceLock<Arc<dyn Any + Send + Sync>>,
    /// Present once a `ClosureWatch` exists. When the last handle is dropped, it records whether
    /// the link had closed by then.
    pub was_closed: OnceLock<Arc<AtomicBool>>,
    pub maker: Maker,
    core: Mutex<LinkState>,
}

/// What a driver should do next for a link.
pub(crate) enum Turn {
    Again,
    Wait(Interest, Deadline),
    /// Nobody holds the link, and its output is gone.
    Finished,
}

impl Connection {
    pub(crate) fn new(
        spec: &'static Spec,
        side: Side,
        shapes: Arc<Shapes>,
        size_limit: SizeLimit,
        End { socket, route }: End,
    ) -> io::Result<Self> {
        let socket = Arc::new(socket);
        let transport = ByteStream::new(socket.clone(), route, side)?;
        let mut core =
            LinkState::new(Machine::new(spec, side, shapes, transport.may_switch()), transport);
        core.machine.size_limit = size_limit;
        let settings = spec.settings(size_limit);
        Ok(Self {
            spec,
            size_limit,
            settings,
            socket,
            companion: OnceLock::new(),
            was_closed: OnceLock::new(),
            maker: Maker::this_process(),
            core: Mutex::new(core),
        })
    }

    #[inline]
    pub(crate) fn with<T>(&self, act: impl FnOnce(&mut LinkState) -> T) -> T {
        let mut core = self.core.lock();
        let outcome = act(&mut core);
        self.unlock(core);
        outcome
    }

    #[inline(always)]
    fn unlock(&self, core: MutexGuard<'_, LinkState>) {
        if core.has_news_to_tell() {
            self.tell(core);
        }
    }

    /// Wakers and subscribers are foreign code, so they run once the link is unlocked.
    #[inline(never)]
    fn tell(&self, mut core: MutexGuard<'_, LinkState>) {
        let (due, failure) = (core.waiters.take_due(), core.unlogged.take());
        drop(core);
        due.into_iter().for_each(Waker::wake);
        failure.into_iter().for_each(|error| super::log_failure(self.spec, &error));
    }

    /// Whether the peer has gone or the session is over. `core` must be this link's state.
    pub(super) fn is_closed(&self, core: &LinkState) -> bool {
        core.machine.is_over() || self.socket.has_hung_up()
    }

    /// Moves bytes until `attempt` has an outcome, or fails as `TimedOut`.
    ///
    /// After a timeout the socket is armed, so an outside event loop may poll it.
    #[inline]
    pub(crate) fn wait<T>(
        &self,
        deadline: Deadline,
        attempt: impl FnMut(&mut LinkState) -> Option<Result<T>>,
    ) -> Result<T> {
        self.wait_in(false, deadline, attempt)
    }

    /// Like [`wait`](Self::wait). With `has_endpoint`, the caller is a method of the endpoint, which
    /// therefore receives nothing meanwhile. A boxed error keeps an outcome in registers.
    #[inline]
    pub(crate) fn wait_in<T, E: From<Error>>(
        &self,
        has_endpoint: bool,
        deadline: Deadline,
        mut attempt: impl FnMut(&mut LinkState) -> Option<Result<T, E>>,
    ) -> Result<T, E> {
        let (mut core, mut wait) = (self.core.lock(), Wait::new(has_endpoint, deadline));
        loop {
            if let Some(outcome) = attempt(&mut core) {
                self.unlock(core);
                return outcome;
            }
            if let Err(reason) = wait.for_a_change(self, &mut core) {
                self.unlock(core);
                return Err(Error::from(reason).into());
            }
        }
    }

    /// Runs `queue`, which adds a frame that has reserved room, and flushes if sends block.
    ///
    /// Such a frame expects nothing back, so a peer that has gone is no error.
    #[inline]
    pub(crate) fn send(&self, queue: impl FnOnce(&mut LinkState) -> Result<()>) -> Result<()> {
        self.send_in(false, queue)
    }

    /// Like [`send`](Self::send), with `has_endpoint` as for [`wait_in`](Self::wait_in).
    #[inline]
    pub(crate) fn send_in(
        &self,
        has_endpoint: bool,
        queue: impl FnOnce(&mut LinkState) -> Result<()>,
    ) -> Result<()> {
        if self.with(|core| queue(core).map(|()| core.commit_at_once()))? {
            return Ok(());
        }
        let sent = self.wait_in(has_endpoint, Deadline::NEVER, LinkState::sent);
        sent.or_else(|error| if matches!(error, Error::Closed) { Ok(()) } else { Err(error) })
    }

    /// Like [`wait`](Self::wait), but gives `None` where that would block.
    pub(crate) fn check<T>(
        &self,
        attempt: impl FnMut(&mut LinkState) -> Option<Result<T>>,
    ) -> Result<Option<T>> {
        super::unless_timed_out(self.wait(Deadline::after(Duration::ZERO), attempt))
    }
}

impl LinkState {
    #[inline]
    fn has_news_to_tell(&self) -> bool {
        self.waiters.has_due() || self.unlogged.is_some()
    }

    /// Moves a fair share of bytes for a driver. `waker` fires when the program changes the link.
    pub(crate) fn turn(&mut self, waker: &Waker) -> Turn {
        self.waiters.remove(waker);
        let armed =
            (0..PUMPS_PER_TURN).find_map(|_| if self.pump() { None } else { self.arm(true) });
        if self.is_finished() {
            return Turn::Finished;
        }
        self.waiters.add(waker);
        armed.map_or(Turn::Again, |(interest, retry)| Turn::Wait(interest, retry))
    }
}
