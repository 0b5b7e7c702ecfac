//! Runs a future on the calling thread, so that blocking and async callers share one implementation.

use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};

use crate::process::watching::backlog::Backlog;
use crate::sys::Deadline;

thread_local! {
    static WAKER: Waker = unparker();
}

/// Blocks until `future` completes. It must not need a runtime.
#[inline]
pub fn block<F: Future>(future: F) -> F::Output {
    let mut future = pin!(future);
    let mut run = |waker: &Waker| loop {
        match future.as_mut().poll(&mut Context::from_waker(waker)) {
            Poll::Ready(output) => return output,
            Poll::Pending => thread::park(),
        }
    };
    // A thread that is ending may have lost its waker.
    WAKER.try_with(&mut run).unwrap_or_else(|_| run(&unparker()))
}

fn unparker() -> Waker {
    Arc::new(Unpark(thread::current())).into()
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

/// Who waits.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Waiter {
    /// A thread in [`block`], which may also block while it is polled.
    Thread,
    Task,
}

impl Waiter {
    /// Runs `work`, which blocks, where that holds up no task.
    pub(super) async fn run_blocking<T: Send + 'static>(
        self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> std::io::Result<T> {
        #[cfg(feature = "tokio")]
        if self == Self::Task {
            return Ok(tokio::task::spawn_blocking(work).await?);
        }
        Ok(work())
    }

    /// Waits for stderr to take `backlog`, at most until `deadline`.
    #[inline]
    pub(super) async fn wait_for(self, backlog: Backlog, deadline: Deadline) {
        if !backlog.is_empty() {
            let _ = Box::pin(self.run_blocking(move || backlog.wait(deadline))).await;
        }
    }
}
