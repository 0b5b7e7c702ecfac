//! What crosses a bridge's pipe.
//!
//! | Kind | Says | Is followed by |
//! |---|---|---|
//! | [`WRITE`] | the socket has one more write | its bytes, and a [`Label`] for each handle |
//! | [`FREED`] | this much of what was written has been read | |
//! | [`CLOSE`] | the socket has closed | |
//!
//! The label of an object is followed by the object, in the system's own way. A child may be from
//! another release, which only the hello on the first socket can tell, so this layout cannot change.

use zerocopy::little_endian::{U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::sys::Load;

pub(super) const WRITE: u32 = 1;
pub(super) const FREED: u32 = 2;
pub(super) const CLOSE: u32 = 3;

/// Names a socket on one bridge. The first is 0, and each side counts those that it has sent: the
/// parent's are even, and the child's odd.
pub(super) type SocketId = u64;

/// [`SOCKET`], or an object's length.
pub(super) type Label = U64;

pub(super) const SOCKET: Label = Label::MAX_VALUE;

#[derive(Debug, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub(super) struct Header {
    pub socket: U64,
    pub kind: U32,
    bytes: U32,
    writes: U32,
    handles: U32,
}

impl Header {
    /// `load` is no more than an inbox holds.
    pub(super) fn new(kind: u32, socket: SocketId, load: Load) -> Self {
        let [bytes, writes, handles] =
            [load.bytes, load.writes, load.handles].map(|count| U32::new(count as u32));
        Self { socket: socket.into(), kind: kind.into(), bytes, writes, handles }
    }

    pub(super) fn load(&self) -> Load {
        let [bytes, writes, handles] =
            [self.bytes, self.writes, self.handles].map(|count| count.get() as usize);
        Load { bytes, writes, handles }
    }
}
