//! The receiver's check. Every frame passes [`Machine::screen`] and then [`Machine::accept`].

use super::Machine;
use super::streams::UNASKED_BYTES;
use super::uploads::{self, is_upload, upload_of};
use crate::session::reply::MAX_REASON;
use crate::session::spec::{MessageKind, PING, StateId};
use crate::session::violation::Offence;
use crate::session::{Mismatch, Violation, hello};
use crate::sys::MAX_DESCRIPTORS;
use crate::wire::Side;
use crate::wire::frame::{Header, LinkFrame, Purpose};
use crate::{Error, Result};

impl Machine {
    /// Checks a header before any of its body is stored. `false` means wait for room.
    #[inline]
    pub(crate) fn screen(&self, header: &Header) -> Result<bool, Offence> {
        let message = self.spec.0.messages.get(usize::from(header.tag.get()));
        let (Some(message), Some(purpose), true) = (message, header.purpose(), self.is_greeted())
        else {
            return self.screen_unusual(header).map(|()| true);
        };
        let (bytes, descriptors) = match (purpose, message.kind) {
            (Purpose::Message, _) if message.sender == self.side => {
                return Err(Offence::Illegal(message.name));
            }
            _ if is_upload(header.call.get()) => {
                let bytes = self.screen_upload(message, purpose, header.call.get())?;
                (bytes, if purpose == Purpose::Item { MAX_DESCRIPTORS } else { 0 })
            }
            (Purpose::Message, MessageKind::Notice) => (message.max_size(self.size_limit), 0),
            (Purpose::Message, _) => (message.max_size(self.size_limit), MAX_DESCRIPTORS),
            (Purpose::Answer | Purpose::Item, _) => {
                (message.max_reply(self.size_limit), MAX_DESCRIPTORS)
            }
            (Purpose::Hello | Purpose::Probe, _) => {
                return self.screen_unusual(header).map(|()| true);
            }
            (Purpose::Unsent, _) if self.spec.is_function() => (MAX_REASON, 0),
            (Purpose::Unsent, _) => return Err(Offence::UnknownFrame(header.purpose)),
            _ => (0, 0),
        };
        check_size(header, message.name, bytes, descriptors)?;
        Ok(purpose != Purpose::Message || !message.takes_room() || self.has_room_to_receive())
    }

    /// Checks a header that is about none of the protocol's messages.
    #[cold]
    fn screen_unusual(&self, header: &Header) -> Result<(), Offence> {
        match header.purpose().ok_or(Offence::UnknownFrame(header.purpose))? {
            purpose if (purpose == Purpose::Hello) == self.is_greeted() => {
                Err(Offence::Framing("a hello that is missing or repeated"))
            }
            Purpose::Hello => match hello::other_format(header) {
                Some(format) => Err(Offence::OtherFormat(format)),
                None => check_size(header, "hello", hello::max_size(&self.shapes), 0),
            },
            Purpose::Probe if self.may_get_probe() => check_size(header, "probe", 0, 1),
            Purpose::Probe => Err(Offence::Framing("a probe that is out of turn")),
            purpose => self.screen_undeclared(purpose, header),
        }
    }

    /// The first side sends one if it has events, which a later version may have where this has none.
    fn may_get_probe(&self) -> bool {
        self.side == Side::Second && (self.spec.has_events() || self.spec.0.version.is_some())
    }

    /// Checks a header whose tag the protocol does not declare: a ping, or a call that only the
    /// peer's version has. A call is told from other unknown messages by its call number.
    fn screen_undeclared(&self, purpose: Purpose, header: &Header) -> Result<(), Offence> {
        let (tag, may_be_newer) = (header.tag.get(), self.spec.0.version.is_some());
        match purpose {
            Purpose::Item | Purpose::Answer | Purpose::Dropped
                if may_be_newer && tag != PING && is_upload(header.call.get()) =>
            {
                check_size(header, "an unknown upload", UNASKED_BYTES, 0)
            }
            _ if is_upload(header.call.get()) => Err(Offence::UnknownMessage(tag)),
            _ if tag == PING && header.call.get() != 0 => check_size(header, "ping", 0, 0),
            Purpose::Cancel if may_be_newer => check_size(header, "an unknown call", 0, 0),
            Purpose::Message if may_be_newer && header.call.get() != 0 => {
                let sizes =
                    self.spec.0.messages.iter().map(|message| message.max_size(self.size_limit));
                check_size(header, "an unknown call", sizes.max().unwrap_or(0), MAX_DESCRIPTORS)
            }
            Purpose::Message
                if may_be_newer
                    && self.peer.is_some_and(|peer| tag != PING && peer.supports(tag)) =>
            {
                Err(Offence::NewerMessage(tag))
            }
            _ => Err(Offence::UnknownMessage(tag)),
        }
    }

    #[inline]
    pub(crate) fn has_room_to_receive(&self) -> bool {
        self.inbox.load().is_below(self.limit)
    }

    /// Takes in a whole frame whose header has been screened.
    #[inline]
    pub(crate) fn accept(&mut self, frame: LinkFrame) -> Result<()> {
        let tag = frame.header.tag.get();
        let is_unknown = usize::from(tag) >= self.spec.0.messages.len() && tag != PING;
        let accepted = match frame.header.purpose() {
            Some(Purpose::Hello) => return self.accept_hello(&frame),
            _ if is_unknown => self.refuse_unknown(&frame.header),
            Some(Purpose::Message) => self.accept_message(frame),
            Some(Purpose::Cancel) => self.accept_cancel(&frame.header),
            Some(Purpose::Credit) => self.accept_credit(&frame.header),
            _ => self.accept_answer(frame),
        };
        accepted.map_err(|offence| self.blame(offence))
    }

    #[cold]
    fn accept_hello(&mut self, frame: &LinkFrame) -> Result<()> {
        let (spec, peer) =
            (self.spec, hello::check(self.spec, self.side.other(), &self.shapes, frame)?);
        self.peer = Some(peer);
        self.fail_backlog(|tag| {
            (!peer.supports(tag)).then(|| Error::Unsupported { message: spec.message(tag).name })
        });
        Ok(())
    }

    /// Answers a call that this version lacks as `Unsupported`. Its cancellation and its upload are
    /// ignored, since the answer is already on its way.
    #[cold]
    fn refuse_unknown(&mut self, header: &Header) -> Result<(), Offence> {
        if header.purpose() == Some(Purpose::Message) {
            self.served.admit_unsupported(self.spec)?;
            self.outbox.push(LinkFrame::signal(
                Purpose::Unsupported,
                header.tag.get(),
                header.call.get(),
            ));
        }
        Ok(())
    }

    #[cold]
    pub(crate) fn blame(&self, offence: Offence) -> Error {
        self.blame_in(self.timeline.now().state, offence)
    }

    /// Like [`blame`](Self::blame), for a frame whose fault was found only on delivery. `state` is
    /// the state that the program was in.
    pub(crate) fn blame_in(&self, state: StateId, offence: Offence) -> Error {
        match offence {
            Offence::Malformed { message, reason }
            | Offence::MalformedAnswer { call: message, reason }
                if reason.is_mismatch() =>
            {
                Mismatch::in_payload(self.spec, message, &reason).into()
            }
            Offence::OtherFormat(format) => Mismatch::other_format(format).into(),
            Offence::NewerMessage(tag) => Mismatch::newer_message(self.spec, tag).into(),
            offence => Violation::new(self.spec, self.side.other(), state, offence).into(),
        }
    }

    #[inline]
    fn accept_message(&mut self, frame: LinkFrame) -> Result<(), Offence> {
        let header = &frame.header;
        let message = self.spec.message(header.tag.get());
        let kind = message.kind;
        let is_due = header.tag.get() == PING
            || self.timeline.admit(header.tag.get(), header.count.get())?;
        if kind == MessageKind::Call {
            self.served.admit(self.spec, header)?;
        }
        if message.has_upload
            && !self.asked.open_upload(upload_of(message, header), header.tag.get())
        {
            return Err(Offence::CallNumber(header.call.get()));
        }
        if !message.moves.is_empty() {
            // It may be the outcome of a call that has an upload.
            self.end_own_upload(uploads::of_state(self.side, header.count.get()));
        }
        match kind {
            _ if !is_due => self.turn_away(&[*header], Purpose::Crossed),
            _ if !self.is_listening => self.turn_away(&[*header], Purpose::Dropped),
            MessageKind::Step | MessageKind::Event => self.inbox.push(frame),
            MessageKind::Call => self.inbox.push_reserved(frame),
            MessageKind::Notice => self.inbox.push_notice(frame),
        }
        Ok(())
    }

    #[inline(never)]
    fn accept_cancel(&mut self, cancel: &Header) -> Result<(), Offence> {
        let spec = self.spec;
        let is_the_call = |header: &Header| {
            header.call == cancel.call && spec.message(header.tag.get()).kind == MessageKind::Call
        };
        if self.served.cancel(cancel.call.get())? && !is_upload(cancel.call.get()) {
            self.end_peers_upload(uploads::of_call(self.side.other(), cancel.call.get()));
            if let Some(undelivered) = self.inbox.remove(is_the_call) {
                self.turn_away(&[undelivered.header], Purpose::Dropped);
            }
        }
        if let Some(outflow) = self.served.outflow(cancel.call.get()) {
            outflow.drop_items();
            outflow.release_into(&mut self.outbox);
        }
        Ok(())
    }

    #[inline(never)]
    fn accept_credit(&mut self, credit: &Header) -> Result<(), Offence> {
        self.served.credit(credit.call.get(), credit.count.get())?;
        if let Some(outflow) = self.served.outflow(credit.call.get()) {
            outflow.release_into(&mut self.outbox);
        }
        Ok(())
    }

    #[inline]
    fn accept_answer(&mut self, answer: LinkFrame) -> Result<(), Offence> {
        let (id, ends_upload) = (answer.header.call.get(), self.ends_an_upload(&answer.header));
        self.asked.settle(self.spec, answer)?;
        if ends_upload {
            self.end_own_upload(uploads::of_call(self.side, id));
        }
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
