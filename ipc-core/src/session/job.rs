//! Work on a call that goes on by itself, such as forwarding it. It has no thread: whatever drives the call's
//! link runs it, or else the thread that starts it.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::{Arc, Weak};
use std::task::{Context, Poll, Waker};

use parking_lot::Mutex;

use super::connection::Connection;
use super::link::Hold;
use super::{LinkSet, log_loss};
use crate::Result;

pub(crate) struct Job {
    /// The links whose bytes must move for it to go on. The first is the one that the call came on.
    pub(super) links: Vec<Arc<Connection>>,
    /// The one of them that it sends on.
    sink: Arc<Connection>,
    /// It never blocks, and leaves the links to whatever polls it.
    work: Pin<Box<dyn Future<Output = Result<()>> + Send>>,
}

/// Where a set takes jobs from any thread.
pub(crate) struct Inlet {
    pub(super) jobs: Mutex<Vec<Job>>,
    pub(super) waker: Waker,
}

impl Job {
    /// `home` is the link that the call came on, and `other` any other that `work` uses.
    pub(super) fn new(
        [home, other]: [&Hold; 2],
        sink: &Hold,
        work: impl Future<Output = Result<()>> + Send + 'static,
    ) -> Self {
        Self {
            links: vec![Arc::clone(home), Arc::clone(other)],
            sink: Arc::clone(sink),
            work: Box::pin(work),
        }
    }

    /// Runs `other` beside this job, for no longer than this one lasts.
    pub(super) fn with(self, other: Self) -> Self {
        let (links, mut main, mut beside) =
            ([self.links, other.links].concat(), self.work, Some(other.work));
        let work = poll_fn(move |context| {
            beside.take_if(|work| work.as_mut().poll(context).is_ready());
            main.as_mut().poll(context)
        });
        Self { links, sink: self.sink, work: Box::pin(work) }
    }

    /// Logs its error in place of giving it. Either peer can cause one, and it fails this call alone.
    pub(super) fn quietly(self) -> Self {
        let Self { links, sink, work } = self;
        let spec = links[0].spec;
        let work = async move { work.await.inspect_err(|error| log_loss(spec, error)).or(Ok(())) };
        Self { links, sink, work: Box::pin(work) }
    }

    /// Hands the job to what drives its first link. If nothing does, it blocks until the job is done and
    /// its output has left.
    pub(super) fn start(self) -> Result<()> {
        let home = &self.links[0];
        if let Some(inlet) = home.with(|core| core.jobs.as_ref().and_then(Weak::upgrade)) {
            inlet.jobs.lock().push(self);
            inlet.waker.wake_by_ref();
            return Ok(());
        }
        #[cfg(feature = "tokio")]
        if let Ok(runtime) = tokio::runtime::Handle::try_current()
            && home.with(|core| !core.drivers.is_empty())
        {
            runtime.spawn(self.run_as_task());
            return Ok(());
        }
        let sink = self.sink.clone();
        self.run_here()?;
        // If the link has failed, its next use says so.
        let _ = sink.send(|_| Ok(()));
        Ok(())
    }

    /// For a driver, which has nobody to give an error to. The call's caller gets `Dropped`.
    pub(super) fn advance(&mut self, waker: &Waker) -> Poll<()> {
        let spec = self.links[0].spec;
        self.poll(waker).map(|outcome| outcome.unwrap_or_else(|error| log_loss(spec, &error)))
    }

    fn poll(&mut self, waker: &Waker) -> Poll<Result<()>> {
        self.work.as_mut().poll(&mut Context::from_waker(waker))
    }

    #[cfg(feature = "tokio")]
    async fn run_as_task(mut self) {
        poll_fn(|context| {
            let progress = self.advance(context.waker());
            // After the job has left its waker, so that it hears of a driver that goes.
            if let Err(error) =
                self.links.iter().try_for_each(|link| link.ensure_driver().map(drop))
            {
                log_loss(self.links[0].spec, &error.into());
                return Poll::Ready(());
            }
            progress
        })
        .await;
    }

    fn run_here(mut self) -> Result<()> {
        if let Poll::Ready(outcome) = self.poll(Waker::noop()) {
            return outcome;
        }
        let mut set = LinkSet::new()?;
        let waker = set.waker(());
        self.links.iter().for_each(|link| set.retain(link));
        loop {
            if let Poll::Ready(outcome) = self.poll(&waker) {
                return outcome;
            }
            set.wait()?;
        }
    }
}

impl std::fmt::Debug for Inlet {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Inlet")
    }
}
