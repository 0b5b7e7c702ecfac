//! Notices that the program has forked.

use std::sync::Once;
use std::sync::atomic::{AtomicU32, Ordering};

use nix::libc;

static FORKS: AtomicU32 = AtomicU32::new(0);

/// A number that changes in the child of every `fork` after the first call. Reading it costs no
/// system call.
#[inline]
pub(crate) fn generation() -> u32 {
    extern "C" fn count() {
        FORKS.fetch_add(1, Ordering::Relaxed);
    }

    static COUNTING: Once = Once::new();
    // SAFETY: the handler only adds to an atomic.
    COUNTING.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(count)) });
    FORKS.load(Ordering::Relaxed)
}
