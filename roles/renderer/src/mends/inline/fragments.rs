//! The boxes of a paragraph's spans. A span that runs over several lines is drawn as one long box,
//! of which each line shows a *fragment*.

use std::collections::HashMap;

use anyrender::recording::RenderCommand;
use blitz_dom::node::TextBrush;
use blitz_dom::{Node, NodeId};
use parley::{InlineBoxKind, Line, PositionedLayoutItem};
use peniko::kurbo::{Affine, Rect, Size};
use style::computed_values::direction::T as Direction;
use style::properties::ComputedValues;

use super::sketch::Sketch;
use super::{edges, ink, lines_of, spans, spans_around};
use crate::mends::boxes;

/// The most fragments in a paragraph. Each level of nested spans has one on every line.
const MAX_FRAGMENTS: usize = 1 << 18;

/// CSS pixels around a fragment in which its shadow and its outline can show.
const REACH: f64 = 256.0;

pub(super) struct SpanBox {
    pub(super) span: NodeId,
    /// The border box of each fragment in its paragraph's lines, in whole pixels, from the long
    /// box's left end to its right.
    fragments: Vec<Rect>,
}

/// What a span holds of each line that it is on.
struct Reach {
    span: NodeId,
    parts: Vec<Part>,
    font: Option<Font>,
}

struct Part {
    line: usize,
    left: f32,
    right: f32,
    /// That of the line.
    baseline: f32,
}

/// What sets the height of a span's content.
#[derive(Clone, Copy)]
struct Font {
    /// In font sizes.
    ascent: f32,
    descent: f32,
    /// From the line's baseline down to the span's.
    drop: f32,
    /// Whether it is known from the span's own text, and not guessed from that of one inside it.
    is_own: bool,
}

/// The boxes that have something to show, with each before those inside it.
pub(super) fn of(paragraph: &Node) -> Vec<SpanBox> {
    let reaches = reaches(paragraph);
    let strut = reaches.iter().find_map(|it| it.font);
    let span_box = |reach: &Reach| {
        let style = paragraph.with(reach.span).primary_styles()?;
        Some(SpanBox::new(reach, reach.font.or(strut)?, &style))
    };
    reaches.iter().filter_map(span_box).collect()
}

fn reaches(paragraph: &Node) -> Vec<Reach> {
    let Some(text) = lines_of(paragraph) else { return Vec::new() };
    let (mut reaches, mut indices, mut count) = (Vec::new(), HashMap::new(), 0);
    for (index, line) in text.layout.lines().enumerate() {
        let metrics = line.metrics();
        let (least, most) = limits(&line, text.layout.is_rtl());
        for item in line.items() {
            let (id, left, width, font) = match item {
                PositionedLayoutItem::GlyphRun(run) => {
                    let (size, of_font) = (run.run().font_size(), run.run().font_metrics());
                    let font = Font {
                        ascent: of_font.ascent / size,
                        descent: of_font.descent / size,
                        drop: run.baseline() - metrics.baseline,
                        is_own: false,
                    };
                    (
                        run.style().brush.id,
                        run.offset(),
                        run.advance(),
                        (size > 0.0).then_some(font),
                    )
                }
                PositionedLayoutItem::InlineBox(it) if it.kind == InlineBoxKind::InFlow => {
                    (NodeId::from_u64(it.id), it.x, it.width, None)
                }
                PositionedLayoutItem::InlineBox(_) => continue,
            };
            let Some(node) = paragraph.tree().get(id) else { continue };
            let owner = if edges::is_spacer(node) { node.parent } else { Some(id) };
            let (left, right) = (left.max(least), (left + width).min(most));
            let drawn = Vec::from_iter(spans_around(node, paragraph).filter(|it| is_drawn(it)));
            for span in drawn.into_iter().rev().map(|span| span.id) {
                let at = *indices.entry(span).or_insert_with(|| {
                    reaches.push(Reach { span, parts: Vec::new(), font: None });
                    reaches.len() - 1
                });
                let part = Part { line: index, left, right, baseline: metrics.baseline };
                let font = font.map(|font| Font { is_own: owner == Some(span), ..font });
                count += usize::from(reaches[at].extend(part, font));
            }
            if count > MAX_FRAGMENTS {
                return reaches;
            }
        }
    }
    reaches
}

/// The left and the right beyond which no box reaches. Spaces at the end of a line hang outside.
fn limits(line: &Line<'_, TextBrush>, is_rtl: bool) -> (f32, f32) {
    let metrics = line.metrics();
    let left = metrics.inline_min_coord + metrics.offset;
    // The line's own advance is that before it was justified.
    let right = match line.items().last() {
        Some(PositionedLayoutItem::GlyphRun(run)) => run.offset() + run.advance(),
        _ => f32::MAX,
    };
    let hanging = metrics.hanging_advance;
    if is_rtl { (left + hanging, f32::MAX) } else { (f32::MIN, right - hanging) }
}

fn is_drawn(span: &Node) -> bool {
    span.primary_styles().is_some_and(|it| spans::is_drawn(&it) && !ink::is_hidden(&it))
}

impl Reach {
    /// Returns whether the part begins a new fragment.
    fn extend(&mut self, part: Part, font: Option<Font>) -> bool {
        if font.map(|it| it.is_own) > self.font.map(|it| it.is_own) {
            self.font = font;
        }
        // Items come from left to right, and a negative margin makes one end before it begins.
        let Some(last) = self.parts.last_mut().filter(|last| last.line == part.line) else {
            self.parts.push(part);
            return true;
        };
        last.right = part.right;
        false
    }
}

impl SpanBox {
    fn new(reach: &Reach, font: Font, style: &ComputedValues) -> Self {
        let size = style.get_font().font_size.used_size().px();
        let (border, padding) = (boxes::border(style), spans::padding(style));
        let above = f64::from((font.ascent * size).round()) + padding.y0 + border.y0;
        let below = f64::from((font.descent * size).round()) + padding.y1 + border.y1;
        let drop = if font.is_own { font.drop } else { 0.0 };
        let mut fragments = Vec::from_iter(reach.parts.iter().map(|part| {
            let baseline = f64::from(part.baseline + drop);
            Rect::new(part.left.into(), baseline - above, part.right.into(), baseline + below)
        }));
        if style.clone_direction() == Direction::Rtl {
            fragments.reverse();
        }
        let margin = spans::margin(style);
        if let Some(leftmost) = fragments.first_mut() {
            leftmost.x0 += margin.x0;
        }
        if let Some(rightmost) = fragments.last_mut() {
            rightmost.x1 -= margin.x1;
        }
        let whole = |it: Rect| Rect { x1: it.x1.max(it.x0), ..it }.round();
        Self { span: reach.span, fragments: fragments.into_iter().map(whole).collect() }
    }

    /// That of the one long box.
    pub(super) fn size(&self) -> Size {
        let height = self.fragments.first().map_or(0.0, Rect::height);
        Size::new(self.fragments.iter().map(Rect::width).sum(), height)
    }

    /// `transform` is from the paragraph's lines to the sketch.
    pub(super) fn shows_in(&self, sketch: &Sketch, transform: Affine) -> bool {
        self.fragments.iter().any(|&fragment| shows(fragment, sketch, transform))
    }

    /// Puts a slice of the long box, of which `whole` is the drawing, on each line.
    pub(super) fn draw(&self, sketch: &mut Sketch, transform: Affine, whole: &[RenderCommand]) {
        let mut before = 0.0;
        for (index, &fragment) in self.fragments.iter().enumerate() {
            let placed = transform.pre_translate((fragment.x0 - before, fragment.y0).into());
            before += fragment.width();
            if !shows(fragment, sketch, transform) {
                continue;
            }
            let mut slice = fragment.inset(REACH);
            if index > 0 {
                slice.x0 = fragment.x0;
            }
            if index + 1 < self.fragments.len() {
                slice.x1 = fragment.x1;
            }
            match self.fragments.len() {
                1 => sketch.add(whole, placed),
                _ => sketch.clipped(transform, slice, |sketch| sketch.add(whole, placed)),
            }
        }
    }
}

fn shows(fragment: Rect, sketch: &Sketch, transform: Affine) -> bool {
    !sketch.is_full() && transform.transform_rect_bbox(fragment.inset(REACH)).overlaps(sketch.area)
}
