//! The protocols that the compile-fail cases misuse.

use ipc_core::capability::{SealedBytes, Tile, ring};
use ipc_core::{Protocol, Unconnected};

/// A protocol with states, and a message of each kind.
#[derive(Protocol)]
#[protocol(Host, Worker, states(Idle = Host, Working = Worker))]
pub enum Thumbnail {
    /// Starts on one image.
    #[step(Idle => Working)]
    Render {
        /// The encoded image.
        image: SealedBytes,
        /// The thumbnail's width in pixels.
        width: u32,
    },
    /// Lists the formats that the worker decodes.
    #[call(Idle, reply = Vec<String>)]
    Formats,
    /// Ends the session.
    #[step(Idle => End)]
    Quit,
    /// Reports the share that is done, in percent.
    #[step(Working)]
    Progress(u8),
    /// Delivers the thumbnail.
    #[step(Working => Idle)]
    Done(Tile),
    /// Asks the worker to stop early.
    #[notice(Working)]
    Cancel,
}

/// A service of calls alone, which takes capabilities.
#[derive(Protocol)]
pub enum Archive {
    /// Stores a stream, and answers with its length.
    #[call(reply = u64)]
    Store(ring::ReadEnd),
    /// Hands over a link on which to ask for thumbnails.
    #[call]
    Attach(Unconnected<thumbnail::Host>),
}

/// The manual's code, as doctests. They are here so that `ipc-core` packages without the manual.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../../README.md")]
    mod readme {}
    #[doc = include_str!("../../docs/tutorial.md")]
    mod tutorial {}
    #[doc = include_str!("../../docs/links.md")]
    mod links {}
    #[doc = include_str!("../../docs/capabilities.md")]
    mod capabilities {}
    #[doc = include_str!("../../docs/sandbox.md")]
    mod sandbox {}
    #[doc = include_str!("../../docs/policies.md")]
    mod policies {}
}
