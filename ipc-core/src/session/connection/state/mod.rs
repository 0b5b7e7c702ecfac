//! A session joined to its transport. Nothing here blocks.

mod deadlock;
mod input;
mod output;
mod readiness;

use std::sync::Weak;
use std::thread::ThreadId;
use std::time::{Duration, Instant};

use smallvec::SmallVec;

use self::deadlock::Probe;
use super::waiters::Waiters;
use crate::session::job::Inlet;
use crate::session::machine::Machine;
use crate::session::{Limits, Offence};
use crate::sys::Flow;
use crate::transport::{ByteStream, Fault, Incoming, Outgoing, Spin};
use crate::{Error, Result};

/// What moves a link's bytes while the program is not inside one of its methods.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Driver {
    Set,
    /// Each runtime that awaits the link has a task of its own, since another may be idle.
    #[cfg(feature = "tokio")]
    Tokio(tokio::runtime::Id),
}

#[derive(Debug)]
pub(crate) struct LinkState {
    pub machine: Machine,
    pub waiters: Waiters,
    pub spin: Spin,
    pub drivers: SmallVec<[Driver; 1]>,
    /// Where the link's set takes jobs, if it is in one.
    pub jobs: Option<Weak<Inlet>>,
    pub is_nonblocking: bool,
    /// Whether the link is one of a service's `Clients`.
    pub is_client: bool,
    /// The last send that failed as `Full` was of a stream's item, and not of a step or an event.
    pub has_refused_item: bool,
    /// How many senders have been split off. If there is one, another thread probably empties the
    /// inbox.
    pub senders: usize,
    /// Why the link failed, until that has been logged.
    pub unlogged: Option<Error>,
    /// Whether a handle of any kind is left. The link is finished when none is and its output is gone.
    pub is_held: bool,
    /// Handles that can receive.
    pub listeners: usize,
    /// Those of them that have lent their place to another, and receive nothing meanwhile.
    pub lenders: usize,
    /// Whether the link was ended because a loan of its endpoint failed in another state.
    pub is_abandoned: bool,
    /// The thread whose `serve` owns the endpoint.
    pub serving_thread: Option<ThreadId>,
    transport: ByteStream,
    incoming: Incoming,
    outgoing: Option<Outgoing>,
    stall_limit: Option<Duration>,
    overflow_limit: usize,
    /// Why the last write made no progress, and when writes stopped making progress.
    blocked: Option<(Flow, Instant)>,
    needs_room: bool,
    probe: Option<Probe>,
    /// The total number of frames written.
    written: u64,
    /// The peer no longer reads, though what it sent may be unread here.
    is_output_lost: bool,
    end: Option<Error>,
}

impl LinkState {
    pub(super) fn new(machine: Machine, transport: ByteStream) -> Self {
        Self {
            machine,
            waiters: Waiters::default(),
            spin: Spin::default(),
            drivers: SmallVec::new(),
            jobs: None,
            is_nonblocking: false,
            is_client: false,
            has_refused_item: false,
            senders: 0,
            unlogged: None,
            is_held: true,
            listeners: 0,
            lenders: 0,
            is_abandoned: false,
            serving_thread: None,
            transport,
            incoming: Incoming::default(),
            outgoing: None,
            stall_limit: None,
            overflow_limit: Limits::default().overflow,
            blocked: None,
            needs_room: false,
            probe: None,
            written: 0,
            is_output_lost: false,
            end: None,
        }
    }

    pub(crate) fn set_limits(&mut self, limits: Limits) {
        self.machine.set_limits(limits);
        self.stall_limit = limits.stall;
        self.overflow_limit = limits.overflow;
        self.transport.max_unread = limits.unread_descriptors;
        self.waiters.notify();
    }

    #[cfg(linux_backend)]
    pub(crate) fn stay_on_socket(&mut self) {
        self.transport.stay_on_socket();
    }

    #[inline]
    pub(crate) fn sends_block(&self) -> bool {
        !self.is_nonblocking && self.drivers.is_empty()
    }

    /// Whether nobody holds the link, and its output is gone.
    pub(crate) fn is_finished(&self) -> bool {
        !self.is_held && !self.has_output() && !self.machine.has_overflow()
    }

    /// Removes a driver, and wakes every waiter so that it can find another.
    pub(crate) fn dismiss(&mut self, driver: Driver) {
        self.drivers.retain(|known| *known != driver);
        self.waiters.notify_everyone();
    }

    /// Why nothing more will arrive.
    #[inline]
    pub(crate) fn end(&self) -> Option<&Error> {
        self.end.as_ref()
    }

    /// Why nothing more will be delivered, once all that arrived has been.
    #[inline]
    pub(crate) fn closure(&self) -> Option<Error> {
        let has_ended = self.end.is_some() || self.machine.is_over();
        (has_ended && !self.machine.has_message())
            .then(|| self.end.clone().unwrap_or(Error::Closed))
    }

    /// `error` is for an endpoint that is not in the session's state. A failed loan is the better reason.
    #[cold]
    pub(crate) fn unless_abandoned(&self, error: Error) -> Error {
        self.end.clone().filter(|_| self.is_abandoned).unwrap_or(error)
    }

    /// Fails if output can no longer reach the peer.
    #[inline]
    pub(crate) fn check_open(&mut self) -> Result<()> {
        if self.is_output_lost || self.end.is_some() { self.why_closed() } else { Ok(()) }
    }

    #[cold]
    fn why_closed(&mut self) -> Result<()> {
        if self.is_output_lost {
            // What the peer sent last may be a better reason, such as a mismatched hello.
            self.read();
        }
        match &self.end {
            // That the peer lost output is for whoever receives. To a sender it has simply gone.
            Some(Error::CutShort) => Err(Error::Closed),
            Some(error) => Err(error.clone()),
            None => Err(Error::Closed),
        }
    }

    /// Whether the peer is there and has broken no rule. On shared memory that seldom takes a system call.
    pub(crate) fn seems_open(&mut self) -> bool {
        if self.transport.has_peer_stopped_reading() {
            return false;
        }
        self.pump();
        self.check_open().is_ok()
    }

    /// Whether closing the link now would lose nothing that this side has asked of it.
    pub(crate) fn is_drained(&self) -> bool {
        let has_output = self.has_output() || self.machine.has_overflow();
        self.end.is_some() || !(has_output || self.machine.awaits_answers())
    }

    /// Moves what can be moved, with one read at most. `false` means that nothing could.
    #[inline]
    pub(crate) fn pump(&mut self) -> bool {
        let has_read = self.read();
        if self.transport.is_busy() {
            self.offer_shared_memory();
        }
        has_read | self.write()
    }

    #[cold]
    fn offer_shared_memory(&mut self) {
        if self.machine.can_peer_switch() {
            self.transport.offer();
        }
    }

    /// Ends the link. Messages accepted earlier are still delivered.
    #[cold]
    pub(crate) fn fail(&mut self, error: Error) {
        if self.end.is_none() && !matches!(error, Error::Closed) {
            self.unlogged = Some(error.clone());
        }
        self.end.get_or_insert(error);
        self.transport.shut_down();
        self.incoming = Incoming::default();
        self.discard_output();
        self.notify();
    }

    /// Ends the link over a frame that had been accepted, and drops those that came after it.
    pub(crate) fn revoke(&mut self, error: Error) -> Error {
        self.machine.stop_listening();
        self.end = None;
        self.fail(error.clone());
        error
    }

    #[cold]
    fn explain(&self, fault: Fault) -> Error {
        match fault {
            Fault::Peer(what) => self.machine.blame(Offence::Framing(what)),
            Fault::Io(error) => error.into(),
        }
    }

    /// Tells whoever waits that something has changed.
    #[inline]
    pub(crate) fn notify(&mut self) {
        if self.waiters.is_empty() {
            self.machine.forget_settled();
        } else {
            self.notify_waiters();
        }
    }

    #[inline(never)]
    fn notify_waiters(&mut self) {
        self.waiters.notify();
        if self.end.is_some() {
            self.waiters.notify_everyone();
        } else if self.is_stuck() {
            self.waiters.notify_all_calls();
        }
        self.machine.drain_settled().for_each(|call| self.waiters.notify_call(call));
    }
}
