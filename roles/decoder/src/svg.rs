//! SVG, plain or gzipped. It can refer to nothing outside itself but the embedded fonts.

use std::borrow::Cow;
use std::io::Read;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use contracts::Size;
use flate2::read::GzDecoder;
use image::ImageFormat;
use resvg::tiny_skia::{Pixmap, Transform};
use resvg::usvg::{ImageHrefResolver, ImageKind, Options, Resolvers, Tree};

use crate::{Bitmap, DecodeError, MAX_KEPT_PIXELS, fonts, raster};

/// Bytes of markup, once inflated. Its trees take ten times as much and more.
pub(crate) const MAX_SOURCE: usize = 16 << 20;

/// Levels of elements. Parsing and drawing both recurse.
const MAX_DEPTH: u32 = 256;

/// Pixels in all the images that an SVG embeds, counted at each use, where each is decoded anew.
const MAX_EMBEDDED_PIXELS: u64 = 1 << 25;

/// Pixels that an embedded SVG counts as, since it is drawn on a canvas of its own.
const EMBEDDED_SVG_PIXELS: u64 = 1 << 18;

/// Pixels in the largest SVG that is drawn at twice its size in case the page enlarges it. Any
/// more than twice would alias where the page does not.
const MAX_DOUBLED_PIXELS: f64 = 512.0 * 512.0;

const GZIP_MAGIC: &[u8] = &[0x1f, 0x8b];

pub(crate) fn decode(bytes: &[u8], wanted: Option<Size>) -> Result<Bitmap, DecodeError> {
    let tree = parse(bytes, &AtomicU64::new(MAX_EMBEDDED_PIXELS), Nesting::Outer)?;
    let (width, height) = (tree.size().width(), tree.size().height());
    let size = canvas(width.into(), height.into(), wanted).ok_or(DecodeError::Empty)?;
    let mut pixmap = Pixmap::new(size.width(), size.height()).ok_or(DecodeError::Empty)?;
    let scale = Transform::from_scale(size.width() as f32 / width, size.height() as f32 / height);
    resvg::render(&tree, scale, &mut pixmap.as_mut());
    let natural = [width, height].map(|side| (side.round() as u32).max(1)).into();
    Ok(Bitmap { natural, size, pixels: pixmap.take_demultiplied() })
}

/// The size at which to draw a picture of this natural width and height.
fn canvas(width: f64, height: f64, wanted: Option<Size>) -> Option<Size> {
    let scale = match wanted {
        Some(size) => (f64::from(size.width()) / width).max(f64::from(size.height()) / height),
        None if width * height <= MAX_DOUBLED_PIXELS => 2.0,
        None => 1.0,
    };
    let scale = scale
        .min((f64::from(MAX_KEPT_PIXELS) / (width * height)).sqrt())
        .min(f64::from(Size::MAX_SIDE) / width.max(height));
    let [width, height] = [width, height].map(|side| ((side * scale).round() as u32).max(1));
    // Rounding both sides up can pass the limit.
    Size::new(width, height.min(MAX_KEPT_PIXELS / width)).ok()
}

/// An SVG may embed others, which may not.
#[derive(Clone, Copy, PartialEq)]
enum Nesting {
    Outer,
    Inner,
}

fn parse(bytes: &[u8], budget: &AtomicU64, nesting: Nesting) -> Result<Tree, DecodeError> {
    let source = inflate(bytes)?;
    let source = String::from_utf8_lossy(&source);
    let source = source.trim_start_matches('\u{feff}').trim_start();
    if !source.starts_with('<') {
        return Err(DecodeError::Unknown);
    }
    let image_href = ImageHrefResolver {
        resolve_data: Box::new(|_, bytes, _, _| embed(bytes, budget, nesting)),
        resolve_string: Box::new(|_, _, _| None),
    };
    // 16 pixels is a browser's default size of text.
    let options = Options { font_size: 16.0, max_depth: MAX_DEPTH, ..Options::default() };
    Ok(Tree::from_str(source, &options, &Resolvers { image_href, font: &fonts::Embedded })?)
}

fn inflate(bytes: &[u8]) -> Result<Cow<'_, [u8]>, DecodeError> {
    let mut source = Cow::Borrowed(bytes);
    if bytes.starts_with(GZIP_MAGIC) {
        source = Cow::default();
        GzDecoder::new(bytes).take(MAX_SOURCE as u64 + 1).read_to_end(source.to_mut())?;
    }
    if source.len() > MAX_SOURCE { Err(DecodeError::TooLong) } else { Ok(source) }
}

/// Accepts an image from a `data:` URL. Its format is sniffed, and the declared type is ignored.
fn embed(bytes: Arc<Vec<u8>>, budget: &AtomicU64, nesting: Nesting) -> Option<ImageKind> {
    let spend = |pixels| budget.try_update(Relaxed, Relaxed, |left| left.checked_sub(pixels)).ok();
    let Some(pixels) = raster::open(&bytes).ok()?.map(|codec| codec.pixels()) else {
        (nesting == Nesting::Outer).then_some(EMBEDDED_SVG_PIXELS).and_then(spend)?;
        return parse(&bytes, budget, Nesting::Inner).ok().map(ImageKind::SVG);
    };
    spend(pixels)?;
    match image::guess_format(&bytes).ok()? {
        ImageFormat::Png => Some(ImageKind::PNG(bytes)),
        ImageFormat::Jpeg => Some(ImageKind::JPEG(bytes)),
        ImageFormat::Gif => Some(ImageKind::GIF(bytes)),
        ImageFormat::WebP => Some(ImageKind::WEBP(bytes)),
        _ => None,
    }
}
