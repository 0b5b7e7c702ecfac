//! The calls in flight, in each direction.
//!
//! Both ends apply [`has_slot`] to the same calls, so an honest caller never exceeds what the
//! server has reserved. A slot is held until the call's one answer, even after a cancellation.
//! Each [`Class`] has slots of its own.

use super::queue::{Load, Queue};
use super::slots::Slots;
use super::streams::{Inflow, Outflow};
use super::uploads::{LAST_CALL, is_upload};
use crate::session::spec::{PING, Spec};
use crate::session::violation::Offence;
use crate::wire::EncodeError;
use crate::wire::frame::{Header, LinkFrame, Purpose};
use crate::{Error, Untrusted};

/// The weight in bytes of unanswered calls at which the next one waits.
const CALL_WINDOW: usize = 16 << 20;

/// Numbers one side's calls on one link, from 1.
pub(crate) type CallId = u64;

/// The kinds of call that have separate slots. Streams may last for ever, and a ping must get past
/// a server whose slots are all taken.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    Call,
    Stream,
    Ping,
    /// It has no limit of its own, since it lasts no longer than its call.
    Upload,
}

impl Class {
    #[inline]
    pub(super) fn of(spec: &Spec, tag: u16) -> Self {
        match tag {
            PING => Self::Ping,
            _ if spec.message(tag).is_stream => Self::Stream,
            _ => Self::Call,
        }
    }
}

type ByClass<T> = [T; 4];

#[inline]
fn has_slot(spec: &Spec, in_flight: Load) -> bool {
    in_flight.is_below(Load { frames: spec.max_calls(), bytes: CALL_WINDOW })
}

pub(crate) type Answer = Result<LinkFrame, Box<Error>>;

#[derive(Debug)]
enum Stage {
    Sent { tag: u16, class: Class, weight: usize, is_wanted: bool },
    Settled(Answer),
}

/// The calls that this side has made, and the uploads that it receives.
#[derive(Debug, Default)]
pub(super) struct OutgoingCalls {
    /// A call that waits to be sent has none yet.
    calls: Slots<Stage>,
    /// For each stream that has been sent and is still wanted.
    streams: Slots<Inflow>,
    in_flight: ByClass<Load>,
    last: CallId,
}

impl OutgoingCalls {
    #[inline]
    pub(super) fn begin(&mut self) -> CallId {
        self.last += 1;
        self.last
    }

    pub(super) fn last(&self) -> CallId {
        self.last
    }

    #[inline]
    pub(super) fn has_slot(&self, spec: &Spec, class: Class) -> bool {
        has_slot(spec, self.in_flight[class as usize])
    }

    pub(super) fn any_in_flight(&self) -> bool {
        self.in_flight.iter().any(|load| load.frames > 0)
    }

    #[inline(always)]
    pub(super) fn mark_sent(&mut self, spec: &Spec, call: &Header) {
        let (weight, class) = (call.weight(), Class::of(spec, call.tag.get()));
        self.in_flight[class as usize].add(weight);
        if class == Class::Stream {
            self.streams.insert(call.call.get(), Inflow::default());
        }
        let tag = call.tag.get();
        self.calls.insert(call.call.get(), Stage::Sent { tag, class, weight, is_wanted: true });
    }

    /// Awaits an upload's items. `false` means that its number is in use.
    pub(super) fn open_upload(&mut self, id: CallId, tag: u16) -> bool {
        let (class, is_new) = (Class::Upload, self.calls.get(id).is_none());
        if is_new {
            self.in_flight[class as usize].add(0);
            self.streams.insert(id, Inflow::of_upload());
            self.calls.insert(id, Stage::Sent { tag, class, weight: 0, is_wanted: true });
        }
        is_new
    }

    /// Fails an upload that has not ended, and says whether there was one.
    pub(super) fn cut_off(&mut self, id: CallId) -> bool {
        let Some(stage @ &mut Stage::Sent { is_wanted, .. }) = self.calls.get_mut(id) else {
            return false;
        };
        self.in_flight[Class::Upload as usize].remove(0);
        *stage = Stage::Settled(Err(Error::Cancelled.into()));
        if !is_wanted {
            self.calls.remove(id);
        }
        true
    }

    pub(super) fn tag_in_flight(&self, id: CallId) -> Option<u16> {
        let &Stage::Sent { tag, .. } = self.calls.get(id)? else { return None };
        Some(tag)
    }

    pub(super) fn has_failed(&self, id: CallId) -> bool {
        matches!(self.calls.get(id), Some(Stage::Settled(Err(_))))
    }

    /// Fails a call that was never sent.
    pub(super) fn refuse(&mut self, id: CallId, error: Error) {
        self.calls.insert(id, Stage::Settled(Err(error.into())));
    }

    /// Matches an answer or an item from the peer to its call. An answer frees the slot.
    #[inline]
    pub(super) fn settle(&mut self, spec: &Spec, answer: LinkFrame) -> Result<(), Offence> {
        let (id, answered) = (answer.header.call.get(), answer.header.tag.get());
        let Some(stage @ &mut Stage::Sent { tag, class, weight, is_wanted }) =
            self.calls.get_mut(id)
        else {
            return if is_upload(id) { Ok(()) } else { Err(Offence::UnaskedAnswer(id)) };
        };
        if answered != tag {
            return Err(Offence::WrongAnswer {
                asked: spec.message(tag).name,
                answered: spec.message(answered).name,
            });
        }
        if answer.header.purpose() == Some(Purpose::Item) {
            // The items of a stream that was cancelled are dropped here.
            let is_due = matches!(class, Class::Stream | Class::Upload)
                && self.streams.get_mut(id).is_none_or(|stream| stream.accept(answer));
            return if is_due {
                Ok(())
            } else {
                Err(Offence::UnwantedItem(spec.message(tag).name))
            };
        }
        self.in_flight[class as usize].remove(weight);
        if is_wanted {
            let is_answer = answer.header.purpose == Purpose::Answer as u8;
            *stage =
                Stage::Settled(if is_answer { Ok(answer) } else { Err(failure(spec, &answer)) });
        } else {
            self.calls.remove(id);
        }
        Ok(())
    }

    #[inline]
    pub(super) fn is_settled(&self, id: CallId) -> bool {
        matches!(self.calls.get(id), Some(Stage::Settled(_)))
    }

    #[inline]
    pub(super) fn inflow(&mut self, id: CallId) -> Option<&mut Inflow> {
        self.streams.get_mut(id)
    }

    pub(super) fn has_item(&self, id: CallId) -> bool {
        self.streams.get(id).is_some_and(Inflow::has_item)
    }

    #[inline(always)]
    pub(super) fn take_answer(&mut self, id: CallId) -> Option<Answer> {
        let is_settled = |stage: &mut Stage| matches!(stage, Stage::Settled(_));
        let Stage::Settled(answer) = self.calls.remove_if(id, is_settled)? else { return None };
        self.streams.remove(id);
        Some(answer)
    }

    /// Ends the caller's interest in a call, and says what that leaves to do.
    #[inline]
    pub(super) fn release(&mut self, id: CallId) -> Released {
        if let Some(answer) = self.take_answer(id) {
            return Released::Settled(answer);
        }
        self.streams.remove(id);
        let Some(Stage::Sent { tag, is_wanted, .. }) = self.calls.get_mut(id) else {
            return Released::Unsent;
        };
        *is_wanted = false;
        Released::InFlight { tag: *tag }
    }
}

#[cold]
fn failure(spec: &Spec, answer: &LinkFrame) -> Box<Error> {
    Box::new(match answer.header.purpose() {
        Some(Purpose::Crossed) => Error::Crossed,
        Some(Purpose::Unsent) => EncodeError::new(Untrusted::from(&answer.body[..])).into(),
        Some(Purpose::Unsupported) => {
            Error::Unsupported { message: spec.message(answer.header.tag.get()).name }
        }
        _ if is_upload(answer.header.call.get()) => Error::Cancelled,
        _ => Error::Dropped,
    })
}

pub(super) enum Released {
    Unsent,
    InFlight { tag: u16 },
    Settled(Answer),
}

#[derive(Debug)]
struct Slot {
    weight: usize,
    class: Class,
    is_cancelled: bool,
    outflow: Option<Box<Outflow>>,
}

/// The peer's calls whose answers have not left yet, and the uploads that this side sends.
#[derive(Debug, Default)]
pub(super) struct IncomingCalls {
    slots: Slots<Slot>,
    in_flight: ByClass<Load>,
    /// The last call number in each class. It is kept by class, since a call can overtake one of
    /// another class that waits for a slot.
    last: ByClass<CallId>,
    /// Calls that only the peer's version has, and whose class is unknown.
    unsupported: usize,
}

impl IncomingCalls {
    #[inline]
    pub(super) fn admit(&mut self, spec: &Spec, call: &Header) -> Result<(), Offence> {
        let (id, weight, class) = (call.call.get(), call.weight(), Class::of(spec, call.tag.get()));
        if id <= self.last[class as usize] || id > LAST_CALL || self.slots.get(id).is_some() {
            return Err(Offence::CallNumber(id));
        }
        if !has_slot(spec, self.in_flight[class as usize]) {
            return Err(Offence::TooManyCalls(spec.message(call.tag.get()).name));
        }
        self.last[class as usize] = id;
        self.in_flight[class as usize].add(weight);
        let outflow = (class == Class::Stream).then(Box::default);
        self.slots.insert(id, Slot { weight, class, is_cancelled: false, outflow });
        Ok(())
    }

    pub(super) fn open_upload(&mut self, id: CallId) {
        let (class, outflow) = (Class::Upload, Some(Box::new(Outflow::of_upload())));
        self.in_flight[class as usize].add(0);
        self.slots.insert(id, Slot { weight: 0, class, is_cancelled: false, outflow });
    }

    /// The highest number that the peer has given a call.
    pub(super) fn last(&self) -> CallId {
        self.last.into_iter().max().unwrap_or(0)
    }

    pub(super) fn admit_unsupported(&mut self, spec: &Spec) -> Result<(), Offence> {
        self.unsupported += 1;
        if self.unsupported > spec.max_calls().saturating_mul(2) {
            return Err(Offence::Framing("more unknown calls than it may have in flight"));
        }
        Ok(())
    }

    pub(super) fn free_unsupported(&mut self) {
        self.unsupported = self.unsupported.saturating_sub(1);
    }

    /// `None` means that the call was answered while the peer's frame was on its way, which is
    /// legal.
    fn slot_for(&mut self, id: CallId) -> Result<Option<&mut Slot>, Offence> {
        if id > self.last() && !is_upload(id) {
            return Err(Offence::CallNumber(id));
        }
        Ok(self.slots.get_mut(id))
    }

    /// Marks a call as cancelled. `false` means that it was already cancelled or answered.
    pub(super) fn cancel(&mut self, id: CallId) -> Result<bool, Offence> {
        Ok(self.slot_for(id)?.is_some_and(|slot| !std::mem::replace(&mut slot.is_cancelled, true)))
    }

    pub(super) fn credit(&mut self, id: CallId, count: u64) -> Result<(), Offence> {
        let is_due =
            |slot: &mut Slot| slot.outflow.as_mut().is_some_and(|outflow| outflow.credit(count));
        if self.slot_for(id)?.is_none_or(is_due) { Ok(()) } else { Err(Offence::FalseCredit(id)) }
    }

    pub(super) fn has_room_for_item(&self, id: CallId, weight: usize) -> bool {
        let outflow = self.slots.get(id).and_then(|slot| slot.outflow.as_deref());
        outflow.is_some_and(|outflow| outflow.has_room(weight))
    }

    #[inline]
    pub(super) fn outflow(&mut self, id: CallId) -> Option<&mut Outflow> {
        self.slots.get_mut(id)?.outflow.as_deref_mut()
    }

    /// The overflow of each stream.
    pub(super) fn overflows(&self) -> impl Iterator<Item = &Queue> {
        self.slots.values().filter_map(|slot| Some(&slot.outflow.as_ref()?.overflow))
    }

    pub(super) fn discard_overflows(&mut self) {
        for outflow in self.slots.values_mut().filter_map(|slot| slot.outflow.as_mut()) {
            outflow.overflow = Queue::default();
        }
    }

    /// `None` once the call's answer has left the outbox.
    pub(super) fn is_cancelled(&self, id: CallId) -> Option<bool> {
        self.slots.get(id).map(|slot| slot.is_cancelled)
    }

    #[inline]
    pub(super) fn free(&mut self, id: CallId) {
        if let Some(slot) = self.slots.remove(id) {
            self.in_flight[slot.class as usize].remove(slot.weight);
        }
    }
}
