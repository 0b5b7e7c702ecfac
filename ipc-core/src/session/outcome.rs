//! The wait for the outcome of a call, which chooses the next state.

use std::time::Duration;

use super::connection::LinkState;
use super::link::{Delivery, Link, Taken};
#[cfg(feature = "tokio")]
use super::sending::Awaited;
use super::spec::{Protocol, StateId};
use crate::sys::Deadline;
use crate::{Error, Result, TryError};

impl Link {
    /// Waits for the outcome, and gives up after `timeout` if there is one. `rebuild` then makes the
    /// endpoint again.
    pub fn outcome<P: Protocol, M, E>(
        self,
        state: StateId,
        timeout: Option<Duration>,
        sort: fn(Delivery<P>, Self) -> M,
        rebuild: fn(Self) -> E,
    ) -> Result<M, TryError<E>> {
        let deadline = timeout.map_or(Deadline::NEVER, Deadline::after);
        let taken = self.hold.wait(deadline, |core| take(state, core));
        self.turn_into(taken, sort, rebuild)
    }

    /// Waits for the outcome without blocking the thread.
    #[cfg(feature = "tokio")]
    pub fn outcome_async<P: Protocol, M: 'static>(
        self,
        state: StateId,
        sort: fn(Delivery<P>, Self) -> M,
    ) -> Awaited<M> {
        Box::pin(async move {
            let taken = self.hold.until(|core| take(state, core)).await?;
            let delivery = self.decode(taken, std::convert::identity)?;
            Ok(sort(delivery, self))
        })
    }
}

fn take(state: StateId, core: &mut LinkState) -> Option<Result<Taken>> {
    // The outcome has been received through the endpoint's inbox.
    if core.machine.here().state != state {
        return Some(Err(Error::Crossed));
    }
    core.answer_pings();
    if let Some(frame) = core.machine.next_outcome() {
        core.commit();
        return Some(Ok(Taken { frame, state }));
    }
    // Only this endpoint can receive in its state, so no other thread will make room.
    core.end().cloned().or_else(|| core.is_inbox_in_the_way().then_some(Error::InboxFull)).map(Err)
}
