//! The threads and tasks that wait for something to change on a link.

use std::collections::BTreeMap;
use std::task::Waker;

use smallvec::SmallVec;

use crate::session::machine::{CallId, is_upload};

pub(super) type Wakers = SmallVec<[Waker; 2]>;

/// This avoids `HashMap`. Creating one in a zygote would seed std's random hash keys there, and
/// every hash map in all its children would then inherit that seed.
#[derive(Debug, Default)]
pub(crate) struct Waiters {
    any_change: Wakers,
    /// Kept apart, so that one answer does not wake ten thousand callers.
    calls: BTreeMap<CallId, Waker>,
    /// Those who wait for one of the peer's calls to be cancelled or given credit, kept apart likewise.
    replies: BTreeMap<CallId, Wakers>,
    /// To be woken once the link is unlocked, because a waker runs foreign code.
    due: Wakers,
}

impl Waiters {
    pub(crate) fn add(&mut self, waker: &Waker) {
        add_once(&mut self.any_change, waker);
    }

    pub(super) fn remove(&mut self, waker: &Waker) {
        self.any_change.retain(|known| !known.will_wake(waker));
    }

    pub(crate) fn add_for_call(&mut self, call: CallId, waker: &Waker) {
        self.calls.insert(call, waker.clone());
    }

    #[inline]
    pub(crate) fn remove_call(&mut self, call: CallId) -> Option<Waker> {
        if self.calls.is_empty() { None } else { self.calls.remove(&call) }
    }

    pub(crate) fn add_for_reply(&mut self, call: CallId, waker: &Waker) {
        add_once(self.replies.entry(call).or_default(), waker);
    }

    /// The peer's call has been cancelled, given credit or answered.
    #[inline]
    pub(crate) fn notify_reply(&mut self, call: CallId) {
        if !self.replies.is_empty() {
            std::hint::cold_path();
            self.due.extend(self.replies.remove(&call).into_iter().flatten());
        }
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.any_change.is_empty() && self.calls.is_empty() && self.replies.is_empty()
    }

    #[inline]
    pub(super) fn notify(&mut self) {
        if !self.any_change.is_empty() {
            self.due.append(&mut self.any_change);
        }
    }

    #[inline]
    pub(super) fn notify_call(&mut self, call: CallId) {
        let waker = self.remove_call(call);
        self.due.extend(waker);
        if is_upload(call) {
            self.notify_reply(call);
        }
    }

    pub(super) fn notify_all_calls(&mut self) {
        self.due.extend(std::mem::take(&mut self.calls).into_values());
    }

    pub(super) fn notify_everyone(&mut self) {
        self.notify();
        self.notify_all_calls();
        self.due.extend(std::mem::take(&mut self.replies).into_values().flatten());
    }

    #[inline]
    pub(super) fn has_due(&self) -> bool {
        !self.due.is_empty()
    }

    pub(super) fn take_due(&mut self) -> Wakers {
        std::mem::take(&mut self.due)
    }
}

fn add_once(wakers: &mut Wakers, waker: &Waker) {
    if !wakers.iter().any(|known| known.will_wake(waker)) {
        wakers.push(waker.clone());
    }
}
