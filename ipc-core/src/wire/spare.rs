//! Large buffers that are kept for the next large frame.
//!
//! An allocator gives a freed buffer of this size back to the kernel, and new pages cost ten times
//! as much as copying into old ones. The spares are shared by the whole process, so an idle link
//! holds none.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::frame::MAX_INLINE;

/// The smallest buffer that is kept, in bytes. An allocator reuses smaller ones by itself.
pub(super) const SMALLEST: usize = 64 << 10;

/// One buffer for a call and one for its answer. It is only locked with `try_lock`, so a forked
/// process cannot deadlock on it.
static SPARES: Mutex<[Vec<u8>; 2]> = Mutex::new([Vec::new(), Vec::new()]);

/// Bytes in the largest buffer that is kept.
static LARGEST: AtomicUsize = AtomicUsize::new(MAX_INLINE);

/// Caps the two spares together at a sixteenth of `limit`, a memory limit in bytes.
#[cfg(all(feature = "multi-process", target_os = "linux", not(ipc_core_portable)))]
pub(crate) fn fit_within(limit: u64) {
    LARGEST.fetch_min((limit / 32).try_into().unwrap_or(usize::MAX), Ordering::Relaxed);
    if let Ok(mut spares) = SPARES.try_lock() {
        spares.fill(Vec::new());
    }
}

/// Moves `body` into a spare buffer, if `body` cannot hold `length` bytes and a spare can.
#[inline]
pub(super) fn adopt(body: &mut Vec<u8>, length: usize) {
    if length >= SMALLEST {
        let used = body.len();
        adopt_to_overwrite(body, length);
        body.truncate(used);
    }
}

/// Like [`adopt`], but `body` may grow up to `length` with stale bytes, which saves clearing them.
pub(crate) fn adopt_to_overwrite(body: &mut Vec<u8>, length: usize) {
    if length >= SMALLEST
        && length > body.capacity()
        && let Ok(mut spares) = SPARES.try_lock()
        // A queue counts a frame by its length, so it must not hold far more than that.
        && let Some(spare) = spares.iter_mut().find(|spare| (length..=length.saturating_mul(2)).contains(&spare.capacity()))
    {
        let mut spare = std::mem::take(spare);
        spare.resize(spare.len().clamp(body.len(), length), 0);
        spare[..body.len()].copy_from_slice(body);
        *body = spare;
    }
}

/// Keeps `body` in place of the older spare.
pub(super) fn keep(mut body: Vec<u8>) {
    let largest = LARGEST.load(Ordering::Relaxed);
    if !(SMALLEST..=largest).contains(&body.len()) {
        return;
    }
    // It may have grown by doubling. A little room is left for a frame that is nearly the same.
    body.shrink_to(largest.min(body.len() + body.len() / 4));
    if let Ok(mut spares) = SPARES.try_lock() {
        if spares[0].capacity() > 0 {
            spares.swap(0, 1);
        }
        std::mem::swap(&mut spares[0], &mut body);
    }
}
