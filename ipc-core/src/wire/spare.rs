//! Buffers for large frames.
//!
//! An allocator gives a freed buffer of this size back to the kernel, and new pages cost ten times
//! as much as copying into old ones. So two are kept. They are shared by the whole process, and an
//! idle link holds none.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::frame::DEFAULT_MAX_SIZE;
use crate::sys::memory::prefer_large_pages;

/// Bytes from which a buffer is large. An allocator reuses smaller ones by itself.
pub(super) const LARGE: usize = 64 << 10;

/// One buffer for a call and one for its answer. It is only locked with `try_lock`, so a forked
/// process cannot deadlock on it.
static SPARES: Mutex<[Vec<u8>; 2]> = Mutex::new([Vec::new(), Vec::new()]);

/// Bytes in the largest buffer that is kept.
static LARGEST: AtomicUsize = AtomicUsize::new(DEFAULT_MAX_SIZE);

/// Caps the two spares together at a sixteenth of `limit`, a memory limit in bytes.
#[cfg(linux_processes)]
pub(crate) fn fit_within(limit: u64) {
    LARGEST.fetch_min((limit / 32).try_into().unwrap_or(usize::MAX), Ordering::Relaxed);
    if let Ok(mut spares) = SPARES.try_lock() {
        spares.fill(Vec::new());
    }
}

/// A buffer with room for `length` bytes. A queue counts a frame by its length, so it is not far larger.
fn take(length: usize) -> Option<Vec<u8>> {
    let fits =
        |spare: &&mut Vec<u8>| (length..=length.saturating_mul(2)).contains(&spare.capacity());
    SPARES.try_lock().ok()?.iter_mut().find(fits).map(std::mem::take)
}

/// Makes room in `body` for `length` bytes in all.
pub(super) fn reserve(body: &mut Vec<u8>, length: usize) {
    if length >= LARGE
        && length > body.capacity()
        && let Some(mut spare) = take(length)
    {
        spare.clear();
        spare.extend_from_slice(body);
        *body = spare;
    }
    body.reserve(length - body.len());
}

/// Lengthens `body` towards `length`, with bytes that are about to be overwritten.
///
/// The length is a peer's claim, so room is made for at most 16 times what has arrived.
pub(crate) fn lengthen(body: &mut Vec<u8>, length: usize) {
    /// Bytes that a claim alone gets.
    const EARNEST: usize = 256 << 10;

    let mut larger = match (length >= LARGE).then(|| take(length)).flatten() {
        Some(mut spare) => {
            spare.resize(length, 0);
            spare
        }
        None if body.len() < EARNEST => return body.resize(length.min(EARNEST), 0),
        None => {
            let steps = std::iter::successors(Some(length), |room| Some(room / 16));
            // The allocator takes no page of this until it is written.
            vec![0; steps.take_while(|&room| room > body.len()).last().unwrap_or(length)]
        }
    };
    prefer_large_pages(&larger);
    larger[..body.len()].copy_from_slice(body);
    *body = larger;
}

/// Keeps `body` in place of the older spare.
pub(super) fn keep(mut body: Vec<u8>) {
    let largest = LARGEST.load(Ordering::Relaxed);
    if !(LARGE..=largest).contains(&body.len()) {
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
