//! The role that decodes one image and exits. It opens no file and starts no thread.
//!
//! `raster` and `svg` check an image's dimensions before they allocate for it. What a codec takes
//! beyond that is bounded by the sandbox, and its time by the broker.
//!
//! A decoder speaks a protocol instead of being a `#[sandboxed]` function, because the broker's loop
//! must not wait for it, and limits its processor time rather than its wall-clock time.

#![forbid(unsafe_code)]

mod error;
mod raster;
mod svg;

use contracts::decoding::decoder::InIdle;
use contracts::{Drawing, Encoded, Image, PAGE_MEMORY, Size, Svg, decoding, page_policy};
pub use error::DecodeError;
use ipc_core::Role;
use ipc_core::capability::SealedBytes;
use ipc_core::process::Outcome;

/// The role.
pub static ROLE: Role<decoding::Decoder> =
    Role::new("decoder", run).policy(|| page_policy(PAGE_MEMORY));

/// The most pixels in a [`Bitmap`], which take 32 MiB. A 4K screen has slightly fewer.
const MAX_KEPT_PIXELS: u32 = 1 << 23;

/// A decoded image.
#[derive(Debug, Clone, PartialEq)]
pub struct Bitmap {
    /// The width and height that it takes in a page, in CSS pixels.
    pub natural: (u32, u32),
    /// The size of `pixels`.
    pub size: Size,
    /// RGBA, not premultiplied.
    pub pixels: Vec<u8>,
    /// What only an SVG has.
    pub svg: Option<Svg>,
    /// The [`display_list`](contracts::display_list) of an SVG that is printed.
    pub display_list: Option<Vec<u8>>,
}

/// Decodes a PNG, JPEG, GIF, WebP, BMP, ICO, SVG or SVGZ, **with no sandbox**.
pub fn decode(bytes: &[u8], drawing: Drawing) -> Result<Bitmap, DecodeError> {
    match raster::open(&raster::ended(bytes))? {
        Some(decoder) => raster::decode(decoder),
        None => svg::decode(bytes, drawing),
    }
}

fn run(broker: decoding::Decoder) -> Outcome {
    let InIdle::Decode(Encoded { bytes, drawing }, broker) = broker.recv()?;
    match decode(&bytes.map()?, drawing) {
        Ok(Bitmap { natural, size, pixels, svg, display_list }) => {
            let display_list = display_list.as_deref().map(SealedBytes::new);
            broker.decoded(Image {
                natural,
                size,
                pixels: SealedBytes::new(&pixels),
                svg,
                display_list,
            })?
        }
        // A parser's error can quote any amount of its input.
        Err(error) => broker.broken(format!("{:.512}", error.to_string()).into())?,
    };
    Ok(())
}
