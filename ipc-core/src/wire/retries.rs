//! Bounds the time that serde spends trying the variants of `untagged` enums.
//!
//! Serde reads an `untagged`, `tag` or `flatten` type into a buffer of its own, and builds the value
//! from that. An `untagged` enum reads its part of the buffer again for each variant, so if it
//! contains itself the time can double with each level.
//!
//! All that this crate sees of that work is the error which serde makes for each variant that fails.
//! So the errors are counted. Serde would ignore one more, so the work is ended by unwinding.
//!
//! Two cases remain:
//!
//! - With no deadline, the time can grow with the square of a message's size if the enum is inside a
//!   `tag` or `flatten` type, or if more than two of its variants read the same contents.
//! - Under `panic = "abort"` there is no unwinding. A value that is about 24 levels deep is then refused
//!   before serde begins, but only if the enum is not inside a `tag` or `flatten` type.

use std::any::type_name;
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use super::budget::Exceeded;
use crate::sys::Deadline;

/// Variants that may fail for each value in a buffer. Few enums have more.
const FAILURES_PER_VALUE: usize = 64;

/// Variants that may fail beyond those, so that a small value may take a few levels of retries.
const SPARE_FAILURES: usize = 1 << 16;

/// For this many bytes of a message's limit on decoded size, a value may be read once more. That is
/// four passes over the largest buffer.
const BYTES_PER_READ: usize = 8;

thread_local! {
    /// The variants that have failed in the message that is being read, and how many may.
    static FAILURES: Cell<(usize, usize)> = const { Cell::new((0, usize::MAX)) };
    /// When to give up, and whether that has been [extended](Deadline::extended) yet.
    static DEADLINE: Cell<(Deadline, bool)> = const { Cell::new((Deadline::NEVER, false)) };
}

/// Whether `T` is serde's buffer. If serde renames it, a test fails.
#[inline]
pub(super) fn is_buffer<T>() -> bool {
    let name = type_name::<T>();
    name.starts_with("serde") && (name.ends_with("::Content<'_>") || name.ends_with("::Content"))
}

/// What serde has buffered of one message, which sets how many variants may fail.
#[derive(Debug, Clone, Default)]
pub(super) struct Retries {
    /// The level in the buffer of the next value, from 0.
    level: Cell<usize>,
    /// Whether the buffer that is being filled is an `untagged` enum's.
    is_untagged: Cell<bool>,
    values: Cell<usize>,
    /// Reads of values in such buffers if no variant fails, and so the most that one failure wastes.
    reads: Cell<usize>,
    /// Reads of those values if each level is read twice.
    doubled_reads: Cell<usize>,
    max_reads: usize,
    failures: Cell<usize>,
}

impl Retries {
    #[inline]
    pub(super) fn new(max_decoded: usize) -> Self {
        Self { max_reads: max_decoded / BYTES_PER_READ, ..Self::default() }
    }

    /// Counts a value that goes into a buffer, and gives its level there. `is_untagged` matters only
    /// for the outermost one.
    pub(super) fn enter(&self, is_untagged: bool) -> usize {
        let level = self.level.replace(self.level.get() + 1);
        if level == 0 {
            self.is_untagged.set(is_untagged);
        }
        self.values.update(|count| count + 1);
        if self.is_untagged.get() {
            self.reads.update(|count| count.saturating_add(level + 1));
            let doubled = 2usize.saturating_pow(level as u32);
            self.doubled_reads.update(|count| count.saturating_add(doubled));
        }
        level
    }

    /// Ends the value. After the outermost one, serde starts to try variants.
    pub(super) fn leave(&self) -> Result<(), Exceeded> {
        self.level.update(|level| level - 1);
        if self.level.get() == 0 {
            // Without unwinding, nothing could stop serde later.
            if cfg!(not(panic = "unwind")) && self.is_deep() {
                return Err(Exceeded::Retries);
            }
            FAILURES.set((FAILURES.get().0, self.max_failures()));
        }
        Ok(())
    }

    fn is_deep(&self) -> bool {
        self.doubled_reads.get() > self.max_reads
    }

    fn max_failures(&self) -> usize {
        let most = self.values.get().saturating_mul(FAILURES_PER_VALUE);
        let most = most.saturating_add(SPARE_FAILURES);
        if self.is_deep() { most.min(self.max_reads / self.reads.get()) } else { most }
    }

    /// Runs `read`, and ends it if too many variants fail.
    #[inline]
    pub(super) fn bound<T>(&self, read: impl FnOnce() -> T) -> Result<T, Exceeded> {
        let outer = FAILURES.replace((self.failures.get(), self.max_failures()));
        let outcome = catch_unwind(AssertUnwindSafe(read));
        self.failures.set(FAILURES.replace(outer).0);
        outcome.map_err(|panic| *panic.downcast().unwrap_or_else(|other| resume_unwind(other)))
    }
}

/// Counts an error that a type has made, inside [`Retries::bound`].
pub(super) fn count_failure() {
    let (failures, most) = FAILURES.get();
    FAILURES.set((failures.saturating_add(1), most));
    let limit = if failures > most {
        Exceeded::Retries
    } else if is_out_of_time() {
        Exceeded::Timeout
    } else {
        return;
    };
    if cfg!(panic = "unwind") {
        // Unlike a panic, this runs no hook and prints nothing.
        resume_unwind(Box::new(limit));
    }
}

/// A caller that was paused past its deadline still gets to read an answer that came in time.
fn is_out_of_time() -> bool {
    let (deadline, is_extended) = DEADLINE.get();
    let has_passed = deadline.has_passed();
    if has_passed && !is_extended {
        DEADLINE.set((deadline.extended(), true));
    }
    has_passed && is_extended
}

/// Runs `receive`, in which serde tries no more variants once `deadline` has passed.
pub(crate) fn until<T>(deadline: Deadline, receive: impl FnOnce() -> T) -> T {
    struct Restore((Deadline, bool));

    impl Drop for Restore {
        fn drop(&mut self) {
            DEADLINE.set(self.0);
        }
    }

    let _outer = Restore(DEADLINE.replace((deadline, false)));
    receive()
}

/// Like [`until`], for a future.
#[cfg(feature = "tokio")]
pub(crate) async fn until_async<F: Future>(deadline: Deadline, receive: F) -> F::Output {
    let mut receive = std::pin::pin!(receive);
    std::future::poll_fn(|context| until(deadline, || receive.as_mut().poll(context))).await
}
