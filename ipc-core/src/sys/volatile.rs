//! Mapped memory that a peer can write at any moment. No reference to plain bytes points into it, unless
//! that peer is this process's parent.

use std::arch::asm;
use std::borrow::Cow;
use std::ptr::NonNull;
use std::sync::atomic::AtomicU64;
use std::{ptr, slice};

use super::{Control, HEAD, LINE};

/// Owns a range of addresses that starts a page. It gives no access to them. Each system makes and drops it.
#[derive(Debug)]
pub(super) struct Mapping {
    pub start: NonNull<u8>,
    pub length: usize,
}

// SAFETY: a mapping belongs to the process, not to a thread.
unsafe impl Send for Mapping {}
// SAFETY: the types around it decide what `&self` may do with the memory.
unsafe impl Sync for Mapping {}

/// Every method panics on a range outside the mapping. Callers derive ranges from their own state.
#[derive(Debug)]
pub(crate) struct Volatile<const WRITABLE: bool>(pub(super) Mapping);

impl<const WRITABLE: bool> Volatile<WRITABLE> {
    /// A racing peer can garble the copy, but cannot change it afterwards.
    #[inline]
    pub(crate) fn copy_out(&self, offset: usize, into: &mut [u8]) {
        let from = self.range(offset, into.len());
        // SAFETY: `from` is mapped for that length, and `into` cannot overlap it, because no
        // `&mut` points into this mapping. Any bytes are valid `u8`s. Rust has no
        // atomic `memcpy`, so the empty `asm!` stands in for one: it may have changed `into` as
        // far as the compiler knows, which therefore cannot read the source again in its place.
        unsafe {
            ptr::copy_nonoverlapping(from, into.as_mut_ptr(), into.len());
            asm!("/* {0} */", in(reg) into.as_mut_ptr(), options(nostack, preserves_flags));
        }
    }

    #[inline]
    fn range(&self, offset: usize, length: usize) -> *mut u8 {
        assert!(
            offset.checked_add(length).is_some_and(|end| end <= self.0.length),
            "outside the mapping"
        );
        self.0.start.as_ptr().wrapping_add(offset)
    }
}

impl Volatile<false> {
    /// The first `length` bytes, of memory that only this process's parent can write.
    pub(crate) fn lent_by_parent(&self, length: usize) -> Cow<'_, [u8]> {
        // SAFETY: the range is mapped. A parent could change any of its child's memory, so the
        // child relies on it anyway, and it leaves these bytes alone until their call is answered.
        Cow::Borrowed(unsafe { slice::from_raw_parts(self.range(0, length), length) })
    }
}

impl Volatile<true> {
    #[inline]
    pub(crate) fn copy_in(&self, offset: usize, from: &[u8]) {
        let into = self.range(offset, from.len());
        // SAFETY: `into` is mapped and writable for that length, and `from` cannot overlap it.
        unsafe { ptr::copy_nonoverlapping(from.as_ptr(), into, from.len()) };
    }

    /// The word that starts a cache line.
    #[inline]
    pub(crate) fn word(&self, offset: usize) -> &AtomicU64 {
        // SAFETY: it is in bounds, aligned and writable, and any value is valid.
        unsafe { AtomicU64::from_ptr(self.block::<LINE>(offset).cast()) }
    }

    #[inline]
    pub(crate) fn control(&self, offset: usize) -> &Control {
        // SAFETY: it is in bounds, aligned and writable. Every byte of a `Control` is inside an
        // atomic for which all values are valid, so a peer's writes break no promise of `&`.
        unsafe { &*self.block::<HEAD>(offset).cast() }
    }

    /// The `SIZE` bytes at `offset`. A mapping starts a page, so they are aligned to their size.
    #[inline]
    fn block<const SIZE: usize>(&self, offset: usize) -> *mut u8 {
        debug_assert!(offset.is_multiple_of(SIZE));
        assert!(offset / SIZE < self.0.length / SIZE, "outside the mapping");
        self.0.start.as_ptr().wrapping_add(offset / SIZE * SIZE)
    }
}
