//! The link that a renderer serves.

use ipc_core::capability::{Tile, TileSize};
use ipc_core::{Protocol, Unconnected, Untrusted};
use url::Url;

use super::{MAX_TEXT, loading};
use crate::Body;

/// The broker's link to a renderer.
#[derive(Protocol)]
#[protocol(Broker, Renderer, states(Blank = Broker, Loading = Renderer))]
pub enum Rendering {
    /// Hands over the document.
    #[step(Blank => Loading)]
    Load {
        /// What relative URLs resolve against.
        url: Url,
        /// The `Content-Type`, or nothing.
        content_type: Untrusted,
        /// The document's bytes.
        body: Body,
        /// The size of the picture.
        viewport: TileSize,
        /// Where to ask for subresources.
        loader: Unconnected<loading::Client>,
    },
    /// Replaces the link to a net that died.
    #[call(Loading, from = Broker, max_reply = 0)]
    Rebind(Unconnected<loading::Client>),
    /// Time is up: paint what has arrived.
    #[notice(Loading)]
    Hurry,
    /// The page, as opaque RGBA.
    #[step(Loading => End)]
    Painted {
        /// The pixels.
        tile: Tile,
        /// Whether everything had arrived.
        is_complete: bool,
    },
    /// The document could not be read.
    #[step(Loading => End, max_size = MAX_TEXT)]
    Failed(Untrusted),
}
