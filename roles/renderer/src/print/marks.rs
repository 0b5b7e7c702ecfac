//! Turns a recorded drawing into marks, each of which can go on any sheet by itself.

use std::collections::HashSet;
use std::mem::take;
use std::rc::Rc;
use std::vec;

use anyrender::recording::{FillCommand, GlyphRunCommand, RenderCommand, StrokeCommand};
use anyrender::{Paint, PaintScene, Scene};
use peniko::kurbo::{Affine, BezPath, Rect, Shape, Size};
use peniko::{BlendMode, Color, Compose, Extend, Fill, GradientKind};

use super::SLACK;
use super::links::Target;
use super::transcript::Transcript;
use crate::mends::{extent, is_copy};
use crate::page::Pictures;
use crate::paint::put_pixels;

/// The most pixels of an image for each CSS pixel that are worth keeping: 288 an inch.
const IMAGE_DENSITY: f64 = 3.0;

pub(crate) struct Mark {
    pub(super) ink: Ink,
    /// Where it is in the page, as far as its layers let it show.
    pub(super) area: Rect,
    pub(super) layer: Option<Rc<Layer>>,
}

pub(super) enum Ink {
    Fill(FillCommand),
    /// A fill with an image, and whether that came from a JPEG.
    Image(FillCommand, bool),
    Stroke(StrokeCommand),
    Text(GlyphRunCommand),
    /// What PDF has no drawing for, such as a blur.
    Effect(Vec<RenderCommand>),
    Link(Target),
}

/// A clip and an opacity, inside others.
pub(super) struct Layer {
    pub(super) outer: Option<Rc<Layer>>,
    /// In the page.
    pub(super) clip: BezPath,
    pub(super) rule: Fill,
    pub(super) opacity: f32,
    /// Around what it and the outer layers leave in sight.
    bounds: Rect,
}

impl Mark {
    pub(crate) fn link((area, target): (Rect, Target)) -> Self {
        Self { ink: Ink::Link(target), area, layer: None }
    }

    /// Whether no break may cut it.
    pub(super) fn is_text(&self) -> bool {
        matches!(self.ink, Ink::Text(_))
    }
}

/// A drawing whose layers hold their content.
enum Item {
    Draw(RenderCommand),
    Group(RenderCommand, Vec<Item>),
}

impl Item {
    /// Reads up to the end of the open layer.
    fn read(commands: &mut vec::IntoIter<RenderCommand>) -> Vec<Self> {
        let mut items = Vec::new();
        loop {
            items.push(match commands.next() {
                None | Some(RenderCommand::PopLayer) => return items,
                Some(push @ (RenderCommand::PushLayer(_) | RenderCommand::PushClipLayer(_))) => {
                    Self::Group(push, Self::read(commands))
                }
                Some(command) => Self::Draw(command),
            });
        }
    }

    fn write(self, commands: &mut Vec<RenderCommand>) {
        match self {
            Self::Draw(command) => commands.push(command),
            Self::Group(push, items) => {
                commands.push(push);
                items.into_iter().for_each(|item| item.write(commands));
                commands.push(RenderCommand::PopLayer);
            }
        }
    }

    /// Whether it masks or erases what its layer has drawn before it.
    fn composes(&self) -> bool {
        matches!(self, Self::Group(RenderCommand::PushLayer(it), _) if it.blend != BlendMode::default())
    }

    /// The shape that it erases, if that is all it does. That is how a sharp inset shadow is drawn.
    fn hole(&self) -> Option<BezPath> {
        let Self::Group(RenderCommand::PushLayer(layer), items) = self else { return None };
        match &items[..] {
            _ if layer.blend.compose != Compose::DestOut => None,
            [] => Some(BezPath::new()),
            [Self::Draw(RenderCommand::Fill(fill))] => Some(fill.transform * &fill.shape),
            _ => None,
        }
    }
}

/// Swaps each stand-in for its picture's pixels, or for the shapes and glyphs of an SVG. Gives the ids
/// of the pixels that came from a JPEG.
pub(super) fn put_pictures(
    scene: &mut Scene,
    pictures: &mut Pictures,
    transcript: &mut Transcript,
) -> HashSet<u64> {
    let mut jpegs = HashSet::new();
    for command in take(&mut scene.commands) {
        let RenderCommand::Fill(fill @ FillCommand { brush: Paint::Image(brush), .. }) = &command
        else {
            scene.commands.push(command);
            continue;
        };
        let stand_in = brush.image.data.data();
        let size = Size::new(brush.image.width.into(), brush.image.height.into());
        // A background that repeats is tiled from its pixels.
        let is_single = size.to_rect().inset(SLACK).contains_rect(fill.shape.bounding_box());
        let vector = pictures.vector(stand_in).filter(|_| is_single);
        let mut with_pixels = fill.clone();
        if !vector.as_ref().is_some_and(|it| it.is_whole)
            && put_pixels(&mut with_pixels, IMAGE_DENSITY, pictures).is_some()
        {
            jpegs.extend(pixels_id(&with_pixels).filter(|_| pictures.is_jpeg(stand_in)));
            scene.commands.push(RenderCommand::Fill(with_pixels));
        }
        if let Some(vector) = vector {
            vector
                .texts
                .iter()
                .for_each(|(font, glyph, text)| transcript.learn(font, *glyph, text));
            let to_scene = fill.transform.pre_scale_non_uniform(size.width, size.height);
            scene.push_clip_layer(fill.fill, fill.transform, &fill.shape);
            scene.append_scene(vector.scene.clone(), to_scene);
            scene.pop_layer();
        }
    }
    jpegs
}

/// `None` unless it fills with an image.
fn pixels_id(fill: &FillCommand) -> Option<u64> {
    if let Paint::Image(brush) = &fill.brush { Some(brush.image.data.id()) } else { None }
}

/// `jpegs` is what [`put_pictures`] gave for the scene. The marks are in the order of drawing.
pub(super) fn of(scene: Scene, to_page: Affine, jpegs: HashSet<u64>) -> Vec<Mark> {
    let mut moved = Scene::default();
    moved.append_scene(scene, to_page);
    let mut reader = Reader { jpegs, marks: Vec::new() };
    reader.items(Item::read(&mut moved.commands.into_iter()), &None);
    reader.marks
}

struct Reader {
    jpegs: HashSet<u64>,
    marks: Vec<Mark>,
}

impl Reader {
    fn items(&mut self, items: Vec<Item>, layer: &Option<Rc<Layer>>) {
        for item in items {
            match item {
                Item::Draw(command) => self.draw(command, layer),
                Item::Group(push, items) => self.group(push, items, layer),
            }
        }
    }

    fn group(&mut self, push: RenderCommand, mut items: Vec<Item>, outer: &Option<Rc<Layer>>) {
        let (clip, rule, opacity, has_filter) = match &push {
            RenderCommand::PushLayer(it) => {
                (it.transform * &it.clip, it.fill, it.alpha, it.filter.is_some())
            }
            RenderCommand::PushClipLayer(it) => (it.transform * &it.clip, it.fill, 1.0, false),
            _ => return,
        };
        let (bounds, hole) = (clip.bounding_box(), items.last().and_then(Item::hole));
        let content = &items[..items.len() - usize::from(hole.is_some())];
        if has_filter || content.iter().any(Item::composes) {
            let mut commands = Vec::new();
            Item::Group(push, items).write(&mut commands);
            return self.effect(commands, bounds, outer);
        }
        let mut layer = inside(outer, clip, rule, opacity);
        if let Some(mut hole) = hole {
            items.pop();
            hole.extend(bounds.union(hole.bounding_box()).inset(1.0).path_elements(0.0));
            layer = inside(&layer, hole, Fill::EvenOdd, 1.0);
        }
        self.items(items, &layer);
    }

    fn draw(&mut self, command: RenderCommand, layer: &Option<Rc<Layer>>) {
        let Some(area) = extent(&command) else { return };
        match command {
            RenderCommand::GlyphRun(run) if is_drawn(&run.brush) => {
                self.add(ink_of(&run), Ink::Text(run), layer);
            }
            RenderCommand::Fill(fill) if matches!(fill.brush, Paint::Image(_)) => {
                let is_jpeg = pixels_id(&fill).is_some_and(|id| self.jpegs.contains(&id));
                self.add(area, Ink::Image(fill, is_jpeg), layer);
            }
            RenderCommand::Fill(FillCommand { brush: Paint::Solid(colour), .. })
                if colour.components[3] == 0.0 => {}
            RenderCommand::Fill(fill) if is_drawn(&fill.brush) => {
                self.add(area, Ink::Fill(fill), layer)
            }
            RenderCommand::Stroke(line) if is_drawn(&line.brush) => {
                // A border has to end where its box does.
                let own = line.shape.bounding_box().inset(line.style.width / 2.0);
                self.add(line.transform.transform_rect_bbox(own), Ink::Stroke(line), layer);
            }
            command => self.effect(vec![command], area, layer),
        }
    }

    /// Its text is there once more, unseen, so that it can be selected.
    fn effect(&mut self, commands: Vec<RenderCommand>, area: Rect, layer: &Option<Rc<Layer>>) {
        let text = Vec::from_iter(commands.iter().filter_map(|command| match command {
            RenderCommand::GlyphRun(run) if !is_copy(run) => {
                Some(GlyphRunCommand { brush: Color::TRANSPARENT.into(), ..run.clone() })
            }
            _ => None,
        }));
        self.add(area, Ink::Effect(commands), layer);
        text.into_iter().for_each(|run| self.add(ink_of(&run), Ink::Text(run), layer));
    }

    fn add(&mut self, area: Rect, ink: Ink, layer: &Option<Rc<Layer>>) {
        let area = layer.as_ref().map_or(area, |it| area.intersect(it.bounds));
        if area.is_finite() && !area.is_zero_area() {
            self.marks.push(Mark { ink, area, layer: layer.clone() });
        }
    }
}

fn inside(outer: &Option<Rc<Layer>>, clip: BezPath, rule: Fill, opacity: f32) -> Option<Rc<Layer>> {
    let own = clip.bounding_box();
    let bounds = outer.as_ref().map_or(own, |it| own.intersect(it.bounds));
    Some(Rc::new(Layer { outer: outer.clone(), clip, rule, opacity, bounds }))
}

/// Whether PDF readers draw it. Few have the programs that other gradients would need.
fn is_drawn(paint: &Paint) -> bool {
    match paint {
        Paint::Gradient(it) => {
            it.extend == Extend::Pad && !matches!(it.kind, GradientKind::Sweep(_))
        }
        paint => matches!(paint, Paint::Solid(_)),
    }
}

/// Where a run's glyphs are, if the last is a narrow one. Its middle is well inside their line.
fn ink_of(run: &GlyphRunCommand) -> Rect {
    let size = f64::from(run.font_size);
    let boxes = run.glyphs.iter().map(|glyph| {
        let (x, y) = (f64::from(glyph.x), f64::from(glyph.y));
        Rect::new(x, y - 0.8 * size, x + 0.2 * size, y + 0.2 * size)
    });
    run.transform.transform_rect_bbox(boxes.reduce(|all, it| all.union(it)).unwrap_or_default())
}
