//! What an object's process has left to do before its next call.
//!
//! A handle or a future can be dropped where nothing may wait, or while another call has the turn. So the
//! next call does that work first.

use std::mem;

use super::super::head::{Head, Order};
use super::conversation::{Conversation, Stage};
use super::residence::Visit;
use super::seat::Seat;
use crate::process::Failure;
use crate::session::Outstanding;

impl Conversation {
    /// Finishes an abandoned call on that call's own time, and drops what is no longer wanted.
    pub(super) async fn catch_up(&mut self) -> Result<(), Failure> {
        let Seat::Object(Visit { residence, .. }) = self.seat() else { return Ok(()) };
        let residence = residence.clone();
        let abandoned = residence.state.lock().abandoned.take();
        if let Some((answer, clock)) = abandoned {
            let own = mem::replace(&mut self.clock, clock);
            Box::pin(self.finish_leftover(answer)).await?;
            self.clock = own;
        }
        loop {
            let Some(route) = residence.state.lock().unwanted.pop_front() else { return Ok(()) };
            let (head, link) = (Head { order: Order::Drop, id: 0, route }, self.seat().link());
            let answer = link.call_encoded(super::encode(link, &mut None, |out| head.write(out)));
            if !Box::pin(self.finish_leftover(answer)).await? {
                // The child cannot reach it from inside this callback, so a later call tries again.
                residence.state.lock().unwanted.push_front(head.route);
                return Ok(());
            }
        }
    }

    /// Waits for the answer, and ignores it. `false` means that the child has refused.
    async fn finish_leftover(&mut self, answer: Outstanding) -> Result<bool, Failure> {
        self.clock.start();
        (self.stage, self.is_catching_up) = (Stage::Sent(answer), true);
        let has_run = match self.wait().await {
            Ok(Some(_)) => return Err(self.no_such_callback()),
            Ok(None) => true,
            Err(failure) if !matches!(self.stage, Stage::Idle) => return Err(failure),
            Err(failure) => !matches!(failure, Failure::Refused { .. }),
        };
        (self.stage, self.is_catching_up) = (Stage::Idle, false);
        self.clock.stop();
        Ok(has_run)
    }
}
