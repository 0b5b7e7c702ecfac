//! How either end of a ring waits for the other: spin, sleep, and give up at a timeout if one is set.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use crate::sys;
use crate::sys::Deadline;
use crate::sys::{Flow, Interest, Socket};
use crate::transport::Spin;

/// The half of a lane that is waiting.
pub(super) trait Half {
    fn has_news(&self) -> bool;
    fn may_sleep(&self) -> bool;
    /// A number that changes when the other side shows that it is alive without moving.
    fn pulse(&self) -> u64;
}

/// A wait in progress, since the last byte moved.
#[derive(Debug, Clone, Copy)]
struct Stall {
    deadline: Deadline,
    pulse: u64,
}

#[derive(Debug)]
pub(super) struct Waiting {
    pub socket: Arc<Socket>,
    pub has_peer_left: bool,
    timeout: Option<Duration>,
    /// The first error, which every later call repeats.
    failure: Option<(io::ErrorKind, String)>,
    stall: Option<Stall>,
    spin: Spin,
    /// With the runtime that it and the timer belong to.
    #[cfg(feature = "tokio")]
    registration: Option<(tokio::runtime::Id, sys::Registration)>,
    #[cfg(feature = "tokio")]
    timer: Option<std::pin::Pin<Box<tokio::time::Sleep>>>,
}

impl Waiting {
    pub(super) fn new(socket: Socket) -> Self {
        Self {
            socket: Arc::new(socket),
            timeout: None,
            has_peer_left: false,
            failure: None,
            stall: None,
            spin: Spin::default(),
            #[cfg(feature = "tokio")]
            registration: None,
            #[cfg(feature = "tokio")]
            timer: None,
        }
    }

    /// A wait in progress starts again, under the new timeout.
    pub(super) fn set_timeout(&mut self, timeout: Option<Duration>) {
        (self.timeout, self.stall) = (timeout, None);
    }

    #[inline]
    pub(super) fn check(&self) -> io::Result<()> {
        self.failure
            .as_ref()
            .map_or(Ok(()), |(kind, reason)| Err(io::Error::new(*kind, reason.clone())))
    }

    /// Ends the stream, for the other side too.
    pub(super) fn fail(&mut self, kind: io::ErrorKind, reason: impl ToString) -> io::Error {
        self.socket.shut_down();
        self.failure = Some((kind, reason.to_string()));
        io::Error::new(kind, reason.to_string())
    }

    #[inline]
    pub(super) fn note_progress(&mut self) {
        self.stall = None;
    }

    /// Empties the socket. `true` means that it had something, so the ring deserves another look.
    pub(super) fn take_wake_ups(&mut self) -> bool {
        let flow = self.socket.take_wake_ups();
        self.has_peer_left |= flow == Flow::Closed;
        flow != Flow::Blocked
    }

    /// Blocks until the ring may have changed, or `until`.
    #[inline]
    pub(super) fn block(&mut self, half: &impl Half, until: Deadline) -> io::Result<()> {
        if self.stall.is_none() && self.spin.is_due() {
            self.spin.until(|| half.has_news());
            if half.has_news() {
                return Ok(());
            }
        }
        match self.arm(half)? {
            Some(deadline) => {
                sys::sleep(&self.socket, Interest::READ, None, deadline.or_sooner(until))
            }
            None => Ok(()),
        }
    }

    /// Asks for a wake-up, and says until when to sleep. `None` means look again.
    pub(super) fn arm(&mut self, half: &impl Half) -> io::Result<Option<Deadline>> {
        let pulse = half.pulse();
        let stall = match self.stall {
            Some(stall) if !stall.deadline.has_passed() => stall,
            Some(stall) if stall.pulse == pulse => {
                let reason = format!(
                    "the stream stalled: its other end did nothing for {:?}",
                    self.timeout.unwrap_or_default()
                );
                return Err(self.fail(io::ErrorKind::TimedOut, reason));
            }
            _ => Stall { deadline: self.timeout.map_or(Deadline::NEVER, Deadline::after), pulse },
        };
        self.stall = Some(stall);
        Ok((!self.take_wake_ups() && half.may_sleep()).then_some(stall.deadline))
    }
}

/// A link set, or a process that forwarded this end, may hold the socket for longer.
impl Drop for Waiting {
    fn drop(&mut self) {
        self.socket.shut_down();
    }
}

#[cfg(feature = "tokio")]
mod task {
    use std::io;
    use std::task::{Context, Poll};

    use tokio::runtime::Handle;
    use tokio::time::sleep_until;

    use super::{Half, Waiting};

    impl Waiting {
        /// Arranges for the task to be polled again when the ring may have changed.
        pub(in super::super) fn suspend<T>(
            &mut self,
            half: &impl Half,
            context: &mut Context<'_>,
        ) -> Poll<io::Result<T>> {
            let Some(deadline) = self.arm(half)? else {
                // Yielding, rather than looping, keeps a flood of wake-ups from starving other tasks.
                context.waker().wake_by_ref();
                return Poll::Pending;
            };
            let mut is_due = self.poll_socket(context)?.is_ready();
            if let Some(instant) = deadline.instant() {
                let timer = self.timer.get_or_insert_with(|| Box::pin(sleep_until(instant.into())));
                timer.as_mut().reset(instant.into());
                is_due |= timer.as_mut().poll(context).is_ready();
            }
            if is_due {
                context.waker().wake_by_ref();
            }
            Poll::Pending
        }

        /// Ready when the socket has had an event. The caller must then look at it.
        pub(in super::super) fn poll_socket(
            &mut self,
            context: &mut Context<'_>,
        ) -> Poll<io::Result<()>> {
            // The runtime that awaited it before may be idle.
            if let Ok(runtime) = Handle::try_current().map(|runtime| runtime.id())
                && self.registration.as_ref().is_none_or(|(known, _)| *known != runtime)
            {
                (self.registration, self.timer) = (None, None);
                self.registration = Some((runtime, crate::sys::Registration::new(&self.socket)?));
            }
            let (_, registration) = (self.registration.as_ref()).ok_or_else(|| {
                io::Error::other("a ring must first be awaited on a tokio runtime")
            })?;
            registration.poll_readable(context)
        }
    }
}
