//! The receiver's check. Every frame passes [`Machine::screen`] and then [`Machine::accept`].

use super::Machine;
use crate::session::spec::{MessageKind, StateId};
use crate::session::violation::Offence;
use crate::session::{Violation, hello};
use crate::sys::MAX_DESCRIPTORS;
use crate::wire::frame::{Header, LinkFrame, Purpose};
use crate::{Error, Result};

impl Machine {
    /// Checks a header before any of its body is stored. `false` means wait for room.
    #[inline]
    pub(crate) fn screen(&self, header: &Header) -> Result<bool, Offence> {
        let purpose = header.purpose().ok_or(Offence::UnknownFrame(header.purpose))?;
        if (purpose == Purpose::Hello) == self.is_greeted {
            return Err(Offence::Framing("a hello that is missing or repeated"));
        }
        if purpose == Purpose::Hello {
            return check_size(header, "hello", hello::MAX_HELLO, 0).map(|()| true);
        }
        let tag = header.tag.get();
        let message =
            self.spec.0.messages.get(usize::from(tag)).ok_or(Offence::UnknownMessage(tag))?;
        let (bytes, descriptors) = match (purpose, message.kind) {
            (Purpose::Message, _) if message.sender == self.side => {
                return Err(Offence::Illegal(message.name));
            }
            (Purpose::Message, MessageKind::Notice) => (message.max_size(self.size_limit), 0),
            (Purpose::Message, _) => (message.max_size(self.size_limit), MAX_DESCRIPTORS),
            (Purpose::Answer, _) => (message.max_reply(self.size_limit), MAX_DESCRIPTORS),
            _ => (0, 0),
        };
        check_size(header, message.name, bytes, descriptors)?;
        Ok(purpose != Purpose::Message || !message.is_step() || self.has_room_to_receive())
    }

    #[inline]
    pub(crate) fn has_room_to_receive(&self) -> bool {
        self.inbox.load().is_below(self.limit)
    }

    /// Takes in a whole frame whose header has been screened.
    #[inline]
    pub(crate) fn accept(&mut self, frame: LinkFrame) -> Result<()> {
        let accepted = match frame.header.purpose() {
            Some(Purpose::Hello) => {
                self.is_greeted = true;
                return Ok(hello::check(self.spec, self.side.other(), &frame)?);
            }
            Some(Purpose::Message) => self.accept_message(frame),
            Some(Purpose::Cancel) => self.accept_cancel(&frame.header),
            _ => self.accept_answer(frame),
        };
        accepted.map_err(|offence| self.blame(offence))
    }

    pub(crate) fn blame(&self, offence: Offence) -> Error {
        self.blame_in(self.timeline.now().state, offence)
    }

    /// For a frame whose fault showed only on delivery, in the state that the program was in.
    pub(crate) fn blame_in(&self, state: StateId, offence: Offence) -> Error {
        Violation::new(self.spec, self.side.other(), state, offence).into()
    }

    #[inline]
    fn accept_message(&mut self, frame: LinkFrame) -> Result<(), Offence> {
        let header = &frame.header;
        let kind = self.spec.message(header.tag.get()).kind;
        let is_due = self.timeline.admit(header.tag.get(), header.count.get())?;
        if kind == MessageKind::Call {
            self.served.admit(self.spec, header)?;
        }
        match kind {
            _ if !is_due => self.turn_away(&[*header], Purpose::Crossed),
            _ if !self.is_listening => self.turn_away(&[*header], Purpose::Dropped),
            MessageKind::Step { .. } => self.inbox.push(frame),
            MessageKind::Call => self.inbox.push_reserved(frame),
            MessageKind::Notice => self.inbox.latch(frame),
        }
        Ok(())
    }

    fn accept_cancel(&mut self, cancel: &Header) -> Result<(), Offence> {
        let spec = self.spec;
        let is_the_call = |header: &Header| {
            header.call == cancel.call && spec.message(header.tag.get()).kind == MessageKind::Call
        };
        if self.served.cancel(cancel.call.get())?
            && let Some(undelivered) = self.inbox.remove(is_the_call)
        {
            self.turn_away(&[undelivered.header], Purpose::Dropped);
        }
        Ok(())
    }

    fn accept_answer(&mut self, answer: LinkFrame) -> Result<(), Offence> {
        let id = answer.header.call.get();
        self.asked.settle(self.spec, answer)?;
        self.settled.push(id);
        self.send_backlog();
        Ok(())
    }
}

#[inline]
fn check_size(
    header: &Header,
    message: &'static str,
    bytes: usize,
    descriptors: usize,
) -> Result<(), Offence> {
    if header.length() > bytes {
        return Err(Offence::TooLarge { message, size: header.length(), limit: bytes });
    }
    if usize::from(header.descriptors) > descriptors {
        return Err(Offence::Framing("too many descriptors"));
    }
    Ok(())
}
