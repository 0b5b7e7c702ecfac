//! Runs a set's jobs. A job's link that is not in the set is its *guest*: the set moves its bytes, but
//! never reports it, and its sends block as before. It leaves once no job uses it and its output is gone.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::{Arc, Weak};
use std::task::Waker;

use parking_lot::Mutex;

use super::queue::Duty;
use super::{LinkId, LinkSet};
use crate::session::connection::Connection;
use crate::session::job::{Inlet, Job};

pub(super) struct Jobs {
    inlet: Arc<Inlet>,
    /// The lock only keeps the set `Sync`.
    running: BTreeMap<LinkId, (Mutex<Job>, Waker)>,
    /// By the address of the connection, here and below.
    guests: BTreeMap<usize, LinkId>,
    /// How many jobs use each link.
    uses: BTreeMap<usize, usize>,
}

impl Jobs {
    /// `waker` tells the set that the inlet has jobs.
    pub(super) fn new(waker: Waker) -> Self {
        let inlet = Arc::new(Inlet { jobs: Mutex::default(), waker });
        Self { inlet, running: BTreeMap::new(), guests: BTreeMap::new(), uses: BTreeMap::new() }
    }

    pub(super) fn inlet(&self) -> Weak<Inlet> {
        Arc::downgrade(&self.inlet)
    }

    pub(super) fn guest(&self, link: &Arc<Connection>) -> Option<LinkId> {
        self.guests.get(&Arc::as_ptr(link).addr()).copied()
    }

    #[cfg(linux_backend)]
    pub(super) fn guest_count(&self) -> usize {
        self.guests.len()
    }

    pub(super) fn is_in_use(&self, link: &Arc<Connection>) -> bool {
        self.uses.contains_key(&Arc::as_ptr(link).addr())
    }

    pub(super) fn forget_guest(&mut self, link: &Arc<Connection>) {
        self.guests.remove(&Arc::as_ptr(link).addr());
    }
}

impl<K: Clone + Send + Sync + 'static> LinkSet<K> {
    /// Moves the link's bytes until a matching `release`.
    pub(in crate::session) fn retain(&mut self, link: &Arc<Connection>) {
        *self.jobs.uses.entry(Arc::as_ptr(link).addr()).or_default() += 1;
        self.host(link);
    }

    fn release(&mut self, link: &Arc<Connection>) {
        if let Entry::Occupied(mut uses) = self.jobs.uses.entry(Arc::as_ptr(link).addr()) {
            *uses.get_mut() -= 1;
            if *uses.get() == 0 {
                uses.remove();
                // At once, since the program may not wait on the set again.
                if let Some(guest) = self.jobs.guest(link) {
                    self.give_turn(guest);
                }
            }
        }
    }

    fn host(&mut self, link: &Arc<Connection>) {
        let is_ours = |inlet: &Weak<Inlet>| inlet.as_ptr() == Arc::as_ptr(&self.jobs.inlet);
        if self.jobs.guest(link).is_none()
            && !link.with(|core| core.jobs.as_ref().is_some_and(is_ours))
        {
            let id = self.add_member(link.clone(), None);
            self.jobs.guests.insert(Arc::as_ptr(link).addr(), id);
        }
    }

    pub(super) fn take_jobs(&mut self) {
        let arrived = std::mem::take(&mut *self.jobs.inlet.jobs.lock());
        for job in arrived {
            job.links.iter().for_each(|link| self.retain(link));
            self.last_id += 1;
            let waker = self.queue.waker(Duty::Advance(self.last_id));
            self.jobs.running.insert(self.last_id, (job.into(), waker));
            self.advance_job(self.last_id);
        }
    }

    pub(super) fn advance_job(&mut self, id: LinkId) {
        let Some((mut job, waker)) = self.jobs.running.remove(&id) else { return };
        let progress = job.get_mut().advance(&waker);
        // Each time, since a link may have been removed. A job that is done may have left output on one.
        job.get_mut().links.iter().for_each(|link| self.host(link));
        if progress.is_pending() {
            self.jobs.running.insert(id, (job, waker));
        } else {
            job.get_mut().links.iter().for_each(|link| self.release(link));
        }
    }
}
