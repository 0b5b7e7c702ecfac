//! The caller's half of a call.

use std::fmt;
use std::task::{Poll, Waker};
use std::time::Duration;

use super::connection::LinkState;
use super::link::Hold;
use super::machine::{CallId, is_upload};
use super::set::{Watchable, sealed};
use super::{Offence, trace};
use crate::sys::Deadline;
use crate::wire::codec::Decode;
use crate::wire::frame::LinkFrame;
use crate::wire::{DecodeError, Decoder};
use crate::{Error, Result, TryError};

/// A call that has been made, and whose answer is yet to be taken.
///
/// ```
/// use ipc_core::Protocol;
///
/// #[derive(Protocol)]
/// pub enum Maths {
///     #[call(reply = u64)]
///     Square(u64),
/// }
///
/// struct Calculator;
///
/// impl maths::server::Handler for Calculator {
///     fn square(&mut self, number: u64) -> u64 {
///         number * number
///     }
/// }
///
/// fn main() -> ipc_core::Result<()> {
///     let (client, server) = maths::pair()?;
///     std::thread::spawn(|| server.serve(Calculator));
///
///     // Both calls are in flight at once, and can be waited for in any order.
///     let (first, second) = (client.square(3), client.square(4));
///     assert_eq!(second.wait()? + first.wait()?, 25);
///     Ok(())
/// }
/// ```
///
/// With the `tokio` feature it can also be awaited. Making a call never blocks: calls beyond the
/// protocol's `max_calls` wait their turn in this process.
///
/// # Cancelling
/// Dropping it cancels the call, whether or not it has been polled. The server sees that in
/// [`Reply::is_cancelled`](crate::Reply::is_cancelled), but may already have done the work. Until it is
/// dropped, it keeps the link open.
#[must_use = "a call is cancelled when its `Pending` is dropped; call `.wait()` or await it"]
pub struct Pending<T> {
    pub(super) call: Outstanding,
    decode: Decode<T>,
}

/// What a caller holds of a call.
pub trait Answer {
    /// The call.
    fn call(&self) -> &Outstanding;
}

impl<T> Answer for Pending<T> {
    fn call(&self) -> &Outstanding {
        &self.call
    }
}

/// A call of any kind at its caller, or an upload at its reader. Its holder cancels it when dropped.
#[derive(Debug)]
pub struct Outstanding {
    pub(super) hold: Hold,
    /// `None` once the answer has been taken.
    pub(super) id: Option<CallId>,
}

impl Outstanding {
    pub(super) fn new(hold: Hold, id: CallId) -> Self {
        Self { hold, id: Some(id) }
    }

    #[inline]
    pub(super) fn decode<T>(
        &self,
        mut answer: LinkFrame,
        decode: impl FnOnce(&mut Decoder<'_>) -> Result<T, DecodeError>,
    ) -> Result<T> {
        self.hold.decode_answer(&mut answer, decode)
    }

    /// Moves bytes until there is an item or an answer.
    pub(crate) fn wait(&mut self, deadline: Deadline) -> Result<LinkFrame, Box<Error>> {
        self.hold.wait_in(false, deadline, |core| take(&mut self.id, core))
    }

    #[cfg(feature = "tokio")]
    pub(crate) fn poll(&mut self, waker: &Waker) -> Poll<Result<LinkFrame>> {
        let call = self.id;
        let register = |core: &mut LinkState| {
            if let Some(call) = call {
                core.waiters.add_for_call(call, waker);
            }
        };
        self.hold.poll(|core| Some(take(&mut self.id, core)?.map_err(|error| *error)), register)
    }

    /// Like [`wait`](Self::wait), for a job. Whatever runs the job moves the link's bytes.
    pub(super) fn poll_in_job(&mut self, waker: &Waker) -> Poll<Result<LinkFrame>> {
        self.hold.with(|core| match (take(&mut self.id, core), self.id) {
            (Some(taken), _) => Poll::Ready(taken.map_err(|error| *error)),
            (None, call) => {
                call.into_iter().for_each(|call| core.waiters.add_for_call(call, waker));
                Poll::Pending
            }
        })
    }

    /// Tells whether the call or its link has failed, whatever items are unread. If not, its waker is woken then.
    pub(super) fn failure(&self) -> impl Fn(&Waker) -> bool + use<> {
        let (link, id) = (self.hold.clone(), self.id);
        move |waker| {
            let Some(call) = id else { return false };
            link.with(|core| {
                if core.machine.is_settled(call) {
                    return core.machine.has_failed(call);
                }
                core.waiters.add_for_call(call, waker);
                core.end().is_some()
            })
        }
    }

    /// If it is an upload, lets the peer send more than its first bytes.
    #[inline]
    pub(super) fn ask_for_items(&self) {
        if let Some(upload) = self.id.filter(|&id| is_upload(id)) {
            self.hold.with(|core| {
                if core.machine.ask_for_upload(upload) {
                    core.commit();
                }
            });
        }
    }

    pub(super) fn wake_when_ready(&self, waker: Waker) {
        let is_ready = self.hold.with(|core| {
            let has_news = |call| core.machine.is_settled(call) || core.machine.has_item(call);
            let awaited = self.id.filter(|&call| !has_news(call) && core.end().is_none());
            awaited.map(|call| core.waiters.add_for_call(call, &waker)).is_none()
        });
        if is_ready {
            waker.wake();
        }
    }

    pub(super) fn cancel(&mut self) {
        let Some(call) = self.id.take() else { return };
        // The waker is dropped out here, since that can run foreign code.
        let _waker = self.hold.with(|core| {
            core.machine.finish_call(call);
            let waker = core.waiters.remove_call(call);
            core.commit();
            waker
        });
    }
}

impl Hold {
    /// Reads an answer or an item, and ends the link if it is malformed.
    #[inline]
    pub(crate) fn decode_answer<'a, T>(
        &self,
        answer: &'a mut LinkFrame,
        decode: impl FnOnce(&mut Decoder<'a>) -> Result<T, DecodeError>,
    ) -> Result<T> {
        let tag = answer.header.tag.get();
        trace(self.spec, "received", &answer.header);
        Decoder::whole(answer, self.settings, decode)
            .map_err(|reason| self.refuse_answer(tag, reason))
    }

    #[cold]
    pub(crate) fn refuse_answer(&self, tag: u16, reason: DecodeError) -> Error {
        let offence = Offence::MalformedAnswer { call: self.spec.message(tag).name, reason };
        self.with(|core| core.revoke(core.machine.blame(offence)))
    }
}

impl<T> Pending<T> {
    pub(crate) fn new(call: Outstanding, decode: Decode<T>) -> Self {
        Self { call, decode }
    }

    /// Blocks until the answer comes.
    ///
    /// # Errors
    /// If the link ends first. These fail only the call, and leave the link usable:
    ///
    /// | Error | Cause |
    /// |---|---|
    /// | [`Dropped`](Error::Dropped) | The server dropped its `Reply`. |
    /// | [`Crossed`](Error::Crossed) | The session moved to a state that lacks this call. |
    /// | [`InboxFull`](Error::InboxFull) | The answer is behind messages that nobody is receiving. |
    /// | [`Encode`](Error::Encode) | The arguments could not be encoded, or are over a limit. |
    /// | [`Unsupported`](Error::Unsupported) | The peer is an older version that lacks this call. |
    pub fn wait(mut self) -> Result<T> {
        self.wait_until(Deadline::NEVER)
    }

    /// Blocks for at most `timeout`.
    ///
    /// # Errors
    /// After a timeout, [`TryError::Again`] hands the call back, to wait for again or to drop. Any other error is as for
    /// [`wait`](Self::wait).
    pub fn wait_timeout(mut self, timeout: Duration) -> Result<T, TryError<Self>> {
        match self.wait_until(Deadline::after(timeout)) {
            Err(Error::TimedOut) => Err(TryError::Again(self, Error::TimedOut)),
            other => other.map_err(TryError::Failed),
        }
    }

    /// Takes the answer if it has come.
    ///
    /// # Errors
    /// As for [`wait_timeout`](Self::wait_timeout) with a timeout of zero.
    pub fn try_wait(self) -> Result<T, TryError<Self>> {
        self.wait_timeout(Duration::ZERO)
    }

    pub(super) fn poll_in_job(&mut self, waker: &Waker) -> Poll<Result<T>> {
        self.call.poll_in_job(waker).map(|answer| self.call.decode(answer?, self.decode))
    }

    /// `core` is that of the call's link.
    pub(crate) fn is_settled(&self, core: &LinkState) -> bool {
        self.call.id.is_none_or(|call| core.machine.is_settled(call))
    }

    #[inline]
    fn wait_until(&mut self, deadline: Deadline) -> Result<T> {
        let answer = self.call.wait(deadline).map_err(|error| *error)?;
        self.call.decode(answer, self.decode)
    }
}

#[inline(always)]
fn take(id: &mut Option<CallId>, core: &mut LinkState) -> Option<Result<LinkFrame, Box<Error>>> {
    let Some(call) = *id else { return Some(Err(Error::Dropped.into())) };
    if let Some(item) = core.machine.next_item(call) {
        core.commit();
        return Some(Ok(item));
    }
    if let Some(answer) = core.machine.take_answer(call) {
        *id = None;
        core.waiters.remove_call(call);
        return Some(answer);
    }
    let has_failed = core.end().is_some() || core.is_stuck();
    has_failed.then(|| Err(core.end().cloned().unwrap_or(Error::InboxFull).into()))
}

#[cfg(feature = "tokio")]
impl<T> Future for Pending<T> {
    type Output = Result<T>;

    fn poll(
        self: std::pin::Pin<&mut Self>,
        context: &mut std::task::Context<'_>,
    ) -> Poll<Result<T>> {
        let this = self.get_mut();
        this.call.poll(context.waker()).map(|answer| this.call.decode(answer?, this.decode))
    }
}

impl<T> Watchable for Pending<T> {}

impl<T> sealed::Watchable for Pending<T> {
    fn wake_when_ready(&self, waker: Waker) {
        self.call.wake_when_ready(waker);
    }
}

impl<T> Drop for Pending<T> {
    #[inline]
    fn drop(&mut self) {
        if self.call.id.is_some() {
            self.call.cancel();
        }
    }
}

impl<T> fmt::Debug for Pending<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pending")
            .field("protocol", &self.call.hold.spec.name())
            .finish_non_exhaustive()
    }
}
