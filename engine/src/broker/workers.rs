//! Runs work that may block on a child, away from the broker's loop. Each service has one thread,
//! which runs its jobs in order.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::io;
use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::thread::{self, JoinHandle};

use super::{Broker, Mailbox};
use crate::Error;
use crate::services::{ServiceKind, Services};

type Job = Box<dyn FnOnce() + Send>;

pub(super) struct Workers {
    pub services: Arc<Services>,
    pub mailbox: Mailbox,
    threads: BTreeMap<Option<ServiceKind>, (Sender<Job>, JoinHandle<()>)>,
}

impl Workers {
    pub(super) fn new(services: Arc<Services>, mailbox: Mailbox) -> Self {
        Self { services, mailbox, threads: BTreeMap::new() }
    }

    /// Runs `work` on the service's thread, and then `finish` in the loop. If `kind` is `None`, it
    /// uses a thread that belongs to no service.
    pub(super) fn run<T: Send + 'static>(
        &mut self,
        kind: impl Into<Option<ServiceKind>>,
        work: impl FnOnce(&Services) -> Result<T, Error> + Send + 'static,
        finish: impl FnOnce(&mut Broker, Result<T, Error>) + Send + 'static,
    ) {
        let (services, mailbox) = (self.services.clone(), self.mailbox.clone());
        match self.queue(kind.into()) {
            Ok(queue) => drop(queue.send(Box::new(move || {
                let outcome = work(&services);
                mailbox.post(|broker| finish(broker, outcome));
            }))),
            Err(error) => mailbox.post(|broker| finish(broker, Err(error.into()))),
        }
    }

    /// The same on a thread that shutdown does not wait for, since `work` may never return.
    pub(super) fn run_detached<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
        finish: impl FnOnce(&mut Broker, T) + Send + 'static,
    ) -> io::Result<()> {
        let mailbox = self.mailbox.clone();
        let job = move || {
            let outcome = work();
            mailbox.post(|broker| finish(broker, outcome));
        };
        thread::Builder::new().name("worker".into()).spawn(job).map(drop)
    }

    /// If the service does not start, whoever needs it next learns why.
    pub(super) fn start(&mut self, kind: ServiceKind) {
        self.run(
            kind,
            move |services| services.start(kind),
            move |_, outcome| match outcome {
                Ok(()) | Err(Error::ShutDown) => {}
                Err(error) => tracing::warn!(service = ?kind, %error, "a service did not start"),
            },
        );
    }

    pub(super) fn has_run(&self, kind: ServiceKind) -> bool {
        self.threads.contains_key(&Some(kind))
    }

    /// Waits until every queued job has run.
    pub(super) fn finish(&mut self) {
        for (queue, thread) in std::mem::take(&mut self.threads).into_values() {
            drop(queue);
            let _ = thread.join();
        }
    }

    fn queue(&mut self, kind: Option<ServiceKind>) -> io::Result<&Sender<Job>> {
        let queue = match self.threads.entry(kind) {
            Entry::Occupied(queue) => queue.into_mut(),
            Entry::Vacant(place) => {
                let (queue, jobs) = mpsc::channel::<Job>();
                let thread = thread::Builder::new().name("worker".into());
                place.insert((queue, thread.spawn(|| jobs.into_iter().for_each(|job| job()))?))
            }
        };
        Ok(&queue.0)
    }
}
