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

/// A protocol whose calls have outcomes and uploads.
#[derive(Protocol)]
#[protocol(states(Locked = Client, Open = Client))]
pub enum Mailbox {
    /// Offers a password.
    #[call(Locked, outcomes(
        /// It is right, and there are this many letters.
        Welcome(u32) => Open,
        /// It is wrong.
        Denied,
    ))]
    Login(String),
    /// Stores a letter's lines.
    #[call(Open, upload = String)]
    Append,
    /// Counts the letters.
    #[call(Open, reply = u32)]
    Total,
    /// Gives each letter's subject.
    #[call(Open, stream = String)]
    List,
}

/// The README's code, as doctests. The library's guide is tested with the library.
#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
mod readme {}
