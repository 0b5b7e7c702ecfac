//! Who may say what to whom. No message from a renderer names an origin: its links stand for one.

use ipc_core::capability::{Tile, TileSize};
use ipc_core::{Protocol, Unconnected, Untrusted};
use url::Url;

use crate::{Body, FetchError, NetSettings, Response, WebUrl};

/// Fetches that one client may have in flight.
const MAX_FETCHES: usize = 32;

/// Bytes in a request from a renderer, which is a URL.
const MAX_REQUEST: usize = 64 << 10;

/// The broker's link to net.
#[derive(Protocol)]
#[protocol(Broker, Net, states(Idle = Broker, Serving = Broker), max_calls = MAX_FETCHES)]
pub enum Network {
    /// Starts the service.
    #[step(Idle => Serving)]
    Start(NetSettings),
    /// Fetches a document, following redirects.
    #[call(Serving, reply = Result<Response, FetchError>)]
    Fetch(WebUrl),
    /// Serves one renderer's loads.
    #[step(Serving)]
    ServeLoads {
        /// The document whose origin the renderer is bound to.
        document: WebUrl,
        /// The serving end of the link that was minted for it.
        link: Unconnected<loading::Server>,
    },
}

/// A renderer's link for subresources: to net, or for a local page to the broker.
#[derive(Protocol)]
#[protocol(max_calls = MAX_FETCHES)]
pub enum Loading {
    /// Asks for a stylesheet, font or image.
    #[call(reply = Result<Body, FetchError>, max_size = MAX_REQUEST)]
    Load(Url),
}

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
    #[step(Loading => End, max_size = MAX_REQUEST)]
    Failed(Untrusted),
}
