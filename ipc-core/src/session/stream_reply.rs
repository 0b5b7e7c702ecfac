//! The server's half of a call that has many answers.

use std::fmt;
use std::task::{Poll, Waker};
use std::thread::{self, ThreadId};

use super::connection::{Driver, LinkState};
use super::machine::is_upload;
use super::reply::Ticket;
use super::set::{Watchable, sealed};
use super::trace;
use crate::sys::Deadline;
use crate::wire::codec::Codec;
use crate::wire::frame::{LinkFrame, Purpose};
use crate::{Error, Result, Untrusted};

/// Sends the items of one [`Stream`](crate::Stream), from any thread and in any state.
///
/// ```
/// use ipc_core::{Protocol, StreamError};
///
/// #[derive(Protocol)]
/// pub enum Search {
///     #[call(stream = String)]
///     Find,
/// }
///
/// fn main() -> ipc_core::Result<()> {
///     let (client, mut server) = search::pair()?;
///     let mut results = client.find();
///
///     let search::server::InOpen::Find(reply) = server.recv()?;
///     reply.send("the first match".into())?;
///     reply.fail("the index is corrupt")?;
///
///     assert!(matches!(results.recv(), Ok(Some(_))));
///     assert!(matches!(results.recv(), Err(StreamError::Failed(_))));
///     Ok(())
/// }
/// ```
///
/// End it with [`finish`](Self::finish) or [`fail`](Self::fail). Dropping it fails the stream as
/// [`Dropped`](Error::Dropped), so the caller never takes a part of the stream for all of it. Until then
/// it keeps the link open.
#[must_use = "the stream fails if this is dropped; call `.finish()`"]
pub struct StreamReply<T, E = Untrusted> {
    pub(super) ticket: Ticket,
    item: Codec<T>,
    error: Codec<E>,
    /// The thread that received the call, and so the one that serves the link.
    receiver: ThreadId,
}

/// The weight of an item that is not known yet. There is room for it only if there is for every item.
const ANY_ITEM: usize = usize::MAX;

/// Gives a ticket its types.
pub fn stream_reply<T, E>(
    ticket: Option<Ticket>,
    item: Codec<T>,
    error: Codec<E>,
) -> StreamReply<T, E> {
    let ticket = ticket.expect("the link gives every call a ticket");
    StreamReply { ticket, item, error, receiver: thread::current().id() }
}

impl<T, E> StreamReply<T, E> {
    /// Sends an item. It blocks while the caller is 64 items or 1 MiB behind. On the thread that serves
    /// [`Clients`](crate::Clients) it queues the item instead, up to [`Limits::overflow`](crate::Limits::overflow).
    ///
    /// # Errors
    /// [`Cancelled`](Error::Cancelled) once the caller has dropped the stream, or the error that ended the link.
    /// After one of these, the item was not sent but the stream can go on:
    ///
    /// - [`Encode`](Error::Encode): the item cannot be encoded, or is over `max_reply`.
    /// - [`Full`](Error::Full): this thread serves a [`LinkSet`](crate::LinkSet), and so must not wait for one
    ///   peer, and no more can be queued. Use [`finish_with`](Self::finish_with), or send only while it
    ///   [`has_room`](Self::has_room) and then [watch](crate::LinkSet::watch) it.
    /// - [`InboxFull`](Error::InboxFull): this thread received the call, and must receive more messages before
    ///   it can learn that there is room.
    pub fn send(&self, item: T) -> Result<()> {
        let mut unsent = Some(self.encode(item)?);
        let is_receiver = thread::current().id() == self.receiver;
        self.ticket.hold.wait(Deadline::NEVER, |core| {
            let weight = unsent.as_ref().map(|item| item.header.weight());
            if is_receiver && weight.is_some_and(|weight| self.room(core, weight).is_none()) {
                // Credit may be waiting to be read.
                core.pump();
            }
            match self.queue(core, &mut unsent) {
                Some(Ok(())) => core.sent(),
                None if is_receiver && core.drivers.contains(&Driver::Set) => {
                    Some(overflow(core, unsent.take()?))
                }
                None if is_receiver && self.is_behind_inbox(core) => Some(Err(Error::InboxFull)),
                other => other,
            }
        })
    }

    /// Like [`send`](Self::send), without blocking the thread. If the future is dropped before it
    /// completes, nothing was sent.
    ///
    /// # Errors
    /// As for [`send`](Self::send), but never `Full`.
    #[cfg(feature = "tokio")]
    pub async fn send_async(&self, item: T) -> Result<()> {
        let mut unsent = Some(self.encode(item)?);
        // A caller that keeps up would otherwise let this task starve all others.
        tokio::task::coop::consume_budget().await;
        self.ticket.hold.until(|core| self.queue(core, &mut unsent)).await
    }

    /// Whether [`send`](Self::send) would return without waiting for the caller.
    pub fn has_room(&self) -> bool {
        !matches!(self.ticket.hold.check(|core| self.room(core, ANY_ITEM)), Ok(None))
    }

    /// Ends the stream as complete. It is no error if the caller has cancelled or gone.
    ///
    /// # Errors
    /// If the link breaks while the end is being written.
    pub fn finish(self) -> Result<()> {
        let end = self.encode_end(None)?;
        self.ticket.answer(end)
    }

    /// Ends the stream with an error, which the caller gets after the items.
    ///
    /// # Errors
    /// If `error` cannot be encoded, or the link breaks while it is being written.
    pub fn fail(self, error: impl Into<E>) -> Result<()> {
        let end = self.encode_end(Some(error.into()))?;
        self.ticket.answer(end)
    }

    /// Whether the caller has cancelled or gone, so that the work can stop. It never blocks.
    pub fn is_cancelled(&self) -> bool {
        self.ticket.is_cancelled()
    }

    /// Completes when the caller has cancelled or gone. Dropping the future changes nothing.
    #[cfg(feature = "tokio")]
    pub async fn cancelled(&self) {
        self.ticket.cancelled().await;
    }

    fn encode(&self, item: T) -> Result<LinkFrame> {
        let frame = self.ticket.encode(Purpose::Item, |out| out.field(self.item, item))?;
        trace(self.ticket.hold.spec, "sending", &frame.header);
        Ok(frame)
    }

    pub(super) fn encode_end(&self, error: Option<E>) -> Result<LinkFrame> {
        let end = self.ticket.encode(Purpose::Answer, |out| {
            let Some(error) = error else { return Ok(()) };
            // An error such as `()` takes no bytes, and must still differ from none.
            out.raw(&[1]);
            out.field(self.error, error)
        });
        Ok(end?)
    }

    /// Whether the thread that received the call must receive more before it can see any credit. An upload's
    /// thread may not be the one that receives.
    fn is_behind_inbox(&self, core: &LinkState) -> bool {
        !is_upload(self.ticket.id) && core.is_inbox_in_the_way()
    }

    /// For a job: ready when there is room for any item. `waker` is woken then, and on a cancellation.
    pub(super) fn poll_room(&self, waker: &Waker) -> Poll<Result<()>> {
        self.ticket.hold.with(|core| {
            let room = self.room(core, ANY_ITEM);
            if !matches!(room, Some(Err(_))) {
                core.waiters.add_for_reply(self.ticket.id, waker);
            }
            if room.is_some() || !core.drivers.is_empty() {
                return room.map_or(Poll::Pending, Poll::Ready);
            }
            // The job may be blocking the thread that would empty the inbox.
            let is_receiver = thread::current().id() == self.receiver;
            if core.is_stuck() || (is_receiver && self.is_behind_inbox(core)) {
                return Poll::Ready(Err(Error::InboxFull));
            }
            core.waiters.add(waker);
            Poll::Pending
        })
    }

    /// For a job, once [`poll_room`](Self::poll_room) has been ready.
    pub(super) fn queue_item(&self, item: T) -> Result<()> {
        let mut unsent = Some(self.encode(item)?);
        self.ticket.hold.with(|core| self.queue(core, &mut unsent)).unwrap_or(Err(Error::Full))
    }

    fn room(&self, core: &mut LinkState, weight: usize) -> Option<Result<()>> {
        match core.check_open() {
            Ok(()) if core.machine.is_cancelled(self.ticket.id) != Some(false) => {
                Some(Err(Error::Cancelled))
            }
            Ok(()) if !core.machine.has_room_for_item(self.ticket.id, weight) => None,
            outcome => Some(outcome),
        }
    }

    /// Queues the frame if it is still there. `None` means wait.
    fn queue(&self, core: &mut LinkState, unsent: &mut Option<LinkFrame>) -> Option<Result<()>> {
        if let Some(item) = unsent {
            match self.room(core, item.header.weight()) {
                Some(Ok(())) => core.machine.item(unsent.take()?),
                // The caller's credit would be behind those messages.
                None if core.is_stuck() => return Some(Err(Error::InboxFull)),
                other => return other,
            }
            core.commit();
        }
        Some(Ok(()))
    }
}

/// Queues an item that found no room and cannot wait, if the link has an overflow for it.
fn overflow(core: &mut LinkState, item: LinkFrame) -> Result<()> {
    if !core.may_overflow() {
        core.has_refused_item = true;
        return Err(Error::Full);
    }
    core.machine.item(item);
    Ok(())
}

/// It happens when there is room for an item, or the caller has cancelled or gone.
impl<T, E> Watchable for StreamReply<T, E> {}

impl<T, E> sealed::Watchable for StreamReply<T, E> {
    fn wake_when_ready(&self, waker: Waker) {
        let is_ready = self.ticket.hold.with(|core| {
            let is_ready = self.room(core, ANY_ITEM).is_some();
            if !is_ready {
                core.waiters.add_for_reply(self.ticket.id, &waker);
            }
            is_ready
        });
        if is_ready {
            waker.wake();
        }
    }
}

impl<T, E> fmt::Debug for StreamReply<T, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StreamReply").field("call", &self.ticket.name()).finish_non_exhaustive()
    }
}
