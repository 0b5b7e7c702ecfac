//! The two halves of a call: the caller's [`Pending`] and the server's [`Reply`].

use std::fmt;
use std::task::Waker;
use std::time::Duration;

use super::connection::LinkState;
use super::link::Hold;
use super::machine::CallId;
use super::set::{Event, sealed};
use super::{Offence, trace};
use crate::sys::Deadline;
use crate::wire::codec::{Codec, Decode};
use crate::wire::frame::{Header, LinkFrame, Purpose};
use crate::wire::{Decoder, EncodeError, Encoder};
use crate::{Error, Result, WaitError};

/// A call that has been made. Wait for it, or with the `tokio` feature await it.
///
/// Making a call never blocks: beyond the link's limit, calls wait their turn in this process.
/// Dropping it cancels the call. Until then it keeps the link open.
#[must_use = "a call is cancelled when its `Pending` is dropped; call `.wait()` or await it"]
pub struct Pending<T> {
    hold: Hold,
    /// `None` once the answer has been taken.
    id: Option<CallId>,
    decode: Decode<T>,
}

impl<T> Pending<T> {
    pub(super) fn new(hold: Hold, id: CallId, decode: Decode<T>) -> Self {
        Self { hold, id: Some(id), decode }
    }

    /// Blocks until the answer comes.
    ///
    /// Besides the errors that end a link, a call can fail as [`Dropped`](Error::Dropped),
    /// [`Crossed`](Error::Crossed) or [`InboxFull`](Error::InboxFull).
    pub fn wait(mut self) -> Result<T> {
        self.wait_until(Deadline::NEVER)
    }

    /// Blocks for at most `timeout`. The error hands the call back, so dropping that cancels it.
    pub fn wait_timeout(mut self, timeout: Duration) -> Result<T, WaitError<Self>> {
        match self.wait_until(Deadline::after(timeout)) {
            Err(Error::TimedOut) => Err(WaitError::TimedOut(self)),
            other => other.map_err(WaitError::Failed),
        }
    }

    /// Takes the answer if it has come.
    pub fn try_wait(self) -> Result<T, WaitError<Self>> {
        self.wait_timeout(Duration::ZERO)
    }

    /// `core` is that of the call's link.
    pub(crate) fn is_settled(&self, core: &LinkState) -> bool {
        self.id.is_none_or(|call| core.machine.is_settled(call))
    }

    fn wait_until(&mut self, deadline: Deadline) -> Result<T> {
        let answer = self.hold.wait(deadline, |core| take(&mut self.id, core))?;
        self.decode(answer)
    }

    fn decode(&self, mut answer: LinkFrame) -> Result<T> {
        let spec = self.hold.spec;
        let call = spec.message(answer.header.tag.get()).name;
        trace(spec, "received", &answer.header);
        Decoder::whole(&mut answer, self.hold.settings, self.decode).map_err(|reason| {
            self.hold.with(|core| {
                core.revoke(core.machine.blame(Offence::MalformedAnswer { call, reason }))
            })
        })
    }
}

fn take(id: &mut Option<CallId>, core: &mut LinkState) -> Option<Result<LinkFrame>> {
    let Some(call) = *id else { return Some(Err(Error::Dropped)) };
    if core.machine.is_settled(call) {
        *id = None;
        core.waiters.remove_call(call);
        return core.machine.finish_call(call);
    }
    core.end().cloned().or_else(|| core.is_stuck().then_some(Error::InboxFull)).map(Err)
}

#[cfg(feature = "tokio")]
impl<T> Future for Pending<T> {
    type Output = Result<T>;

    fn poll(
        self: std::pin::Pin<&mut Self>,
        context: &mut std::task::Context<'_>,
    ) -> std::task::Poll<Result<T>> {
        let this = self.get_mut();
        let call = this.id;
        let register = |core: &mut LinkState| {
            call.into_iter().for_each(|call| core.waiters.add_for_call(call, context.waker()))
        };
        this.hold.poll(|core| take(&mut this.id, core), register).map(|answer| this.decode(answer?))
    }
}

impl<T> Event for Pending<T> {}

impl<T> sealed::Event for Pending<T> {
    fn wake_when_ready(&self, waker: Waker) {
        let is_ready = self.hold.with(|core| {
            let unsettled =
                self.id.filter(|&call| !core.machine.is_settled(call) && core.end().is_none());
            unsettled.map(|call| core.waiters.add_for_call(call, &waker)).is_none()
        });
        if is_ready {
            waker.wake();
        }
    }
}

impl<T> Drop for Pending<T> {
    fn drop(&mut self) {
        let Some(call) = self.id else { return };
        // The waker is dropped out here, since that can run foreign code.
        let _waker = self.hold.with(|core| {
            core.machine.finish_call(call);
            let waker = core.waiters.remove_call(call);
            core.commit();
            waker
        });
    }
}

impl<T> fmt::Debug for Pending<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pending").field("protocol", &self.hold.spec.name()).finish_non_exhaustive()
    }
}

/// The duty to give one call its one answer.
#[derive(Debug)]
pub struct Ticket {
    hold: Hold,
    tag: u16,
    id: CallId,
    is_answered: bool,
}

impl Ticket {
    pub(super) fn new(hold: Hold, call: &Header) -> Self {
        Self { hold, tag: call.tag.get(), id: call.call.get(), is_answered: false }
    }

    /// Makes the frame of an answer, whose body `write` gives.
    pub(crate) fn encode(
        &self,
        write: impl FnOnce(&mut Encoder) -> Result<(), EncodeError>,
    ) -> Result<LinkFrame, EncodeError> {
        let Self { hold, tag, id, .. } = self;
        let (call, mut out) = (hold.spec.message(*tag), Encoder::new(hold.settings));
        write(&mut out)?;
        let mut answer =
            out.finish(Purpose::Answer, *tag, call.name, call.max_reply(hold.size_limit))?;
        answer.header.call.set(*id);
        Ok(answer)
    }

    /// Sends what [`encode`](Self::encode) made.
    pub(crate) fn answer(mut self, answer: LinkFrame) -> Result<()> {
        trace(self.hold.spec, "sending", &answer.header);
        self.is_answered = true;
        self.hold.send(|core| {
            core.answer(answer);
            Ok(())
        })
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        if !self.is_answered {
            self.hold.with(|core| {
                core.answer(LinkFrame::signal(Purpose::Dropped, self.tag, self.id));
                core.commit();
            });
        }
    }
}

/// Answers one call, from any thread and in any state.
///
/// Dropping it fails the call as [`Dropped`](Error::Dropped). Until then it keeps the link open.
#[must_use = "the call fails if its `Reply` is dropped; call `.send(..)`"]
pub struct Reply<T> {
    pub(crate) ticket: Ticket,
    codec: Codec<T>,
}

/// Gives a ticket its type.
pub fn reply<T>(ticket: Option<Ticket>, codec: Codec<T>) -> Reply<T> {
    Reply { ticket: ticket.expect("the link gives every call a ticket"), codec }
}

impl<T> Reply<T> {
    /// Sends the answer. It is no error if the caller has cancelled or gone.
    pub fn send(self, value: T) -> Result<()> {
        let answer = self.ticket.encode(|out| out.field(self.codec, value))?;
        self.ticket.answer(answer)
    }

    /// Whether the caller has cancelled or gone, so that the work can stop. It never blocks.
    pub fn is_cancelled(&self) -> bool {
        !matches!(self.ticket.hold.check(|core| self.cancellation(core)), Ok(None))
    }

    /// Completes when the caller has cancelled or gone.
    #[cfg(feature = "tokio")]
    pub async fn cancelled(&self) {
        let Ticket { hold, id, .. } = &self.ticket;
        let cancelled = std::future::poll_fn(|context| {
            let register = |core: &mut LinkState| core.waiters.add_for_reply(*id, context.waker());
            hold.poll(|core| self.cancellation(core), register)
        });
        let _ = cancelled.await;
    }

    fn cancellation(&self, core: &LinkState) -> Option<Result<()>> {
        (core.end().is_some() || core.machine.is_cancelled(self.ticket.id)).then_some(Ok(()))
    }
}

impl<T> fmt::Debug for Reply<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let call = self.ticket.hold.spec.message(self.ticket.tag).name;
        f.debug_struct("Reply").field("call", &call).finish_non_exhaustive()
    }
}
