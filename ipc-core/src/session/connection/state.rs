//! A session joined to its transport. Nothing here blocks.

use std::io;
use std::time::{Duration, Instant};

use smallvec::SmallVec;

use super::waiters::Waiters;
use crate::session::machine::Machine;
use crate::session::{Limits, Offence};
use crate::sys::Deadline;
use crate::sys::{Flow, Interest};
use crate::transport::{ByteStream, Fault, Incoming, Outgoing, Parsed, Spin, Watch};
use crate::wire::frame::{LinkFrame, Purpose};
use crate::{Error, Result};

/// How long a write may wait because other processes have too many descriptors in flight. It is
/// also the default limit on waiting for the peer, for a link in a `LinkSet`.
pub(crate) const DEFAULT_STALL: Duration = Duration::from_secs(5);

/// How often to try a write again when no event will signal that there is room, as while too many
/// descriptors are in flight.
const WRITE_RETRY: Duration = Duration::from_millis(5);

/// Pumps that are enough to empty a full lane of shared memory, whatever the sizes of its frames.
const PUMPS_PER_LANE: u32 = 256;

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
    pub is_nonblocking: bool,
    /// How many senders have been split off. If there is one, another thread probably empties the
    /// inbox.
    pub senders: usize,
    /// Why the link failed, until that has been logged.
    pub unlogged: Option<Error>,
    /// Handles of any kind. The link is finished when none is left and its output is gone.
    pub holders: usize,
    /// Handles that can receive.
    pub listeners: usize,
    transport: ByteStream,
    incoming: Incoming,
    outgoing: Option<Outgoing>,
    stall_limit: Option<Duration>,
    /// Why the last write made no progress, and when writes stopped making progress.
    blocked: Option<(Flow, Instant)>,
    needs_room: bool,
    /// When a send began to wait with both directions blocked, which may be a deadlock.
    jammed: Option<Instant>,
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
            is_nonblocking: false,
            senders: 0,
            unlogged: None,
            holders: 0,
            listeners: 0,
            transport,
            incoming: Incoming::default(),
            outgoing: None,
            stall_limit: None,
            blocked: None,
            needs_room: false,
            jammed: None,
            written: 0,
            is_output_lost: false,
            end: None,
        }
    }

    pub(crate) fn set_limits(&mut self, limits: Limits) {
        self.machine.set_limits(limits);
        self.stall_limit = limits.stall;
        self.transport.max_unread = limits.unread_descriptors;
        self.waiters.notify();
    }

    #[cfg(all(target_os = "linux", not(ipc_core_portable)))]
    pub(crate) fn stay_on_socket(&mut self) {
        self.transport.stay_on_socket();
    }

    pub(crate) fn sends_block(&self) -> bool {
        !self.is_nonblocking && self.drivers.is_empty()
    }

    /// Whether nobody holds the link, and its output is gone.
    pub(crate) fn is_finished(&self) -> bool {
        self.holders == 0 && !self.has_output()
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
    pub(crate) fn closure(&self) -> Option<Error> {
        if self.machine.has_message() {
            return None;
        }
        self.end.clone().or_else(|| self.machine.is_over().then_some(Error::Closed))
    }

    /// Fails if output can no longer reach the peer.
    #[inline]
    pub(crate) fn check_open(&mut self) -> Result<()> {
        if self.is_output_lost {
            // What the peer sent last may be a better reason, such as a mismatched hello.
            self.read();
        }
        match &self.end {
            Some(error) => Err(error.clone()),
            None if self.is_output_lost => Err(Error::Closed),
            None => Ok(()),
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

    /// Whether all output has left. It fails if any was thrown away.
    #[inline]
    pub(crate) fn flushed(&mut self) -> Option<Result<()>> {
        if self.is_output_lost {
            return Some(self.check_open());
        }
        (!self.has_output()).then_some(Ok(()))
    }

    /// The outcome of a send whose frame is queued, unless it has to block.
    #[inline]
    pub(crate) fn sent(&mut self) -> Option<Result<()>> {
        let outcome = self.flushed().or_else(|| (!self.sends_block()).then_some(Ok(())));
        if outcome.is_none() {
            self.note_waiting_send();
        }
        outcome
    }

    /// The argument for [`has_written`](Self::has_written) that covers all frames queued so far.
    #[cfg(feature = "tokio")]
    pub(crate) fn end_of_output(&self) -> u64 {
        self.written + u64::from(self.outgoing.is_some()) + self.machine.queued_frames() as u64
    }

    /// Like [`flushed`](Self::flushed), but it does not wait for what others have queued since.
    #[cfg(feature = "tokio")]
    pub(crate) fn has_written(&mut self, frames: u64) -> Option<Result<()>> {
        if self.written >= frames { Some(Ok(())) } else { self.flushed() }
    }

    /// Notes that a send has to wait. If the peer's messages are held up meanwhile, the peer may be
    /// waiting for the same reason. Only events let both sides fill each other's inbox.
    pub(crate) fn note_waiting_send(&mut self) {
        if self.is_inbox_in_the_way()
            && self.blocked.is_some()
            && self.jammed.is_none()
            && self.machine.has_events()
        {
            self.jammed = Some(Instant::now());
            self.waiters.notify();
        }
    }

    /// Reads what a side that only sends would otherwise never see. The peer's hello tells which
    /// messages it lacks, and on a busy link the peer may have offered or switched to shared
    /// memory.
    ///
    /// A link whose sends do not block has its hello read by what drives or polls it.
    #[inline]
    pub(crate) fn read_before_sending(&mut self) {
        if self.transport.is_busy() {
            self.read();
            self.offer_shared_memory();
        } else if self.machine.may_be_newer_than_peer() && self.sends_block() {
            self.read();
        }
    }

    /// Takes the next message for the program.
    #[inline]
    pub(crate) fn next_message(&mut self) -> Option<LinkFrame> {
        self.answer_pings();
        let frame = self.machine.next_message()?;
        self.jammed = None;
        Some(frame)
    }

    /// Called when the program looks for a message, which is what shows that it is alive.
    #[inline]
    pub(crate) fn answer_pings(&mut self) {
        if self.machine.answer_pings() {
            self.commit();
        }
    }

    #[inline]
    pub(crate) fn has_output(&self) -> bool {
        self.outgoing.is_some() || self.machine.has_output()
    }

    /// Whether closing the link now would lose nothing that this side has asked of it.
    pub(crate) fn is_drained(&self) -> bool {
        self.end.is_some() || !(self.has_output() || self.machine.awaits_answers())
    }

    /// Whether an answer cannot arrive until the caller itself receives something.
    pub(crate) fn is_stuck(&self) -> bool {
        let is_drained_elsewhere = || self.senders > 0 || self.drivers.contains(&Driver::Set);
        self.is_inbox_in_the_way() && !is_drained_elsewhere()
    }

    /// Whether nothing more can be read until the program receives something.
    pub(crate) fn is_inbox_in_the_way(&self) -> bool {
        self.needs_room && !self.machine.has_room_to_receive()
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

    #[inline]
    fn read(&mut self) -> bool {
        if self.end.is_some() {
            return false;
        }
        let moved = self.try_read().unwrap_or_else(|error| {
            self.fail(error);
            true
        });
        if moved {
            self.notify();
        }
        moved
    }

    #[inline]
    fn try_read(&mut self) -> Result<bool> {
        let parsed = self.parse()?;
        if parsed || self.needs_room {
            return Ok(parsed);
        }
        match self.incoming.fill(&mut self.transport).map_err(|fault| self.explain(fault))? {
            Flow::Moved(_) => self.parse().map(|_| true),
            Flow::Blocked | Flow::Congested => Ok(false),
            Flow::Closed => Err(Error::Closed),
        }
    }

    #[inline]
    fn parse(&mut self) -> Result<bool> {
        let mut parsed_any = false;
        loop {
            let parsed =
                self.incoming.parse(&mut self.transport, |header| self.machine.screen(header));
            match parsed {
                Ok(Parsed::Frame(frame)) => self.accept(frame)?,
                Ok(Parsed::Heard) => {}
                Ok(Parsed::Refused(offence)) => return Err(self.machine.blame(offence)),
                Ok(waiting) => {
                    self.needs_room = matches!(waiting, Parsed::NeedsRoom);
                    return Ok(parsed_any);
                }
                Err(fault) => return Err(self.explain(fault)),
            }
            parsed_any = true;
        }
    }

    #[inline]
    fn accept(&mut self, frame: LinkFrame) -> Result<()> {
        if matches!(frame.header.purpose(), Some(Purpose::Cancel | Purpose::Credit)) {
            self.waiters.notify_reply(frame.header.call.get());
        }
        self.machine.accept(frame)
    }

    /// Queues the one answer to a call of the peer's.
    #[inline]
    pub(crate) fn answer(&mut self, answer: LinkFrame) {
        self.waiters.notify_reply(answer.header.call.get());
        self.machine.answer(answer);
    }

    /// Starts writing what the program has just queued, and wakes any driver to write the rest.
    #[inline]
    pub(crate) fn commit(&mut self) {
        if !self.write() {
            self.notify();
        }
    }

    /// Writes until the output is gone or the transport is full.
    #[inline]
    pub(crate) fn write(&mut self) -> bool {
        if !self.has_output() && !self.transport.has_unsent_switch() {
            return false;
        }
        let moved = self.try_write().unwrap_or_else(|error| {
            self.fail(error);
            true
        });
        if moved {
            self.notify();
        }
        moved
    }

    #[inline]
    fn try_write(&mut self) -> Result<bool> {
        if self.is_output_lost || self.end.is_some() {
            let had_output = self.has_output();
            self.discard_output();
            return Ok(had_output);
        }
        let mut moved = false;
        loop {
            if self.outgoing.is_none() {
                if self.transport.has_unsent_switch()
                    && !self.transport.write_switch().map_err(|fault| self.explain(fault))?
                {
                    if self.machine.has_output() {
                        self.note_blocked(Flow::Blocked)?;
                    }
                    return Ok(moved);
                }
                self.outgoing = self.machine.next_output().map(Outgoing::new);
            }
            let Some(outgoing) = &mut self.outgoing else { return Ok(moved) };
            match outgoing.write(&mut self.transport) {
                Ok(Flow::Moved(_)) => {
                    (moved, self.blocked, self.jammed) = (true, None, None);
                    if outgoing.is_done() {
                        (self.outgoing, self.written) = (None, self.written + 1);
                    }
                }
                Ok(Flow::Closed) => {
                    self.discard_output();
                    return Ok(true);
                }
                Ok(flow) => return self.note_blocked(flow).map(|()| moved),
                Err(fault) => return Err(self.explain(fault)),
            }
        }
    }

    fn note_blocked(&mut self, flow: Flow) -> Result<()> {
        let since = self.blocked.map_or_else(Instant::now, |(_, since)| since);
        self.blocked = Some((flow, since));
        if self.jam_time_left() == Some(Duration::ZERO) {
            return Err(Error::Deadlocked(self.stall_limit.unwrap_or(DEFAULT_STALL)));
        }
        match self.patience(flow).filter(|&limit| since.elapsed() >= limit) {
            None => Ok(()),
            Some(limit) if self.is_congested(flow) => Err(io::Error::other(format!(
                "this user has had too many descriptors in flight for {limit:?} (ETOOMANYREFS); \
                 raise this process's limit on open files"
            ))
            .into()),
            Some(limit) => Err(Error::Stalled(limit)),
        }
    }

    /// Whether a write waits for other processes, and not for the peer.
    fn is_congested(&self, flow: Flow) -> bool {
        flow == Flow::Congested && !self.transport.is_held_back
    }

    fn jam_time_left(&self) -> Option<Duration> {
        Some(self.stall_limit.unwrap_or(DEFAULT_STALL).saturating_sub(self.jammed?.elapsed()))
    }

    fn patience(&self, flow: Flow) -> Option<Duration> {
        let has_default =
            self.is_congested(flow) || self.drivers.contains(&Driver::Set) || self.holders == 0;
        self.stall_limit.or(has_default.then_some(DEFAULT_STALL))
    }

    fn discard_output(&mut self) {
        self.is_output_lost |= self.has_output();
        (self.outgoing, self.blocked, self.jammed) = (None, None, None);
        while self.machine.next_output().is_some() {}
    }

    /// Ends the link. Messages accepted earlier are still delivered.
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

    fn explain(&self, fault: Fault) -> Error {
        match fault {
            Fault::Peer(what) => self.machine.blame(Offence::Framing(what)),
            Fault::Io(error) => error.into(),
        }
    }

    /// Tells whoever waits that something has changed.
    #[inline]
    pub(crate) fn notify(&mut self) {
        self.waiters.notify();
        if self.end.is_some() {
            self.waiters.notify_everyone();
        } else if self.is_stuck() {
            self.waiters.notify_all_calls();
        }
        self.machine.drain_settled().for_each(|call| self.waiters.notify_call(call));
    }

    #[inline]
    fn wanted(&self) -> Interest {
        Interest {
            read: self.end.is_none() && !self.needs_room,
            write: matches!(self.blocked, Some((Flow::Blocked, _))),
        }
    }

    #[inline]
    pub(super) fn watch(&self) -> Watch {
        self.transport.watch(self.wanted())
    }

    /// Stops pumping a link that is still busy, and makes sure that polling its socket will report
    /// any input that is left.
    ///
    /// On shared memory, the peer sends a wake-up only for what it writes after this side has asked
    /// for one. So anything written earlier is read now.
    pub(super) fn break_off(&mut self) {
        if self.transport.arm(self.wanted()).is_none() {
            let _ = (0..PUMPS_PER_LANE).all(|_| self.pump());
        }
    }

    /// After a pump that moved nothing: what to poll for, and until when. `None` means pump again.
    ///
    /// With `is_edge_triggered`, the socket is drained of wake-ups first. A level-triggered `poll`
    /// does not need that, since it reports whatever is left.
    pub(super) fn arm(&mut self, is_edge_triggered: bool) -> Option<(Interest, Deadline)> {
        if self.end.is_some() {
            return Some((Interest::default(), Deadline::NEVER));
        }
        match self.transport.take_wake_ups() {
            Ok(false) => {}
            // Another thread may be counting on those wake-ups.
            Ok(true) => {
                self.notify();
                if is_edge_triggered || self.transport.has_seen_the_end() {
                    return None;
                }
            }
            Err(fault) => {
                self.fail(self.explain(fault));
                return None;
            }
        }
        let retry = match self.blocked {
            None => None,
            Some((Flow::Congested, _)) => Some(WRITE_RETRY),
            Some(_) if self.transport.must_poll_for_room() => Some(WRITE_RETRY),
            Some((flow, since)) => {
                self.patience(flow).map(|limit| limit.saturating_sub(since.elapsed()))
            }
        };
        let retry = retry.into_iter().chain(self.jam_time_left()).min();
        Some((self.transport.arm(self.wanted())?, retry.map_or(Deadline::NEVER, Deadline::after)))
    }
}
