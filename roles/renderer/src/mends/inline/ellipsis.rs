//! Ends a line with an ellipsis: one that overflows a box with `text-overflow`, or the last line of a
//! clamped box. The layout stays as it is, and what does not fit is left out of the drawing.

use std::ops::Range;

use anyrender::Glyph;
use blitz_dom::node::TextBrush;
use blitz_dom::{Node, NodeId};
use parley::{GlyphRun, InlineBoxKind, Line, PositionedLayoutItem};
use skrifa::instance::{LocationRef, Size};
use skrifa::{FontRef, MetadataProvider};
use style::properties::ComputedValues;
use style::values::computed::Overflow;
use style::values::specified::box_::DisplayInside;
use style::values::specified::text::TextOverflowSide;

use super::{lineage, lines_of};

/// CSS pixels: more than the error in adding up a line's glyphs, and too few to see.
const SLACK: f32 = 0.02;

/// How a paragraph's lines are cut.
#[derive(Default)]
pub(super) struct Cuts {
    /// For each run of glyphs, in the order that Blitz draws them, if its line is cut.
    pub(super) runs: Vec<Option<Cut>>,
    /// The boxes in the lines that are left out.
    pub(super) boxes: Vec<NodeId>,
}

/// What becomes of one run of glyphs.
pub(super) struct Cut {
    pub(super) kept: Range<usize>,
    /// From left to right, the part of its line that is kept.
    pub(super) shown: Range<f32>,
    /// The line's ellipsis, if it is in this run's font.
    pub(super) ellipsis: Option<Ellipsis>,
}

pub(super) struct Ellipsis {
    pub(super) font_size: f32,
    pub(super) glyphs: Vec<Glyph>,
    width: f32,
}

pub(super) fn is_asked_for(style: &ComputedValues) -> bool {
    style.clone_overflow_x() != Overflow::Visible
        && style.get_text().text_overflow.second == TextOverflowSide::Ellipsis
        && !matches!(style.clone_display().inside(), DisplayInside::Flex | DisplayInside::Grid)
}

/// `clamped` is the index of a line that gets an ellipsis even if it fits. `None` if no line is cut.
pub(super) fn cuts(paragraph: &Node, clamped: Option<usize>) -> Option<Cuts> {
    let layout = &lines_of(paragraph)?.layout;
    let font_size = paragraph.primary_styles()?.get_font().font_size.used_size().px();
    let mut owners = lineage(paragraph).take(if paragraph.is_anonymous() { 2 } else { 1 });
    let cuts_overflow = owners.any(|it| it.primary_styles().is_some_and(|it| is_asked_for(&it)));
    let is_cut = |index, line: &Line<'_, _>| {
        clamped == Some(index) || (cuts_overflow && overflow(line) > SLACK)
    };
    layout.lines().enumerate().find(|(index, line)| is_cut(*index, line))?;

    let mut cuts = Cuts::default();
    for (index, line) in layout.lines().enumerate() {
        let runs = Vec::from_iter(line.items().filter_map(glyph_run));
        let ellipsis = is_cut(index, &line).then(|| Ellipsis::best(&runs, paragraph.id, font_size));
        match ellipsis.flatten() {
            Some(ellipsis) => cuts.cut(&line, &runs, ellipsis, layout.is_rtl()),
            None => cuts.runs.extend(runs.iter().map(|_| None)),
        }
    }
    Some(cuts)
}

/// How much wider a line is than its room. It is negative if there is room to spare.
fn overflow(line: &Line<'_, TextBrush>) -> f32 {
    let it = line.metrics();
    it.indent + it.advance - it.hanging_advance - (it.inline_max_coord - it.inline_min_coord)
}

fn glyph_run(item: PositionedLayoutItem<'_, TextBrush>) -> Option<GlyphRun<'_, TextBrush>> {
    match item {
        PositionedLayoutItem::GlyphRun(run) => Some(run),
        PositionedLayoutItem::InlineBox(_) => None,
    }
}

/// From left to right, the room that each glyph takes.
fn places(run: &GlyphRun<'_, TextBrush>) -> Vec<Range<f32>> {
    let place = |left: &mut f32, glyph: parley::Glyph| {
        let place = *left..*left + glyph.advance;
        *left = place.end;
        Some(place)
    };
    run.glyphs().scan(run.offset(), place).collect()
}

impl Cuts {
    fn cut(
        &mut self,
        line: &Line<'_, TextBrush>,
        runs: &[GlyphRun<'_, TextBrush>],
        (lender, mut ellipsis): (usize, Ellipsis),
        is_rtl: bool,
    ) {
        let boxes = Vec::from_iter(line.items().filter_map(|item| match item {
            PositionedLayoutItem::InlineBox(it) if it.kind == InlineBoxKind::InFlow => {
                Some((NodeId::from_u64(it.id), it.x..it.x + it.width))
            }
            _ => None,
        }));
        let glyphs = Vec::from_iter(runs.iter().map(places));

        // These measure along the line, whichever way it runs.
        let reach = |place: &Range<f32>| if is_rtl { -place.start } else { place.end };
        let ends = glyphs.iter().flatten().chain(boxes.iter().map(|(_, place)| place)).map(reach);
        let metrics = line.metrics();
        let content = ends.clone().fold(f32::MIN, f32::max) - metrics.hanging_advance;
        let room = reach(&(metrics.inline_min_coord..metrics.inline_max_coord)) - ellipsis.width;
        // The first glyph or box stays, even if it does not fit.
        let first = ends.clone().fold(f32::MAX, f32::min);
        let end = ends.filter(|&end| end <= content.min(room) + SLACK).fold(first, f32::max);
        let is_kept = |place: &Range<f32>| reach(place) <= end + SLACK;

        let (left, shown) =
            if is_rtl { (-end - ellipsis.width, -end..f32::MAX) } else { (end, f32::MIN..end) };
        for glyph in &mut ellipsis.glyphs {
            (glyph.x, glyph.y) = (left + glyph.x, metrics.baseline);
        }
        let mut ellipsis = Some(ellipsis);
        self.boxes.extend(boxes.iter().filter(|(_, place)| !is_kept(place)).map(|&(id, _)| id));
        self.runs.extend(glyphs.iter().enumerate().map(|(index, places)| {
            let count = places.iter().filter(|place| is_kept(place)).count();
            Some(Cut {
                kept: if is_rtl { places.len() - count..places.len() } else { 0..count },
                shown: shown.clone(),
                ellipsis: ellipsis.take_if(|_| index == lender),
            })
        }));
    }
}

impl Ellipsis {
    /// An ellipsis, and the index of the run whose font it is in: the paragraph's own, if the line
    /// has any text in that.
    fn best(
        runs: &[GlyphRun<'_, TextBrush>],
        paragraph: NodeId,
        font_size: f32,
    ) -> Option<(usize, Self)> {
        let own = runs.iter().enumerate().filter(|(_, run)| run.style().brush.id == paragraph);
        own.chain(runs.iter().enumerate()).find_map(|(index, run)| {
            let font = run.run().font();
            let font = FontRef::from_index(font.data.data(), font.index).ok()?;
            let set = |character, count| Self::set(&font, font_size, character, count);
            Some((index, set('…', 1).or_else(|| set('.', 3))?))
        })
    }

    fn set(font: &FontRef<'_>, font_size: f32, character: char, count: u8) -> Option<Self> {
        let id = font.charmap().map(character)?;
        let advance =
            font.glyph_metrics(Size::new(font_size), LocationRef::default()).advance_width(id)?;
        let glyph = |index| Glyph { id: id.to_u32(), x: f32::from(index) * advance, y: 0.0 };
        let glyphs = (0..count).map(glyph).collect();
        Some(Self { font_size, glyphs, width: f32::from(count) * advance })
    }
}
