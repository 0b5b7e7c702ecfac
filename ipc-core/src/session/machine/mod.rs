//! The rules of a session, without I/O or a clock: frames in, frames out.
//!
//! Reading pauses only for a step or an event that the inbox has no room for. Notices merge, and calls,
//! items and answers have reserved room, so two peers that both keep reading cannot block each other.

mod calls;
#[cfg(test)]
mod exploration;
mod inbound;
mod queue;
mod slots;
mod streams;
mod timeline;
mod uploads;

use std::sync::Arc;

pub(crate) use calls::CallId;
use calls::{Answer, Class, IncomingCalls, OutgoingCalls, Released};
use queue::{Load, Queue};
pub(crate) use timeline::Place;
use timeline::Timeline;
pub(crate) use uploads::{is_upload, upload_of};

use super::shapes::Shapes;
use super::spec::{MessageKind, PING, SizeLimit, Spec, StateId};
use super::{Limits, hello};
use crate::wire::frame::{Header, LinkFrame, Purpose};
use crate::wire::{Encoding, Side};
use crate::{Error, Result};

/// The bytes of memory that a queued frame takes besides its body, rounded up.
const FRAME_OVERHEAD: usize = 256;

#[derive(Debug)]
pub(crate) struct Machine {
    spec: &'static Spec,
    side: Side,
    /// The session's state as the program sees it. It trails `timeline` by the steps that wait in
    /// the inbox.
    here: Place,
    /// Whether that state has no message.
    is_over: bool,
    timeline: Timeline,
    inbox: Queue,
    outbox: Queue,
    /// Calls that wait for a slot. A call's `Header::count` is set when it gets one.
    backlog: Queue,
    /// Pings that wait for a slot. They have their own queue, so that no call holds them up.
    pings: Queue,
    asked: OutgoingCalls,
    served: IncomingCalls,
    /// Calls and uploads that have settled or had an item since the driver last asked.
    settled: Vec<CallId>,
    /// Uploads whose calls this side has cancelled, until the program ends them too.
    withdrawn: Vec<CallId>,
    limit: Load,
    pub size_limit: SizeLimit,
    shapes: Arc<Shapes>,
    /// `None` until the peer's hello has arrived.
    peer: Option<hello::Peer>,
    /// Whether the program still holds a handle that can receive.
    is_listening: bool,
    /// Whether it falls to this side to make the probe for deadlocks. Only events let both sides fill
    /// each other's inbox.
    pub sends_probe: bool,
}

impl Machine {
    pub(crate) fn new(
        spec: &'static Spec,
        side: Side,
        shapes: Arc<Shapes>,
        may_switch: bool,
    ) -> Self {
        let (timeline, hello) =
            (Timeline::new(spec), hello::frame(spec, side, &shapes, may_switch));
        let mut machine = Self {
            spec,
            side,
            here: timeline.now(),
            is_over: spec.0.messages.is_empty(),
            timeline,
            inbox: Queue::default(),
            outbox: Queue::default(),
            backlog: Queue::default(),
            pings: Queue::default(),
            asked: OutgoingCalls::default(),
            served: IncomingCalls::default(),
            settled: Vec::new(),
            withdrawn: Vec::new(),
            limit: Load::default(),
            size_limit: SizeLimit::default(),
            shapes,
            peer: None,
            is_listening: true,
            sends_probe: side == Side::First && spec.has_events(),
        };
        machine.set_limits(Limits::default());
        machine.outbox.push_reserved(hello);
        machine
    }

    pub(crate) fn set_limits(&mut self, limits: Limits) {
        self.limit = Load { frames: limits.messages.get(), bytes: limits.bytes.get() };
    }

    #[inline]
    pub(crate) fn here(&self) -> Place {
        self.here
    }

    #[inline]
    pub(crate) fn is_over(&self) -> bool {
        self.is_over
    }

    fn move_to(&mut self, next: StateId) {
        self.here = self.here.then(next);
        self.is_over = !self.spec.0.messages.iter().any(|message| message.is_declared_in(next));
    }

    #[inline]
    pub(crate) fn is_greeted(&self) -> bool {
        self.peer.is_some()
    }

    /// Whether the peer has yet to say which messages it knows, in a protocol that is meant to grow.
    #[inline]
    pub(crate) fn may_be_newer_than_peer(&self) -> bool {
        !self.is_greeted()
            && self.spec.0.version.is_some()
            && self.spec.encoding() == Encoding::Described
    }

    /// Whether the peer would move the link to shared memory.
    pub(crate) fn can_peer_switch(&self) -> bool {
        self.peer.is_some_and(|peer| peer.may_switch)
    }

    /// Refuses a message that an any-state endpoint may not send now, or that the peer lacks.
    #[inline]
    pub(crate) fn check_state(&self, tag: u16) -> Result<()> {
        let message = self.spec.message(tag);
        if tag != PING && (message.sender != self.side || !message.is_declared_in(self.here.state))
        {
            return Err(Error::WrongState {
                message: message.name,
                state: self.spec.0.states[self.here.state],
            });
        }
        if self.peer.is_some_and(|peer| !peer.supports(tag)) {
            return Err(Error::Unsupported { message: message.name });
        }
        Ok(())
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

    /// Whether a step or an event may be queued. An event overtakes the calls in the backlog: if
    /// both sides waited for their own calls first, neither would serve the other's.
    #[inline]
    pub(crate) fn has_room_for(&self, tag: u16) -> bool {
        if self.spec.message(tag).is_step() {
            self.has_room_for_step()
        } else {
            self.is_keeping_up()
        }
    }

    /// A step also waits for the calls made before it, which it could otherwise make illegal.
    #[inline]
    pub(crate) fn has_room_for_step(&self) -> bool {
        self.backlog.is_empty() && self.is_keeping_up()
    }

    /// Whether it is a step that has to wait for calls made before it.
    pub(crate) fn is_behind_calls(&self, tag: u16) -> bool {
        self.spec.message(tag).is_step() && !self.backlog.is_empty()
    }

    /// Sends a step or an event.
    #[inline]
    pub(crate) fn step(&mut self, frame: LinkFrame) {
        let message = self.spec.message(frame.header.tag.get());
        self.send_stamped(frame);
        if let Some(next) = message.leaves(self.here.state) {
            self.lead_peer_to(next, message.has_upload);
        }
    }

    #[inline(never)]
    fn lead_peer_to(&mut self, next: StateId, has_upload: bool) {
        // The step may be the outcome of a call that has an upload.
        self.end_peers_upload(uploads::of_state(self.side.other(), self.here.count));
        self.move_to(next);
        self.timeline.enter(self.here);
        if has_upload {
            let id = self.own_upload(None);
            self.served.open_upload(id);
            self.start_upload(id);
        }
        let timeline = &self.timeline;
        let crossed = self
            .inbox
            .remove_all(|header| !timeline.declared_since(header.tag.get(), header.count.get()));
        self.turn_away(&crossed, Purpose::Crossed);
    }

    pub(crate) fn send_probe(&mut self, frame: LinkFrame) {
        self.outbox.push_reserved(frame);
    }

    pub(crate) fn notice(&mut self, frame: LinkFrame) {
        // A queued notice with the same tag is dropped. The new one goes to the back of the queue,
        // because `Header::count` must never decrease.
        let tag = frame.header.tag;
        self.outbox
            .remove(|earlier| earlier.purpose() == Some(Purpose::Message) && earlier.tag == tag);
        self.send_stamped(frame);
    }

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

    #[inline]
    pub(crate) fn forget_settled(&mut self) {
        self.settled.clear();
    }

    pub(crate) fn drain_settled(&mut self) -> impl Iterator<Item = CallId> {
        self.settled.drain(..)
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

    pub(crate) fn has_room_for_item(&self, id: CallId, weight: usize) -> bool {
        self.served.has_room_for_item(id, weight)
    }

    pub(crate) fn item(&mut self, frame: LinkFrame) {
        if let Some(outflow) = self.served.outflow(frame.header.call.get()) {
            outflow.overflow.push(frame);
            outflow.release_into(&mut self.outbox);
        }
    }

    /// The end of a stream leaves after its items.
    #[inline]
    pub(crate) fn answer(&mut self, frame: LinkFrame) {
        let message = self.spec.message(frame.header.tag.get());
        if message.is_stream || message.has_upload {
            self.end_streams(frame);
        } else {
            self.outbox.push(frame);
        }
    }

    #[inline(never)]
    fn end_streams(&mut self, frame: LinkFrame) {
        let id = frame.header.call.get();
        if self.ends_an_upload(&frame.header) {
            self.end_peers_upload(uploads::of_call(self.side.other(), id));
        }
        match self.served.outflow(id) {
            Some(outflow) => {
                outflow.has_ended = true;
                self.item(frame);
            }
            // The upload has ended with its call.
            None if is_upload(id) => self.withdrawn.retain(|&upload| upload != id),
            None => self.outbox.push(frame),
        }
    }

    /// Whether any stream has items that wait for credit.
    pub(crate) fn has_overflow(&self) -> bool {
        self.served.overflows().any(|overflow| !overflow.is_empty())
    }

    /// The bytes of memory that are held by output which is not bounded by a reservation.
    pub(crate) fn unsent_bytes(&self) -> usize {
        let loads = self.served.overflows().chain([&self.outbox]).map(Queue::load);
        loads.map(|load| load.bytes + load.frames * FRAME_OVERHEAD).sum()
    }

    pub(crate) fn discard_output(&mut self) {
        self.served.discard_overflows();
        while self.next_output().is_some() {}
    }

    /// `None` once the call's answer has left the outbox.
    pub(crate) fn is_cancelled(&self, id: CallId) -> Option<bool> {
        self.served.is_cancelled(id)
    }

    /// Queues a frame that breaks the rules, for a test of the peer.
    pub(crate) fn forge(&mut self, mut frame: LinkFrame, is_call: bool) {
        if is_call {
            // Nobody waits for the answer, but it is no violation when it comes.
            let id = self.asked.begin();
            frame.header.call.set(id);
            self.asked.mark_sent(self.spec, &frame.header);
            self.asked.release(id);
        }
        self.outbox.push_reserved(frame);
    }

    #[cfg(feature = "tokio")]
    pub(crate) fn queued_frames(&self) -> usize {
        self.outbox.len()
    }

    #[inline]
    pub(crate) fn has_output(&self) -> bool {
        !self.outbox.is_empty()
    }

    /// The next frame to write. An answer frees its slot only here, so a peer that never reads
    /// cannot make answers pile up.
    #[inline(always)]
    pub(crate) fn next_output(&mut self) -> Option<LinkFrame> {
        let frame = self.outbox.pop()?;
        if frame.header.purpose == Purpose::Answer as u8 {
            self.served.free(frame.header.call.get());
        } else if frame.header.purpose != Purpose::Message as u8 {
            self.note_written(&frame.header);
        }
        Some(frame)
    }

    #[inline(never)]
    fn note_written(&mut self, header: &Header) {
        let id = header.call.get();
        match header.purpose() {
            Some(Purpose::Dropped | Purpose::Crossed | Purpose::Unsent) => self.served.free(id),
            Some(Purpose::Unsupported) => self.served.free_unsupported(),
            Some(Purpose::Item) => {
                if let Some(outflow) = self.served.outflow(id) {
                    outflow.note_written();
                }
            }
            Some(Purpose::Credit) => {
                if let Some(inflow) = self.asked.inflow(id) {
                    inflow.note_credit_written(header.count.get() as usize);
                }
            }
            _ => {}
        }
    }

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
    fn turn_away(&mut self, messages: &[Header], why: Purpose) {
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

    /// Fails each waiting call for whose tag `why` has an error.
    fn fail_backlog(&mut self, why: impl Fn(u16) -> Option<Error>) {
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
    fn send_backlog(&mut self) {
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

    #[inline]
    fn send_stamped(&mut self, mut frame: LinkFrame) {
        frame.header.count.set(self.here.count);
        self.outbox.push(frame);
    }
}
