//! The handshake that lets one side of a ring sleep without missing the other's progress.
//!
//! The sleeper raises its flag and then looks at the cursor; the mover moves the cursor and then
//! looks at the flag. A full fence in the middle of each means that at least one sees the other.

use std::sync::atomic::{AtomicU64, Ordering, fence};

/// A shared word. The model checker brings its own.
pub(super) trait Word {
    fn load(&self, order: Ordering) -> u64;
    fn store(&self, value: u64, order: Ordering);
    fn take(&self) -> u64;
    fn fence();
}

macro_rules! word {
    ($atomic:ty, $fence:path) => {
        impl Word for $atomic {
            #[inline]
            fn load(&self, order: Ordering) -> u64 {
                self.load(order)
            }

            #[inline]
            fn store(&self, value: u64, order: Ordering) {
                self.store(value, order);
            }

            #[inline]
            fn take(&self) -> u64 {
                self.swap(0, Ordering::Relaxed)
            }

            #[inline]
            fn fence() {
                $fence(Ordering::SeqCst);
            }
        }
    };
}

word!(AtomicU64, fence);

/// One side's cursor, and the flag of the side that waits for it to move.
pub(super) struct Doorbell<'a, W> {
    pub cursor: &'a W,
    pub asleep: &'a W,
}

impl<W: Word> Doorbell<'_, W> {
    /// Moves the cursor. `true` means that the other side must be woken.
    #[inline]
    pub(super) fn advance(&self, to: u64) -> bool {
        self.cursor.store(to, Ordering::Release);
        W::fence();
        self.asleep.load(Ordering::Relaxed) != 0 && self.asleep.take() != 0
    }

    #[inline]
    pub(super) fn position(&self) -> u64 {
        self.cursor.load(Ordering::Acquire)
    }

    /// Asks for a wake-up. `false` means that the cursor has already moved on from `seen`.
    pub(super) fn may_sleep(&self, seen: u64) -> bool {
        self.asleep.store(1, Ordering::Relaxed);
        W::fence();
        self.position() == seen
    }
}
