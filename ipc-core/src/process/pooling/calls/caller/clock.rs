//! Counts the child's time in one call. It stands still while the caller's own code runs.

use std::time::Duration;

use crate::sys::Deadline;

#[derive(Debug, Clone, Copy)]
pub(super) struct Clock {
    /// While it runs, when the time is up.
    pub deadline: Deadline,
    /// While it stands still, the time that is left.
    pub left: Duration,
    /// The time has been up once, and has been [extended](Deadline::extended).
    is_extended: bool,
}

impl Clock {
    #[inline]
    pub(super) fn new(timeout: Duration) -> Self {
        Self { deadline: Deadline::NEVER, left: timeout, is_extended: false }
    }

    /// Returns whether any time is left. A child that always answers at once never makes a wait time out.
    #[inline]
    pub(super) fn start(&mut self) -> bool {
        self.deadline = Deadline::after(self.left);
        !(self.left.is_zero() && self.is_extended)
    }

    #[inline]
    pub(super) fn stop(&mut self) {
        self.left = self.deadline.left();
        if self.left.is_zero() && self.extend() {
            self.left = self.deadline.left();
        }
    }

    /// For when the time is up. Returns whether there is some more.
    pub(super) fn extend(&mut self) -> bool {
        let is_first = !std::mem::replace(&mut self.is_extended, true);
        if is_first {
            self.deadline = self.deadline.extended();
        }
        is_first
    }
}
