//! Tells a deadlock from a peer that is only slow.
//!
//! A side is *jammed* while its output is blocked, its inbox is full, and the only thread that could
//! empty the inbox is the one that waits. It then reads nothing until the peer does. So two jammed
//! sides are deadlocked, and one alone proves nothing.
//!
//! Neither can get a frame through by then, so they report on a socket of their own, the *probe*. Each
//! numbers its jams, and echoes the peer's number once a write has failed after it heard that. A side
//! whose write fails after it heard its present number echoed knows that both are jammed.

use std::collections::VecDeque;
use std::thread;
use std::time::Duration;

use zerocopy::little_endian::U64;
use zerocopy::{FromBytes, FromZeros, Immutable, IntoBytes, KnownLayout};

use super::LinkState;
use crate::Result;
use crate::session::Offence;
use crate::sys::{Deadline, Descriptor, Flow, FromHandle, Socket};
use crate::wire::frame::{LinkFrame, Purpose};

/// How often a jammed side uses the probe. It sets how soon a deadlock is found, and never whether.
pub(super) const PROBE_PERIOD: Duration = Duration::from_millis(100);

/// Reports taken in one read: about as many as a socket holds.
const REPORTS_PER_READ: usize = 256;

#[derive(Debug, Clone, Copy, PartialEq, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
struct Report {
    /// The number of the sender's jam, from 1.
    jam: U64,
    /// The receiver's last jam that the sender has heard of.
    echo: U64,
}

#[derive(Debug)]
pub(super) struct Probe {
    socket: Socket,
    jam: u64,
    /// When to report next, for as long as that jam lasts.
    due: Option<Deadline>,
    told: Report,
    heard: Report,
}

impl Probe {
    fn new(socket: Socket) -> Self {
        Self { socket, jam: 0, due: None, told: Report::new_zeroed(), heard: Report::new_zeroed() }
    }

    /// Call it while jammed, each time that a write has failed.
    fn is_peer_jammed_too(&mut self) -> bool {
        match self.due {
            None => self.jam += 1,
            Some(due) if !due.has_passed() => return false,
            Some(_) if self.heard.echo.get() == self.jam => return true,
            Some(_) => {
                self.tell();
                self.listen();
            }
        }
        self.due = Some(Deadline::after(PROBE_PERIOD));
        false
    }

    fn tell(&mut self) {
        let report = Report { jam: self.jam.into(), echo: self.heard.jam };
        if report != self.told
            && let Ok(Flow::Moved(_)) = self.socket.write([report.as_bytes(), &[]], &[])
        {
            self.told = report;
        }
    }

    /// A peer that lies here can only end the link, as it could by closing it.
    fn listen(&mut self) {
        let mut reports = [Report::new_zeroed(); REPORTS_PER_READ];
        if let Ok(Flow::Moved(bytes)) =
            self.socket.read(reports.as_mut_bytes(), &mut VecDeque::new())
            && let Some(&latest) = reports[..bytes / size_of::<Report>()].last()
        {
            self.heard = latest;
        }
    }
}

impl LinkState {
    /// Hands the peer its end of the probe, ahead of the steps and events that could fill its inbox.
    #[inline]
    pub(crate) fn send_probe(&mut self) {
        if self.machine.sends_probe
            && self.probe.is_none()
            && self.sends_block()
            && let Ok((ours, theirs)) = Socket::pair()
        {
            let mut frame = LinkFrame::empty();
            frame.descriptors.push(Descriptor::new(theirs.into()));
            frame.label(Purpose::Probe, 0);
            self.machine.send_probe(frame);
            self.probe = Some(Probe::new(ours));
        }
    }

    #[cold]
    pub(super) fn accept_probe(&mut self, mut frame: LinkFrame) -> Result<()> {
        let handle = frame.descriptors.pop().and_then(Descriptor::into_inner);
        match handle.map(Socket::from_handle) {
            Some(Ok(socket)) if self.probe.is_none() => {
                self.probe = Some(Probe::new(socket));
                Ok(())
            }
            _ => Err(self.machine.blame(Offence::Framing("a probe that is repeated or no socket"))),
        }
    }

    /// For a thread that waits with no deadline, after a pump that moved nothing. `has_endpoint` says
    /// that the thread waits in a method of the endpoint.
    pub(in crate::session::connection) fn is_deadlocked(&mut self, has_endpoint: bool) -> bool {
        let is_jammed = self.blocked.is_some_and(|(flow, _)| !self.is_congested(flow))
            && self.is_inbox_in_the_way()
            && self.listeners - self.lenders == 1
            && (has_endpoint || self.serving_thread == Some(thread::current().id()));
        is_jammed && self.probe.as_mut().is_some_and(Probe::is_peer_jammed_too)
    }

    pub(super) fn is_probing(&self) -> bool {
        self.probe.as_ref().is_some_and(|probe| probe.due.is_some())
    }

    /// Called when bytes have moved, either way.
    #[inline]
    pub(super) fn end_jam(&mut self) {
        if let Some(probe) = &mut self.probe {
            probe.due = None;
        }
    }
}
