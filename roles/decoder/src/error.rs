//! Why an image could not be decoded.

use std::io;

use crate::raster::{MAX_BYTES, MAX_PIXELS};
use crate::svg::MAX_SOURCE;

/// Why an image could not be decoded.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum DecodeError {
    /// No format was recognised.
    #[error("it is not a PNG, JPEG, GIF, WebP, BMP, ICO or SVG image")]
    Unknown,
    /// Its width or its height is zero.
    #[error("the image has no pixels")]
    Empty,
    /// Its header claims this width and height.
    #[error(
        "an image of {0}x{1} is over the limit of {MAX_PIXELS} pixels or {mib} MiB decoded",
        mib = MAX_BYTES >> 20
    )]
    TooLarge(u32, u32),
    /// An SVG has too much text.
    #[error("the SVG is over the limit of {} MiB", MAX_SOURCE >> 20)]
    TooLong,
    /// Its codec refused it.
    #[error(transparent)]
    Raster(#[from] image::ImageError),
    /// It is markup, but no SVG that can be drawn.
    #[error(transparent)]
    Svg(#[from] resvg::usvg::Error),
    /// The fonts that came with an SVG could not be mapped.
    #[error("cannot read the SVG's fonts: {0}")]
    Fonts(#[source] io::Error),
    /// It starts with the gzip signature, but does not decompress.
    #[error("cannot inflate the SVG: {0}")]
    Gzip(#[from] io::Error),
}
