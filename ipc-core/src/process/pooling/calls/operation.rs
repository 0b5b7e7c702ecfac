//! What a child asks of a reader or a writer that has stayed in its caller.
//!
//! Each `read` or `write` in the child is one in the caller, of no more bytes. So nothing is taken from a
//! reader that the function did not ask for, and an error comes where it would with no sandbox.

use std::io::SeekFrom;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::CALL;
use crate::session::link::Link;

/// The most bytes that one operation moves. More would no longer fit in a core's cache.
const MAX_CHUNK: usize = 256 << 10;

/// Where the bytes start in the window. Some AMD processors copy ten times slower to an address that is
/// just past the source's within a page, and a large buffer starts 16 bytes into one.
pub(super) const WINDOW_START: usize = 64;

/// How long an async operation waits at first before the child gets a turn. Tokio's timers are no finer.
pub(super) const MIN_POLL_TIMEOUT: Duration = Duration::from_millis(1);

/// The longest that it waits, once it has been pending for a while.
pub(super) const MAX_POLL_TIMEOUT: Duration = Duration::from_secs(1);

/// The most bytes that one operation moves on `link`.
pub(super) fn max_chunk(link: &Link) -> usize {
    /// Bytes that go with a chunk.
    const OVERHEAD: usize = 64;
    let limit = link.hold.spec.message(CALL).max_size(link.hold.size_limit);
    limit.saturating_sub(OVERHEAD).clamp(1, MAX_CHUNK)
}

/// The bytes of a `Write` follow it.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct Request {
    /// Bytes from the last `Fill` that have been used since, to be consumed first.
    pub consumed: usize,
    pub operation: Operation,
    /// How long an async reader or writer may take to become ready.
    pub timeout: Duration,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) enum Operation {
    Read(usize),
    /// Shows a `BufRead`'s bytes, and consumes none.
    Fill,
    Write,
    Flush,
    Shutdown,
    Seek(#[serde(with = "Whence")] SeekFrom),
    /// Only consumes.
    Consume,
    /// Unlike a seek, it leaves a `BufReader`'s buffer alone.
    Position,
}

impl Operation {
    /// Whether the bytes of the last `Fill` may still be consumed after it.
    pub(super) fn keeps_what_is_shown(self) -> bool {
        match self {
            Self::Read(_) | Self::Fill => false,
            Self::Seek(to) => to == SeekFrom::Current(0),
            Self::Write | Self::Flush | Self::Shutdown | Self::Consume | Self::Position => true,
        }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "SeekFrom")]
enum Whence {
    Start(u64),
    End(i64),
    Current(i64),
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) enum Outcome {
    /// With a count or a position, if the operation has one.
    Done(u64),
    /// The bytes follow.
    Bytes,
    /// Where they are in the window follows.
    BytesInWindow,
    /// An `io::Error` follows.
    Failed,
    /// It was not ready in time, and nothing has happened.
    Pending,
}
