//! What a decoder says of an SVG besides its pixels, and the fonts that a renderer lends it.
//!
//! A decoder has no fonts. Given an SVG with text, it says what the text is and in which fonts. The
//! renderer chooses a face for each piece as it would in HTML, and has a second decoder draw it.

use std::ops::Range;

use ipc_core::Message;
use ipc_core::capability::SealedBytes;

use crate::{Family, FontStyle};

/// What a decoder has found out about an SVG.
#[derive(Debug, Clone, Default, PartialEq, Message)]
pub struct Svg {
    /// What it says of its own size.
    pub sides: Sides,
    /// Its text, if no fonts came with it. The picture is then blank.
    pub text: Vec<SvgText>,
    /// The language tag of its first text, or nothing.
    pub language: String,
    /// What a browser draws of it and the decoder does not.
    pub gaps: Vec<SvgGap>,
}

/// An image's natural dimensions, as CSS has them. An SVG may lack any.
#[derive(Debug, Clone, Copy, Default, PartialEq, Message)]
pub struct Sides {
    /// In CSS pixels.
    pub width: Option<f32>,
    /// In CSS pixels.
    pub height: Option<f32>,
    /// Width over height.
    pub ratio: Option<f32>,
}

impl Sides {
    /// The size of an image that gives none, in CSS pixels.
    pub const DEFAULT: (f32, f32) = (300.0, 150.0);

    /// Takes the ratio from the sides if there are both, and leaves out what is not positive.
    pub fn new(width: Option<f32>, height: Option<f32>, ratio: Option<f32>) -> Self {
        let sound = |number: Option<f32>| number.filter(|it| it.is_normal() && *it > 0.0);
        let (width, height) = (sound(width), sound(height));
        let own = width.zip(height).map(|(width, height)| width / height);
        Self { width, height, ratio: sound(own.or(ratio)) }
    }

    /// CSS's default sizing: the image's size in `area`, where styles set these of its sides.
    pub fn sized(self, set: (Option<f32>, Option<f32>), area: (f32, f32)) -> (f32, f32) {
        let given = if set == (None, None) { (self.width, self.height) } else { set };
        let (width, height) = (self.width.unwrap_or(area.0), self.height.unwrap_or(area.1));
        match given {
            (Some(width), Some(height)) => (width, height),
            (Some(width), None) => (width, self.ratio.map_or(height, |ratio| width / ratio)),
            (None, Some(height)) => (self.ratio.map_or(width, |ratio| height * ratio), height),
            (None, None) => self.contained(area),
        }
    }

    /// The largest size in its proportions that fits in `area`.
    pub fn contained(self, area: (f32, f32)) -> (f32, f32) {
        self.fitted(area, f32::min)
    }

    /// The smallest size in its proportions that covers `area`.
    pub fn covering(self, area: (f32, f32)) -> (f32, f32) {
        self.fitted(area, f32::max)
    }

    fn fitted(self, area: (f32, f32), choose: fn(f32, f32) -> f32) -> (f32, f32) {
        let Some(ratio) = self.ratio else { return area };
        let height = choose(area.0 / ratio, area.1);
        (height * ratio, height)
    }
}

/// The properties that choose a face.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Message)]
pub struct SvgFont {
    /// `font-family`.
    pub families: Vec<Family>,
    /// `font-weight` and `font-style`.
    pub style: FontStyle,
}

/// What an SVG writes in one font.
#[derive(Debug, Clone, PartialEq, Eq, Message)]
pub struct SvgText {
    /// The font.
    pub font: SvgFont,
    /// Each grapheme cluster once. One is a space, whose face is the font's main one.
    pub clusters: Vec<String>,
}

/// The faces that draw an SVG's text.
#[derive(Debug, Message)]
pub struct SvgFonts {
    /// Font files, end to end, so that any number of them take one descriptor.
    pub files: SealedBytes,
    /// The faces in them.
    pub faces: Vec<SvgFace>,
    /// Each text, with an index into `faces` for each of its clusters.
    pub choices: Vec<(SvgText, Vec<u8>)>,
}

/// One face in [`SvgFonts::files`].
#[derive(Debug, Clone, PartialEq, Eq, Message)]
pub struct SvgFace {
    /// The bytes of its file.
    pub file: Range<usize>,
    /// Its place in that file.
    pub index: u32,
}

/// Something in an SVG that the decoder does not draw as a browser does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Message)]
pub enum SvgGap {
    /// An animation, which is shown at its start.
    Animation,
    /// An embedded image that is broken, of another format, or over the limits.
    EmbeddedImage,
    /// A reference to another file.
    ExternalFile,
    /// An `@font-face`.
    FontFace,
    /// HTML in a `<foreignObject>`.
    ForeignObject,
    /// Text that has lost glyphs.
    Glyphs,
    /// CSS that the decoder does not read, such as `var()` and `@media`.
    NewerCss,
    /// `vector-effect: non-scaling-stroke`.
    NonScalingStroke,
    /// Drawing beyond a root that has `overflow: visible`.
    Overflow,
    /// Text that runs from right to left, or is stretched to a length while it has several faces.
    TextLayout,
}

impl SvgGap {
    /// Whether browsers draw it in an SVG that is an image, and not only in an inline one.
    pub fn concerns_images(self) -> bool {
        !matches!(self, Self::ExternalFile | Self::Overflow)
    }
}
