//! What all fetches together may take of net's memory. Past a budget, work waits and nothing fails.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// Bytes that net may take. It covers both budgets with room for their worst cases.
pub(crate) const MEMORY: u64 = 3 << 30;

/// Fetches in flight. Each can hold about 1 MiB in buffers, and three descriptors.
const FETCHES: usize = 1024;

/// MiB for the windows of brotli's decoders.
const BROTLI: usize = 256;

pub(crate) struct Budgets {
    pub fetches: Semaphore,
    brotli: Arc<Semaphore>,
}

impl Budgets {
    pub(crate) fn new() -> Self {
        Self { fetches: Semaphore::new(FETCHES), brotli: Semaphore::new(BROTLI).into() }
    }

    /// Whether to offer brotli to a server. While bodies that have paused hold much of its budget,
    /// other fetches do better with gzip than by waiting.
    pub(crate) fn has_room_for_brotli(&self) -> bool {
        self.brotli.available_permits() > BROTLI / 2
    }

    /// Waits until the brotli budget has room for one body's decoders. `starts` has the first byte
    /// of each brotli stream, or `None` where that is not known yet.
    ///
    /// A body reserves for all its decoders at once, so that it never waits while it holds part of
    /// the budget.
    pub(crate) async fn reserve_brotli(
        &self,
        starts: &[Option<u8>],
    ) -> Option<OwnedSemaphorePermit> {
        let size = starts.iter().copied().map(decoder_size).sum();
        self.brotli.clone().acquire_many_owned(size).await.ok()
    }
}

/// MiB for a stream's window, whose size its first byte gives (RFC 7932, 9.1), and one for tables.
fn decoder_size(first: Option<u8>) -> u32 {
    let window_bits = match first {
        None => 24,
        Some(byte) if byte & 1 == 1 => 17 + (byte >> 1 & 7),
        Some(_) => 16,
    };
    (1 << window_bits >> 20) + 1
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn a_window_is_as_large_as_its_first_byte_says() {
        let starts = [Some(0x1a), Some(0x01), Some(0x1b), Some(0x0f), None];
        assert_eq!(starts.map(decoder_size), [1, 1, 5, 17, 17]);
    }

    #[test]
    fn a_decoder_waits_for_room_and_brotli_is_not_offered_meanwhile() {
        let budgets = Budgets::new();
        let largest = || budgets.reserve_brotli(&[None]).now_or_never();
        assert!(budgets.has_room_for_brotli());
        let mut held = Vec::from_iter(std::iter::from_fn(largest));
        assert_eq!((held.len(), budgets.has_room_for_brotli()), (15, false));
        held.pop();
        assert!(largest().is_some());
    }
}
