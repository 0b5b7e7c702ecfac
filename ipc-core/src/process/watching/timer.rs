//! One thread that wakes whoever has asked for a time.
//!
//! It sleeps on std's condition variable. parking_lot keeps its sleepers in one table for the whole
//! process, where a fork would inherit this thread's entry without the thread.

use std::collections::BTreeMap;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::task::Waker;
use std::time::Instant;
use std::{io, thread};

use crate::sys::PerProcess;

#[derive(Debug, Default)]
struct Timers {
    queue: Mutex<Queue>,
    changed: Condvar,
}

#[derive(Debug, Default)]
struct Queue {
    /// By time, and then by number.
    wakers: BTreeMap<(Instant, u64), Waker>,
    last_number: u64,
    /// When the thread wakes by itself, if it will.
    next_look: Option<Instant>,
}

/// A wake-up at some time. Dropping it withdraws that.
#[derive(Debug)]
pub(in crate::process) struct Timer {
    timers: Arc<Timers>,
    pub at: Instant,
    number: u64,
}

impl Timer {
    /// It fails if the thread cannot start.
    pub(in crate::process) fn new(at: Instant, waker: Waker) -> io::Result<Self> {
        static TIMERS: PerProcess<Arc<Timers>> = PerProcess::new();
        let timers = Arc::clone(&*TIMERS.try_get(Timers::start)?);
        let mut queue = timers.lock();
        queue.last_number += 1;
        let number = queue.last_number;
        queue.wakers.insert((at, number), waker);
        if queue.next_look.is_none_or(|look| at < look) {
            timers.changed.notify_one();
        }
        drop(queue);
        Ok(Self { timers, at, number })
    }
}

/// Gives the output of `future`, or `None` at `deadline`.
///
/// Tokio's clock will not do: a test that pauses it has it jump ahead whenever all tasks wait.
#[cfg(feature = "tokio")]
pub(in crate::process) async fn within<F>(
    deadline: crate::sys::Deadline,
    future: &mut F,
) -> Option<F::Output>
where
    F: Future + Unpin,
{
    use std::task::Poll;

    let mut _timer = None;
    std::future::poll_fn(|task| {
        if let Poll::Ready(output) = std::pin::Pin::new(&mut *future).poll(task) {
            return Poll::Ready(Some(output));
        }
        _timer = deadline.instant().map(|at| Timer::new(at, task.waker().clone()));
        // A deadline that cannot be kept fails closed.
        let is_over = deadline.has_passed() || matches!(_timer, Some(Err(_)));
        if is_over { Poll::Ready(None) } else { Poll::Pending }
    })
    .await
}

impl Drop for Timer {
    fn drop(&mut self) {
        let _waker = self.timers.lock().wakers.remove(&(self.at, self.number));
    }
}

impl Timers {
    fn start() -> io::Result<Arc<Self>> {
        let timers = Arc::<Self>::default();
        let theirs = timers.clone();
        let work = move || loop {
            theirs.next_due().wake();
        };
        thread::Builder::new().name("deadlines".into()).spawn::<_, ()>(work)?;
        Ok(timers)
    }

    fn lock(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn next_due(&self) -> Waker {
        let mut queue = self.lock();
        loop {
            let now = Instant::now();
            if let Some(first) = queue.wakers.first_entry().filter(|first| first.key().0 <= now) {
                return first.remove();
            }
            queue.next_look = queue.wakers.keys().next().map(|&(at, _)| at);
            queue = match queue.next_look {
                Some(at) => {
                    let woken = self.changed.wait_timeout(queue, at - now);
                    woken.unwrap_or_else(PoisonError::into_inner).0
                }
                None => self.changed.wait(queue).unwrap_or_else(PoisonError::into_inner),
            };
        }
    }
}
