//! The links that the compositor serves. Each scene has two: one to paint it and one to see it.

use ipc_core::capability::swapchain::ViewEnd;
use ipc_core::capability::{SealedBytes, Tile, TileSize};
use ipc_core::{Protocol, Unconnected};

use crate::{Point, Size};

/// Bytes in the largest frame.
const MAX_FRAME: usize = Size::MAX_AREA as usize * TileSize::PIXEL;

/// The broker's link to the compositor.
#[derive(Protocol)]
#[protocol(Broker, Gpu, states(Serving = Broker))]
pub enum GpuControl {
    /// Keeps a scene for as long as the broker keeps its link to it.
    #[step(Serving)]
    Admit {
        /// The link from the renderer.
        painter: Unconnected<painting::Gpu>,
        /// The link from the broker.
        viewer: Unconnected<viewing::Gpu>,
    },
}

/// A renderer's link to its scene.
#[derive(Protocol)]
#[protocol(Renderer, Gpu, states(Open = Renderer))]
pub enum Painting {
    /// Puts RGBA pixels in a slot. They show from the next commit on.
    #[step(Open)]
    Put {
        /// The number by which a commit names the tile.
        slot: u8,
        /// The pixels.
        tile: Tile,
    },
    /// Shows these slots at these places in the frame, later over earlier, and empties the rest.
    #[call(Open, max_size = 4 << 10, max_reply = 0)]
    Commit(Vec<(u8, Point)>),
}

/// The broker's link to a scene.
#[derive(Protocol)]
#[protocol(Broker, Gpu, max_shared = MAX_FRAME)]
pub enum Viewing {
    /// Gives the last commit as RGBA pixels of this size, white where it has no tile.
    #[call(reply = SealedBytes)]
    Compose(Size),
    /// Gives the same with the tiles' own alpha, and transparent where it has none.
    #[call(reply = SealedBytes)]
    ComposeTransparent(Size),
    /// Puts the last commit, as opaque pixels, in a shared buffer pool, so that a series of frames
    /// needs no new memory. The reply comes after the frame, and carries the pool's end if the pool
    /// is new.
    #[call(reply = Option<ViewEnd>)]
    Present(TileSize),
    /// Frees the pool.
    #[step]
    Rest,
}
