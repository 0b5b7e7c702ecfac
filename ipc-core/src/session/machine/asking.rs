//! This side's calls: from the backlog in which they wait for a slot, to their answers.

use super::calls::{Answer, Class, Released};
use super::{CallId, Machine, is_upload};
use crate::Error;
use crate::wire::frame::{LinkFrame, Purpose};

impl Machine {
    #[inline]
    pub(crate) fn call(&mut self, mut frame: LinkFrame) -> CallId {
        let (id, class) = (self.asked.begin(), Class::of(self.spec, frame.header.tag.get()));
        frame.header.call.set(id);
        let is_plain =
            class == Class::Call && !self.spec.message(frame.header.tag.get()).has_upload;
        if is_plain && self.backlog.is_empty() && self.asked.has_slot(self.spec, class) {
            self.asked.mark_sent(self.spec, &frame.header);
            self.send_stamped(frame);
        } else {
            self.join_backlog(frame, class);
        }
        id
    }

    #[inline(never)]
    fn join_backlog(&mut self, call: LinkFrame, class: Class) {
        if self.spec.message(call.header.tag.get()).has_upload {
            self.served.open_upload(self.own_upload(Some(call.header.call.get())));
        }
        if class == Class::Ping { &mut self.pings } else { &mut self.backlog }.push_reserved(call);
        self.send_backlog();
    }

    /// A call that fails with `error` and is never sent.
    #[cold]
    pub(crate) fn failed_call(&mut self, error: Error) -> CallId {
        let id = self.asked.begin();
        self.asked.refuse(id, error);
        id
    }

    pub(crate) fn awaits_answers(&self) -> bool {
        self.asked.any_in_flight()
    }

    #[inline]
    pub(crate) fn is_settled(&self, id: CallId) -> bool {
        self.asked.is_settled(id)
    }

    pub(crate) fn has_failed(&self, id: CallId) -> bool {
        self.asked.has_failed(id)
    }

    /// Ends a call that has its answer. A stream's items must have been taken first.
    #[inline]
    pub(crate) fn take_answer(&mut self, id: CallId) -> Option<Answer> {
        self.asked.take_answer(id)
    }

    /// Takes the call's answer if it has one, and otherwise cancels it.
    #[inline]
    pub(crate) fn finish_call(&mut self, id: CallId) -> Option<Answer> {
        match self.asked.release(id) {
            Released::Settled(answer) => return Some(answer),
            Released::InFlight { tag } => {
                self.outbox.push_reserved(LinkFrame::signal(Purpose::Cancel, tag, id))
            }
            Released::Unsent => {
                for queue in [&mut self.backlog, &mut self.pings] {
                    queue.remove(|call| call.call.get() == id);
                }
                self.send_backlog();
            }
        }
        if !is_upload(id) {
            self.withdraw_upload(self.own_upload(Some(id)));
        }
        None
    }

    /// The next item of a stream. All items come before the stream's final answer.
    #[inline]
    pub(crate) fn next_item(&mut self, id: CallId) -> Option<LinkFrame> {
        let (item, credit) = self.asked.inflow(id)?.take()?;
        if let Some(count) = credit.filter(|_| !self.asked.is_settled(id)) {
            let mut credit = LinkFrame::signal(Purpose::Credit, item.header.tag.get(), id);
            credit.header.count.set(count as u64);
            self.outbox.push_reserved(credit);
        }
        Some(item)
    }

    pub(crate) fn has_item(&self, id: CallId) -> bool {
        self.asked.has_item(id)
    }

    /// Fails each waiting call for whose tag `why` has an error.
    pub(super) fn fail_backlog(&mut self, why: impl Fn(u16) -> Option<Error>) {
        let failed = [&mut self.backlog, &mut self.pings]
            .map(|queue| queue.remove_all(|call| why(call.tag.get()).is_some()));
        for call in failed.into_iter().flatten() {
            self.asked.refuse(call.call.get(), why(call.tag.get()).unwrap_or(Error::Crossed));
            self.settled.push(call.call.get());
            self.end_own_upload(self.own_upload(Some(call.call.get())));
        }
        self.send_backlog();
    }

    #[inline]
    pub(super) fn send_backlog(&mut self) {
        if !self.backlog.is_empty() || !self.pings.is_empty() {
            self.send_what_has_slots();
        }
    }

    #[inline(never)]
    fn send_what_has_slots(&mut self) {
        while self.asked.has_slot(self.spec, Class::Ping)
            && let Some(ping) = self.pings.pop()
        {
            self.asked.mark_sent(self.spec, &ping.header);
            self.outbox.push_reserved(ping);
        }
        while let Some(call) = self.next_sendable().and_then(|index| self.backlog.remove_at(index))
        {
            let (header, id) = (call.header, call.header.call.get());
            self.asked.mark_sent(self.spec, &header);
            self.send_stamped(call);
            if self.spec.message(header.tag.get()).has_upload {
                self.start_upload(self.own_upload(Some(id)));
            }
        }
    }

    /// The index in the backlog of the next call that can be sent. Calls keep their order, except
    /// that they may overtake a stream that waits for a slot.
    #[inline]
    fn next_sendable(&self) -> Option<usize> {
        let has_slot = |class| self.asked.has_slot(self.spec, class);
        let mut classes =
            self.backlog.headers().map(|call| Class::of(self.spec, call.tag.get())).enumerate();
        let (index, class) = classes.find(|&(_, class)| class == Class::Call || has_slot(class))?;
        has_slot(class).then_some(index)
    }
}
