//! SVG, plain or gzipped. It can refer to nothing outside itself but the fonts that come with it.

mod fonts;
mod gaps;
mod glyphs;
mod runs;
mod shapes;
mod text;
mod viewport;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::io::Read;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use contracts::{Drawing, Sides, Size, Svg, SvgGap};
use flate2::read::GzDecoder;
use image::ImageFormat;
use resvg::tiny_skia::{Pixmap, Transform};
use resvg::usvg::roxmltree::{Document, ParsingOptions};
use resvg::usvg::{self, ImageHrefResolver, ImageKind, Options, Resolvers, Tree};

use self::fonts::Faces;
use crate::{Bitmap, DecodeError, MAX_KEPT_PIXELS, raster};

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
const MAX_DOUBLED_PIXELS: f32 = 512.0 * 512.0;

/// A browser's default size of text, in pixels.
const FONT_SIZE: f32 = 16.0;

const GZIP_MAGIC: &[u8] = &[0x1f, 0x8b];

/// Text to put in place of a range of the source. usvg can be steered only through its input.
type Edit = (Range<usize>, String);

pub(crate) fn decode(bytes: &[u8], drawing: Drawing) -> Result<Bitmap, DecodeError> {
    let Drawing { viewport, scale, print_scale, fonts } = drawing;
    let has_fonts = fonts.is_some();
    let reader = Reader {
        faces: fonts.map(Faces::map).transpose().map_err(DecodeError::Fonts)?.unwrap_or_default(),
        embedded_pixels_left: AtomicU64::new(MAX_EMBEDDED_PIXELS),
        has_lost_image: AtomicBool::new(false),
    };
    let Parsed { tree, sides, language, mut gaps } = reader.parse(bytes, Place::Outer(viewport))?;
    let (width, height) = (tree.size().width(), tree.size().height());
    let wanted = if has_fonts { Vec::new() } else { text::wanted(&tree) };
    let (display_list, scale) = match print_scale.filter(|_| wanted.is_empty()) {
        Some(print_scale) => match shapes::whole(&tree) {
            Some(list) => (Some(list), scale),
            None => (Some(shapes::text_alone(&tree)), print_scale),
        },
        None => (None, scale),
    };
    let size = match viewport {
        _ if !wanted.is_empty() => canvas(1.0, 1.0, 1.0),
        Some(it) => canvas(it.width() as f32, it.height() as f32, scale.get()),
        None => canvas(width, height, if width * height <= MAX_DOUBLED_PIXELS { 2.0 } else { 1.0 }),
    };
    let size = size.ok_or(DecodeError::Empty)?;
    let mut pixmap = Pixmap::new(size.width(), size.height()).ok_or(DecodeError::Empty)?;
    if wanted.is_empty() {
        let (x, y) = (size.width() as f32 / width, size.height() as f32 / height);
        resvg::render(&tree, Transform::from_scale(x, y), &mut pixmap.as_mut());
        gaps.extend(reader.has_lost_image.into_inner().then_some(SvgGap::EmbeddedImage));
        gaps.extend(text::has_lost_glyphs(&tree).then_some(SvgGap::Glyphs));
        if !gaps::overflows(&tree) {
            gaps.remove(&SvgGap::Overflow);
        }
    } else {
        gaps.clear();
    }
    let natural = <[f32; 2]>::from(sides.sized((None, None), Sides::DEFAULT));
    Ok(Bitmap {
        natural: natural.map(|side| (side.round() as u32).max(1)).into(),
        size,
        pixels: pixmap.take_demultiplied(),
        svg: Some(Svg { sides, text: wanted, language, gaps: gaps.into_iter().collect() }),
        display_list,
    })
}

/// The pixels in which to draw a picture of this width and height, within the limits.
fn canvas(width: f32, height: f32, scale: f32) -> Option<Size> {
    let (width, height) = (f64::from(width), f64::from(height));
    let scale = f64::from(scale)
        .min((f64::from(MAX_KEPT_PIXELS) / (width * height)).sqrt())
        .min(f64::from(Size::MAX_SIDE) / width.max(height));
    let [width, height] = [width, height].map(|side| ((side * scale).round() as u32).max(1));
    // Rounding both sides up can pass the limit.
    Size::new(width, height.min(MAX_KEPT_PIXELS / width)).ok()
}

/// An SVG may embed others, which may not.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    /// It is the image, and fills this viewport.
    Outer(Option<Size>),
    Inner,
}

struct Parsed {
    tree: Tree,
    sides: Sides,
    language: String,
    gaps: BTreeSet<SvgGap>,
}

/// What an SVG shares with those that it embeds. usvg wants it to be `Sync`.
struct Reader {
    faces: Faces,
    embedded_pixels_left: AtomicU64,
    has_lost_image: AtomicBool,
}

impl Reader {
    fn parse(&self, bytes: &[u8], place: Place) -> Result<Parsed, DecodeError> {
        let source = inflate(bytes)?;
        let source = String::from_utf8_lossy(&source);
        let source = source.trim_start_matches('\u{feff}').trim_start();
        if !source.starts_with('<') {
            return Err(DecodeError::Unknown);
        }
        let xml = parse_xml(source)?;
        let root = xml.root_element();
        let (sides, language, mut gaps) =
            (viewport::sides(root), text::language(&xml), gaps::in_markup(&xml));
        let mut edits = match place {
            Place::Outer(wanted) => viewport::resize(root, sides, wanted),
            Place::Inner => Vec::new(),
        };
        edits.extend(runs::split(&xml, &self.faces, &mut gaps));

        let image_href = ImageHrefResolver {
            resolve_data: Box::new(|_, bytes, _, _| {
                let image = self.embed(bytes, place);
                self.has_lost_image.fetch_or(image.is_none(), Relaxed);
                image
            }),
            resolve_string: Box::new(|_, _, _| None),
        };
        let resolvers = Resolvers { image_href, font: &self.faces };
        let options = Options { font_size: FONT_SIZE, max_depth: MAX_DEPTH, ..Options::default() };
        let tree = if edits.is_empty() {
            Tree::from_xmltree(&xml, &options, &resolvers)?
        } else {
            drop(xml);
            Tree::from_str(&apply(source, edits), &options, &resolvers)?
        };
        Ok(Parsed { tree, sides, language, gaps })
    }

    /// Accepts an image from a `data:` URL. Its format is sniffed, and the declared type is ignored.
    fn embed(&self, bytes: Arc<Vec<u8>>, place: Place) -> Option<ImageKind> {
        let spend = |pixels| {
            let left = &self.embedded_pixels_left;
            left.try_update(Relaxed, Relaxed, |left| left.checked_sub(pixels)).ok()
        };
        let Some(pixels) = raster::open(&bytes).ok()?.map(|codec| codec.pixels()) else {
            (place != Place::Inner).then_some(EMBEDDED_SVG_PIXELS).and_then(spend)?;
            let Parsed { tree, gaps, .. } = self.parse(&bytes, Place::Inner).ok()?;
            self.has_lost_image.fetch_or(gaps.iter().any(|gap| gap.concerns_images()), Relaxed);
            return Some(ImageKind::SVG(tree));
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
}

fn parse_xml(source: &str) -> Result<Document<'_>, usvg::Error> {
    let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
    Ok(Document::parse_with_options(source, options)?)
}

/// Skips an edit that overlaps an earlier one, as those inside an entity that is used twice do.
fn apply(source: &str, mut edits: Vec<Edit>) -> String {
    edits.sort_by_key(|(range, _)| range.start);
    let (mut edited, mut rest) = (String::with_capacity(source.len()), 0);
    for (range, text) in edits {
        if let Some(kept) = source.get(rest..range.start) {
            edited.extend([kept, &text]);
            rest = range.end;
        }
    }
    edited + &source[rest..]
}

fn inflate(bytes: &[u8]) -> Result<Cow<'_, [u8]>, DecodeError> {
    let mut source = Cow::Borrowed(bytes);
    if bytes.starts_with(GZIP_MAGIC) {
        source = Cow::default();
        GzDecoder::new(bytes).take(MAX_SOURCE as u64 + 1).read_to_end(source.to_mut())?;
    }
    if source.len() > MAX_SOURCE { Err(DecodeError::TooLong) } else { Ok(source) }
}
