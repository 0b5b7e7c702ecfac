//! What can go wrong on a link.

use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use crate::session::{Mismatch, Violation};
use crate::wire::EncodeError;

/// The result of an operation on a link.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an operation on a link failed.
///
/// `Closed`, `CutShort`, `Violation`, `Mismatch`, `Stalled`, `Deadlocked`, `Abandoned` and `Io` end the link. The others
/// leave it usable. But a step that changes the state consumes its endpoint even when it fails, so use the
/// step's `try_` form to get the endpoint back.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The peer dropped its endpoint or exited, and all that it sent has been delivered.
    #[error("the peer closed the link")]
    Closed,
    /// The peer closed the link or exited while it still had output to write. All that came before
    /// that has been delivered.
    #[error("the peer closed the link before all that it sent had left")]
    CutShort,
    /// The peer broke the protocol.
    #[error(transparent)]
    Violation(#[from] Violation),
    /// The peer speaks another protocol, or another version of this one.
    #[error(transparent)]
    Mismatch(#[from] Mismatch),
    /// The peer read nothing for this long while output was waiting. Only a link with
    /// [`Limits::stall`](crate::Limits::stall) ends so.
    #[error("the peer read nothing for {0:?}")]
    Stalled(Duration),
    /// The operating system refused something.
    #[error(transparent)]
    Io(Arc<io::Error>),
    /// Nothing arrived in time.
    #[error("timed out waiting for the peer")]
    TimedOut,
    /// A non-blocking link has no room for another step, event or item. Nothing was sent.
    #[error("the link's send queue is full; wait until it has room")]
    Full,
    /// The call's `Reply` was dropped unanswered, or its `StreamReply` unfinished.
    #[error("the peer dropped the call without answering it")]
    Dropped,
    /// The session moved to a state that does not declare this call or event. A `sender()` or a
    /// `receiver()` gives it once the state that it was made for has passed, as does an endpoint whose
    /// [`Next`](crate::Next) was ignored.
    #[error("the session has moved on to another state")]
    Crossed,
    /// The answer cannot be read until the messages ahead of it are received.
    #[error("the answer is stuck behind a full inbox; receive the waiting messages first")]
    InboxFull,
    /// An any-state endpoint was asked to send what its state does not allow. Nothing was sent.
    #[error("`{message}` cannot be sent in state `{state}`")]
    #[non_exhaustive]
    WrongState {
        /// The message's name.
        message: &'static str,
        /// The endpoint's state.
        state: &'static str,
    },
    /// The payload could not be encoded, or is over a limit. Nothing was sent.
    ///
    /// For a call of a sandboxed function, the payload may be its result. The function has then run.
    #[error(transparent)]
    Encode(#[from] EncodeError),
    /// The peer was built from an earlier declaration, which lacks this message.
    #[error("the peer does not support `{message}`")]
    #[non_exhaustive]
    Unsupported {
        /// The message's name.
        message: &'static str,
    },
    /// The other end of a stream or an upload was dropped before its end, or an upload's call is over.
    #[error("the stream or its call was cancelled")]
    Cancelled,
    /// Both sides were blocked in a send, each with a full inbox that no other thread could empty.
    #[error("each side waits for the other to receive; receive between sends or on another thread")]
    Deadlocked,
    /// The thread that serves a [`LinkSet`](crate::LinkSet) read an upload with no timeout, which would let one peer
    /// hold up all others.
    #[error(
        "this thread serves other links, and cannot wait for an upload; read it in `reply.send_later(..)`"
    )]
    WouldBlock,
    /// The endpoint was lent to a closure that failed, and left the session in another state.
    #[error("the link ended when an earlier exchange was abandoned in state `{state}`")]
    #[non_exhaustive]
    Abandoned {
        /// Where the session stood.
        state: &'static str,
    },
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::Io(Arc::new(error))
    }
}

/// Why a wait or a step that consumes its subject did not happen.
#[derive(thiserror::Error)]
pub enum TryError<T> {
    /// Nothing has changed, so here is the endpoint or the call back. A wait gives this with
    /// [`TimedOut`](Error::TimedOut), and a step with the likes of [`Full`](Error::Full) or [`Encode`](Error::Encode).
    #[error("{1}")]
    Again(T, Error),
    /// The link or the call failed.
    #[error(transparent)]
    Failed(Error),
}

impl<T> From<TryError<T>> for Error {
    fn from(error: TryError<T>) -> Self {
        let (TryError::Again(_, error) | TryError::Failed(error)) = error;
        error
    }
}

impl<T> fmt::Debug for TryError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Again(_, error) => write!(f, "Again(.., {error:?})"),
            Self::Failed(error) => write!(f, "Failed({error:?})"),
        }
    }
}

/// Turns a timeout into `None`.
pub fn unless_timed_out<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(Error::TimedOut) => Ok(None),
        other => other.map(Some),
    }
}
