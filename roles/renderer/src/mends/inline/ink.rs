//! Paints text with what its style asks for besides `color`: a background that shows through it,
//! shadows, another fill, and a stroke.

use std::sync::LazyLock;

use anyrender::recording::RenderCommand;
use anyrender::{Paint, PaintScene};
use blitz_dom::Atom;
use blitz_dom::util::ToColorColor;
use cssparser::{Parser, Token};
use peniko::color::parse_color;
use peniko::kurbo::{Affine, Join, Rect, Stroke, Vec2};
use peniko::{Color, Fill};
use skrifa::{FontRef, Tag};
use style::computed_values::visibility::T as Visibility;
use style::properties::ComputedValues;
use style::values::computed::BackgroundClip;

use super::sketch::Sketch;
use super::{marker, marker_name};
use crate::mends::extent;
use crate::mends::painting::tags::mark_as_copy;

static FILL_COLOUR: LazyLock<Atom> = LazyLock::new(|| marker_name("text-fill-color"));
static STROKE: LazyLock<Atom> = LazyLock::new(|| marker_name("text-stroke"));
static STROKE_COLOUR: LazyLock<Atom> = LazyLock::new(|| marker_name("text-stroke-color"));
static STROKE_WIDTH: LazyLock<Atom> = LazyLock::new(|| marker_name("text-stroke-width"));
static PAINT_ORDER: LazyLock<Atom> = LazyLock::new(|| marker_name("paint-order"));

/// The widest stroke, in CSS pixels. The work of outlining a glyph grows with it.
const MAX_STROKE: f32 = 1024.0;

/// The tables of a font whose glyphs have colours of their own.
const COLOUR_TABLES: [Tag; 3] = [Tag::new(b"CBDT"), Tag::new(b"COLR"), Tag::new(b"sbix")];

/// Whether text in this style is not simply drawn in its `color`.
pub(super) fn is_special(style: &ComputedValues) -> bool {
    is_hidden(style)
        || clips_background(style)
        || !style.get_inherited_text().text_shadow.0.is_empty()
        || (!style.custom_properties().inherited.is_empty()
            && [&FILL_COLOUR, &STROKE, &STROKE_WIDTH].iter().any(|it| marker(style, it).is_some()))
}

/// Blitz looks at `visibility` only on boxes.
pub(super) fn is_hidden(style: &ComputedValues) -> bool {
    style.clone_visibility() != Visibility::Visible
}

/// `background-clip: text` is restated as `border-area`.
pub(super) fn clips_background(style: &ComputedValues) -> bool {
    style.get_background().background_clip.0.first() == Some(&BackgroundClip::BorderArea)
}

/// Glyphs and decorations in one style, as Blitz drew them.
pub(super) struct Text<'a> {
    pub(super) commands: Vec<RenderCommand>,
    pub(super) style: &'a ComputedValues,
    /// From their paragraph's lines to the scene.
    pub(super) transform: Affine,
}

impl Text<'_> {
    /// `background` is what shows through the text, and the transform from that to the scene.
    pub(super) fn draw(
        mut self,
        sketch: &mut Sketch,
        background: Option<(&[RenderCommand], Affine)>,
    ) {
        if let Some((background, transform)) = background {
            self.fill_with(sketch, |sketch| sketch.add(background, transform));
        }
        self.draw_shadows(sketch);
        let stroke = self.stroke();
        let fill = marker(self.style, &FILL_COLOUR).and_then(|it| colour(it, self.style));
        self.commands.retain_mut(|command| {
            let RenderCommand::GlyphRun(run) = command else { return true };
            if let Some(fill) = fill {
                run.brush = fill.into();
            }
            let is_clear = matches!(run.brush, Paint::Solid(colour) if colour.components[3] == 0.0);
            // An emoji would show even so. Other glyphs stay, as the text of a PDF.
            !is_clear || !has_own_colours(command)
        });
        let order = marker(self.style, &PAINT_ORDER).unwrap_or_default();
        let first = order.split_ascii_whitespace().find(|&part| part != "markers");
        let (under, over) =
            if first == Some("stroke") { (stroke, vec![]) } else { (vec![], stroke) };
        sketch.add(&under, Affine::IDENTITY);
        sketch.scene.commands.append(&mut self.commands);
        sketch.add(&over, Affine::IDENTITY);
    }

    fn draw_shadows(&self, sketch: &mut Sketch) {
        for shadow in self.style.get_inherited_text().text_shadow.0.iter().rev() {
            if sketch.is_full() {
                return;
            }
            let colour =
                shadow.color.resolve_to_absolute(&self.style.clone_color()).as_color_color();
            let offset = Vec2::new(shadow.horizontal.px().into(), shadow.vertical.px().into());
            let mut commands = [self.stroke(), self.commands.clone()].concat();
            let transform = self.transform.pre_translate(offset);
            commands.iter_mut().for_each(|command| place(command, transform));
            let cast = Text { commands, style: self.style, transform };
            sketch
                .blurred(shadow.blur.px() / 2.0, transform, |sketch| cast.draw_in(sketch, colour));
        }
    }

    fn draw_in(&self, sketch: &mut Sketch, colour: Color) {
        if self.commands.iter().any(has_own_colours) {
            let area = self.bounds();
            self.fill_with(sketch, |sketch| {
                sketch.scene.fill(Fill::NonZero, Affine::IDENTITY, colour, None, &area);
            });
        } else {
            sketch.add(&recoloured(&self.commands, colour), Affine::IDENTITY);
        }
    }

    /// Shows what `draw` draws in the shape of the text.
    fn fill_with(&self, sketch: &mut Sketch, draw: impl FnOnce(&mut Sketch)) {
        let shape = recoloured(&[self.stroke(), self.commands.clone()].concat(), Color::BLACK);
        sketch.masked(self.bounds(), draw, |sketch| sketch.add(&shape, Affine::IDENTITY));
    }

    fn bounds(&self) -> Rect {
        self.commands.iter().filter_map(extent).reduce(|all, it| all.union(it)).unwrap_or_default()
    }

    /// The outlines of the glyphs, if the style has a `-webkit-text-stroke`.
    fn stroke(&self) -> Vec<RenderCommand> {
        let Some((width, colour)) = stroke_of(self.style) else { return Vec::new() };
        let line = Stroke::new(width.min(MAX_STROKE).into()).with_join(Join::Miter);
        let outline = |command: &RenderCommand| {
            let RenderCommand::GlyphRun(mut run) = command.clone() else { return None };
            (run.style, run.brush) = (line.clone().into(), colour.into());
            mark_as_copy(&mut run);
            Some(RenderCommand::GlyphRun(run))
        };
        self.commands.iter().filter(|it| !has_own_colours(it)).filter_map(outline).collect()
    }
}

/// Sets the transform of a part of some text.
pub(super) fn place(command: &mut RenderCommand, transform: Affine) {
    match command {
        RenderCommand::GlyphRun(run) => run.transform = transform,
        RenderCommand::Stroke(line) => line.transform = transform,
        RenderCommand::Fill(fill) => fill.transform = transform,
        _ => {}
    }
}

fn recoloured(commands: &[RenderCommand], colour: Color) -> Vec<RenderCommand> {
    let mut commands = commands.to_vec();
    for command in &mut commands {
        match command {
            RenderCommand::GlyphRun(run) => {
                run.brush = colour.into();
                mark_as_copy(run);
            }
            RenderCommand::Stroke(line) => line.brush = colour.into(),
            RenderCommand::Fill(fill) => fill.brush = colour.into(),
            _ => {}
        }
    }
    commands
}

fn has_own_colours(command: &RenderCommand) -> bool {
    let RenderCommand::GlyphRun(run) = command else { return false };
    let font = FontRef::from_index(run.font_data.data.data(), run.font_data.index);
    font.is_ok_and(|font| COLOUR_TABLES.iter().any(|&table| font.table_data(table).is_some()))
}

/// The stroke's width and colour. Each marker cascades alone, so a longhand always wins.
fn stroke_of(style: &ComputedValues) -> Option<(f32, Color)> {
    let both = marker(style, &STROKE).unwrap_or_default();
    let (first, rest) = both.split_once(' ').unwrap_or((both, ""));
    let (width, paint) = match length(first, style) {
        Some(_) => (first, rest),
        None => both.rsplit_once(' ').map_or(("0", both), |(paint, width)| (width, paint)),
    };
    let width = length(marker(style, &STROKE_WIDTH).unwrap_or(width), style)?;
    let paint = marker(style, &STROKE_COLOUR).unwrap_or(paint.trim());
    let paint = colour(if paint.is_empty() { "currentcolor" } else { paint }, style)?;
    (width > 0.0).then_some((width, paint))
}

fn length(css: &str, style: &ComputedValues) -> Option<f32> {
    let (count, unit) = match Parser::new(css).next().ok()? {
        Token::Dimension { value, unit, .. } => (*value, unit.to_ascii_lowercase()),
        Token::Ident(keyword) => (1.0, keyword.to_ascii_lowercase()),
        Token::Number { value: 0.0, .. } => return Some(0.0),
        _ => return None,
    };
    let pixels = match &*unit {
        "px" | "thin" => 1.0,
        "pt" => 4.0 / 3.0,
        "medium" => 3.0,
        "thick" => 5.0,
        "em" => style.get_font().font_size.computed_size().px(),
        _ => return None,
    };
    Some(count * pixels)
}

fn colour(css: &str, style: &ComputedValues) -> Option<Color> {
    if css.eq_ignore_ascii_case("currentcolor") {
        return Some(style.clone_color().as_color_color());
    }
    Some(parse_color(css).ok()?.to_alpha_color())
}
