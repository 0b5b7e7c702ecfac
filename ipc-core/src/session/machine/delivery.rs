//! Gives the program the messages in its inbox, and turns away those that it will never see.

use super::{Machine, upload_of};
use crate::Error;
use crate::session::spec::{MessageKind, PING, StateId};
use crate::wire::frame::{Header, LinkFrame, Purpose};

impl Machine {
    #[inline]
    pub(crate) fn has_message(&self) -> bool {
        !self.inbox.is_empty()
    }

    /// Answers the pings at the front of the inbox, and says whether there were any.
    #[inline]
    pub(crate) fn answer_pings(&mut self) -> bool {
        let mut has_answered = false;
        while let Some(ping) = self.inbox.pop_if(|header| header.tag.get() == PING) {
            self.answer(LinkFrame::signal(Purpose::Answer, PING, ping.header.call.get()));
            has_answered = true;
        }
        has_answered
    }

    /// Takes the next message for the program, and advances `here` if it changes the state. Pings
    /// must have been answered first.
    #[inline]
    pub(crate) fn next_message(&mut self) -> Option<LinkFrame> {
        let frame = self.inbox.pop()?;
        if let Some(next) = self.spec.message(frame.header.tag.get()).leaves(self.here.state) {
            self.follow_peer_to(next);
        }
        Some(frame)
    }

    /// Takes the outcome of the call that led to the present state, ahead of the messages before it. Those
    /// cross the change of state, as if this side had made it.
    pub(crate) fn next_outcome(&mut self) -> Option<LinkFrame> {
        let spec = self.spec;
        let message = |header: &Header| spec.message(header.tag.get());
        let leaves = |(index, header)| Some((index, message(header).leaves(self.here.state)?));
        let (ahead, next) = self.inbox.headers().enumerate().find_map(leaves)?;
        let outcome = self.inbox.remove_at(ahead)?;
        let mut is_ahead = (0..).map(|index| index < ahead);
        let crossed = self.inbox.remove_all(|header| {
            is_ahead.next() == Some(true)
                && header.tag.get() != PING
                && !message(header).is_declared_in(next)
        });
        self.turn_away(&crossed, Purpose::Crossed);
        self.follow_peer_to(next);
        Some(outcome)
    }

    #[inline(never)]
    fn follow_peer_to(&mut self, next: StateId) {
        self.move_to(next);
        let spec = self.spec;
        let has_crossed = |tag| tag != PING && !spec.message(tag).is_declared_in(next);
        self.fail_backlog(|tag| has_crossed(tag).then_some(Error::Crossed));
    }

    /// The program dropped its endpoint, though calls or replies may keep the link open.
    pub(crate) fn stop_listening(&mut self) {
        self.is_listening = false;
        let unheard = self.inbox.remove_all(|_| true);
        self.turn_away(&unheard, Purpose::Dropped);
    }

    /// Gives each call among `messages` its one answer, and drops their uploads.
    #[cold]
    pub(super) fn turn_away(&mut self, messages: &[Header], why: Purpose) {
        for header in messages {
            let message = self.spec.message(header.tag.get());
            if message.kind == MessageKind::Call {
                self.answer(LinkFrame::signal(why, header.tag.get(), header.call.get()));
            }
            if message.has_upload {
                self.finish_call(upload_of(message, header));
            }
        }
    }
}
