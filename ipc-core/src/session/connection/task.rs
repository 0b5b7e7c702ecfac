//! Drives a link from a tokio task, so that its futures only wait for wakers.
//!
//! A future that holds no I/O can be dropped at any point without losing anything.

use std::future::poll_fn;
use std::io;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use tokio::runtime::Handle;
use tokio::time::sleep_until;

use super::{Connection, Driver, LinkState, Turn};
use crate::Result;
use crate::sys::Registration;

impl Connection {
    /// Tries `attempt`, and if it has no outcome, calls `register` to be woken.
    pub(crate) fn poll<T>(
        self: &Arc<Self>,
        attempt: impl FnOnce(&mut LinkState) -> Option<Result<T>>,
        register: impl FnOnce(&mut LinkState),
    ) -> Poll<Result<T>> {
        let driver = match self.ensure_driver() {
            Ok(driver) => driver,
            Err(error) => return Poll::Ready(Err(error.into())),
        };
        self.with(|core| match attempt(core) {
            Some(outcome) => Poll::Ready(outcome),
            None => {
                register(core);
                if !core.drivers.contains(&driver) {
                    // The driver left after `ensure_driver`, but before this task registered its
                    // waker.
                    core.dismiss(driver);
                }
                Poll::Pending
            }
        })
    }

    /// The async form of [`wait`](Self::wait).
    pub(crate) async fn until<T>(
        self: &Arc<Self>,
        mut attempt: impl FnMut(&mut LinkState) -> Option<Result<T>>,
    ) -> Result<T> {
        poll_fn(|context| self.poll(&mut attempt, |core| core.waiters.add(context.waker()))).await
    }

    /// Completes when all frames queued so far have been written.
    pub(crate) async fn written(self: &Arc<Self>) -> Result<()> {
        let end = self.with(|core| core.end_of_output());
        self.until(|core| core.has_written(end)).await
    }

    /// The driver that the current task can rely on.
    pub(crate) fn ensure_driver(self: &Arc<Self>) -> io::Result<Driver> {
        let runtime = match Handle::try_current() {
            Ok(runtime) => runtime,
            // Another executor may await a link that something else drives.
            Err(error) => {
                let driver = self.with(|core| core.drivers.first().copied());
                return driver.ok_or_else(|| io::Error::other(error));
            }
        };
        let driver = Driver::Tokio(runtime.id());
        let present = self.with(|core| {
            let present = [Driver::Set, driver].into_iter().find(|it| core.drivers.contains(it));
            core.drivers.extend(present.is_none().then_some(driver));
            present
        });
        if let Some(present) = present {
            return Ok(present);
        }
        let lease = Lease(self.clone(), driver);
        let mut task = Task { socket: Registration::new(&self.socket)?, timer: None, lease };
        runtime.spawn(poll_fn(move |context| task.poll(context)));
        Ok(driver)
    }
}

/// Takes a runtime off the link's drivers when it shuts down.
struct Lease(Arc<Connection>, Driver);

impl Drop for Lease {
    fn drop(&mut self) {
        self.0.with(|core| core.dismiss(self.1));
    }
}

struct Task {
    socket: Registration,
    timer: Option<std::pin::Pin<Box<tokio::time::Sleep>>>,
    lease: Lease,
}

impl Task {
    fn poll(&mut self, context: &mut Context<'_>) -> Poll<()> {
        let waker: &Waker = context.waker();
        let (interest, retry) = match self.lease.0.with(|core| core.turn(waker)) {
            Turn::Finished => return Poll::Ready(()),
            Turn::Again => {
                waker.wake_by_ref();
                return Poll::Pending;
            }
            Turn::Wait(interest, retry) => (interest, retry),
        };
        let readable = interest.read.then(|| self.socket.poll_readable(context));
        let writable = interest.write.then(|| self.socket.poll_writable(context));
        self.timer = retry.instant().map(|instant| Box::pin(sleep_until(instant.into())));
        let mut is_due =
            self.timer.as_mut().is_some_and(|timer| timer.as_mut().poll(context).is_ready());
        for readiness in [readable, writable] {
            match readiness {
                // The next turn reads or writes after this, so no event is missed.
                Some(Poll::Ready(Ok(()))) => is_due = true,
                Some(Poll::Ready(Err(_runtime_is_gone))) => return Poll::Ready(()),
                Some(Poll::Pending) | None => {}
            }
        }
        if is_due {
            context.waker().wake_by_ref();
        }
        Poll::Pending
    }
}
