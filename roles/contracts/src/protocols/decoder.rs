//! The broker's link to a decoder. It passes each image on without looking at its bytes.

use ipc_core::capability::SealedBytes;
use ipc_core::{Message, Protocol, Untrusted};

use super::MAX_TEXT;
use crate::{Scale, Size, Svg, SvgFonts};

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
    #[step(Working => End, max_size = MAX_TEXT)]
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
    /// Other formats than SVG ignore it.
    pub drawing: Drawing,
}

/// How an SVG is to be drawn.
#[derive(Debug, Default, Message)]
pub struct Drawing {
    /// The box that it fills, in CSS pixels. With `None` it has its own size, and a small one gets
    /// twice the pixels a side in case the page enlarges it.
    pub viewport: Option<Size>,
    /// The pixels for each CSS pixel of `viewport`.
    pub scale: Scale,
    /// Asks for [`Image::display_list`], and replaces `scale` if that cannot hold the whole SVG.
    pub print_scale: Option<Scale>,
    /// Without them, an SVG that has text is left blank, and asks for them in [`Svg::text`].
    pub fonts: Option<SvgFonts>,
}

/// A decoded image.
#[derive(Debug, Message)]
pub struct Image {
    /// The width and height that it takes in a page, in CSS pixels.
    pub natural: (u32, u32),
    /// The size of `pixels`: smaller for a huge photo, and for SVG as [`Drawing`] says.
    pub size: Size,
    /// RGBA, not premultiplied. The renderer checks the length against `size`.
    pub pixels: SealedBytes,
    /// What only an SVG has.
    pub svg: Option<Svg>,
    /// The [`display_list`](crate::display_list) of an SVG that is printed.
    pub display_list: Option<SealedBytes>,
}
