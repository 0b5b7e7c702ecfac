//! Reads frames from the transport, and gives them to the session and then to the program.

use super::{Driver, LinkState};
use crate::sys::Flow;
use crate::transport::Parsed;
use crate::wire::frame::{LinkFrame, Purpose};
use crate::{Error, Result};

impl LinkState {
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
        self.machine.next_message()
    }

    /// Called when the program looks for a message, which is what shows that it is alive.
    #[inline]
    pub(crate) fn answer_pings(&mut self) {
        if self.machine.answer_pings() {
            self.commit();
        }
    }

    /// Whether an answer cannot arrive until the caller itself receives something.
    #[inline]
    pub(crate) fn is_stuck(&self) -> bool {
        let is_drained_elsewhere = || self.senders > 0 || self.drivers.contains(&Driver::Set);
        self.is_inbox_in_the_way() && !is_drained_elsewhere()
    }

    /// Whether nothing more can be read until the program receives something.
    #[inline]
    pub(crate) fn is_inbox_in_the_way(&self) -> bool {
        self.needs_room && !self.machine.has_room_to_receive()
    }

    #[inline]
    pub(super) fn read(&mut self) -> bool {
        if self.end.is_some() {
            return false;
        }
        let moved = self.try_read().unwrap_or_else(|error| {
            self.fail(*error);
            true
        });
        if moved {
            self.end_jam();
            self.notify();
        }
        moved
    }

    #[inline]
    fn try_read(&mut self) -> Result<bool, Box<Error>> {
        if self.needs_room {
            let has_parsed = self.parse()?;
            if has_parsed || self.needs_room {
                return Ok(has_parsed);
            }
        }
        match self.incoming.fill(&mut self.transport).map_err(|fault| self.explain(fault))? {
            Flow::Moved(_) => self.parse().map(|_| true),
            Flow::Blocked | Flow::Congested => Ok(false),
            Flow::Closed if self.incoming.is_inside_a_frame() => Err(Error::CutShort.into()),
            Flow::Closed => Err(Error::Closed.into()),
        }
    }

    /// Accepts the frames that have been read. Only want of room leaves a whole one behind.
    #[inline]
    fn parse(&mut self) -> Result<bool, Box<Error>> {
        let mut has_parsed = false;
        self.needs_room = false;
        while self.incoming.is_inside_a_frame() && self.parse_one()? {
            has_parsed = true;
        }
        Ok(has_parsed)
    }

    #[inline(never)]
    fn parse_one(&mut self) -> Result<bool, Box<Error>> {
        match self.incoming.parse(&mut self.transport, |header| self.machine.screen(header)) {
            Ok(Parsed::Frame(frame)) => self.accept(frame)?,
            Ok(Parsed::Heard) => {}
            Ok(Parsed::Refused(offence)) => return Err(self.machine.blame(offence).into()),
            Ok(waiting) => {
                self.needs_room = matches!(waiting, Parsed::NeedsRoom);
                return Ok(false);
            }
            Err(fault) => return Err(self.explain(fault).into()),
        }
        Ok(true)
    }

    #[inline]
    fn accept(&mut self, frame: LinkFrame) -> Result<()> {
        match frame.header.purpose() {
            Some(Purpose::Probe) => return self.accept_probe(frame),
            Some(Purpose::Cancel | Purpose::Credit) => {
                self.waiters.notify_reply(frame.header.call.get());
            }
            _ => {}
        }
        self.machine.accept(frame)
    }
}
