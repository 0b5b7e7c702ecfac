//! Builds paths as the canvas's methods do. Every subpath begins with a move.

use std::f64::consts::{FRAC_PI_2, PI};

use vello_cpu::kurbo::{Affine, Arc, BezPath, PathEl, Point, Rect, Vec2};

use crate::budget::{Budget, Charge, Limit};
use crate::svg::svg_elements;

/// Elements in a path. Each fill or stroke copies them all.
const MAX_ELEMENTS: usize = 1 << 20;

/// How far an arc's curves may stray from it, as a part of its radius.
const ARC_TOLERANCE: f64 = 1e-5;

/// Points are taken as one if their distance is this part of their coordinates. A line between
/// them is a rounding error, whose direction would make a spike of a join.
const SAME_POINT: f64 = 1e-6;

/// What one of the canvas's methods adds to a path. Its numbers are finite, and no radius is negative.
#[derive(Debug, Clone, Copy)]
pub enum Segment {
    /// Begins a subpath.
    Move(Point),
    /// A straight line.
    Line(Point),
    /// A quadratic curve.
    Quadratic(Point, Point),
    /// A cubic curve.
    Cubic(Point, Point, Point),
    /// A line to the start of an arc of an ellipse, and that arc.
    Ellipse {
        /// Takes the unit circle to the ellipse.
        frame: Affine,
        /// The angles of its start and its end, in radians.
        angles: (f64, f64),
        /// Whether it goes towards lesser angles.
        is_anticlockwise: bool,
    },
    /// Goes towards the first point, and turns towards the second on an arc of this radius.
    Corner(Point, Point, f64),
    /// A closed rectangle, drawn from `(x0, y0)`.
    Rect(Rect),
    /// The same, with the radii of its corners from that one on.
    RoundRect(Rect, [Vec2; 4]),
    /// Goes back to the start of the subpath.
    Close,
}

/// A list of subpaths.
#[derive(Debug)]
pub struct Path {
    elements: Vec<PathEl>,
    /// Where the last subpath began.
    start: Point,
    charge: Charge,
}

impl Path {
    /// An empty path.
    pub fn new(budget: &Budget) -> Self {
        Self { elements: Vec::new(), start: Point::ZERO, charge: budget.nothing() }
    }

    /// Adds SVG path data, as far as its first error.
    pub fn add_svg(&mut self, data: &str) -> Result<(), Limit> {
        svg_elements(data)?.try_for_each(|element| self.push(element))
    }

    /// Adds the subpaths of an [outline](Self::outline).
    pub fn add_outline(&mut self, outline: &BezPath) -> Result<(), Limit> {
        outline.iter().try_for_each(|element| self.push(element))
    }

    /// Adds a segment, transformed.
    pub fn add(&mut self, segment: Segment, transform: Affine) -> Result<(), Limit> {
        match segment {
            Segment::Move(to) => self.push(transform * PathEl::MoveTo(to)),
            Segment::Line(to) => self.push(transform * PathEl::LineTo(to)),
            Segment::Quadratic(control, to) => self.push(transform * PathEl::QuadTo(control, to)),
            Segment::Cubic(first, second, to) => {
                self.push(transform * PathEl::CurveTo(first, second, to))
            }
            Segment::Ellipse { frame, angles, is_anticlockwise } => {
                let (start, sweep) = sweep(angles, is_anticlockwise);
                self.arc(transform * frame, start, sweep)
            }
            Segment::Corner(corner, towards, radius) => {
                self.corner(corner, towards, radius, transform)
            }
            Segment::Rect(rect) => self.add_outline(&(transform * outline_of(rect))),
            Segment::RoundRect(rect, radii) => self.round_rect(rect, radii, transform),
            Segment::Close => self.push(PathEl::ClosePath),
        }
    }

    /// A copy of its elements, transformed.
    pub fn outline(&self, transform: Affine) -> BezPath {
        self.elements.iter().map(|&element| transform * element).collect()
    }

    fn end(&self) -> Option<Point> {
        self.elements.last().map(|last| last.end_point().unwrap_or(self.start))
    }

    fn push(&mut self, element: PathEl) -> Result<(), Limit> {
        use PathEl::{ClosePath, CurveTo, LineTo, MoveTo, QuadTo};

        match (self.elements.last_mut(), element) {
            (None | Some(ClosePath), ClosePath) => return Ok(()),
            (_, MoveTo(start)) => self.start = start,
            (None, LineTo(start)) => return self.push(MoveTo(start)),
            (None, QuadTo(start, _) | CurveTo(start, ..)) => self.push(MoveTo(start))?,
            (Some(ClosePath), _) => self.push(MoveTo(self.start))?,
            (Some(LineTo(end) | QuadTo(_, end) | CurveTo(.., end)), ClosePath)
                if is_same(*end, self.start) =>
            {
                *end = self.start;
            }
            _ => {}
        }
        if self.elements.len() == MAX_ELEMENTS {
            return Err(Limit::Work);
        }
        // A vector has room for up to twice what it holds.
        self.charge.grow(2 * size_of::<PathEl>())?;
        self.elements.push(element);
        Ok(())
    }

    /// Adds a line to an arc of the unit circle in `frame`, and the arc.
    fn arc(&mut self, frame: Affine, start: f64, sweep: f64) -> Result<(), Limit> {
        let first = frame * Vec2::from_angle(start).to_point();
        if !self.end().is_some_and(|end| is_same(end, first)) {
            self.push(PathEl::LineTo(first))?;
        }
        let arc = Arc::new(Point::ZERO, (1.0, 1.0), start, sweep, 0.0);
        arc.append_iter(ARC_TOLERANCE).try_for_each(|curve| self.push(frame * curve))
    }

    fn corner(
        &mut self,
        corner: Point,
        towards: Point,
        radius: f64,
        transform: Affine,
    ) -> Result<(), Limit> {
        let from = self.end().map_or(corner, |end| transform.inverse() * end);
        let (back, on) = ((from - corner).normalize(), (towards - corner).normalize());
        let turn = on.cross(back);
        if is_same(from, corner) || radius == 0.0 || turn.is_nan() || turn.abs() < SAME_POINT {
            return self.push(transform * PathEl::LineTo(corner));
        }
        let angle = turn.abs().atan2(back.dot(on));
        let centre = corner + (back + on).normalize() * radius / (angle / 2.0).sin();
        let start = corner + back * radius / (angle / 2.0).tan();
        let frame = transform * Affine::scale(radius).then_translate(centre.to_vec2());
        self.arc(frame, (start - centre).atan2(), (PI - angle).copysign(turn))
    }

    fn round_rect(&mut self, rect: Rect, radii: [Vec2; 4], transform: Affine) -> Result<(), Limit> {
        // With a negative width or height it is a mirror image, which winds the other way.
        let mirror = Affine::scale_non_uniform(rect.width().signum(), rect.height().signum());
        let frame = transform * mirror.then_translate(rect.origin().to_vec2());
        let (width, height) = (rect.width().abs(), rect.height().abs());
        let [a, b, c, d] = radii;
        let room =
            [width / (a.x + b.x), height / (b.y + c.y), width / (c.x + d.x), height / (d.y + a.y)];
        let fit = room.into_iter().fold(1.0, f64::min);
        let [a, b, c, d] = radii.map(|radii| radii * fit);
        let corners = [
            (b, (width - b.x, b.y), -FRAC_PI_2),
            (c, (width - c.x, height - c.y), 0.0),
            (d, (d.x, height - d.y), FRAC_PI_2),
            (a, (a.x, a.y), PI),
        ];
        self.push(frame * PathEl::MoveTo((a.x, 0.0).into()))?;
        for (radii, centre, start) in corners {
            let ellipse = Affine::scale_non_uniform(radii.x, radii.y).then_translate(centre.into());
            let sweep = if radii == Vec2::ZERO { 0.0 } else { FRAC_PI_2 };
            self.arc(frame * ellipse, start, sweep)?;
        }
        self.push(PathEl::ClosePath)?;
        self.push(transform * PathEl::MoveTo(rect.origin()))
    }
}

/// A rectangle's outline, from `(x0, y0)` along its width.
pub(crate) fn outline_of(Rect { x0, y0, x1, y1 }: Rect) -> BezPath {
    let sides = [(x1, y0), (x1, y1), (x0, y1)].map(|corner| PathEl::LineTo(corner.into()));
    [PathEl::MoveTo((x0, y0).into())].into_iter().chain(sides).chain([PathEl::ClosePath]).collect()
}

fn is_same(one: Point, other: Point) -> bool {
    one.distance(other) <= SAME_POINT * one.x.abs().max(one.y.abs())
}

/// An arc's first angle, and how far it goes. Browsers work this out in single precision, and pages
/// rely on that: an end that is a rounding error before the start gives no arc, and not a circle.
fn sweep((start, end): (f64, f64), is_anticlockwise: bool) -> (f64, f64) {
    use std::f32::consts::TAU;

    let direction = if is_anticlockwise { -1.0 } else { 1.0 };
    let ahead = (end as f32 - start as f32) * direction;
    let length = if ahead < 0.0 { TAU - (-ahead % TAU) } else { ahead }.min(TAU);
    (start % (2.0 * PI), f64::from(length * direction))
}
