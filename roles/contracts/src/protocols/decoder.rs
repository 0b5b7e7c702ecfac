//! The broker's link to a decoder. It passes each image on without looking at its bytes.

use ipc_core::capability::SealedBytes;
use ipc_core::{Message, Protocol, Untrusted};

use super::MAX_TEXT;
use crate::Size;

/// Bytes in an image, encoded or decoded.
pub(super) const MAX_IMAGE: usize = 128 << 20;

/// One image's decoding, which is all of a decoder's life.
#[derive(Protocol)]
#[protocol(Broker, Decoder, states(Idle = Broker, Working = Decoder), max_shared = MAX_IMAGE)]
pub enum Decoding {
    /// Hands over the image.
    #[step(Idle => Working)]
    Decode(Encoded),
    /// The image.
    #[step(Working => End)]
    Decoded(Image),
    /// The image could not be decoded, for this reason.
    #[step(Working => End, max_size = MAX_TEXT)]
    Broken(Untrusted),
}

/// An image to decode.
#[derive(Debug, Message)]
pub struct Encoded {
    /// Its format is sniffed.
    pub bytes: SealedBytes,
    /// An SVG is drawn, in its own proportions, just large enough to cover this size. With
    /// `None` a small one is drawn at twice its natural size. Other formats ignore it.
    pub wanted: Option<Size>,
}

/// A decoded image.
#[derive(Debug, Message)]
pub struct Image {
    /// The width and height that it takes in a page, in CSS pixels.
    pub natural: (u32, u32),
    /// The size of `pixels`: smaller for a huge photo, and for SVG as [`Encoded::wanted`] says.
    pub size: Size,
    /// RGBA, not premultiplied. The renderer checks the length against `size`.
    pub pixels: SealedBytes,
}
