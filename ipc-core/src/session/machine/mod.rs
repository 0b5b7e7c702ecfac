//! The rules of a session, without I/O or a clock: frames in, frames out.
//!
//! Reading pauses only for a step that the inbox has no room for. Notices merge, and calls and
//! answers have reserved room, so two peers that both keep reading cannot block each other.

mod calls;
#[cfg(test)]
mod exploration;
mod inbound;
mod queue;
mod timeline;

pub(crate) use calls::CallId;
use calls::{Asked, Released, Served};
use queue::{Load, Queue};
pub(crate) use timeline::Place;
use timeline::Timeline;

use super::spec::{MessageKind, SizeLimit, Spec};
use super::{Limits, hello};
use crate::wire::Side;
use crate::wire::frame::{Header, LinkFrame, Purpose};
use crate::{Error, Result};

#[derive(Debug)]
pub(crate) struct Machine {
    spec: &'static Spec,
    side: Side,
    /// As the program sees it. It trails `timeline` by the steps that wait in the inbox.
    here: Place,
    timeline: Timeline,
    inbox: Queue,
    outbox: Queue,
    /// Calls that wait for a slot. They are stamped when they get one.
    backlog: Queue,
    asked: Asked,
    served: Served,
    /// Calls settled since the driver last asked.
    settled: Vec<CallId>,
    limit: Load,
    pub size_limit: SizeLimit,
    is_greeted: bool,
    /// Whether the program still has something to receive with.
    is_listening: bool,
}

impl Machine {
    pub(crate) fn new(spec: &'static Spec, side: Side) -> Self {
        let timeline = Timeline::new(spec);
        let mut machine = Self {
            spec,
            side,
            here: timeline.now(),
            timeline,
            inbox: Queue::default(),
            outbox: Queue::default(),
            backlog: Queue::default(),
            asked: Asked::default(),
            served: Served::default(),
            settled: Vec::new(),
            limit: Load::default(),
            size_limit: SizeLimit::default(),
            is_greeted: false,
            is_listening: true,
        };
        machine.set_limits(Limits::default());
        machine.outbox.push_reserved(hello::frame(spec, side));
        machine
    }

    pub(crate) fn set_limits(&mut self, limits: Limits) {
        self.limit = Load { frames: limits.messages.get(), bytes: limits.bytes.get() };
    }

    pub(crate) fn here(&self) -> Place {
        self.here
    }

    pub(crate) fn is_over(&self) -> bool {
        !self.spec.0.messages.iter().any(|message| message.is_declared_in(self.here.state))
    }

    /// Refuses a message that an any-state endpoint may not send now.
    #[inline]
    pub(crate) fn check_state(&self, tag: u16) -> Result<()> {
        let message = self.spec.message(tag);
        if message.sender == self.side && message.is_declared_in(self.here.state) {
            return Ok(());
        }
        Err(Error::WrongState { message: message.name, state: self.spec.0.states[self.here.state] })
    }

    /// Whether a message that was legal at `count` has stayed so, as far as this side knows.
    pub(crate) fn is_still_legal(&self, tag: u16, count: u64) -> bool {
        self.timeline.declared_since(tag, count)
    }

    /// Whether the program's output is within its limits.
    #[inline]
    pub(crate) fn is_keeping_up(&self) -> bool {
        self.outbox.load().is_below(self.limit)
    }

    /// A step also waits for the calls made before it, which it could otherwise make illegal.
    #[inline]
    pub(crate) fn has_room_for_step(&self) -> bool {
        self.backlog.is_empty() && self.is_keeping_up()
    }

    #[inline]
    pub(crate) fn step(&mut self, frame: LinkFrame) {
        let next = self.spec.message(frame.header.tag.get()).leaves(self.here.state);
        self.send_stamped(frame);
        if let Some(next) = next {
            self.here = self.here.then(next);
            self.timeline.enter(self.here);
            let timeline = &self.timeline;
            let crossed = self.inbox.remove_all(|header| {
                !timeline.declared_since(header.tag.get(), header.count.get())
            });
            self.turn_away(&crossed, Purpose::Crossed);
        }
    }

    pub(crate) fn notice(&mut self, frame: LinkFrame) {
        // The repeat goes to the back, because counts must not go backwards.
        let tag = frame.header.tag;
        self.outbox
            .remove(|earlier| earlier.purpose() == Some(Purpose::Message) && earlier.tag == tag);
        self.send_stamped(frame);
    }

    pub(crate) fn call(&mut self, mut frame: LinkFrame) -> CallId {
        let id = self.asked.begin();
        frame.header.call.set(id);
        self.backlog.push_reserved(frame);
        self.send_backlog();
        id
    }

    /// A call that fails with `error` and is never sent.
    pub(crate) fn failed_call(&mut self, error: Error) -> CallId {
        let id = self.asked.begin();
        self.asked.refuse(id, error);
        id
    }

    pub(crate) fn awaits_answers(&self) -> bool {
        self.asked.any_in_flight()
    }

    pub(crate) fn is_settled(&self, id: CallId) -> bool {
        self.asked.is_settled(id)
    }

    /// Takes the call's answer if it has one, and otherwise cancels it.
    pub(crate) fn finish_call(&mut self, id: CallId) -> Option<Result<LinkFrame>> {
        match self.asked.release(id) {
            Released::Settled(answer) => return Some(answer),
            Released::InFlight { tag } => {
                self.outbox.push_reserved(LinkFrame::signal(Purpose::Cancel, tag, id))
            }
            Released::Unsent => drop(self.backlog.remove(|call| call.call.get() == id)),
        }
        None
    }

    #[inline]
    pub(crate) fn drain_settled(&mut self) -> impl Iterator<Item = CallId> {
        self.settled.drain(..)
    }

    pub(crate) fn answer(&mut self, frame: LinkFrame) {
        self.outbox.push(frame);
    }

    pub(crate) fn is_cancelled(&self, id: CallId) -> bool {
        self.served.is_cancelled(id)
    }

    /// Queues a frame that breaks the rules, for a test of the peer.
    pub(crate) fn forge(&mut self, mut frame: LinkFrame, is_call: bool) {
        if is_call {
            // Nobody waits for the answer, but it is no violation when it comes.
            let id = self.asked.begin();
            frame.header.call.set(id);
            self.asked.mark_sent(&frame.header);
            self.asked.release(id);
        }
        self.outbox.push_reserved(frame);
    }

    pub(crate) fn has_output(&self) -> bool {
        !self.outbox.is_empty()
    }

    /// The next frame to write. An answer frees its slot only here, so a peer that never reads
    /// cannot make answers pile up.
    #[inline]
    pub(crate) fn next_output(&mut self) -> Option<LinkFrame> {
        let frame = self.outbox.pop()?;
        if let Some(Purpose::Answer | Purpose::Dropped | Purpose::Crossed) = frame.header.purpose()
        {
            self.served.free(frame.header.call.get());
        }
        Some(frame)
    }

    pub(crate) fn has_message(&self) -> bool {
        !self.inbox.is_empty()
    }

    /// The next message for the program, which moves with it.
    #[inline]
    pub(crate) fn next_message(&mut self) -> Option<LinkFrame> {
        let frame = self.inbox.pop()?;
        if let Some(next) = self.spec.message(frame.header.tag.get()).leaves(self.here.state) {
            self.here = self.here.then(next);
            let (spec, here) = (self.spec, self.here.state);
            for call in
                self.backlog.remove_all(|call| !spec.message(call.tag.get()).is_declared_in(here))
            {
                self.asked.refuse(call.call.get(), Error::Crossed);
                self.settled.push(call.call.get());
            }
        }
        Some(frame)
    }

    /// The program dropped its endpoint, though calls or replies may keep the link open.
    pub(crate) fn stop_listening(&mut self) {
        self.is_listening = false;
        let unheard = self.inbox.remove_all(|_| true);
        self.turn_away(&unheard, Purpose::Dropped);
    }

    /// Gives each call among `messages` its one answer.
    fn turn_away(&mut self, messages: &[Header], why: Purpose) {
        for header in messages
            .iter()
            .filter(|header| self.spec.message(header.tag.get()).kind == MessageKind::Call)
        {
            self.outbox.push(LinkFrame::signal(why, header.tag.get(), header.call.get()));
        }
    }

    fn send_backlog(&mut self) {
        while self.asked.has_slot(self.spec)
            && let Some(call) = self.backlog.pop()
        {
            self.asked.mark_sent(&call.header);
            self.send_stamped(call);
        }
    }

    #[inline]
    fn send_stamped(&mut self, mut frame: LinkFrame) {
        frame.header.count.set(self.here.count);
        self.outbox.push(frame);
    }
}
