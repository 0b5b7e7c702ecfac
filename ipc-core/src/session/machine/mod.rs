//! The rules of a session, without I/O or a clock: frames in, frames out.
//!
//! Reading pauses only for a step or an event that the inbox has no room for. Notices merge, and calls,
//! items and answers have reserved room, so two peers that both keep reading cannot block each other.

mod asking;
mod calls;
mod delivery;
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
use calls::{IncomingCalls, OutgoingCalls};
use queue::{Load, Queue};
pub(crate) use timeline::Place;
use timeline::Timeline;
pub(crate) use uploads::{is_upload, upload_of};

use super::shapes::Shapes;
use super::spec::{PING, SizeLimit, Spec, StateId};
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
    pub(crate) fn forget_settled(&mut self) {
        self.settled.clear();
    }

    pub(crate) fn drain_settled(&mut self) -> impl Iterator<Item = CallId> {
        self.settled.drain(..)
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
    fn send_stamped(&mut self, mut frame: LinkFrame) {
        frame.header.count.set(self.here.count);
        self.outbox.push(frame);
    }
}
