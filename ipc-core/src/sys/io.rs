//! The words in which every backend speaks of its sockets.

use std::io;
use std::sync::Arc;

use super::Handle;

/// The most descriptors in one frame. The kernel's own limit is 253.
pub(crate) const MAX_DESCRIPTORS: usize = 64;

/// What a write may take of a socket's `room`, in bytes, beyond its own length.
pub(crate) const WRITE_OVERHEAD: usize = 1 << 10;

/// The two ends of a ring share one memfd, and a confined process cannot duplicate a descriptor.
pub(crate) type Descriptor = Arc<Handle>;

/// What came of one attempt to read or write.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Flow {
    Moved(usize),
    Blocked,
    /// Too many descriptors are unread. No event tells when that ends.
    Congested,
    Closed,
}

/// Why a read or a write failed.
#[derive(Debug)]
pub(crate) enum SocketError {
    /// One write of the peer's had more than [`MAX_DESCRIPTORS`].
    TooManyDescriptors,
    /// This process had no room for the descriptors that came with these bytes.
    #[cfg_attr(not(linux_backend), expect(dead_code))]
    LostDescriptors {
        bytes: usize,
    },
    Io(io::Error),
}

/// What to wait for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Interest {
    pub read: bool,
    pub write: bool,
}

impl Interest {
    pub(crate) const NONE: Self = Self { read: false, write: false };
    pub(crate) const READ: Self = Self { read: true, write: false };
}

/// A socket that a poller found ready.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Ready {
    pub id: u64,
    pub has_hung_up: bool,
}

/// One of std's files, sockets or pipes, which can travel as a handle.
pub(crate) trait FromHandle: Into<Handle> {
    /// Fails unless the handle is of this kind.
    fn from_handle(handle: Handle) -> io::Result<Self>;
}
