//! Shapes and measures a line of text.

use std::rc::Rc;

use parley::fontique::{Attributes, QueryFamily};
use parley::{
    BaseDirection, FontContext, FontData, FontFamily, FontFamilyName, FontStyle, FontWeight,
    FontWidth, GenericFamily, GlyphRun, LayoutContext, PositionedLayoutItem, StyleProperty,
};
use skrifa::instance::{LocationRef, NormalizedCoord, Size};
use skrifa::raw::TableProvider;
use skrifa::{FontRef, MetadataProvider};
use vello_cpu::Glyph;
use vello_cpu::kurbo::{Rect, Vec2};

use crate::budget::Limit;

/// Bytes in a line. Shaping cannot be interrupted.
const MAX_TEXT: usize = 64 << 10;

/// Where the hanging baseline is taken to be, as a part of the ascent.
const HANGING: f64 = 0.8;

/// What chooses a face, and its size.
#[derive(Debug, Clone)]
pub struct Font {
    /// In the order of preference.
    pub families: Vec<FontFamilyName<'static>>,
    /// In pixels.
    pub size: f32,
    /// From 1 to 1000.
    pub weight: f32,
    /// As a percentage of the normal width.
    pub width: f32,
    /// Whether it is italic or oblique.
    pub is_italic: bool,
}

impl Default for Font {
    fn default() -> Self {
        let families = vec![GenericFamily::SansSerif.into()];
        Self { families, size: 10.0, weight: 400.0, width: 100.0, is_italic: false }
    }
}

impl Font {
    fn attributes(&self) -> Attributes {
        let style = if self.is_italic { FontStyle::Italic } else { FontStyle::Normal };
        Attributes::new(FontWidth::from_percentage(self.width), style, FontWeight::new(self.weight))
    }
}

/// Which point along a line is at the place that it is drawn at.
#[derive(Debug, Clone, Copy, Default)]
#[expect(missing_docs, reason = "they are the keywords of `textAlign`")]
pub enum Align {
    #[default]
    Start,
    End,
    Left,
    Right,
    Center,
}

/// Which height of a line is at the place that it is drawn at.
#[derive(Debug, Clone, Copy, Default)]
#[expect(missing_docs, reason = "they are the keywords of `textBaseline`")]
pub enum Baseline {
    Top,
    Hanging,
    Middle,
    #[default]
    Alphabetic,
    Ideographic,
    Bottom,
}

/// The part of a canvas's state that is for text.
#[derive(Debug, Clone, Default)]
pub struct TextStyle {
    /// The font.
    pub font: Rc<Font>,
    /// The horizontal anchor.
    pub align: Align,
    /// The vertical anchor.
    pub baseline: Baseline,
    /// Whether the line runs from right to left. `None` leaves that to the canvas's element.
    pub is_rtl: Option<bool>,
    /// Pixels after each letter.
    pub letter_spacing: f32,
    /// Pixels after each space.
    pub word_spacing: f32,
}

/// Glyphs of one face.
#[derive(Debug)]
pub(crate) struct Run {
    pub(crate) font: FontData,
    pub(crate) coordinates: Vec<i16>,
    /// The tangent by which an upright face leans, to stand in for an italic one.
    pub(crate) slant: f64,
    pub(crate) is_emboldened: bool,
    /// Whether its glyphs have colours of their own, as emoji do.
    pub(crate) is_colored: bool,
    /// Their places are from the line's left end, on its alphabetic baseline.
    pub(crate) glyphs: Vec<Glyph>,
}

impl Run {
    fn of(shaped: &GlyphRun<'_, ()>) -> Self {
        let (run, baseline) = (shaped.run(), shaped.baseline());
        let glyphs = shaped.positioned_glyphs();
        Self {
            font: run.font().clone(),
            coordinates: run.normalized_coords().iter().map(|it| it.to_bits()).collect(),
            slant: run.synthesis().skew().map_or(0.0, |angle| angle.to_radians().tan().into()),
            is_emboldened: run.synthesis().embolden(),
            is_colored: face(run.font())
                .is_some_and(|it| it.colr().is_ok() || it.cbdt().is_ok() || it.sbix().is_ok()),
            glyphs: glyphs.map(|it| Glyph { id: it.id, x: it.x, y: it.y - baseline }).collect(),
        }
    }

    /// A rectangle around its glyphs' outlines, each rounded out to whole pixels as in browsers.
    fn ink(&self, size: f32) -> Option<Rect> {
        let face = face(&self.font)?;
        let location = self.coordinates.iter().map(|&bits| NormalizedCoord::from_bits(bits));
        let location = Vec::from_iter(location);
        let metrics = face.glyph_metrics(Size::new(size), &location[..]);
        let boxes = self.glyphs.iter().filter_map(|glyph| {
            let it = metrics.bounds(glyph.id.into())?;
            let [left, top, right, bottom] =
                [it.x_min, -it.y_max, it.x_max, -it.y_min].map(f64::from);
            let own = Some(Rect::new(left, top, right, bottom)).filter(|it| !it.is_zero_area())?;
            Some(own.expand() + Vec2::new(glyph.x.into(), glyph.y.into()))
        });
        boxes.reduce(|all, it| all.union(it))
    }
}

fn face(font: &FontData) -> Option<FontRef<'_>> {
    FontRef::from_index(font.data.data(), font.index).ok()
}

/// The heights of a font's first face above its alphabetic baseline, in pixels.
#[derive(Debug, Clone, Copy, Default)]
struct Heights {
    ascent: f64,
    descent: f64,
    em_top: f64,
    em_bottom: f64,
}

impl Heights {
    fn of(face: &FontRef<'_>, size: f32) -> Self {
        let metrics = face.metrics(Size::new(size), LocationRef::default());
        let (ascent, descent) = (metrics.ascent.round().into(), metrics.descent.round().into());
        let typographic = face.os2().ok().filter(|os2| os2.s_typo_ascender() > 0);
        let (above, below): (f64, f64) = typographic.map_or((ascent, descent), |os2| {
            (os2.s_typo_ascender().into(), os2.s_typo_descender().into())
        });
        let em_top = if above > below { f64::from(size) * above / (above - below) } else { 0.0 };
        Self { ascent, descent, em_top, em_bottom: em_top - f64::from(size) }
    }

    fn at(self, baseline: Baseline) -> f64 {
        match baseline {
            Baseline::Top => self.em_top,
            Baseline::Hanging => self.ascent * HANGING,
            Baseline::Middle => self.em_top.midpoint(self.em_bottom),
            Baseline::Alphabetic => 0.0,
            Baseline::Ideographic => self.descent,
            Baseline::Bottom => self.em_bottom,
        }
    }
}

/// What `measureText` gives. Places are from the line's anchor, and grow to the right and downwards.
#[derive(Debug, Clone, Copy)]
pub struct Metrics {
    /// How far the line advances.
    pub width: f64,
    /// A rectangle around its glyphs.
    pub ink: Rect,
    /// The top of its font.
    pub top: f64,
    /// The bottom of its font, where the ideographic baseline is.
    pub bottom: f64,
    /// The hanging baseline.
    pub hanging: f64,
    /// The alphabetic baseline.
    pub alphabetic: f64,
}

/// A shaped line of text.
#[derive(Debug)]
pub struct Line {
    pub(crate) runs: Vec<Run>,
    pub(crate) width: f64,
    /// From its anchor to the left end of its alphabetic baseline.
    pub(crate) offset: Vec2,
    size: f32,
    heights: Heights,
    pub(crate) is_tainted: bool,
}

impl Line {
    /// Has it taint a canvas if any of its faces is one that the page may not read.
    pub fn tainted_by(self, is_opaque: impl Fn(&FontData) -> bool) -> Self {
        Self { is_tainted: self.runs.iter().any(|run| is_opaque(&run.font)), ..self }
    }

    /// Measures it.
    pub fn metrics(&self) -> Metrics {
        let ink = self.runs.iter().filter_map(|run| run.ink(self.size));
        let level = |height| self.offset.y - height;
        Metrics {
            width: self.width,
            ink: ink.reduce(|all, it| all.union(it)).unwrap_or_default() + self.offset,
            top: level(self.heights.ascent),
            bottom: level(self.heights.descent),
            hanging: level(self.heights.at(Baseline::Hanging)),
            alphabetic: level(0.0),
        }
    }

    pub(crate) fn size(&self) -> f64 {
        self.size.into()
    }

    pub(crate) fn glyphs(&self) -> usize {
        self.runs.iter().map(|run| run.glyphs.len()).sum()
    }

    pub(crate) fn colored_glyphs(&self) -> usize {
        self.runs.iter().filter(|run| run.is_colored).map(|run| run.glyphs.len()).sum()
    }

    pub(crate) fn bytes(&self) -> usize {
        size_of_val(&self.runs[..]) + self.glyphs() * size_of::<Glyph>()
    }

    /// A rectangle that its glyphs stay in, without a look at their outlines.
    pub(crate) fn reach(&self) -> Rect {
        let margin = 2.0 * self.size();
        Rect::new(0.0, 0.0, self.width, 0.0).abs().inflate(margin, margin)
    }
}

/// Shapes text. It keeps what it has learnt of fonts from one line to the next.
#[derive(Default)]
pub struct Typesetter(LayoutContext<()>);

impl Typesetter {
    /// Shapes `text` as one line, with the faces that `fonts` gives for it.
    pub fn shape<'a>(
        &mut self,
        text: &str,
        style: &TextStyle,
        fonts: impl FnOnce(&str) -> &'a mut FontContext,
    ) -> Result<Line, Limit> {
        if text.len() > MAX_TEXT {
            return Err(Limit::Work);
        }
        let text = text.replace(['\t', '\n', '\u{b}', '\u{c}', '\r', '\u{2028}', '\u{2029}'], " ");
        let (font, is_rtl, fonts) = (&*style.font, style.is_rtl == Some(true), fonts(&text));
        let attributes = font.attributes();
        let mut builder = self.0.ranged_builder(fonts, &text, 1.0, false);
        builder.set_base_direction(if is_rtl { BaseDirection::Rtl } else { BaseDirection::Ltr });
        for property in [
            StyleProperty::FontFamily(FontFamily::List(font.families[..].into())),
            StyleProperty::FontSize(font.size),
            StyleProperty::FontWeight(attributes.weight),
            StyleProperty::FontWidth(attributes.width),
            StyleProperty::FontStyle(attributes.style),
            StyleProperty::LetterSpacing(style.letter_spacing),
            StyleProperty::WordSpacing(style.word_spacing),
        ] {
            builder.push_default(property);
        }
        let mut layout = builder.build(&text);
        layout.break_all_lines(None);
        let mut runs = Vec::new();
        for line in layout.lines().filter(|_| !text.is_empty()) {
            runs.extend(line.items().filter_map(|item| match item {
                PositionedLayoutItem::GlyphRun(run) => Some(Run::of(&run)),
                PositionedLayoutItem::InlineBox(_) => None,
            }));
        }
        let width = if text.is_empty() { 0.0 } else { f64::from(layout.full_width()) };
        let before = match (style.align, is_rtl) {
            (Align::Left, _) | (Align::Start, false) | (Align::End, true) => 0.0,
            (Align::Center, _) => width / 2.0,
            (Align::Right, _) | (Align::Start, true) | (Align::End, false) => width,
        };
        let heights = heights(font, fonts).unwrap_or_default();
        let offset = Vec2::new(-before, heights.at(style.baseline));
        Ok(Line { runs, width, offset, size: font.size, heights, is_tainted: false })
    }
}

fn heights(font: &Font, fonts: &mut FontContext) -> Option<Heights> {
    let families = font.families.iter().map(|family| match family {
        FontFamilyName::Named(name) => QueryFamily::Named(name),
        FontFamilyName::Generic(generic) => QueryFamily::Generic(*generic),
    });
    let mut query = fonts.collection.query(&mut fonts.source_cache);
    query.set_families(families.chain([GenericFamily::Serif.into()]));
    query.set_attributes(font.attributes());
    let first = query.first_available_font()?;
    Some(Heights::of(&FontRef::from_index(first.blob.data(), first.index).ok()?, font.size))
}
