//! The caller's half of a call that has many answers.

use std::fmt;
use std::iter::FusedIterator;
use std::task::{Poll, Waker};
use std::thread::{self, ThreadId};
use std::time::Duration;

use super::call::{Answer, Outstanding};
use super::connection::Driver;
use super::log_loss;
use super::set::{Watchable, sealed};
use crate::sys::Deadline;
use crate::wire::codec::Decode;
use crate::wire::frame::{LinkFrame, Purpose};
use crate::{Error, Result, Untrusted};

/// The answers to a `#[call(stream = T)]`. Loop over it, or with the `tokio` feature use it as a
/// `futures::Stream`.
///
/// ```
/// use ipc_core::{Protocol, StreamReply};
///
/// #[derive(Protocol)]
/// pub enum Counting {
///     #[call(stream = u32)]
///     UpTo(u32),
/// }
///
/// struct Counter;
///
/// impl counting::server::Handler for Counter {
///     fn up_to(&mut self, last: u32, reply: StreamReply<u32>) -> ipc_core::Result<()> {
///         (1..=last).try_for_each(|number| reply.send(number))?;
///         reply.finish()
///     }
/// }
///
/// fn main() -> Result<(), Box<dyn std::error::Error>> {
///     let (client, server) = counting::pair()?;
///     std::thread::spawn(|| server.serve(Counter));
///     let mut sum = 0;
///     for number in client.up_to(100) {
///         sum += number?;
///     }
///     assert_eq!(sum, 5050);
///     Ok(())
/// }
/// ```
///
/// The server may be 64 items or 1 MiB ahead, and then waits. That holds up nothing else on the link.
/// An error is the last thing that a stream gives, and a stream that ends without one is complete.
/// Dropping it cancels the call. Until then it keeps the link open.
#[must_use = "a stream is cancelled when it is dropped"]
pub struct Stream<T, E = Untrusted> {
    pub(super) call: Outstanding,
    item: Decode<T>,
    error: Decode<E>,
    has_failed: bool,
    /// For an upload, the thread that received its call.
    pub(super) receiver: Option<ThreadId>,
}

/// Why a [`Stream`] has no next item.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum StreamError<E = Untrusted> {
    /// The server ended the stream with this error.
    #[error("the stream failed: {0}")]
    Failed(E),
    /// The call or its link failed.
    #[error(transparent)]
    Link(#[from] Error),
}

impl<T, E> Stream<T, E> {
    pub(super) fn new(call: Outstanding, item: Decode<T>, error: Decode<E>) -> Self {
        Self { call, item, error, has_failed: false, receiver: None }
    }

    /// Blocks until the next item comes, or gives `None` at the end.
    ///
    /// # Errors
    /// [`StreamError::Failed`] with the server's own error, or any error of [`Pending::wait`](crate::Pending::wait).
    /// On the thread that serves its [`LinkSet`](crate::LinkSet), an upload always fails as [`WouldBlock`](Error::WouldBlock);
    /// there, watch it and use a timeout of zero. After that error or [`InboxFull`](Error::InboxFull) it can be tried again.
    /// After any other the stream is over, and later calls fail as [`Dropped`](Error::Dropped).
    pub fn recv(&mut self) -> Result<Option<T>, StreamError<E>> {
        let is_set_thread =
            self.receiver.is_some_and(|receiver| receiver == thread::current().id())
                && self.call.hold.with(|core| core.drivers.contains(&Driver::Set));
        if is_set_thread {
            // Even if an item is here, so that the mistake does not hide behind a prompt peer.
            log_loss(self.call.hold.spec, &Error::WouldBlock);
            return Err(Error::WouldBlock.into());
        }
        self.recv_until(Deadline::NEVER)
    }

    /// Like [`recv`](Self::recv), but waits for at most `timeout`.
    ///
    /// # Errors
    /// As for `recv`, or [`TimedOut`](Error::TimedOut), after which it can be tried again.
    pub fn recv_timeout(&mut self, timeout: Duration) -> Result<Option<T>, StreamError<E>> {
        self.recv_until(Deadline::after(timeout))
    }

    /// Waits for the next item without blocking the thread. Dropping the future loses nothing.
    ///
    /// # Errors
    /// As for [`recv`](Self::recv).
    #[cfg(feature = "tokio")]
    pub async fn recv_async(&mut self) -> Result<Option<T>, StreamError<E>> {
        std::future::poll_fn(|context| self.poll_recv(context.waker())).await
    }

    #[cfg(feature = "tokio")]
    fn poll_recv(&mut self, waker: &Waker) -> Poll<Result<Option<T>, StreamError<E>>> {
        self.poll_with(|call| call.poll(waker))
    }

    pub(super) fn poll_with(
        &mut self,
        poll: impl FnOnce(&mut Outstanding) -> Poll<Result<LinkFrame>>,
    ) -> Poll<Result<Option<T>, StreamError<E>>> {
        if self.is_complete() {
            return Ok(None).into();
        }
        self.call.ask_for_items();
        poll(&mut self.call).map(|frame| self.read(frame))
    }

    fn recv_until(&mut self, deadline: Deadline) -> Result<Option<T>, StreamError<E>> {
        if self.is_complete() {
            return Ok(None);
        }
        self.call.ask_for_items();
        let frame = self.call.wait(deadline).map_err(|error| *error);
        self.read(frame)
    }

    fn is_complete(&self) -> bool {
        self.call.id.is_none() && !self.has_failed
    }

    fn read(&mut self, frame: Result<LinkFrame>) -> Result<Option<T>, StreamError<E>> {
        let can_retry = matches!(frame, Err(Error::TimedOut | Error::InboxFull));
        let outcome = frame.map_err(StreamError::Link).and_then(|frame| self.decode(frame));
        if outcome.is_err() && !can_retry {
            self.has_failed = true;
            self.call.cancel();
        }
        outcome
    }

    /// An iterator gives nothing after an error, or a loop that skips errors would never end.
    fn fuse(
        &mut self,
        outcome: Result<Option<T>, StreamError<E>>,
    ) -> Option<Result<T, StreamError<E>>> {
        if outcome.is_err() {
            self.has_failed = true;
            self.call.cancel();
        }
        outcome.transpose()
    }

    /// An end has no body, or else one byte and an error.
    fn decode(&self, frame: LinkFrame) -> Result<Option<T>, StreamError<E>> {
        match (frame.header.purpose(), frame.header.length()) {
            (Some(Purpose::Item), _) => Ok(Some(self.call.decode(frame, self.item)?)),
            (_, 0) => Ok(self.call.decode(frame, |_| Ok(None))?),
            _ => {
                let error = self
                    .call
                    .decode(frame, |input| input.raw(1).and_then(|_| (self.error)(input)))?;
                Err(StreamError::Failed(error))
            }
        }
    }
}

impl<T, E> Answer for Stream<T, E> {
    fn call(&self) -> &Outstanding {
        &self.call
    }
}

impl<T, E> Drop for Stream<T, E> {
    fn drop(&mut self) {
        self.call.cancel();
    }
}

/// It happens when there is an item or an end to receive. Watch it again after each.
impl<T, E> Watchable for Stream<T, E> {}

impl<T, E> sealed::Watchable for Stream<T, E> {
    fn wake_when_ready(&self, waker: Waker) {
        self.call.ask_for_items();
        self.call.wake_when_ready(waker);
    }
}

#[cfg(feature = "tokio")]
impl<T, E> futures_util::Stream for Stream<T, E> {
    type Item = Result<T, StreamError<E>>;

    fn poll_next(
        self: std::pin::Pin<&mut Self>,
        context: &mut std::task::Context<'_>,
    ) -> Poll<Option<Self::Item>> {
        let this = self.get_mut();
        if this.has_failed {
            return None.into();
        }
        this.poll_recv(context.waker()).map(|outcome| this.fuse(outcome))
    }
}

/// A [`Stream`] as an iterator that blocks. It is a type of its own so that `next` has one meaning.
#[derive(Debug)]
pub struct StreamIter<T, E = Untrusted>(Stream<T, E>);

impl<T, E> IntoIterator for Stream<T, E> {
    type Item = Result<T, StreamError<E>>;
    type IntoIter = StreamIter<T, E>;

    fn into_iter(self) -> StreamIter<T, E> {
        StreamIter(self)
    }
}

impl<T, E> Iterator for StreamIter<T, E> {
    type Item = Result<T, StreamError<E>>;

    fn next(&mut self) -> Option<Self::Item> {
        let outcome = (!self.0.has_failed).then(|| self.0.recv())?;
        self.0.fuse(outcome)
    }
}

impl<T, E> FusedIterator for StreamIter<T, E> {}

impl<T, E> fmt::Debug for Stream<T, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Stream")
            .field("protocol", &self.call.hold.spec.name())
            .finish_non_exhaustive()
    }
}
