//! The shapes that are drawn, and the work that rasterising one would be.
//!
//! Work is estimated before it is done. Its unit is the filling of one pixel with a colour.

use vello_cpu::kurbo::{
    self, Affine, BezPath, Join, PathEl, Point, Rect, Shape, Stroke, StrokeOpts, Vec2,
};
use vello_cpu::peniko::Fill;

use crate::budget::Limit;
use crate::text::Line;

/// The most work that one call does, which is meant to take well under a second.
pub(crate) const MAX_WORK: f64 = (1 << 29) as f64;

/// The farthest that a figure reaches, in pixels. The rasteriser works in single precision.
pub(crate) const MAX_COORDINATE: f64 = 1e9;

/// How far a miter is reckoned to reach, in widths of its line. Pages set huge limits to have none.
const MAX_MITER: f64 = 1e3;

/// Work for each edge of an outline.
const EDGE_WORK: f64 = 128.0;

/// Work for each pixel along an edge.
const LENGTH_WORK: f64 = 12.0;

/// The edges that a glyph is reckoned to have.
const GLYPH_EDGES: f64 = 16.0;

/// The edges that an emoji counts as. Its image is decoded, and kept, each time that it is drawn.
const EMOJI_EDGES: f64 = 2048.0;

/// The length that a glyph's outline is reckoned to have, in ems.
const GLYPH_LENGTH: f64 = 6.0;

/// How far the outline of a stroke may stray, in pixels.
const STROKE_TOLERANCE: f64 = 0.05;

#[derive(Debug)]
pub(crate) enum Figure {
    /// A path in the canvas's pixels.
    Fill(BezPath, Fill),
    /// A path, and the transform from it and its line's width to the canvas's pixels.
    Stroke(BezPath, Stroke, Affine),
    /// Text that is filled or stroked, and the transform from it to the canvas's pixels.
    Text(Line, Option<Stroke>, Affine),
}

/// The size of an outline, in pixels.
#[derive(Default)]
struct Edges {
    count: f64,
    length: f64,
    /// The part of `length` that can lie in the canvas.
    shown: f64,
}

impl Edges {
    /// `span` is the longest that an edge can be inside the canvas.
    fn of(path: &BezPath, transform: Affine, span: f64) -> Self {
        let (mut edges, mut start, mut end) = (Self::default(), Point::ZERO, Point::ZERO);
        for element in path.iter() {
            let (points, is_curve) = match transform * element {
                PathEl::MoveTo(to) => {
                    // A fill closes each subpath.
                    edges.shown += end.distance(start).min(span);
                    (start, end) = (to, to);
                    ([to; 3], false)
                }
                PathEl::LineTo(to) => ([to; 3], false),
                PathEl::QuadTo(control, to) => ([control, to, to], true),
                PathEl::CurveTo(first, second, to) => ([first, second, to], true),
                PathEl::ClosePath => ([start; 3], false),
            };
            let legs = points.map(|point| std::mem::replace(&mut end, point).distance(point));
            let length: f64 = legs.iter().sum();
            // A curve is drawn as this many lines, wherever it lies.
            edges.count += 1.0 + if is_curve { length.sqrt() } else { 0.0 };
            edges.length += length;
            edges.shown += length.min(span);
        }
        edges
    }

    /// Those of the outline of their stroke, which has two sides, and a join or a cap at each end
    /// of an edge or a dash.
    fn stroked(self, stroke: &Stroke, transform: Affine, span: f64) -> Self {
        let (most, least) = scales(transform);
        let (dashes, width) = (&stroke.dash_pattern, stroke.width * most);
        let period = dashes.iter().sum::<f64>() * least;
        let cuts = if period > 0.0 { self.length / period * dashes.len() as f64 } else { 0.0 };
        let ends = self.count + cuts;
        let shown = 2.0 * self.shown + ends * width.min(span);
        Self { count: ends * (4.0 + width.sqrt()), shown, ..self }
    }

    fn work(&self) -> f64 {
        self.count * EDGE_WORK + self.shown * LENGTH_WORK
    }
}

impl Figure {
    /// A rectangle around it, in the canvas's pixels.
    pub(crate) fn bounds(&self) -> Rect {
        let reach = |stroke: &Stroke| {
            let miter = if stroke.join == Join::Miter { stroke.miter_limit } else { 0.0 };
            stroke.width * (miter / 2.0).clamp(1.0, MAX_MITER)
        };
        let (own, reach, transform) = match self {
            Self::Fill(path, _) => return path.control_box(),
            Self::Stroke(path, stroke, transform) => (path.control_box(), reach(stroke), transform),
            Self::Text(line, stroke, transform) => {
                (line.reach(), stroke.as_ref().map_or(0.0, reach), transform)
            }
        };
        transform.transform_rect_bbox(own.inflate(reach, reach))
    }

    /// The work on its outline, in a canvas of these bounds.
    pub(crate) fn work(&self, canvas: Rect) -> Result<f64, Limit> {
        let span = canvas.width() + canvas.height();
        let edges = match self {
            Self::Fill(path, _) => Edges::of(path, Affine::IDENTITY, span),
            Self::Stroke(path, stroke, transform) => {
                Edges::of(path, *transform, span).stroked(stroke, *transform, span)
            }
            Self::Text(line, stroke, transform) => {
                let (glyphs, em) = (line.glyphs() as f64, line.size() * scales(*transform).0);
                let edges = Edges {
                    count: glyphs * GLYPH_EDGES * (1.0 + em.sqrt())
                        + line.colored_glyphs() as f64 * EMOJI_EDGES,
                    length: glyphs * GLYPH_LENGTH * em,
                    shown: glyphs * GLYPH_LENGTH * em.min(span),
                };
                match stroke {
                    Some(stroke) => edges.stroked(stroke, *transform, span),
                    None => edges,
                }
            }
        };
        let Rect { x0, y0, x1, y1 } = self.bounds();
        let is_near = [x0, y0, x1, y1].iter().all(|side| side.abs() <= MAX_COORDINATE)
            && edges.length.is_finite();
        Some(edges.work()).filter(|&work| is_near && work <= MAX_WORK).ok_or(Limit::Work)
    }

    /// How often the rasteriser prepares its paint: for text, once for each glyph.
    pub(crate) fn paintings(&self) -> f64 {
        if let Self::Text(line, ..) = self { line.glyphs() as f64 } else { 1.0 }
    }

    /// The memory that it holds.
    pub(crate) fn bytes(&self) -> usize {
        let dashes = |stroke: &Stroke| size_of_val(&stroke.dash_pattern[..]);
        match self {
            Self::Fill(path, _) => size_of_val(path.elements()),
            Self::Stroke(path, stroke, _) => size_of_val(path.elements()) + dashes(stroke),
            Self::Text(line, stroke, _) => line.bytes() + stroke.as_ref().map_or(0, dashes),
        }
    }

    /// The rectangle that it is, if it is a filled one whose sides are level and upright.
    pub(crate) fn as_rect(&self) -> Option<Rect> {
        use PathEl::{ClosePath, LineTo, MoveTo};

        let Self::Fill(path, _) = self else { return None };
        let &[MoveTo(a), LineTo(b), LineTo(c), LineTo(d), ClosePath] = path.elements() else {
            return None;
        };
        let others = (Point::new(c.x, a.y), Point::new(a.x, c.y));
        ((b, d) == others || (d, b) == others).then(|| Rect::from_points(a, c))
    }

    /// Whether a point is inside a path's fill or stroke, or on its edge.
    pub(crate) fn contains(&self, point: Point) -> bool {
        /// Pixels by which to look to each side, so that every edge counts as inside.
        const NUDGE: f64 = 1e-6;

        let (outline, rule) = match self {
            Self::Fill(path, rule) => (closed(path), *rule),
            Self::Stroke(path, stroke, transform) => {
                (stroke_outline(path, stroke, *transform), Fill::NonZero)
            }
            Self::Text(..) => return false,
        };
        [(1.0, 1.0), (1.0, -1.0), (-1.0, 1.0), (-1.0, -1.0)].into_iter().any(|side| {
            let winding = outline.winding(point + Vec2::from(side) * NUDGE);
            if rule == Fill::EvenOdd { winding % 2 != 0 } else { winding != 0 }
        })
    }
}

/// What to fill in place of a stroke, in the canvas's pixels.
pub(crate) fn stroke_outline(path: &BezPath, stroke: &Stroke, transform: Affine) -> BezPath {
    // The tolerance grows with a very wide line, or its curves would be split thousands of times.
    let tolerance = (STROKE_TOLERANCE / scales(transform).0).max(stroke.width * 1e-4);
    transform * kurbo::stroke(path, stroke, &StrokeOpts::default(), tolerance)
}

/// The most and the least by which a transform scales a length.
pub(crate) fn scales(transform: Affine) -> (f64, f64) {
    let [a, b, c, d, ..] = transform.as_coeffs();
    let (turning, mirroring) = ((a + d).hypot(b - c) / 2.0, (a - d).hypot(b + c) / 2.0);
    let most = turning + mirroring;
    (most, transform.determinant().abs() / most)
}

fn closed(path: &BezPath) -> BezPath {
    let ended = path.iter().enumerate().flat_map(|(index, element)| {
        let ends_one = index > 0 && matches!(element, PathEl::MoveTo(_));
        ends_one.then_some(PathEl::ClosePath).into_iter().chain([element])
    });
    ended.chain(path.iter().next().map(|_| PathEl::ClosePath)).collect()
}
