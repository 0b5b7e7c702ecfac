//! Large buffers that are kept for the next large frame.
//!
//! An allocator gives such a buffer back to the kernel, and new pages cost ten times as much as
//! copying into old ones. They belong to the process, so an idle link holds none.

use std::sync::Mutex;

use super::frame::MAX_INLINE;

/// Bytes below which an allocator reuses memory by itself.
pub(super) const SMALLEST: usize = 64 << 10;

/// One for a call and one for its answer. It is only ever tried, so a fork cannot hang on it.
static SPARES: Mutex<[Vec<u8>; 2]> = Mutex::new([Vec::new(), Vec::new()]);

/// Moves `body` into a spare, if it lacks room for `length` bytes in all and a spare has that.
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
        && let Some(spare) = spares.iter_mut().find(|spare| spare.capacity() >= length)
    {
        let mut spare = std::mem::take(spare);
        spare.resize(spare.len().clamp(body.len(), length), 0);
        spare[..body.len()].copy_from_slice(body);
        *body = spare;
    }
}

/// Keeps `body` in place of the smallest spare, if it is larger.
pub(super) fn keep(mut body: Vec<u8>) {
    if body.capacity() < SMALLEST {
        return;
    }
    body.truncate(MAX_INLINE);
    body.shrink_to(MAX_INLINE);
    if let Ok(mut spares) = SPARES.try_lock()
        && let Some(smallest) = spares.iter_mut().min_by_key(|spare| spare.capacity())
        && smallest.capacity() < body.capacity()
    {
        std::mem::swap(smallest, &mut body);
    }
}
