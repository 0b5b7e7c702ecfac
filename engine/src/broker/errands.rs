//! Does what may block on a child, off the broker's loop: in order, on a thread for each service.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::io;
use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::thread::{self, JoinHandle};

use super::{Broker, Mailbox};
use crate::Error;
use crate::services::{Kind, Services};

type Errand = Box<dyn FnOnce() + Send>;

pub(super) struct Errands {
    pub services: Arc<Services>,
    pub mailbox: Mailbox,
    lanes: BTreeMap<Option<Kind>, (Sender<Errand>, JoinHandle<()>)>,
}

impl Errands {
    pub(super) fn new(services: Arc<Services>, mailbox: Mailbox) -> Self {
        Self { services, mailbox, lanes: BTreeMap::new() }
    }

    /// Runs `work` on the service's thread, or on one for no service, and then `finish` in the loop.
    pub(super) fn run<T: Send + 'static>(
        &mut self,
        kind: impl Into<Option<Kind>>,
        work: impl FnOnce(&Services) -> Result<T, Error> + Send + 'static,
        finish: impl FnOnce(&mut Broker, Result<T, Error>) + Send + 'static,
    ) {
        let (services, mailbox) = (self.services.clone(), self.mailbox.clone());
        match self.lane(kind.into()) {
            Ok(lane) => drop(lane.send(Box::new(move || {
                let outcome = work(&services);
                mailbox.post(|broker| finish(broker, outcome));
            }))),
            Err(error) => mailbox.post(|broker| finish(broker, Err(error.into()))),
        }
    }

    /// If the service does not start, whoever needs it next learns why.
    pub(super) fn start(&mut self, kind: Kind) {
        self.run(kind, move |services| services.start(kind), |_, _| {});
    }

    pub(super) fn has_run(&self, kind: Kind) -> bool {
        self.lanes.contains_key(&Some(kind))
    }

    /// Waits for all that has been begun.
    pub(super) fn finish(&mut self) {
        for (lane, thread) in std::mem::take(&mut self.lanes).into_values() {
            drop(lane);
            let _ = thread.join();
        }
    }

    fn lane(&mut self, kind: Option<Kind>) -> io::Result<&Sender<Errand>> {
        let lane = match self.lanes.entry(kind) {
            Entry::Occupied(lane) => lane.into_mut(),
            Entry::Vacant(place) => {
                let (lane, errands) = mpsc::channel::<Errand>();
                let thread = thread::Builder::new().name("errands".into());
                place.insert((lane, thread.spawn(|| errands.into_iter().for_each(|run| run()))?))
            }
        };
        Ok(&lane.0)
    }
}
