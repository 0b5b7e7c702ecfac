//! One end of an open link, shared by every handle to it, and the ways to wait on it.
//!
//! There is no background thread. A thread that waits also reads and writes the link's bytes, on
//! behalf of every handle. One round of reading and writing is a *pump*.

mod state;
#[cfg(feature = "tokio")]
mod task;
mod waiters;

use std::any::Any;
use std::io;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};
use std::task::Waker;
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};

pub(crate) use self::state::{Driver, LinkState};
use super::Spec;
use super::machine::Machine;
use super::shapes::Shapes;
use super::spec::SizeLimit;
use super::unconnected::End;
use crate::sys::Deadline;
use crate::sys::{Interest, Maker, Socket};
use crate::transport::park::Parker;
use crate::transport::{ByteStream, Spin, Watch};
use crate::wire::Settings;
use crate::wire::Side;
use crate::{Error, Result};

/// Pumps that a wait may take past its deadline: enough to read the largest frame that is already
/// on its way, and a bound on a peer that floods frames which deliver nothing.
const PUMPS_PAST_DEADLINE: u32 = 2048;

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

enum Next<T> {
    Return(Result<T>),
    Again,
    Spin(Spin, Watch),
    Park(Interest, Deadline),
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
        if core.waiters.has_due() || core.unlogged.is_some() {
            self.unlock_and_tell(core);
        }
        outcome
    }

    /// Wakers and subscribers are foreign code, so they run once the link is unlocked.
    fn unlock_and_tell(&self, mut core: MutexGuard<'_, LinkState>) {
        let (due, failure) = (core.waiters.take_due(), core.unlogged.take());
        drop(core);
        due.into_iter().for_each(Waker::wake);
        if let Some(error) = failure {
            super::log_failure(self.spec, &error);
        }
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
    /// therefore receives nothing meanwhile.
    #[inline]
    pub(crate) fn wait_in<T>(
        &self,
        has_endpoint: bool,
        deadline: Deadline,
        mut attempt: impl FnMut(&mut LinkState) -> Option<Result<T>>,
    ) -> Result<T> {
        // On a busy link the first attempt succeeds, and this path avoids moving its outcome twice.
        match self.with(&mut attempt) {
            Some(outcome) => outcome,
            None => self.keep_waiting(has_endpoint, deadline, attempt),
        }
    }

    #[inline(never)]
    fn keep_waiting<T>(
        &self,
        has_endpoint: bool,
        deadline: Deadline,
        mut attempt: impl FnMut(&mut LinkState) -> Option<Result<T>>,
    ) -> Result<T> {
        let (mut pumps_left, mut may_spin) = (PUMPS_PAST_DEADLINE, true);
        let mut spun = None;
        let mut parked: Option<(Parker, Option<Waker>)> = None;
        loop {
            let next = self.with(|core| {
                if let Some(spin) = spun.take() {
                    core.spin = spin;
                }
                if let Some((_, Some(waker))) = &parked {
                    core.waiters.remove(waker);
                }
                let mut outcome = attempt(core);
                let moved = outcome.is_none() && core.pump();
                if moved {
                    outcome = attempt(core);
                }
                if let Some(outcome) = outcome {
                    return Next::Return(outcome);
                }
                if !moved && deadline == Deadline::NEVER && core.is_deadlocked(has_endpoint) {
                    core.fail(Error::Deadlocked);
                    return Next::Return(Err(Error::Deadlocked));
                }
                let is_late = deadline.has_passed();
                if !moved && !is_late && std::mem::take(&mut may_spin) && core.spin.is_due() {
                    return Next::Spin(core.spin, core.watch());
                }
                may_spin |= moved;
                pumps_left -= u32::from(is_late);
                match if moved { None } else { core.arm(is_late) } {
                    None if pumps_left > 0 => Next::Again,
                    None => {
                        core.break_off();
                        Next::Return(attempt(core).unwrap_or(Err(Error::TimedOut)))
                    }
                    Some((interest, retry)) if !is_late => {
                        let (_, waker) = parked.get_or_insert_with(|| {
                            let parker = Parker::current();
                            let waker = parker.waker();
                            (parker, waker)
                        });
                        if let Some(waker) = &waker {
                            core.waiters.add(waker);
                        }
                        Next::Park(interest, retry.or_sooner(deadline))
                    }
                    Some(_) => Next::Return(Err(Error::TimedOut)),
                }
            });
            match (next, &parked) {
                (Next::Return(outcome), _) => return outcome,
                (Next::Spin(mut spin, watch), _) => {
                    spin.until(|| watch.has_news());
                    spun = Some(spin);
                }
                (Next::Park(interest, until), Some((parker, _))) => {
                    if let Err(error) = parker.park(&self.socket, interest, until) {
                        self.with(|core| core.fail(error.into()));
                    }
                }
                (Next::Again | Next::Park(..), _) => {}
            }
        }
    }

    /// Runs `queue`, which adds a frame that has reserved room, and flushes if sends block.
    ///
    /// Such a frame expects nothing back, so a peer that has gone is no error.
    pub(crate) fn send(&self, queue: impl FnOnce(&mut LinkState) -> Result<()>) -> Result<()> {
        self.send_in(false, queue)
    }

    /// Like [`send`](Self::send), with `has_endpoint` as for [`wait_in`](Self::wait_in).
    pub(crate) fn send_in(
        &self,
        has_endpoint: bool,
        queue: impl FnOnce(&mut LinkState) -> Result<()>,
    ) -> Result<()> {
        let mut queue = Some(queue);
        let sent = self.wait_in(has_endpoint, Deadline::NEVER, |core| {
            if let Some(queue) = queue.take() {
                if let Err(error) = queue(core) {
                    return Some(Err(error));
                }
                core.commit();
            }
            core.sent()
        });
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
