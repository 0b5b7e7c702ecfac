//! A semaphore that threads and tasks share. Permits go out in the order of asking.

use std::collections::BTreeMap;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};

use parking_lot::Mutex;

#[derive(Debug)]
pub(super) struct Semaphore(Mutex<State>);

#[derive(Debug)]
struct State {
    free: usize,
    /// By ticket, so the first has waited longest.
    line: BTreeMap<u64, Waker>,
    next_ticket: u64,
}

impl Semaphore {
    pub(super) fn new(permits: usize) -> Arc<Self> {
        Arc::new(Self(Mutex::new(State { free: permits, line: BTreeMap::new(), next_ticket: 0 })))
    }

    /// Joins the line. Dropping the future leaves it.
    pub(super) fn enter(self: &Arc<Self>) -> Acquire {
        let mut state = self.0.lock();
        let ticket = state.next_ticket;
        state.next_ticket += 1;
        state.line.insert(ticket, Waker::noop().clone());
        Acquire { semaphore: self.clone(), ticket }
    }

    /// Makes a change, and wakes the first in line if a permit is then free.
    fn update(&self, change: impl FnOnce(&mut State)) {
        let mut state = self.0.lock();
        change(&mut state);
        let first = state.line.values().next().filter(|_| state.free > 0).cloned();
        drop(state);
        if let Some(waker) = first {
            waker.wake();
        }
    }
}

/// A place in the line, which completes with a permit.
pub(super) struct Acquire {
    semaphore: Arc<Semaphore>,
    ticket: u64,
}

impl Acquire {
    pub(super) fn wait(mut self) -> Permit {
        let waker = Waker::from(Arc::new(Unpark(thread::current())));
        loop {
            match Pin::new(&mut self).poll(&mut Context::from_waker(&waker)) {
                Poll::Ready(permit) => return permit,
                Poll::Pending => thread::park(),
            }
        }
    }
}

impl Future for Acquire {
    type Output = Permit;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Permit> {
        let mut state = self.semaphore.0.lock();
        if state.free > 0 && state.line.keys().next() == Some(&self.ticket) {
            state.free -= 1;
            return Poll::Ready(Permit(self.semaphore.clone()));
        }
        state.line.insert(self.ticket, context.waker().clone());
        Poll::Pending
    }
}

impl Drop for Acquire {
    fn drop(&mut self) {
        self.semaphore.update(|state| drop(state.line.remove(&self.ticket)));
    }
}

pub(super) struct Permit(Arc<Semaphore>);

impl Drop for Permit {
    fn drop(&mut self) {
        self.0.update(|state| state.free += 1);
    }
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}
