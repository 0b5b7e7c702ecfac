//! The parent's side of one call.
//!
//! The caller itself keeps the timeout, and looks for the answer before it kills. So a child that
//! has written its whole answer in time lives on, however late its caller gets to run.

use std::time::Duration;

use super::{CALL, CALL_IN_ARENA, Callee};
use crate::process::pooling::worker::Worker;
use crate::process::{Exit, Failure};
use crate::session::link::Link;
use crate::sys::Deadline;
use crate::wire::arena::Arena;
use crate::wire::codec::Decode;
use crate::wire::frame::{LinkFrame, Purpose};
use crate::wire::{EncodeError, Encoder, retries};
use crate::{Endpoint, Error, Pending};

/// Writes a call's arguments.
pub trait Write: FnOnce(&mut Encoder) -> Result<(), EncodeError> {}

impl<F: FnOnce(&mut Encoder) -> Result<(), EncodeError>> Write for F {}

/// Makes the frame of a call. Large arguments go in `arena`, if there is one.
#[inline]
pub(super) fn encode(
    link: &Link,
    arena: &mut Option<Box<Arena>>,
    write: impl Write,
) -> Result<LinkFrame, EncodeError> {
    let call = link.hold.spec.message(CALL);
    let (mut out, limit) = (Encoder::new(link.hold.settings), call.max_size(link.hold.size_limit));
    out.take_arguments(arena.take());
    write(&mut out)?;
    out.check_size(Purpose::Message, call.name, limit)?;
    let tag = if out.lend_arena(arena)? { CALL_IN_ARENA } else { CALL };
    Ok(out.into_frame(Purpose::Message, tag))
}

/// A call that has been sent. If it is dropped, its arena is never written again.
struct Sent<T> {
    pending: Pending<T>,
    deadline: Deadline,
    arena: Option<Box<Arena>>,
}

/// A call's result, and until when to wait for stderr to take its output.
pub(super) type Called<T> = (Result<T, Failure>, Deadline);

/// Whether the child is as good as before.
pub(super) fn is_harmless<T>(outcome: &Result<T, Failure>) -> bool {
    matches!(outcome, Ok(_) | Err(Failure::Link(Error::Encode(_))))
}

impl Worker<Callee> {
    #[inline]
    pub(super) fn call<T>(
        &mut self,
        timeout: Duration,
        write: impl Write,
        read: Decode<T>,
    ) -> Called<T> {
        let Sent { mut pending, deadline, arena } = match self.send(timeout, write, read) {
            Ok(sent) => sent,
            Err(error) => return unsent(error),
        };
        let answer = retries::until(deadline, || {
            for until in [std::convert::identity, Deadline::extended] {
                match pending.wait_until(until(deadline)) {
                    Err(Error::TimedOut) => {}
                    answer => return answer,
                }
            }
            // This closes the link.
            self.child.liveness().kill(Exit::TimedOut);
            pending.wait_until(Deadline::NEVER)
        });
        (self.settled(arena, answer).map_err(|error| self.child.explain(error)), deadline)
    }

    #[cfg(feature = "tokio")]
    pub(super) async fn call_async<T>(
        &mut self,
        timeout: Duration,
        write: impl Write,
        read: Decode<T>,
    ) -> Called<T> {
        use crate::process::watching::timer::within;

        let Sent { mut pending, deadline, arena } = match self.send(timeout, write, read) {
            Ok(sent) => sent,
            Err(error) => return unsent(error),
        };
        let child = &self.child;
        let wait = async {
            for until in [std::convert::identity, Deadline::extended] {
                if let Some(answer) = within(until(deadline), &mut pending).await {
                    return answer;
                }
            }
            child.liveness().kill(Exit::TimedOut);
            pending.await
        };
        let answer = retries::until_async(deadline, wait).await;
        let error = match self.settled(arena, answer) {
            Ok(answer) => return (Ok(answer), deadline),
            Err(error) => error,
        };
        (Err(self.child.explain_async(error).await), deadline)
    }

    #[inline]
    fn send<T>(
        &mut self,
        timeout: Duration,
        write: impl Write,
        read: Decode<T>,
    ) -> Result<Sent<T>, EncodeError> {
        let link =
            self.endpoint.as_ref().expect("a call leaves the endpoint with its worker").__link();
        let mut arena = Some(self.arena.take().unwrap_or_default());
        let pending = link.call_encoded(Ok(encode(link, &mut arena, write)?), read);
        // An object may still be working on an abandoned call. Add the time which that call has
        // left, so that this call still gets its whole timeout.
        let left = self.unanswered.map_or(Duration::ZERO, Deadline::left);
        let deadline = *self.unanswered.insert(Deadline::after(timeout.saturating_add(left)));
        Ok(Sent { pending, deadline, arena })
    }

    /// Takes the arena back only after an answer. A role on a thread outlives its kill, and may still be reading.
    #[inline]
    fn settled<T>(
        &mut self,
        arena: Option<Box<Arena>>,
        answer: Result<T, Error>,
    ) -> Result<T, Error> {
        self.arena = arena.filter(|arena| answer.is_ok() && arena.is_worth_keeping());
        self.unanswered = None;
        answer
    }
}

#[cold]
fn unsent<T>(error: EncodeError) -> Called<T> {
    (Err(Failure::Link(error.into())), Deadline::after(Duration::ZERO))
}
