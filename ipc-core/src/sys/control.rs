//! The words that the two sides of a ring share.

use std::sync::atomic::AtomicU64;

use zerocopy::{FromBytes, IntoBytes, KnownLayout};

/// Bytes ahead of a ring's window: its [`Control`], padded to a page.
pub(crate) const HEAD: usize = 4096;

/// Bytes in a cache line.
pub(crate) const LINE: usize = 64;

/// One word, alone in a pair of cache lines, because processors fetch lines in pairs.
#[derive(Debug, FromBytes, IntoBytes, KnownLayout)]
#[repr(C, align(128))]
pub(crate) struct Line {
    pub word: AtomicU64,
    padding: [AtomicU64; 15],
}

/// The head of a ring. It must consist of atomics alone, since a peer writes it behind a `&`.
#[derive(Debug, FromBytes, IntoBytes, KnownLayout)]
#[repr(C)]
pub(crate) struct Control {
    /// Bytes ever written.
    pub written: Line,
    /// Bytes ever read.
    pub read: Line,
    pub reader_asleep: Line,
    pub writer_asleep: Line,
    /// How a byte stream ended. On a link, that the reader may have left.
    pub ending: Line,
    /// Counts a stream writer's signs of life.
    pub pulse: Line,
}

// Any bytes are a valid `Control`, and it has no padding, which would not be atomic.
static_assertions::assert_impl_all!(Control: FromBytes, IntoBytes, Sync);
static_assertions::const_assert!(size_of::<Control>() <= HEAD);
