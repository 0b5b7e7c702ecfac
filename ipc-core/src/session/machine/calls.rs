//! The calls in flight, in each direction.
//!
//! Both ends apply [`has_slot`] to the same calls, so an honest caller never exceeds what the
//! server has reserved. A slot is held until the call's one answer, even after a cancellation.

use std::collections::BTreeMap;

use super::queue::Load;
use crate::Error;
use crate::session::spec::Spec;
use crate::session::violation::Offence;
use crate::wire::frame::{Header, LinkFrame, Purpose};

/// The weight in bytes of unanswered calls at which the next one waits.
const CALL_WINDOW: usize = 16 << 20;

/// Numbers one side's calls on one link, from 1.
pub(crate) type CallId = u64;

fn has_slot(spec: &Spec, in_flight: Load) -> bool {
    in_flight.is_below(Load { frames: spec.max_calls(), bytes: CALL_WINDOW })
}

#[derive(Debug)]
enum Stage {
    /// Not sent yet, for want of a slot.
    Queued,
    Sent {
        tag: u16,
        weight: usize,
        is_wanted: bool,
    },
    Settled(Result<LinkFrame, Error>),
}

/// The calls that this side has made.
#[derive(Debug, Default)]
pub(super) struct Asked {
    calls: BTreeMap<CallId, Stage>,
    in_flight: Load,
    last: CallId,
}

impl Asked {
    pub(super) fn begin(&mut self) -> CallId {
        self.last += 1;
        self.calls.insert(self.last, Stage::Queued);
        self.last
    }

    pub(super) fn has_slot(&self, spec: &Spec) -> bool {
        has_slot(spec, self.in_flight)
    }

    pub(super) fn any_in_flight(&self) -> bool {
        self.in_flight.frames > 0
    }

    pub(super) fn mark_sent(&mut self, call: &Header) {
        let weight = call.weight();
        self.in_flight.add(weight);
        self.calls
            .insert(call.call.get(), Stage::Sent { tag: call.tag.get(), weight, is_wanted: true });
    }

    /// Fails a call that was never sent.
    pub(super) fn refuse(&mut self, id: CallId, error: Error) {
        self.calls.insert(id, Stage::Settled(Err(error)));
    }

    /// Matches an answer from the peer to its call, and frees the slot.
    pub(super) fn settle(&mut self, spec: &Spec, answer: LinkFrame) -> Result<(), Offence> {
        let (id, answered) = (answer.header.call.get(), answer.header.tag.get());
        let Some(stage @ &mut Stage::Sent { tag, weight, is_wanted }) = self.calls.get_mut(&id)
        else {
            return Err(Offence::UnaskedAnswer(id));
        };
        if answered != tag {
            return Err(Offence::WrongAnswer {
                asked: spec.message(tag).name,
                answered: spec.message(answered).name,
            });
        }
        self.in_flight.remove(weight);
        if is_wanted {
            *stage = Stage::Settled(match answer.header.purpose() {
                Some(Purpose::Answer) => Ok(answer),
                Some(Purpose::Crossed) => Err(Error::Crossed),
                _ => Err(Error::Dropped),
            });
        } else {
            self.calls.remove(&id);
        }
        Ok(())
    }

    pub(super) fn is_settled(&self, id: CallId) -> bool {
        matches!(self.calls.get(&id), Some(Stage::Settled(_)))
    }

    /// Ends the caller's interest in a call, and says what that leaves to do.
    pub(super) fn release(&mut self, id: CallId) -> Released {
        match self.calls.remove(&id) {
            Some(Stage::Sent { tag, weight, .. }) => {
                self.calls.insert(id, Stage::Sent { tag, weight, is_wanted: false });
                Released::InFlight { tag }
            }
            Some(Stage::Settled(answer)) => Released::Settled(answer),
            Some(Stage::Queued) | None => Released::Unsent,
        }
    }
}

pub(super) enum Released {
    Unsent,
    InFlight { tag: u16 },
    Settled(Result<LinkFrame, Error>),
}

#[derive(Debug)]
struct Slot {
    weight: usize,
    is_cancelled: bool,
}

/// The peer's calls whose answers have not left yet.
#[derive(Debug, Default)]
pub(super) struct Served {
    slots: BTreeMap<CallId, Slot>,
    in_flight: Load,
    last: CallId,
}

impl Served {
    pub(super) fn admit(&mut self, spec: &Spec, call: &Header) -> Result<(), Offence> {
        let (id, weight) = (call.call.get(), call.weight());
        if id <= self.last {
            return Err(Offence::CallNumber(id));
        }
        if !has_slot(spec, self.in_flight) {
            return Err(Offence::TooManyCalls(spec.message(call.tag.get()).name));
        }
        self.last = id;
        self.in_flight.add(weight);
        self.slots.insert(id, Slot { weight, is_cancelled: false });
        Ok(())
    }

    /// Says whether this is news. A cancellation may have crossed the answer, which is legal.
    pub(super) fn cancel(&mut self, id: CallId) -> Result<bool, Offence> {
        if id > self.last {
            return Err(Offence::CallNumber(id));
        }
        Ok(self
            .slots
            .get_mut(&id)
            .is_some_and(|slot| !std::mem::replace(&mut slot.is_cancelled, true)))
    }

    pub(super) fn is_cancelled(&self, id: CallId) -> bool {
        self.slots.get(&id).is_none_or(|slot| slot.is_cancelled)
    }

    pub(super) fn free(&mut self, id: CallId) {
        if let Some(slot) = self.slots.remove(&id) {
            self.in_flight.remove(slot.weight);
        }
    }
}
