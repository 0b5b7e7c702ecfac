//! A child that takes jobs, and is killed when it is dropped.

use std::time::Duration;

use super::calls::Memory;
use super::line::{self, Share};
use super::stamp::Stamp;
use crate::process::{Child, Role, SpawnError, Spawner};
use crate::session::LinkState;
use crate::sys::Deadline;
use crate::{Endpoint, Start};

pub(super) struct Worker<E: Start> {
    pub child: Child,
    /// `None` while a job has it.
    pub endpoint: Option<E::Peer>,
    pub jobs: usize,
    pub memory: Memory,
    stamp: Stamp,
    /// `None` once it is no longer a worker.
    share: Option<Share>,
}

impl<E: Start> Worker<E> {
    pub(super) fn spawn(
        spawner: &Spawner,
        role: &Role<E>,
        share: Option<Share>,
    ) -> Result<Box<Self>, SpawnError> {
        let (stamp, share) = (Stamp::of(spawner, role), share.or_else(|| Some(line::share())));
        let _starting = line::starter();
        let (child, endpoint) = spawner.spawn(role)?;
        let endpoint = Some(endpoint);
        Ok(Box::new(Self { child, endpoint, jobs: 0, memory: Memory::default(), stamp, share }))
    }

    /// One that died while idle is no fault of the next job, and one whose paths are out of date
    /// would give it another result.
    #[inline]
    pub(super) fn is_fit(&self) -> bool {
        let is_open = |endpoint: &E::Peer| endpoint.__link().hold.with(LinkState::seems_open);
        self.child.liveness().is_running()
            && self.stamp.is_current()
            && self.endpoint.as_ref().is_some_and(is_open)
    }

    /// Hands out the endpoint, and has the child killed after `timeout`.
    pub(super) fn begin_job(&mut self, timeout: Duration) -> (Deadline, E::Peer) {
        let deadline = Deadline::after(timeout);
        self.child.liveness().set_deadline(|_| deadline);
        (deadline, self.endpoint.take().expect("a worker that is lent has its endpoint"))
    }

    /// Makes it an ordinary child.
    pub(super) fn release(mut self) -> Option<(Child, E::Peer)> {
        self.share = None;
        Some((self.child.clone(), self.endpoint.take()?))
    }
}

impl<E: Start> Drop for Worker<E> {
    fn drop(&mut self) {
        if self.share.is_some() {
            self.child.kill();
        }
    }
}
