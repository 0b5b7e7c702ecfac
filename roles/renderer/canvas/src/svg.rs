//! Reads SVG's path data.

use svgtypes::{PathParser, PathSegment, SimplePathSegment, SimplifyingPathParser};
use vello_cpu::kurbo::PathEl;

use crate::budget::Limit;

/// How far path data may reach. The parser turns an arc into curves, the more the larger it is.
const MAX_REACH: f64 = 1e12;

/// The elements of SVG path data, as far as its first error.
pub fn svg_elements(data: &str) -> Result<impl Iterator<Item = PathEl>, Limit> {
    if !PathParser::from(data).map_while(Result::ok).all(|it| reach(it) <= MAX_REACH) {
        return Err(Limit::Work);
    }
    Ok(SimplifyingPathParser::from(data).map_while(Result::ok).map(|segment| match segment {
        SimplePathSegment::MoveTo { x, y } => PathEl::MoveTo((x, y).into()),
        SimplePathSegment::LineTo { x, y } => PathEl::LineTo((x, y).into()),
        SimplePathSegment::Quadratic { x1, y1, x, y } => {
            PathEl::QuadTo((x1, y1).into(), (x, y).into())
        }
        SimplePathSegment::CurveTo { x1, y1, x2, y2, x, y } => {
            PathEl::CurveTo((x1, y1).into(), (x2, y2).into(), (x, y).into())
        }
        SimplePathSegment::ClosePath => PathEl::ClosePath,
    }))
}

/// The largest of the numbers that can make an arc large: its radii, and any end point.
fn reach(segment: PathSegment) -> f64 {
    use PathSegment as S;
    match segment {
        S::EllipticalArc { rx, ry, x, y, .. } => rx.hypot(ry).max(x.hypot(y)),
        S::MoveTo { x, y, .. }
        | S::LineTo { x, y, .. }
        | S::CurveTo { x, y, .. }
        | S::SmoothCurveTo { x, y, .. }
        | S::Quadratic { x, y, .. }
        | S::SmoothQuadratic { x, y, .. } => x.hypot(y),
        S::HorizontalLineTo { x: it, .. } | S::VerticalLineTo { y: it, .. } => it.abs(),
        S::ClosePath { .. } => 0.0,
    }
}
