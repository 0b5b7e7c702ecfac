//! The parent's side of a call, which generated code drives.

mod callbacks;
mod clock;
mod conversation;
mod io;
mod item;
mod items;
mod leftovers;
mod object;
mod options;
mod residence;
mod seat;

pub use callbacks::{Asked, Interface};
pub use conversation::Conversation;
pub use io::Io;
pub use item::Item;
pub use items::iterator;
#[cfg(feature = "tokio")]
pub use items::stream;
pub use object::{Borrow, Object};
pub use options::{Makes, Options, OptionsIn};
pub(in crate::process::pooling) use seat::Memory;

use super::{CALL, CALL_IN_ARENA};
use crate::session::link::Link;
use crate::wire::arena::Arena;
use crate::wire::frame::{LinkFrame, Purpose};
use crate::wire::{EncodeError, Encoder};

/// Makes the frame of a call. Large arguments go in `arena`, if there is one.
#[inline]
pub(super) fn encode(
    link: &Link,
    arena: &mut Option<Box<Arena>>,
    write: impl FnOnce(&mut Encoder) -> Result<(), EncodeError>,
) -> Result<LinkFrame, EncodeError> {
    let call = link.hold.spec.message(CALL);
    let (mut out, limit) = (Encoder::new(link.hold.settings), call.max_size(link.hold.size_limit));
    out.take_arguments(arena.take());
    write(&mut out)?;
    out.check_size(Purpose::Message, call.name, limit)?;
    let tag = if out.lend_arena(arena)? { CALL_IN_ARENA } else { CALL };
    Ok(out.into_frame(Purpose::Message, tag))
}
