//! The handshake that lets one side of a ring sleep without missing the other's progress.
//!
//! The side that sleeps sets its flag and then reads the cursor. The other side advances the cursor
//! and then reads the flag. Each has a full fence between its two steps, so at least one of them
//! sees the other's write.

use std::sync::atomic::{AtomicU64, Ordering, fence};

/// An atomic word in shared memory. It is a trait so that tests can substitute loom's atomics.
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

/// Explores the interleavings and reorderings of a mover and a sleeper.
#[cfg(test)]
mod model {
    use std::sync::atomic::Ordering;

    use loom::cell::Cell;
    use loom::sync::atomic::{AtomicU64, fence};
    use loom::sync::{Arc, Condvar, Mutex};

    use super::{Doorbell, Word};

    /// With two, a flag or a wake-up can be left over from the move before.
    const MOVES: usize = 2;

    /// In one run, unless `LOOM_MAX_PREEMPTIONS` says more. With no bound it takes half a minute.
    const PREEMPTIONS: usize = 4;

    word!(AtomicU64, fence);

    /// The control: the same word, without its fence.
    #[derive(Default)]
    struct Unfenced(AtomicU64);

    impl Word for Unfenced {
        fn load(&self, order: Ordering) -> u64 {
            self.0.load(order)
        }

        fn store(&self, value: u64, order: Ordering) {
            self.0.store(value, order);
        }

        fn take(&self) -> u64 {
            self.0.take()
        }

        fn fence() {}
    }

    #[derive(Default)]
    struct Socket {
        has_wake_up: bool,
        /// Lets the model report a sleeper that would sleep for ever.
        is_mover_done: bool,
    }

    #[derive(Default)]
    struct Ring<W> {
        cursor: W,
        asleep: W,
        /// Not atomic, so loom fails the model unless the cursor orders each read after its write.
        data: [Cell<bool>; MOVES],
        socket: Mutex<Socket>,
        readable: Condvar,
    }

    impl<W: Word> Ring<W> {
        fn doorbell(&self) -> Doorbell<'_, W> {
            Doorbell { cursor: &self.cursor, asleep: &self.asleep }
        }

        fn produce(&self) {
            for (slot, cursor) in self.data.iter().zip(1..) {
                slot.set(true);
                if self.doorbell().advance(cursor) {
                    self.socket.lock().unwrap().has_wake_up = true;
                    self.readable.notify_one();
                }
            }
            self.socket.lock().unwrap().is_mover_done = true;
            self.readable.notify_one();
        }

        /// `false` means that it fell asleep with data unread and no wake-up to come.
        fn consume(&self) -> bool {
            loop {
                let seen = self.doorbell().position();
                assert!(self.data[..seen as usize].iter().all(Cell::get));
                if seen == MOVES as u64 {
                    return true;
                }
                if self.doorbell().may_sleep(seen) && !self.sleep() {
                    return false;
                }
            }
        }

        fn sleep(&self) -> bool {
            let mut socket = self.socket.lock().unwrap();
            while !socket.has_wake_up && !socket.is_mover_done {
                socket = self.readable.wait(socket).unwrap();
            }
            std::mem::take(&mut socket.has_wake_up)
        }
    }

    fn explore<W: Word + Default + 'static>() {
        let mut model = loom::model::Builder::new();
        model.preemption_bound.get_or_insert(PREEMPTIONS);
        model.check(|| {
            let ring = Arc::new(Ring::<W>::default());
            let theirs = ring.clone();
            let mover = loom::thread::spawn(move || theirs.produce());
            let has_read_all = ring.consume();
            mover.join().unwrap();
            drop(ring);
            assert!(has_read_all, "a wake-up was lost");
        });
    }

    #[test]
    #[cfg_attr(windows, ignore = "a panic cannot unwind through loom's stacks")]
    fn no_wake_up_is_lost() {
        explore::<AtomicU64>();
    }

    #[test]
    #[cfg_attr(windows, ignore = "a panic cannot unwind through loom's stacks")]
    #[should_panic = "a wake-up was lost"]
    fn without_the_fences_a_wake_up_is_lost() {
        explore::<Unfenced>();
    }
}
