//! Writes a tree as a display list that draws what resvg does. Whatever gives `None` here has met
//! something that a list cannot hold.

use contracts::display_list::{
    Cap, Gradient, Join, Matrix, Paint, Pen, Rgba, Rule, Spread, Step, Writer,
};
use resvg::tiny_skia::{self, PathBuilder, PathSegment, Rect, Transform};
use resvg::usvg::{
    self, BaseGradient, BlendMode, ClipPath, ColorInterpolation, FillRule, Group, ImageKind,
    LineCap, LineJoin, Node, Opacity, PaintOrder, Path, SpreadMethod, Text, Tree,
};

use super::glyphs;

/// Shapes in one clip path. Each is compared with all the others.
const MAX_CLIP_SHAPES: usize = 256;

const TRANSPARENT: Rgba = [0; 4];

/// All of the picture.
pub(super) fn whole(tree: &Tree) -> Option<Vec<u8>> {
    let mut list = List::default();
    list.group(tree.root(), to_unit_square(tree))?;
    Some(list.0.finish())
}

/// As much of the text as fits, to lie unseen over the picture's pixels.
pub(super) fn text_alone(tree: &Tree) -> Vec<u8> {
    let mut list = List::default();
    list.0.push(&Step::Pixels);
    list.unseen_texts(tree.root(), to_unit_square(tree));
    list.0.finish()
}

fn to_unit_square(tree: &Tree) -> Transform {
    Transform::from_scale(tree.size().width().recip(), tree.size().height().recip())
}

#[derive(Default)]
struct List(Writer);

impl List {
    /// usvg has bounded the tree's depth.
    fn group(&mut self, group: &Group, outer: Transform) -> Option<()> {
        let has_effect = group.mask().is_some() || !group.filters().is_empty();
        if has_effect || group.blend_mode() != BlendMode::Normal {
            return None;
        }
        let transform = outer.pre_concat(group.transform());
        let clips = std::iter::successors(group.clip_path(), |clip| clip.clip_path());
        let mut opened = 0;
        for clip in clips {
            let (path, rule) = outline(clip)?;
            self.path(&path, Step::Push(matrix(transform), rule, 1.0))?;
            opened += 1;
        }
        if group.opacity() != Opacity::ONE {
            let picture = PathBuilder::from_rect(Rect::from_xywh(0.0, 0.0, 1.0, 1.0)?);
            let identity = matrix(Transform::identity());
            self.path(&picture, Step::Push(identity, Rule::NonZero, group.opacity().get()))?;
            opened += 1;
        }
        group.children().iter().try_for_each(|node| self.node(node, transform))?;
        (0..opened).try_for_each(|_| self.0.push(&Step::Pop))
    }

    fn node(&mut self, node: &Node, transform: Transform) -> Option<()> {
        match node {
            Node::Group(group) => self.group(group, transform),
            Node::Path(path) => self.shape(path, transform),
            Node::Text(text) => self.text(text, transform),
            Node::Image(image) => match image.kind() {
                _ if !image.is_visible() => Some(()),
                ImageKind::SVG(tree) => self.group(tree.root(), transform),
                _ => None,
            },
        }
    }

    fn shape(&mut self, path: &Path, transform: Transform) -> Option<()> {
        let (data, matrix, mut steps) = (path.data(), matrix(transform), Vec::new());
        // A PDF reader would draw a hairline for a fill that has no area.
        let has_area = data.points().len() > 2 && data.bounds().to_non_zero_rect().is_some();
        if let Some(fill) = path.fill().filter(|_| path.is_visible() && has_area) {
            steps.push(Step::Fill(matrix, rule(fill.rule()), paint(fill.paint(), fill.opacity())?));
        }
        if let Some(stroke) = path.stroke().filter(|_| path.is_visible()) {
            steps.push(Step::Stroke(matrix, pen(stroke), paint(stroke.paint(), stroke.opacity())?));
        }
        if path.paint_order() == PaintOrder::StrokeAndFill {
            steps.reverse();
        }
        steps.into_iter().try_for_each(|step| self.path(data, step))
    }

    /// Writes a path, and the step that uses it.
    fn path(&mut self, path: &tiny_skia::Path, step: Step) -> Option<()> {
        let point = |it: tiny_skia::Point| [it.x, it.y];
        let segments = path.segments().map(|segment| match segment {
            PathSegment::MoveTo(to) => Step::Move(point(to)),
            PathSegment::LineTo(to) => Step::Line(point(to)),
            PathSegment::QuadTo(a, to) => Step::Quad([a, to].map(point)),
            PathSegment::CubicTo(a, b, to) => Step::Cubic([a, b, to].map(point)),
            PathSegment::Close => Step::Close,
        });
        segments.chain([step]).try_for_each(|step| self.0.push(&step))
    }

    /// Text that needs more than a colour is drawn as outlines, with unseen glyphs over them.
    fn text(&mut self, text: &Text, transform: Transform) -> Option<()> {
        let spans = || text.layouted().iter().filter(|span| span.visible);
        let Some(colours) = spans().map(plain_colour).collect::<Option<Vec<_>>>() else {
            self.group(text.flattened(), transform)?;
            return self.unseen_text(text, transform);
        };
        for (span, colour) in spans().zip(colours) {
            let mut below = span.overline.iter().chain(&span.underline);
            below.try_for_each(|line| self.shape(line, transform))?;
            glyphs::runs(span, transform, colour).try_for_each(|run| self.0.push(&run))?;
            span.line_through.iter().try_for_each(|line| self.shape(line, transform))?;
        }
        Some(())
    }

    fn unseen_text(&mut self, text: &Text, transform: Transform) -> Option<()> {
        let spans = text.layouted().iter().filter(|span| span.visible);
        let mut runs = spans.flat_map(|span| glyphs::runs(span, transform, TRANSPARENT));
        runs.try_for_each(|run| self.0.push(&run))
    }

    fn unseen_texts(&mut self, group: &Group, outer: Transform) -> Option<()> {
        let transform = outer.pre_concat(group.transform());
        group.children().iter().try_for_each(|node| match node {
            Node::Group(group) => self.unseen_texts(group, transform),
            Node::Text(text) => self.unseen_text(text, transform),
            Node::Path(_) | Node::Image(_) => Some(()),
        })
    }
}

/// The colour of a span that glyphs alone can draw.
fn plain_colour(span: &usvg::layout::Span) -> Option<Rgba> {
    let has_faces = span.positioned_glyphs.iter().all(|it| glyphs::face(it).is_some());
    let fill = span.fill.as_ref().filter(|_| has_faces && span.stroke.is_none())?;
    let usvg::Paint::Color(colour) = fill.paint() else { return None };
    Some(rgba(*colour, fill.opacity()))
}

/// A clip is the union of its shapes, which is one path if they lie apart and have one rule.
fn outline(clip: &ClipPath) -> Option<(tiny_skia::Path, Rule)> {
    let (mut shapes, mut union) = (Vec::new(), PathBuilder::new());
    gather(clip.root(), clip.transform(), &mut shapes)?;
    let &(_, rule) = shapes.first().filter(|_| shapes.len() <= MAX_CLIP_SHAPES)?;
    for (index, (path, own_rule)) in shapes.iter().enumerate() {
        let shared =
            shapes[..index].iter().filter_map(|it| it.0.bounds().intersect(&path.bounds()));
        if *own_rule != rule || shared.filter_map(|it| it.to_non_zero_rect()).next().is_some() {
            return None;
        }
        union.push_path(path);
    }
    Some((union.finish()?, rule))
}

fn gather(
    group: &Group,
    transform: Transform,
    shapes: &mut Vec<(tiny_skia::Path, Rule)>,
) -> Option<()> {
    for node in group.children() {
        match node {
            Node::Group(group) if group.clip_path().is_some() => return None,
            Node::Group(group) => gather(group, transform.pre_concat(group.transform()), shapes)?,
            Node::Text(text) => gather(text.flattened(), transform, shapes)?,
            Node::Path(path) if path.is_visible() => {
                shapes.push((path.data().clone().transform(transform)?, rule(path.fill()?.rule())));
            }
            Node::Path(_) | Node::Image(_) => {}
        }
    }
    Some(())
}

fn paint(paint: &usvg::Paint, opacity: Opacity) -> Option<Paint> {
    match paint {
        usvg::Paint::Color(colour) => Some(Paint::Solid(rgba(*colour, opacity))),
        usvg::Paint::LinearGradient(it) => {
            gradient(it, [[it.x1(), it.y1()], [it.x2(), it.y2()]], None, opacity)
        }
        usvg::Paint::RadialGradient(it) => {
            let radii = Some([it.fr().get(), it.r().get()]);
            gradient(it, [[it.fx(), it.fy()], [it.cx(), it.cy()]], radii, opacity)
        }
        usvg::Paint::Pattern(_) => None,
    }
}

fn gradient(
    base: &BaseGradient,
    ends: [[f32; 2]; 2],
    radii: Option<[f32; 2]>,
    opacity: Opacity,
) -> Option<Paint> {
    let spread = match base.spread_method() {
        SpreadMethod::Pad => Spread::Pad,
        SpreadMethod::Reflect => Spread::Reflect,
        SpreadMethod::Repeat => Spread::Repeat,
    };
    let stop = |it: &usvg::Stop| (it.offset().get(), rgba(it.color(), it.opacity() * opacity));
    let (matrix, stops) = (matrix(base.transform()), base.stops().iter().map(stop).collect());
    (base.color_interpolation() != ColorInterpolation::LinearRGB)
        .then_some(Paint::Gradient(Gradient { matrix, ends, radii, spread, stops }))
}

fn pen(stroke: &usvg::Stroke) -> Pen {
    let dashes = stroke.dasharray().unwrap_or_default();
    let period = dashes.iter().sum::<f32>();
    Pen {
        width: stroke.width().get(),
        cap: match stroke.linecap() {
            LineCap::Butt => Cap::Butt,
            LineCap::Round => Cap::Round,
            LineCap::Square => Cap::Square,
        },
        join: match stroke.linejoin() {
            LineJoin::Bevel => Join::Bevel,
            // Browsers do not have `miter-clip` either.
            LineJoin::Miter | LineJoin::MiterClip => Join::Miter,
            LineJoin::Round => Join::Round,
        },
        miter_limit: stroke.miterlimit().get(),
        dashes: dashes.into(),
        dash_offset: if dashes.is_empty() { 0.0 } else { stroke.dashoffset().rem_euclid(period) },
    }
}

fn rule(rule: FillRule) -> Rule {
    match rule {
        FillRule::NonZero => Rule::NonZero,
        FillRule::EvenOdd => Rule::EvenOdd,
    }
}

fn rgba(usvg::Color { red, green, blue }: usvg::Color, opacity: Opacity) -> Rgba {
    [red, green, blue, opacity.to_u8()]
}

pub(super) fn matrix(Transform { sx, kx, ky, sy, tx, ty }: Transform) -> Matrix {
    [sx, ky, kx, sy, tx, ty]
}
