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
use crate::wire::{Shape, Side};

/// One side of a link, in any state.
///
/// `#[derive(Protocol)]` generates the endpoint types, with a method for each message. This trait has
/// what they share.
///
/// ```
/// use ipc_core::{Endpoint, Error, Protocol};
///
/// #[derive(Protocol)]
/// pub enum Log {
///     #[step]
///     Line(String),
/// }
///
/// fn main() -> ipc_core::Result<()> {
///     let (client, mut server) = log::pair()?;
///     client.set_nonblocking(true);
///     client.line("started".into())?;
///     assert!(client.flush()?);
///     drop(client);
///
///     // What was sent arrives before the news that the link has closed.
///     assert!(server.recv().is_ok());
///     assert!(matches!(server.check_open(), Err(Error::Closed)));
///     Ok(())
/// }
/// ```
///
/// # In an event loop of your own
/// On Linux an endpoint has a descriptor ([`AsFd`]). Drive it in this order, since any other method may
/// read ahead:
///
/// 1. Call [`flush`](Self::flush).
/// 2. Call `try_recv` until it gives nothing.
/// 3. Wait for the descriptor to be readable. If `flush` gave `false`, wait for it to be writable too.
///    A link that uses shared memory is nearly always writable, so make that wait edge-triggered.
///
/// # Under tokio
/// The first await starts a task that moves the link's bytes, until that runtime shuts down. Each
/// runtime that awaits the link gets such a task, and needs its I/O and time drivers enabled.
pub trait Endpoint: AsFd + Send + Sync + Sized + 'static {
    #[doc(hidden)]
    fn __link(&self) -> &Link;

    /// Makes sends queue their message and return at once, in this state and all later ones.
    ///
    /// A step that finds the queue full then fails as [`Full`](crate::Error::Full). A link behaves this
    /// way anyhow while it is in a [`LinkSet`](crate::LinkSet), and once it has been awaited.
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
    ///
    /// # Errors
    /// If the link ends before the output has left.
    fn flush(&self) -> Result<bool> {
        let hold = &self.__link().hold;
        if hold.with(|core| core.sends_block()) {
            hold.wait_in(true, Deadline::NEVER, LinkState::flushed).map(|()| true)
        } else {
            hold.check(LinkState::flushed).map(|flushed| flushed.is_some())
        }
    }

    /// Checks that the link has not ended, without blocking. It works in every state, even one in which
    /// no message can come.
    ///
    /// # Errors
    /// The error that `recv` would give, once all that arrived has been received.
    fn check_open(&self) -> Result<()> {
        self.__link().hold.check(readiness).map(drop)
    }

    /// Completes when `recv` will not block. Dropping the future loses nothing.
    ///
    /// # Errors
    /// If the link has ended. [`Error`](crate::Error) lists the ways in which it can.
    #[cfg(feature = "tokio")]
    fn readable(&self) -> impl Future<Output = Result<()>> + Send {
        self.__link().hold.until(readiness)
    }

    /// Completes when there is room for a step. A step's `_async` form waits for that by itself.
    /// Dropping the future changes nothing.
    ///
    /// # Errors
    /// If the link has ended.
    #[cfg(feature = "tokio")]
    fn writable(&self) -> impl Future<Output = Result<()>> + Send {
        self.__link().hold.until(room)
    }

    /// Completes when everything queued has been written. If the future is dropped, the output is
    /// still written.
    ///
    /// # Errors
    /// If the link ends before the output has left.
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

    /// Adds the types that the protocol leaves open, as a function's does.
    #[doc(hidden)]
    fn __signature(_: &mut Shape) {}
}

/// Bounds on what a link queues, in each direction.
///
/// ```
/// # #[derive(ipc_core::Protocol)] pub enum Log { #[step] Line(String) }
/// # fn main() -> ipc_core::Result<()> {
/// use std::time::Duration;
///
/// use ipc_core::{Endpoint, Limits};
///
/// let (client, _server) = log::pair()?;
/// client.set_limits(Limits::default().messages(1000).stall(Duration::from_secs(30)));
/// # Ok(()) }
/// ```
///
/// A queue accepts a message while it is under both its bound on messages and its bound on bytes. A
/// descriptor counts as 256 KiB.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[must_use]
pub struct Limits {
    pub(super) messages: NonZeroUsize,
    pub(super) bytes: NonZeroUsize,
    pub(super) overflow: usize,
    pub(super) stall: Option<Duration>,
    pub(super) unread_descriptors: Option<usize>,
}

impl Default for Limits {
    /// 64 messages and 4 MiB, and an overflow of 64 MiB.
    fn default() -> Self {
        let least = NonZeroUsize::MIN;
        Self { messages: least, bytes: least, overflow: 0, stall: None, unread_descriptors: None }
            .messages(64)
            .bytes(4 << 20)
            .overflow(64 << 20)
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

    /// Sets how many bytes of events, steps and stream items may wait for one of a service's
    /// [`Clients`](crate::Clients), whose sender cannot wait for room. Each counts as 256 bytes more than
    /// its size. Other links have no overflow.
    pub fn overflow(self, bytes: usize) -> Self {
        Self { overflow: bytes, ..self }
    }

    /// Ends the link as [`Stalled`](crate::Error::Stalled) when output waits and the peer reads
    /// nothing for this long. By default there is no limit: a slow peer only holds its sender back.
    ///
    /// Set it on a link to a peer that you distrust, which could otherwise keep the link and its queue
    /// for as long as it lives.
    ///
    /// It also bounds how long a send is retried while this user has too many descriptors in flight
    /// (`ETOOMANYREFS`).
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
