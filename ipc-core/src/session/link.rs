//! The untyped handles behind generated endpoints. They check the state again at run time, so
//! reaching them directly gets nothing past the protocol.

use std::fmt;
use std::ops::Deref;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use super::call::Outstanding;
use super::connection::{Connection, LinkState};
use super::machine::{Place, upload_of};
use super::reply::Ticket;
use super::spec::{MessageKind, Protocol, StateId};
use super::{Offence, trace};
use crate::sys::Deadline;
use crate::wire::frame::LinkFrame;
use crate::wire::{DecodeError, Decoder};
use crate::{Error, Result, TryError};

/// Keeps a link open.
#[derive(Debug, Clone)]
pub(crate) struct Hold(Arc<Held>);

/// What all handles share. A driver has the connection without it.
#[derive(Debug)]
struct Held(Arc<Connection>);

impl Deref for Hold {
    type Target = Arc<Connection>;

    #[inline]
    fn deref(&self) -> &Arc<Connection> {
        &self.0.0
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        self.0.with(|core| {
            core.is_held = false;
            if let Some(was_closed) = self.0.was_closed.get() {
                was_closed.store(self.0.is_closed(core), Ordering::Relaxed);
            }
            if !core.drivers.is_empty() && core.is_finished() && self.0.maker.is_this_process() {
                // The driver keeps the socket until its next turn, which may never come. In a fork
                // this would shut the parent's socket down too.
                core.fail(Error::Closed);
            } else {
                core.notify();
            }
        });
    }
}

/// A received message. A call comes with its ticket and its upload.
#[derive(Debug)]
#[expect(missing_docs, reason = "only generated code names the fields")]
pub struct Delivery<P> {
    pub message: P,
    pub ticket: Option<Ticket>,
    pub upload: Option<Outstanding>,
}

/// A message out of the inbox, still encoded.
#[derive(Debug)]
pub struct Taken {
    pub(super) frame: LinkFrame,
    /// The state that it came in.
    pub(super) state: StateId,
}

/// What an endpoint holds.
pub struct Link {
    pub(crate) hold: Hold,
    /// For a half that was split off: the count of the state that it belongs to.
    only_at: Option<u64>,
}

impl Link {
    pub(super) fn open(connection: Connection) -> Self {
        let hold = Hold(Arc::new(Held(Arc::new(connection))));
        hold.with(|core| {
            let link = Self::new(&hold, core, None);
            core.write();
            link
        })
    }

    pub(super) fn new(hold: &Hold, core: &mut LinkState, only_at: Option<u64>) -> Self {
        core.listeners += 1;
        Self { hold: hold.clone(), only_at }
    }

    /// Receives, and gives up after `timeout` if there is one. `sort` makes the result.
    ///
    /// `state` is the one that `sort` is for, unless it takes the messages of every state.
    #[inline]
    pub fn recv<P: Protocol, M>(
        &self,
        state: Option<StateId>,
        timeout: Option<Duration>,
        sort: impl FnOnce(Delivery<P>) -> M,
    ) -> Result<M> {
        self.decode(self.wait_for_message(state, timeout).map_err(|error| *error)?, sort)
    }

    pub(super) fn wait_for_message(
        &self,
        state: Option<StateId>,
        timeout: Option<Duration>,
    ) -> Result<Taken, Box<Error>> {
        let deadline = timeout.map_or(Deadline::NEVER, Deadline::after);
        self.hold.wait_in(false, deadline, |core| self.take(state, core))
    }

    /// Receives for an endpoint that the message consumes. `rebuild` makes it again on a timeout.
    pub fn recv_into<P: Protocol, M, E>(
        self,
        state: StateId,
        timeout: Option<Duration>,
        sort: fn(Delivery<P>, Self) -> M,
        rebuild: fn(Self) -> E,
    ) -> Result<M, TryError<E>> {
        let taken = self.wait_for_message(Some(state), timeout).map_err(|error| *error);
        self.turn_into(taken, sort, rebuild)
    }

    /// Gives this handle to the message that a wait brought, or after a timeout to `rebuild`.
    pub(super) fn turn_into<P: Protocol, M, E>(
        self,
        taken: Result<Taken>,
        sort: fn(Delivery<P>, Self) -> M,
        rebuild: fn(Self) -> E,
    ) -> Result<M, TryError<E>> {
        match taken.and_then(|taken| self.decode(taken, std::convert::identity)) {
            Ok(delivery) => Ok(sort(delivery, self)),
            Err(Error::TimedOut) => Err(TryError::Again(rebuild(self), Error::TimedOut)),
            Err(error) => Err(TryError::Failed(error)),
        }
    }

    /// Receives without blocking the thread.
    #[cfg(feature = "tokio")]
    pub async fn recv_async<P: Protocol, M>(
        &self,
        state: Option<StateId>,
        sort: impl FnOnce(Delivery<P>) -> M,
    ) -> Result<M> {
        self.decode(self.await_message(state).await?, sort)
    }

    #[cfg(feature = "tokio")]
    pub(super) async fn await_message(&self, state: Option<StateId>) -> Result<Taken> {
        self.hold.until(|core| self.take(state, core)).await
    }

    #[inline(always)]
    fn take<E: From<Error>>(
        &self,
        wanted: Option<StateId>,
        core: &mut LinkState,
    ) -> Option<Result<Taken, E>> {
        let Place { state, count } = core.machine.here();
        if self.only_at.is_some_and(|only_at| only_at != count)
            || wanted.is_some_and(|wanted| wanted != state)
        {
            return Some(Err(core.unless_abandoned(Error::Crossed).into()));
        }
        let Some(frame) = core.next_message() else {
            return core.closure().map(|error| Err(error.into()));
        };
        core.notify();
        Some(Ok(Taken { frame, state }))
    }

    /// Runs the user's `Deserialize` and `Message` code, so the link is not locked.
    #[inline]
    pub fn decode<P: Protocol, M>(
        &self,
        taken: Taken,
        sort: impl FnOnce(Delivery<P>) -> M,
    ) -> Result<M> {
        let (Taken { mut frame, state }, hold) = (taken, &self.hold);
        let tag = frame.header.tag.get();
        let (declared, header) = (P::SPEC.message(tag), &frame.header);
        let ticket =
            (declared.kind == MessageKind::Call).then(|| Ticket::new(hold.clone(), header));
        let upload = (const { P::SPEC.has_uploads() } && declared.has_upload)
            .then(|| Outstanding::new(hold.clone(), upload_of(declared, header)));
        trace(hold.spec, "received", &frame.header);
        match Decoder::whole(&mut frame, hold.settings, |input| P::__decode(tag, input)) {
            Ok(message) => Ok(sort(Delivery { message, ticket, upload })),
            Err(reason) => Err(self.refuse_in(state, tag, reason)),
        }
    }

    /// Receives in a protocol that has only calls, and lends the body to `serve` while that runs.
    #[inline]
    pub(crate) fn recv_borrowing<T>(
        &self,
        serve: impl FnOnce(&mut Decoder<'_>, Ticket) -> Result<T, DecodeError>,
    ) -> Result<T> {
        let Taken { mut frame, state } =
            self.wait_for_message(None, None).map_err(|error| *error)?;
        let ticket = Ticket::new(self.hold.clone(), &frame.header);
        let tag = ticket.tag;
        trace(self.hold.spec, "received", &frame.header);
        Decoder::whole(&mut frame, self.hold.settings, |input| serve(input, ticket))
            .map_err(|reason| self.refuse_in(state, tag, reason))
    }

    #[cold]
    fn refuse_in(&self, state: StateId, tag: u16, reason: DecodeError) -> Error {
        let offence = Offence::Malformed { message: self.hold.spec.message(tag).name, reason };
        self.hold.with(|core| core.revoke(core.machine.blame_in(state, offence)))
    }

    /// Ends the link over a message that decoded, but is wrong in a way only its receiver can tell.
    pub(crate) fn refuse(&self, message: &'static str, reason: DecodeError) -> Error {
        self.hold
            .with(|core| core.revoke(core.machine.blame(Offence::Malformed { message, reason })))
    }

    /// The state and a handle for it, if the session is no longer in `state`.
    pub fn moved_from(&self, state: StateId) -> Option<(StateId, Self)> {
        self.hold.with(|core| {
            let now = core.machine.here().state;
            (now != state).then(|| (now, Self::new(&self.hold, core, None)))
        })
    }

    /// A handle for the endpoint that will replace this one.
    pub fn successor(&self) -> Self {
        self.hold.with(|core| Self::new(&self.hold, core, None))
    }

    /// A handle that receives for as long as the present state lasts.
    pub fn receiver(&self) -> Self {
        self.hold.with(|core| Self::new(&self.hold, core, Some(core.machine.here().count)))
    }

    /// A way to ask, even once the link has been dropped, whether it had closed.
    pub(crate) fn watch_closure(&self) -> ClosureWatch {
        let was_closed = self.hold.was_closed.get_or_init(Arc::default).clone();
        ClosureWatch { link: Arc::downgrade(&self.hold), was_closed }
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.hold.with(|core| {
            core.listeners -= 1;
            if core.listeners == 0 {
                core.machine.stop_listening();
                core.commit();
            }
        });
    }
}

/// Whoever polls the descriptor may expect a socket's readiness, so a link that is still on its socket
/// stays there.
#[cfg(linux_backend)]
impl std::os::fd::AsFd for Link {
    fn as_fd(&self) -> std::os::fd::BorrowedFd<'_> {
        self.hold.with(LinkState::stay_on_socket);
        self.hold.socket.as_fd()
    }
}

impl fmt::Debug for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.hold.spec.name())
    }
}

/// Tells whether a link has closed, or had when its last handle was dropped. It keeps nothing open.
pub(crate) struct ClosureWatch {
    link: Weak<Connection>,
    was_closed: Arc<AtomicBool>,
}

impl ClosureWatch {
    pub(crate) fn is_closed(&self) -> bool {
        let held = self
            .link
            .upgrade()
            .and_then(|link| link.with(|core| core.is_held.then(|| link.is_closed(core))));
        held.unwrap_or_else(|| self.was_closed.load(Ordering::Relaxed))
    }
}
