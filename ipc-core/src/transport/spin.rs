//! A short spin before sleeping, used only while it keeps succeeding.
//!
//! When spinning fails, the peer may be waiting for this very core. Yielding the core is then
//! tried, with the same kind of backoff, since it costs less than sleeping and being woken.

use std::hint::spin_loop;
use std::thread;
use std::time::{Duration, Instant};

/// Long enough to outlast a sleeping peer's wake-up, or two idle sides would never both be awake. It
/// also outlasts the copying of 1 MiB.
const LONGEST: Duration = Duration::from_micros(100);

/// How many times a spin calls `has_news` between two readings of the clock.
const LOOKS: u32 = 32;

/// The longest rest: how many waits go straight to sleep between two spins. On one core, where a
/// spin cannot succeed, this spreads its cost to 0.1 microseconds a wait.
const MAX_SPIN_REST: u16 = 1024;

/// A link's first waits are for a peer that is starting, and which could use this core.
const FIRST_REST: u16 = 4;

/// Yielding is tried once the rest between spins has grown to this many waits.
const YIELD_FROM: u16 = 64;

/// The longest rest between two yields, in waits. It is longer, since a yield to other work can
/// cost milliseconds.
const MAX_YIELD_REST: u16 = 16 << 10;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Spin {
    spinning: Backoff,
    yielding: Backoff,
    is_spin_due: bool,
}

impl Default for Spin {
    fn default() -> Self {
        let spinning = Backoff { rest: 0, rest_left: FIRST_REST };
        Self { spinning, yielding: Backoff::default(), is_spin_due: false }
    }
}

#[derive(Debug, Clone, Copy, Default)]
struct Backoff {
    rest: u16,
    rest_left: u16,
}

impl Backoff {
    #[inline]
    fn is_due(&mut self) -> bool {
        let is_due = self.rest_left == 0;
        self.rest_left = self.rest_left.saturating_sub(1);
        is_due
    }

    #[inline]
    fn hit(&mut self) {
        self.rest /= 2;
    }

    fn miss(&mut self, growth: u16, max_rest: u16) {
        self.rest_left = self.rest;
        self.rest = self.rest.saturating_mul(growth).saturating_add(1).min(max_rest);
    }
}

impl Spin {
    /// Whether this wait should start with [`until`](Self::until).
    #[inline]
    pub(crate) fn is_due(&mut self) -> bool {
        self.is_spin_due = self.spinning.is_due();
        self.is_spin_due || (self.spinning.rest >= YIELD_FROM && self.yielding.is_due())
    }

    /// Waits until `has_news`, or for about [`LONGEST`]. Each miss lengthens the rest before the next try.
    #[inline]
    pub(crate) fn until(&mut self, mut has_news: impl FnMut() -> bool) {
        if !self.is_spin_due {
            return self.give_way(has_news);
        }
        let mut started = None;
        loop {
            for _ in 0..LOOKS {
                if has_news() {
                    return self.spinning.hit();
                }
                spin_loop();
            }
            if started.get_or_insert_with(Instant::now).elapsed() > LONGEST {
                return self.spinning.miss(2, MAX_SPIN_REST);
            }
        }
    }

    fn give_way(&mut self, mut has_news: impl FnMut() -> bool) {
        let started = Instant::now();
        // The scheduler may pick this thread again, until it has had its share.
        loop {
            thread::yield_now();
            if started.elapsed() > LONGEST {
                return self.yielding.miss(8, MAX_YIELD_REST);
            } else if has_news() {
                return self.yielding.hit();
            }
        }
    }
}
