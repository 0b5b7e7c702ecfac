//! Replaces each tagged command of a recording with what should have been drawn.

use std::collections::{HashMap, HashSet};
use std::mem::take;
use std::ops::Range;

use anyrender::recording::{GlyphRunCommand, RenderCommand};
use anyrender::{PaintScene, Scene};
use blitz_dom::util::ToColorColor;
use blitz_dom::{Node, NodeId};
use markup::guard;
use peniko::Fill;
use peniko::kurbo::{Affine, Insets, Rect, Size, Vec2};

use super::ink::{self, Text};
use super::lettering::Lettering;
use super::sketch::Sketch;
use super::stencil::{Model, Stencil};
use super::{fragments, lineage, lines_of, spans, spans_around};
use crate::mends::painting::tags::{Part, Tag};
use crate::mends::{Recording, TemporaryEdits, boxes, extent};

/// CSS pixels outside the scene from which text can still cast a shadow into it.
const SHADOW_REACH: f64 = 256.0;

struct Pass<'a, 'b> {
    edits: &'a mut TemporaryEdits<'b>,
    known: Lettering,
    stencil: Stencil,
    sketch: Sketch,
    /// The paragraphs whose spans' boxes are drawn.
    begun: HashSet<NodeId>,
    /// What shows through the text of each element, in the page's coordinates.
    backgrounds: HashMap<NodeId, Scene>,
    /// From the lines of the latest run's paragraph to the scene.
    transform: Affine,
    /// What is kept of the latest run's line, if it is cut.
    shown: Option<Range<f32>>,
    /// Consecutive commands with the same number, which share the layers of their effects.
    pending: Vec<RenderCommand>,
    number: usize,
}

/// `area` is what the scene shows.
pub(super) fn scene(
    known: Lettering,
    edits: &mut TemporaryEdits<'_>,
    Recording { scene, is_cut_short }: &mut Recording,
    area: Rect,
) {
    let mut pass = Pass {
        stencil: Stencil::new(edits),
        edits,
        known,
        sketch: Sketch::new(area),
        begun: HashSet::new(),
        backgrounds: HashMap::new(),
        transform: Affine::IDENTITY,
        shown: None,
        pending: Vec::new(),
        number: 0,
    };
    for command in take(&mut scene.commands) {
        let tag = Tag::of(&command).filter(|tag| tag.number < pass.known.writers.len());
        match (tag, command) {
            (None | Some(Tag { part: Part::Shadow | Part::Iframe, .. }), command) => {
                pass.flush();
                pass.sketch.scene.commands.push(command);
            }
            // The span's whole box is drawn instead.
            (Some(Tag { part: Part::Background, .. }), _) => {}
            (Some(tag), RenderCommand::GlyphRun(run)) => pass.glyphs(tag.number, run),
            (Some(tag), decoration) => pass.decoration(tag.number, decoration),
        }
    }
    pass.flush();
    *is_cut_short |= pass.sketch.is_full();
    *scene = pass.sketch.scene;
}

impl Pass<'_, '_> {
    fn glyphs(&mut self, number: usize, mut run: GlyphRunCommand) {
        let paragraph = self.known.writers[number].paragraph;
        let is_first = self.begun.insert(paragraph);
        if is_first || run.transform != self.transform {
            self.flush();
            self.transform = run.transform;
        }
        if is_first {
            self.draw_boxes(paragraph);
        }
        let cut = self.known.cuts.get_mut(&paragraph).and_then(Iterator::next).flatten();
        self.shown = cut.as_ref().map(|cut| cut.shown.clone());
        let Some(cut) = cut else { return self.push(number, RenderCommand::GlyphRun(run)) };

        let all = take(&mut run.glyphs);
        let glyphs = all.get(cut.kept).unwrap_or_default().to_vec();
        self.push(number, RenderCommand::GlyphRun(GlyphRunCommand { glyphs, ..run.clone() }));
        if let Some((ellipsis, &number)) = cut.ellipsis.zip(self.known.numbers.get(&paragraph)) {
            run.brush = self.known.writers[number].style.clone_color().as_color_color().into();
            (run.font_size, run.glyphs) = (ellipsis.font_size, ellipsis.glyphs);
            self.push(number, RenderCommand::GlyphRun(run));
        }
    }

    /// Blitz draws a line's decorations right after its glyphs.
    fn decoration(&mut self, number: usize, command: RenderCommand) {
        let Some(shown) = self.shown.clone() else { return self.push(number, command) };
        let area = self.transform.inverse().transform_rect_bbox(self.sketch.area);
        let clip = area.intersect(Rect { x0: shown.start.into(), x1: shown.end.into(), ..area });
        self.flush();
        self.sketch.scene.push_clip_layer(Fill::NonZero, self.transform, &clip);
        self.push(number, command);
        self.flush();
        self.sketch.scene.pop_layer();
    }

    fn push(&mut self, number: usize, command: RenderCommand) {
        if number != self.number {
            self.flush();
            self.number = number;
        }
        self.pending.push(command);
    }

    fn flush(&mut self) {
        let mut commands = take(&mut self.pending);
        let writer = &self.known.writers[self.number];
        if commands.is_empty() || ink::is_hidden(&writer.style) {
            return;
        }
        let (id, paragraph, style) = (writer.id, writer.paragraph, writer.style.clone());
        let (transform, opacity) = self.effects_on(id, paragraph);
        let near = self.sketch.area.inset(SHADOW_REACH);
        commands.retain_mut(|command| {
            ink::place(command, transform);
            extent(command).is_some_and(|it| it.overlaps(near))
        });
        if commands.is_empty() {
            return;
        }
        let background = self.background_through(id).and_then(|it| self.backgrounds.get(&it));
        let background = background.map(|it| {
            (
                &it.commands[..],
                transform.pre_translate(-origin_of_lines(self.edits.node(paragraph))),
            )
        });
        let text = Text { commands, style: &style, transform };
        self.sketch.faded(opacity, |sketch| text.draw(sketch, background));
    }

    /// The transform and the opacity that the spans around a node give it.
    fn effects_on(&self, id: NodeId, paragraph: NodeId) -> (Affine, f32) {
        let around = spans_around(self.edits.node(id), self.edits.node(paragraph));
        around.filter_map(Node::primary_styles).fold(
            (self.transform, 1.0),
            |(at, opacity), style| {
                (at.pre_translate(spans::shift(&style)), opacity * style.clone_opacity())
            },
        )
    }

    fn draw_boxes(&mut self, paragraph: NodeId) {
        for span_box in fragments::of(self.edits.node(paragraph)) {
            let span = span_box.span;
            let (transform, opacity) = self.effects_on(span, paragraph);
            let style =
                self.edits.style(span).filter(|_| span_box.shows_in(&self.sketch, transform));
            let Some(style) = style else { continue };
            let padding = spans::padding(&style);
            let model = Model { element: span, style: &style, size: span_box.size(), padding };
            let whole = if ink::clips_background(&style) {
                // It is cut into lines where they are in the scene, and then moved to the page.
                let mut sliced = Sketch::new(self.sketch.area);
                let background = self.stencil.draw(self.edits, &model, boxes::remove_rim);
                span_box.draw(&mut sliced, transform, &background);
                self.sketch.charge(&sliced.scene.commands);
                let to_page = Affine::translate(origin_of_lines(self.edits.node(paragraph)));
                self.keep_background(span, sliced.scene.commands, to_page * transform.inverse());
                self.stencil.draw(self.edits, &model, boxes::remove_background)
            } else {
                self.stencil.draw(self.edits, &model, |_| ())
            };
            self.sketch.faded(opacity, |sketch| span_box.draw(sketch, transform, &whole));
        }
    }

    /// The element whose background shows through a node's text. That of a span is drawn along with
    /// its box, and any other is drawn here.
    fn background_through(&mut self, id: NodeId) -> Option<NodeId> {
        let clipped = Some(&self.known.backgrounds).filter(|it| !it.is_empty())?;
        let (node, style) =
            lineage(self.edits.node(id)).find_map(|it| Some((it, clipped.get(&it.id)?)))?;
        let element = node.id;
        if !self.backgrounds.contains_key(&element)
            && !node.is_non_atomic_inline()
            && !self.sketch.is_full()
            && guard::has_place(self.edits.document, element)
        {
            let layout = node.final_layout();
            let (size, it) = (layout.size.map(f64::from), layout.padding.map(f64::from));
            let padding = Insets::new(it.left, it.top, it.right, it.bottom);
            let model = Model { element, style, size: Size::new(size.width, size.height), padding };
            let to_page = Affine::translate(origin(node));
            let commands = self.stencil.draw(self.edits, &model, boxes::remove_rim);
            self.sketch.charge(&commands);
            self.keep_background(element, commands, to_page);
        }
        Some(element)
    }

    fn keep_background(&mut self, element: NodeId, commands: Vec<RenderCommand>, to_page: Affine) {
        let drawing = Scene { commands, ..Scene::default() };
        self.backgrounds.entry(element).or_default().append_scene(drawing, to_page);
    }
}

/// Where a box is in the page, were nothing transformed.
fn origin(node: &Node) -> Vec2 {
    let corner = node.absolute_position(0.0, 0.0);
    Vec2::new(corner.x.into(), corner.y.into())
}

fn origin_of_lines(paragraph: &Node) -> Vec2 {
    let rim = paragraph.final_layout().border + paragraph.final_layout().padding;
    let top = rim.top + lines_of(paragraph).map_or(0.0, |text| text.block_offset);
    origin(paragraph) + Vec2::new(rim.left.into(), top.into())
}
