//! What an object's process has left to do before its next call.
//!
//! A handle or a future can be dropped where nothing may wait, or while another call has the turn. So the
//! next call does that work first.

use std::time::Duration;

use super::super::head::{Head, Order};
use super::conversation::{Conversation, Stage};
use super::residence::Visit;
use super::seat::Seat;
use crate::process::Failure;

impl Conversation {
    /// Finishes an object's abandoned call, and drops what is no longer wanted. Each has time of its own.
    pub(super) async fn catch_up(&mut self) -> Result<(), Failure> {
        let Seat::Object(Visit { residence, .. }) = self.seat() else { return Ok(()) };
        let residence = residence.clone();
        loop {
            let (abandoned, unwanted) = {
                let mut state = residence.state.lock();
                let abandoned = state.abandoned.take();
                let unwanted = abandoned.is_none().then(|| state.unwanted.pop_front());
                (abandoned, unwanted.flatten())
            };
            let (answer, more) = match (abandoned, unwanted.clone()) {
                (Some((answer, deadline)), _) => (answer, deadline.left()),
                (None, Some(route)) => {
                    let head = Head { order: Order::Drop, id: 0, route };
                    let link = self.seat().link();
                    let frame = super::encode(link, &mut None, |out| head.write(out));
                    (link.call_encoded(frame), Duration::ZERO)
                }
                (None, None) => break,
            };
            let own = self.clock.left;
            self.clock.left = own.saturating_add(more);
            self.clock.start();
            (self.stage, self.is_catching_up) = (Stage::Sent(answer), true);
            match Box::pin(self.wait()).await {
                Ok(Some(_)) => return Err(self.no_such_callback()),
                // The child cannot reach it from inside this callback, so a later call tries again.
                Err(Failure::Refused { .. }) if let Some(route) = unwanted => {
                    (self.stage, self.is_catching_up) = (Stage::Idle, false);
                    residence.state.lock().unwanted.push_front(route);
                    break;
                }
                Err(failure) if !matches!(self.stage, Stage::Idle) => return Err(failure),
                Ok(None) | Err(_) => (self.stage, self.is_catching_up) = (Stage::Idle, false),
            }
            self.clock.stop();
            self.clock.left = self.clock.left.min(own);
        }
        Ok(())
    }
}
