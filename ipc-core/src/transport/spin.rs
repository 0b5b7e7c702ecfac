//! A short spin before sleeping, kept up only while it pays.

use std::hint::spin_loop;
use std::time::{Duration, Instant};

/// Long enough to outlast a sleeping peer's wake-up, or two idle sides would never both be awake.
const LONGEST: Duration = Duration::from_micros(50);

/// Looks for news between two looks at the clock.
const LOOKS: u32 = 32;

/// Waits that go straight to sleep, at most, between two tries. On one core, where a spin cannot
/// pay, that spreads its cost to 0.05 microseconds a wait.
const MAX_REST: u16 = 1024;

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Spin {
    rest: u16,
    rest_left: u16,
}

impl Spin {
    /// Whether this wait should spin.
    #[inline]
    pub(crate) fn is_due(&mut self) -> bool {
        let is_due = self.rest_left == 0;
        self.rest_left = self.rest_left.saturating_sub(1);
        is_due
    }

    /// Spins until `has_news`, or for [`LONGEST`]. Each miss doubles the rest before the next try.
    #[inline]
    pub(crate) fn until(&mut self, mut has_news: impl FnMut() -> bool) {
        let mut started = None;
        loop {
            for _ in 0..LOOKS {
                if has_news() {
                    self.rest /= 2;
                    return;
                }
                spin_loop();
            }
            if started.get_or_insert_with(Instant::now).elapsed() > LONGEST {
                self.rest_left = self.rest;
                self.rest = (self.rest * 2 + 1).min(MAX_REST);
                return;
            }
        }
    }
}
