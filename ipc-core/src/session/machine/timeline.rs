//! Where the session stands as of the last frame read, and enough history to judge a message that
//! *crossed* a change of state, which means that the state changed while it was on its way.
//!
//! A message's header has the count `c` of state changes that its sender had seen. The message is
//! delivered exactly when every state from `c` to the present one declares it. Two counts for each
//! message decide that, however long the session runs.

use crate::session::spec::{PING, Spec, StateId};
use crate::session::violation::Offence;

/// A state, and how many changes of state led to it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Place {
    pub state: StateId,
    pub count: u64,
}

impl Place {
    pub(super) fn then(self, state: StateId) -> Self {
        Self { state, count: self.count + 1 }
    }
}

/// The latest unbroken run of counts whose states declare a message.
#[derive(Debug, Clone, Copy)]
struct Run {
    first: u64,
    last: u64,
}

#[derive(Debug)]
pub(super) struct Timeline {
    spec: &'static Spec,
    now: Place,
    /// Indexed by tag. `None` until the session enters a state that declares the message.
    runs: Box<[Option<Run>]>,
    /// The lowest count that the peer can still truthfully claim.
    peer_has_seen: u64,
}

impl Timeline {
    pub(super) fn new(spec: &'static Spec) -> Self {
        let now = Place { state: spec.0.start, count: 0 };
        let mut timeline =
            Self { spec, now, runs: vec![None; spec.0.messages.len()].into(), peer_has_seen: 0 };
        timeline.enter(now);
        timeline
    }

    pub(super) fn now(&self) -> Place {
        self.now
    }

    #[inline(never)]
    pub(super) fn enter(&mut self, place: Place) {
        self.now = place;
        let count = place.count;
        for (run, message) in self.runs.iter_mut().zip(self.spec.0.messages) {
            if message.is_declared_in(place.state) {
                let first = run.filter(|run| run.last + 1 == count).map_or(count, |run| run.first);
                *run = Some(Run { first, last: count });
            }
        }
    }

    /// Whether every state from `count` to the present one declares the message.
    pub(super) fn declared_since(&self, tag: u16, count: u64) -> bool {
        tag == PING
            || self.runs[usize::from(tag)]
                .is_some_and(|run| run.first <= count && run.last == self.now.count)
    }

    /// Checks a message from the peer, and applies its change of state if it is a step. `false`
    /// means that it crossed a change of state, and must not be delivered.
    #[inline]
    pub(super) fn admit(&mut self, tag: u16, count: u64) -> Result<bool, Offence> {
        let message = self.spec.message(tag);
        let miscounted = |problem| Offence::Count { message: message.name, count, problem };
        if count > self.now.count {
            return Err(miscounted("is ahead of the session"));
        }
        if count < self.peer_has_seen {
            return Err(miscounted("went backwards"));
        }
        // A step cannot cross anything: its sender alone moves the state.
        let since = if message.is_step() { self.now.count } else { count };
        if self.runs[usize::from(tag)].is_none_or(|run| run.last < since) {
            return Err(Offence::Illegal(message.name));
        }
        if count < since {
            return Err(miscounted("is behind the session"));
        }
        self.peer_has_seen = count;
        if let Some(next) = message.leaves(self.now.state) {
            self.enter(self.now.then(next));
            self.peer_has_seen = self.now.count;
            return Ok(true);
        }
        Ok(self.declared_since(tag, count))
    }
}
