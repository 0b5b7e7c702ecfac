//! The two ends of a stream that is a call's argument.

use std::convert::Infallible;
use std::fmt;
use std::task::Waker;

use super::call::Outstanding;
use super::link::Hold;
use super::machine::CallId;
use super::reply::Ticket;
use super::set::{Watchable, sealed};
use super::stream_reply::stream_reply;
use crate::wire::DecodeError;
use crate::wire::codec::Codec;
use crate::{Error, Result, Stream, StreamError, StreamReply};

/// Sends the items of a `#[call(upload = T)]`, from any thread and in any state.
///
/// ```
/// use ipc_core::{Protocol, Uploaded};
///
/// #[derive(Protocol)]
/// pub enum Store {
///     #[call(upload = Vec<u8>, reply = Option<usize>)]
///     Save { name: String },
/// }
///
/// struct Counter;
///
/// impl store::server::Handler for Counter {
///     fn save(&mut self, _name: String, upload: Uploaded<Vec<u8>>) -> Option<usize> {
///         upload.into_iter().map(|piece| Some(piece.ok()?.len())).sum()
///     }
/// }
///
/// fn main() -> ipc_core::Result<()> {
///     let (client, server) = store::pair()?;
///     std::thread::spawn(|| server.serve(Counter));
///
///     let (upload, answer) = client.save("zeros".into());
///     upload.send_all((0..100).map(|_| vec![0; 1 << 20]))?;
///     assert_eq!(answer.wait()?, Some(100 << 20));
///     Ok(())
/// }
/// ```
///
/// It may be 64 items or 1 MiB ahead of the server, or 64 KiB until that begins to read, and then waits. That
/// holds up nothing else on the link.
///
/// # Cancelling
/// The server's [`Uploaded`] ends in [`Cancelled`](Error::Cancelled) if this is dropped unfinished, so it never
/// takes a part for the whole. An upload also ends with its call: when that is answered or cancelled.
#[must_use = "the upload is cancelled if this is dropped; call `.finish()`"]
pub struct Upload<T>(pub(super) StreamReply<T, Infallible>);

/// The items of an [`Upload`], at the server. Dropping it tells the caller that no more are wanted.
///
/// Only its link can fail it, so `?` turns its errors into an [`Error`].
pub type Uploaded<T> = Stream<T, Infallible>;

impl From<StreamError<Infallible>> for Error {
    fn from(StreamError::Link(error): StreamError<Infallible>) -> Self {
        error
    }
}

/// An upload's end has no error in it.
const NO_ERROR: Codec<Infallible> = Codec {
    encode: |never, _| match never {},
    decode: |_| Err(DecodeError::new("an upload ends with no error")),
    shape: |_| {},
};

/// Gives a received upload its type.
pub fn uploaded<T>(upload: Option<Outstanding>, item: Codec<T>) -> Uploaded<T> {
    let upload = upload.expect("the link gives a call its upload");
    let mut items = Stream::new(upload, item.decode, NO_ERROR.decode);
    items.receiver = Some(std::thread::current().id());
    items
}

impl<T> Upload<T> {
    /// `call` is `None` for a call with outcomes.
    pub(super) fn new(link: &Hold, tag: u16, call: Option<CallId>, item: Codec<T>) -> Self {
        let id = link.with(|core| core.machine.own_upload(call));
        Self(stream_reply(Some(Ticket::numbered(link.clone(), tag, id)), item, NO_ERROR))
    }

    /// Sends an item, and blocks while the server is behind.
    ///
    /// # Errors
    /// [`Cancelled`](Error::Cancelled) once the server wants no more or the call is over; the call's answer says why.
    /// The others are as for [`StreamReply::send`], with `max_size` as an item's limit.
    pub fn send(&self, item: T) -> Result<()> {
        self.0.send(item)
    }

    /// Like [`send`](Self::send), without blocking the thread. If the future is dropped before it
    /// completes, nothing was sent.
    ///
    /// # Errors
    /// As for [`send`](Self::send), but never `Full`.
    #[cfg(feature = "tokio")]
    pub async fn send_async(&self, item: T) -> Result<()> {
        self.0.send_async(item).await
    }

    /// Sends each item and then finishes. If the server wants no more or has gone, it stops with no error, since the
    /// call's answer says why.
    ///
    /// # Errors
    /// Any other error of [`send`](Self::send), after which the upload is cancelled, or that of [`finish`](Self::finish).
    pub fn send_all(self, items: impl IntoIterator<Item = T>) -> Result<()> {
        let sent = items.into_iter().try_for_each(|item| self.send(item));
        match sent {
            // After either error, nobody is left to take the part for the whole.
            Ok(()) | Err(Error::Cancelled | Error::Closed) => self.finish(),
            Err(error) => Err(error),
        }
    }

    /// Whether [`send`](Self::send) would take any item without waiting for the server.
    pub fn has_room(&self) -> bool {
        self.0.has_room()
    }

    /// Ends the upload as complete. Until then a server that reads to the end cannot answer. It is no error if the
    /// server wants no more or has gone.
    ///
    /// # Errors
    /// [`Cancelled`](Error::Cancelled) if you have cancelled the call, by dropping what its answer would come to. It also
    /// fails if the link breaks while the end is being written.
    pub fn finish(self) -> Result<()> {
        let Ticket { hold, id, .. } = &self.0.ticket;
        if hold.with(|core| core.machine.is_withdrawn(*id)) {
            return Err(Error::Cancelled);
        }
        self.0.finish()
    }

    /// Whether the server wants no more or the call is over. It never blocks.
    pub fn is_cancelled(&self) -> bool {
        self.0.is_cancelled()
    }
}

/// It happens when there is room for an item, or no more are wanted.
impl<T> Watchable for Upload<T> {}

impl<T> sealed::Watchable for Upload<T> {
    fn wake_when_ready(&self, waker: Waker) {
        self.0.wake_when_ready(waker);
    }
}

impl<T> fmt::Debug for Upload<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Upload").field("call", &self.0.ticket.name()).finish_non_exhaustive()
    }
}
