//! Receiving with an endpoint that stays where it is, in a state that the peer can leave.

use std::fmt;
use std::marker::PhantomData;
use std::time::Duration;

use super::link::{Link, Taken};
use super::spec::StateId;
use super::unless_timed_out;
use crate::Result;

/// Receives for an endpoint without consuming it. An endpoint has `inbox()` wherever its own `recv` consumes it.
///
/// ```
/// use ipc_core::Protocol;
///
/// #[derive(Protocol)]
/// #[protocol(Host, Worker, states(Working = Worker, Idle = Host))]
/// pub enum Count {
///     #[step(Working)]
///     Reached(u32),
///     #[step(Working => Idle)]
///     Done,
///     #[step(Idle => End)]
///     Quit,
/// }
///
/// fn main() -> ipc_core::Result<()> {
///     use count::host::WhileWorking::{Done, Reached};
///     let (mut working, worker) = count::pair()?;
///     worker.reached(1)?;
///     let _worker = worker.done()?;
///
///     let idle = loop {
///         match working.inbox().recv()? {
///             Reached(number) => println!("reached {number}"),
///             Done(next) => break next.replace(working),
///         }
///     };
///     idle.quit()?;
///     Ok(())
/// }
/// ```
///
/// Only a message that moves the state holds a [`Next`]. Each method fails as `recv` does on any endpoint, or as
/// [`Crossed`](crate::Error::Crossed) once such a message has been received.
#[must_use = "nothing is received until `recv`"]
pub struct Inbox<'a, M> {
    link: &'a Link,
    state: StateId,
    decode: fn(&Link, Taken) -> Result<M>,
}

/// Gives a link's inbox its type.
pub fn inbox<M>(
    link: &Link,
    state: StateId,
    decode: fn(&Link, Taken) -> Result<M>,
) -> Inbox<'_, M> {
    Inbox { link, state, decode }
}

impl<M> Inbox<'_, M> {
    /// Blocks until a message comes.
    ///
    /// # Errors
    /// If the link has ended, once all that arrived before has been received.
    pub fn recv(self) -> Result<M> {
        self.recv_within(None)
    }

    /// Like [`recv`](Self::recv), but waits for at most `timeout`.
    ///
    /// # Errors
    /// As for `recv`, or [`TimedOut`](crate::Error::TimedOut).
    pub fn recv_timeout(self, timeout: Duration) -> Result<M> {
        self.recv_within(Some(timeout))
    }

    /// Like [`recv`](Self::recv), but gives `None` if no message is waiting.
    ///
    /// # Errors
    /// As for `recv`.
    pub fn try_recv(self) -> Result<Option<M>> {
        unless_timed_out(self.recv_timeout(Duration::ZERO))
    }

    /// Waits for a message without blocking the thread. Dropping the future loses nothing.
    ///
    /// # Errors
    /// As for [`recv`](Self::recv).
    #[cfg(feature = "tokio")]
    pub async fn recv_async(self) -> Result<M> {
        (self.decode)(self.link, self.link.await_message(Some(self.state)).await?)
    }

    fn recv_within(self, timeout: Option<Duration>) -> Result<M> {
        let taken =
            self.link.wait_for_message(Some(self.state), timeout).map_err(|error| *error)?;
        (self.decode)(self.link, taken)
    }
}

impl<M> fmt::Debug for Inbox<'_, M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Inbox").field(&self.link).finish()
    }
}

/// The endpoint `To` that follows a message from an [`Inbox`]. It is had only by giving up the endpoint `From`,
/// so that no code holds both.
#[must_use = "the session has moved on; call `.replace(endpoint)` for the endpoint that follows"]
pub struct Next<From, To>(To, PhantomData<fn(From)>);

/// Holds back an endpoint until its predecessor is given up.
pub fn next<From, To>(endpoint: To) -> Next<From, To> {
    Next(endpoint, PhantomData)
}

impl<From, To> Next<From, To> {
    /// Takes the endpoint that received the message, and gives the one that follows.
    pub fn replace(self, endpoint: From) -> To {
        drop(endpoint);
        self.0
    }
}

impl<From, To: fmt::Debug> fmt::Debug for Next<From, To> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Next").field(&self.0).finish()
    }
}
