//! The calls that a warden has let continue, and that may not have had their effect yet.
//!
//! A listener never learns that a call has returned. That is known once the same thread makes another,
//! and is assumed after [`CALL_TIME`].

use std::time::{Duration, Instant};

use nix::unistd::Pid;

/// How long a call that was let through may take to have its effect.
const CALL_TIME: Duration = Duration::from_secs(1);

#[derive(Debug)]
pub(super) struct PendingCall<T> {
    pub thread: Pid,
    pub value: T,
    since: Instant,
}

/// At most one for each thread, if that is [settled](Self::settle) before its next call is added.
#[derive(Debug, Default)]
pub(super) struct PendingCalls<T>(Vec<PendingCall<T>>);

impl<T> PendingCalls<T> {
    pub(super) fn add(&mut self, thread: Pid, value: T) {
        self.0.push(PendingCall { thread, value, since: Instant::now() });
    }

    /// Takes out those that have returned: the old ones, and that of `thread`.
    pub(super) fn settle(&mut self, thread: Option<Pid>) -> Vec<T> {
        let has_returned = |call: &mut PendingCall<T>| {
            Some(call.thread) == thread || call.since.elapsed() > CALL_TIME
        };
        self.0.extract_if(.., has_returned).map(|call| call.value).collect()
    }

    /// Drops the call of `thread`, whose effect has been seen.
    pub(super) fn forget(&mut self, thread: Pid) {
        self.0.retain(|call| call.thread != thread);
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &PendingCall<T>> {
        self.0.iter()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
