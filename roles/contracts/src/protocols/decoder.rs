//! A renderer's link to a decoder.

use ipc_core::capability::SealedBytes;
use ipc_core::{Message, Protocol, Untrusted};

use super::MAX_TEXT;
use crate::Size;

/// Bytes in an image, encoded or decoded.
const MAX_IMAGE: usize = 128 << 20;

/// One image's decoding, which is all of a decoder's life.
#[derive(Protocol)]
#[protocol(Renderer, Decoder, states(Idle = Renderer, Working = Decoder), max_shared = MAX_IMAGE)]
pub enum Decoding {
    /// Hands over the image.
    #[step(Idle => Working)]
    Decode {
        /// The encoded image, whose format the decoder sniffs.
        bytes: SealedBytes,
        /// An SVG is drawn, in its own proportions, just large enough to cover this size. With
        /// `None` a small one is drawn at twice its natural size. Other formats ignore it.
        wanted: Option<Size>,
    },
    /// The image.
    #[step(Working => End)]
    Decoded(Image),
    /// There is none, for this reason.
    #[step(Working => End, max_size = MAX_TEXT)]
    Broken(Untrusted),
}

/// A decoded image.
#[derive(Debug, Message)]
pub struct Image {
    /// The width and height that it takes in a page, in CSS pixels.
    pub natural: (u32, u32),
    /// The size of `pixels`: smaller for a huge photo, and for SVG as `Decode` says.
    pub size: Size,
    /// RGBA, not premultiplied. The receiver checks the length against `size`.
    pub pixels: SealedBytes,
}
