//! How much pages may store, and why a change may fail.

use ipc_core::{Message, Untrusted};

/// Bounds on what pages store, in bytes. An item counts as its key, its value, the names of its
/// zone and origin, and [`OVERHEAD`](Self::OVERHEAD).
#[derive(Debug, Clone, Copy, PartialEq, Eq, Message)]
#[non_exhaustive]
pub struct Quotas {
    /// For one origin in one zone. The default is 10 MiB.
    pub origin: u64,
    /// For all of them. The default is 256 MiB.
    pub total: u64,
}

impl Quotas {
    /// Bytes in one value.
    pub const MAX_VALUE: usize = 5 << 20;

    /// Bytes in one key.
    pub const MAX_KEY: usize = 16 << 10;

    /// Bytes that each item counts for its bookkeeping, so that empty ones are not free.
    pub const OVERHEAD: usize = 64;
}

impl Default for Quotas {
    fn default() -> Self {
        Self { origin: 10 << 20, total: 256 << 20 }
    }
}

/// Why storage did not do what was asked. Nothing has changed.
#[derive(Debug, Clone, PartialEq, Eq, Message, thiserror::Error)]
pub enum StorageError {
    /// It is over the limit that this names.
    #[error("{0}")]
    Quota(Untrusted),
    /// The store failed, for this reason.
    #[error("storage failed: {0}")]
    Failed(Untrusted),
}
