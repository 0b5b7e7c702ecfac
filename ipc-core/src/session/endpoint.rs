//! What all generated endpoints have in common.

use std::num::NonZeroUsize;
use std::time::Duration;

use super::connection::LinkState;
use super::link::Link;
use super::spec::Protocol;
use super::unconnected::Fresh;
use crate::Result;
use crate::sys::AsFd;
use crate::sys::Deadline;
use crate::wire::Side;

/// One side of a link, in any state.
///
/// On Linux its descriptor ([`AsFd`]) lets any event loop drive it: [`flush`](Self::flush), call
/// `try_recv` until it gives nothing, then wait for the descriptor to be readable. Keep to that
/// order, since any other method may read ahead. While `flush` gives `false`, wait for it to be
/// writable as well; over shared memory it nearly always is, so make that wait edge-triggered.
///
/// Once awaited, a link is driven by a task on that tokio runtime until the runtime shuts down.
/// Each other runtime that awaits it gets a task too.
/// The runtime needs both I/O and time enabled.
pub trait Endpoint: AsFd + Send + Sync + Sized + 'static {
    #[doc(hidden)]
    fn __link(&self) -> &Link;

    /// Makes sends queue their message and return at once, in this state and all later ones.
    ///
    /// A step that finds no room then fails as [`Full`](crate::Error::Full). A link in a
    /// [`LinkSet`](crate::LinkSet), or one that has been awaited, behaves so without this.
    fn set_nonblocking(&self, nonblocking: bool) {
        self.__link().hold.with(|core| core.is_nonblocking = nonblocking);
    }

    /// Bounds the link's queues, in this state and all later ones.
    fn set_limits(&self, limits: Limits) {
        self.__link().hold.with(|core| core.set_limits(limits));
    }

    /// Whether a step would be queued now, rather than block or fail as `Full`.
    fn has_room(&self) -> bool {
        !matches!(self.__link().hold.check(room), Ok(None))
    }

    /// Writes out what is queued, and says whether all of it has left.
    ///
    /// On a link whose sends block, this blocks until it has.
    fn flush(&self) -> Result<bool> {
        let hold = &self.__link().hold;
        if hold.with(|core| core.sends_block()) {
            hold.wait(Deadline::NEVER, LinkState::flushed).map(|()| true)
        } else {
            hold.check(LinkState::flushed).map(|flushed| flushed.is_some())
        }
    }

    /// Fails as `recv` would if the link has ended. It also serves states with nothing to receive.
    fn check_open(&self) -> Result<()> {
        self.__link().hold.check(readiness).map(drop)
    }

    /// Completes when `recv` will not block. Dropping the future loses nothing.
    #[cfg(feature = "tokio")]
    fn readable(&self) -> impl Future<Output = Result<()>> + Send {
        self.__link().hold.until(readiness)
    }

    /// Completes when there is room for a step. A step's `_async` form waits for that by itself.
    #[cfg(feature = "tokio")]
    fn writable(&self) -> impl Future<Output = Result<()>> + Send {
        self.__link().hold.until(room)
    }

    /// Completes when everything queued has been written.
    #[cfg(feature = "tokio")]
    fn flushed(&self) -> impl Future<Output = Result<()>> + Send {
        self.__link().hold.until(LinkState::flushed)
    }
}

pub(super) fn readiness(core: &mut LinkState) -> Option<Result<()>> {
    core.answer_pings();
    core.closure().map(Err).or_else(|| core.machine.has_message().then_some(Ok(())))
}

fn room(core: &mut LinkState) -> Option<Result<()>> {
    match core.check_open() {
        Ok(()) if !core.machine.has_room_for_step() => None,
        outcome => Some(outcome),
    }
}

/// An endpoint that keeps its type as it receives, so that [`Clients`](crate::Clients) can hold it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be served in place",
    note = "a message moves it to another state, or none can come; convert it into its side's `Any`"
)]
pub trait Receive: Endpoint {
    /// The enum of what can come.
    type Received;

    #[doc(hidden)]
    fn __try_recv(&mut self) -> Result<Option<Self::Received>>;
}

/// An endpoint in its protocol's start state, the only one in which a link can begin.
#[diagnostic::on_unimplemented(
    message = "a link cannot begin at `{Self}`",
    label = "not an endpoint in the start state",
    note = "name the side itself, as in `protocol::Host`; later states are reached by sending and receiving"
)]
pub trait Start: Endpoint {
    /// The enum that declares the protocol.
    type Protocol: Protocol;

    /// The other side, as it starts.
    type Peer: Start<Protocol = Self::Protocol, Peer = Self>;

    /// What a role holds in place of a `main`, where a plain function can serve this side.
    #[doc(hidden)]
    type __Function: Copy + PartialEq + Send + Sync;

    #[doc(hidden)]
    const __SIDE: Side;

    #[doc(hidden)]
    fn __open(fresh: Fresh) -> Self;
}

/// Bounds on what a link queues, in each direction.
///
/// A queue takes a message while it is under both bounds. A descriptor counts as 256 KiB.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[must_use]
pub struct Limits {
    pub(super) messages: NonZeroUsize,
    pub(super) bytes: NonZeroUsize,
    pub(super) stall: Option<Duration>,
    pub(super) unread_descriptors: Option<usize>,
}

impl Default for Limits {
    /// 64 messages and 4 MiB.
    fn default() -> Self {
        let least = NonZeroUsize::MIN;
        Self { messages: least, bytes: least, stall: None, unread_descriptors: None }
            .messages(64)
            .bytes(4 << 20)
    }
}

impl Limits {
    /// Sets the number of messages. Zero counts as one.
    pub fn messages(self, count: usize) -> Self {
        Self { messages: NonZeroUsize::new(count).unwrap_or(NonZeroUsize::MIN), ..self }
    }

    /// Sets the number of bytes. Zero counts as one.
    pub fn bytes(self, bytes: usize) -> Self {
        Self { bytes: NonZeroUsize::new(bytes).unwrap_or(NonZeroUsize::MIN), ..self }
    }

    /// Ends the link as [`Stalled`](crate::Error::Stalled) when output waits and the peer reads
    /// nothing for this long. The default is 5 s in a [`LinkSet`](crate::LinkSet), and no limit
    /// elsewhere. It is also the wait before [`Deadlocked`](crate::Error::Deadlocked), by default 5 s.
    pub fn stall(self, timeout: Duration) -> Self {
        Self { stall: Some(timeout), ..self }
    }

    /// Holds output back while the peer may have this many descriptors unread. One message can
    /// always be sent to a peer that has read everything. By default only the socket's size bounds them.
    ///
    /// The kernel counts unread descriptors against every process of the user, so set this on a link
    /// that carries capabilities to a peer that you distrust.
    pub fn unread_descriptors(self, count: usize) -> Self {
        Self { unread_descriptors: Some(count), ..self }
    }
}
