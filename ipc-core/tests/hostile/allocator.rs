//! Counts each thread's heap, so that tests can bound it while others run beside them.

#![expect(unsafe_code, reason = "an allocator is an unsafe trait")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

thread_local! {
    /// Signed, because a thread can free what another allocated.
    static LIVE: Cell<isize> = const { Cell::new(0) };
    static PEAK: Cell<isize> = const { Cell::new(0) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn count(freed: usize, taken: usize) {
    LIVE.set(LIVE.get().saturating_sub_unsigned(freed).saturating_add_unsigned(taken));
    PEAK.set(PEAK.get().max(LIVE.get()));
}

// SAFETY: every call goes to `System` unchanged, and the counters neither allocate nor unwind.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(0, layout.size());
        // SAFETY: the caller's promises are the ones that `System` needs.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        count(layout.size(), 0);
        // SAFETY: as in `alloc`, and `block` came from `System`.
        unsafe { System.dealloc(block, layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        count(layout.size(), size);
        // SAFETY: as in `dealloc`.
        unsafe { System.realloc(block, layout, size) }
    }
}

/// What some work did to this thread's heap, in bytes.
#[derive(Debug)]
pub(crate) struct Usage {
    pub peak: usize,
}

pub(crate) fn measure<T>(work: impl FnOnce() -> T) -> (T, Usage) {
    let before = LIVE.get();
    PEAK.set(before);
    let outcome = work();
    (outcome, Usage { peak: usize::try_from(PEAK.get() - before).unwrap_or(0) })
}

/// The bytes that dropping `value` gives back.
pub(crate) fn held_by<T>(value: T) -> isize {
    let before = LIVE.get();
    drop(value);
    before - LIVE.get()
}

#[test]
fn memory_counts_even_if_it_is_never_touched() {
    let ((), usage) = measure(|| drop(std::hint::black_box(Vec::<u8>::with_capacity(1 << 20))));
    assert_eq!(usage.peak, 1 << 20);
    assert_eq!(held_by(std::hint::black_box(Vec::<u8>::with_capacity(99))), 99);
}
