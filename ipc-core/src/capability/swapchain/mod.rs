//! Reused pixel buffers for animation: no descriptor, mapping or page fault for each frame.
//!
//! A buffer is the painter's from [`acquire`](Painter::acquire) to [`present`](Canvas::present),
//! and the viewer's from then until it [releases](Frame::release) it.
//!
//! ```
//! use ipc_core::capability::{TileSize, swapchain};
//!
//! let size = TileSize::new(64, 64)?;
//! let (mut painter, view_end) = swapchain::pair(size, 2)?;
//! let mut viewer = view_end.open()?; // usually in another process
//!
//! let mut canvas = painter.acquire()?;
//! canvas.pixels_mut().fill(0xff);
//! canvas.present(&[size.into()])?;
//!
//! let mut screen = vec![0; size.bytes()];
//! viewer.recv()?.copy_damage_to(&mut screen);
//! assert!(screen.iter().all(|&byte| byte == 0xff));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The painter makes the swapchain, and seals it so that no other process can ever write it. It may
//! therefore paint through `&mut [u8]`. Nothing can stop a hostile painter from writing a buffer
//! that it has presented, so the viewer gets copies, never a reference.

mod painter;
#[cfg(test)]
mod tests;
mod viewer;

use std::io;
use std::num::NonZeroUsize;

pub use painter::{Canvas, Painter};
use serde::{Deserialize, Serialize};
pub use viewer::{Frame, Viewer};

use super::TileSize;
use crate::sys::memory::{Exclusive, Shared};
use crate::wire::{DecodeError, Decoder, EncodeError, Encoder};
use crate::{Message, Protocol, Transport, Unconnected, link_over};

/// More would only add latency.
const MAX_BUFFERS: usize = 8;

/// Rectangles in one frame. It bounds what a frame can cost the viewer to copy.
const MAX_DAMAGE: usize = 16;

/// The answer is the release, so the rules for calls refuse a release that is repeated or unasked.
#[derive(Protocol)]
#[protocol(Painter, Viewer, max_calls = MAX_BUFFERS)]
enum Swapchain {
    #[call(max_size = 1024, max_reply = 0)]
    Present { buffer: usize, damage: Vec<Rect> },
}

/// Makes a swapchain of 1 to 8 `buffers`, all zeroes. Send the [`ViewEnd`] to whoever shows the frames.
///
/// All the buffers together count against that protocol's `max_shared`.
///
/// # Errors
/// If `buffers` is out of range, or the shared memory or the link cannot be made.
pub fn pair(size: TileSize, buffers: usize) -> crate::Result<(Painter, ViewEnd)> {
    let (pixels, memory) = Exclusive::new(memory_for(size, buffers)?)?.publish()?;
    // A link that chose for itself would make more memory after the first frames.
    let (painter, viewer) = link_over::<swapchain::Painter>(Transport::Socket)?;
    Ok((Painter::new(size, pixels, painter.open()?), ViewEnd { size, memory, link: viewer }))
}

fn memory_for(size: TileSize, buffers: usize) -> io::Result<NonZeroUsize> {
    let length = (buffers <= MAX_BUFFERS).then(|| size.bytes() * buffers);
    length.and_then(NonZeroUsize::new).ok_or_else(|| {
        let reason = format!("a swapchain has 1 to {MAX_BUFFERS} buffers, not {buffers}");
        io::Error::new(io::ErrorKind::InvalidInput, reason)
    })
}

/// A part of a frame that has changed, in pixels from the top left.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rect {
    /// The first column.
    pub x: u32,
    /// The first row.
    pub y: u32,
    /// The number of columns.
    pub width: u32,
    /// The number of rows.
    pub height: u32,
}

/// The whole tile.
impl From<TileSize> for Rect {
    fn from(size: TileSize) -> Self {
        Self { x: 0, y: 0, width: size.width(), height: size.height() }
    }
}

/// Both sides apply it, so an honest painter gets an error where a hostile one gets a violation.
fn check_damage(damage: &[Rect], size: TileSize) -> Result<(), String> {
    let fits = |start: u32, length, side| start.checked_add(length).is_some_and(|end| end <= side);
    let is_inside = |rect: &&Rect| {
        fits(rect.x, rect.width, size.width()) && fits(rect.y, rect.height, size.height())
    };
    match damage.iter().find(|rect| !is_inside(rect)) {
        Some(rect) => Err(format!("the damage {rect:?} is outside the tile of {size}")),
        None if damage.len() > MAX_DAMAGE => {
            Err(format!("a frame has at most {MAX_DAMAGE} damage rectangles"))
        }
        None => Ok(()),
    }
}

/// The right to see a swapchain's frames. It can be sent on without being mapped.
#[derive(Debug)]
pub struct ViewEnd {
    size: TileSize,
    memory: Shared,
    link: Unconnected<swapchain::Viewer>,
}

impl ViewEnd {
    /// The size of each frame.
    pub fn size(&self) -> TileSize {
        self.size
    }
}

impl Message for ViewEnd {
    fn encode(self, out: &mut Encoder) -> Result<(), EncodeError> {
        out.check_shared(self.memory.len())?;
        (self.size, self.memory.len() / self.size.bytes()).encode(out)?;
        out.shared_descriptor(self.memory.into_descriptor())?;
        self.link.encode(out)
    }

    fn decode(input: &mut Decoder<'_>) -> Result<Self, DecodeError> {
        let (size, buffers) = Message::decode(input)?;
        let length = memory_for(size, buffers)?;
        input.check_shared(length.get())?;
        let memory = Shared::verify_read_only(input.descriptor()?, length)?;
        Ok(Self { size, memory, link: Message::decode(input)? })
    }
}
