//! A hint that makes a later write to shared memory faster, and changes nothing else.

use std::sync::atomic::AtomicU64;

/// Asks the processor to fetch the cache line of `word` for writing. It does so only on x86-64.
#[inline]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub(crate) fn prefetch_for_write(word: &AtomicU64) {
    // Without a target feature, the intrinsic for this compiles to a prefetch for reading.
    // SAFETY: a prefetch changes no memory, register or flag.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::asm!("prefetchw [{0}]", in(reg) word, options(nostack, preserves_flags, readonly));
    }
}
