//! The outlines of SVG's shapes, and the mapping of a `viewBox`.

use std::f64::consts::{FRAC_PI_2, TAU};

use peniko::kurbo::{
    Affine, Arc, BezPath, ParamCurve, ParamCurveArclen, PathEl, Point, Rect, Shape, Vec2,
};
use svgtypes::{Align, AspectRatio, PointsParser};

use super::element::{Axis, Element};

/// User units by which a curve or a length may be off.
const ACCURACY: f64 = 1e-3;

/// The largest coordinate. Beyond it browsers have no whole numbers, and curves take many pieces.
const MAX_COORDINATE: f64 = (1 << 24) as f64;

/// Segments of one path that are measured, which take 56 MiB. A detailed map has a tenth as many.
const MAX_SEGMENTS: usize = 1 << 20;

/// `None` if it is no shape. It starts where SVG says that it does.
pub(super) fn outline(element: &Element<'_>) -> Option<BezPath> {
    let length = |name, axis| element.length(name, axis).map(bounded);
    let point =
        |x, y| Point::new(length(x, Axis::X).unwrap_or(0.0), length(y, Axis::Y).unwrap_or(0.0));
    let radii = || {
        let (x, y) = (length("rx", Axis::X), length("ry", Axis::Y));
        Vec2::new(x.or(y).unwrap_or(0.0).max(0.0), y.or(x).unwrap_or(0.0).max(0.0))
    };
    let ellipse = |radii| Arc::new(point("cx", "cy"), radii, 0.0, TAU, 0.0).to_path(ACCURACY);
    let points =
        || PointsParser::from(element.get("points").unwrap_or_default()).map(|(x, y)| at(x, y));
    let mut path = match element.tag {
        "circle" => ellipse(Vec2::splat(length("r", Axis::Diagonal).unwrap_or(0.0).max(0.0))),
        "ellipse" => ellipse(radii()),
        "line" => lines([point("x1", "y1"), point("x2", "y2")]),
        "path" => path(element.get("d").unwrap_or_default()),
        "polygon" | "polyline" => lines(points()),
        "rect" => rectangle(element.area(), radii()),
        _ => return None,
    };
    if matches!(element.tag, "polygon" | "rect") && !path.elements().is_empty() {
        path.close_path();
    }
    Some(path)
}

pub(super) fn length(path: &BezPath) -> f64 {
    path.perimeter(ACCURACY)
}

pub(super) fn point_at(path: &BezPath, mut distance: f64) -> Point {
    let mut end = path.elements().first().and_then(|it| it.end_point()).unwrap_or_default();
    for segment in path.segments() {
        let length = segment.arclen(ACCURACY);
        if distance < length {
            return segment.eval(segment.inv_arclen(distance.max(0.0), ACCURACY));
        }
        (distance, end) = (distance - length, segment.end());
    }
    end
}

/// From the units inside an `<svg>` or a `<symbol>` to those around it. For any other, no change.
pub(super) fn viewport_transform(element: &Element<'_>) -> Affine {
    if !matches!(element.tag, "svg" | "symbol") {
        return Affine::IDENTITY;
    }
    let area = element.area();
    let Some(view) = element.view_box() else { return Affine::translate(area.origin().to_vec2()) };
    let AspectRatio { align, slice, .. } =
        element.get("preserveAspectRatio").and_then(|it| it.parse().ok()).unwrap_or_default();
    let (x, y) = (area.width() / view.width(), area.height() / view.height());
    let scale = match (align, slice) {
        (Align::None, _) => Vec2::new(x, y),
        (_, true) => Vec2::splat(x.max(y)),
        (_, false) => Vec2::splat(x.min(y)),
    };
    let (across, down) = match align {
        Align::None | Align::XMinYMin => (0.0, 0.0),
        Align::XMidYMin => (0.5, 0.0),
        Align::XMaxYMin => (1.0, 0.0),
        Align::XMinYMid => (0.0, 0.5),
        Align::XMidYMid => (0.5, 0.5),
        Align::XMaxYMid => (1.0, 0.5),
        Align::XMinYMax => (0.0, 1.0),
        Align::XMidYMax => (0.5, 1.0),
        Align::XMaxYMax => (1.0, 1.0),
    };
    let left = area.x0 + (area.width() - view.width() * scale.x) * across - view.x0 * scale.x;
    let top = area.y0 + (area.height() - view.height() * scale.y) * down - view.y0 * scale.y;
    Affine::new([scale.x, 0.0, 0.0, scale.y, left, top])
}

fn bounded(number: f64) -> f64 {
    if number.is_nan() { 0.0 } else { number.clamp(-MAX_COORDINATE, MAX_COORDINATE) }
}

fn at(x: f64, y: f64) -> Point {
    Point::new(bounded(x), bounded(y))
}

fn lines(points: impl IntoIterator<Item = Point>) -> BezPath {
    let (mut path, mut points) = (BezPath::new(), points.into_iter());
    path.extend(points.next().map(PathEl::MoveTo));
    points.for_each(|point| path.line_to(point));
    path
}

/// As in browsers, it ends at the first mistake. One that reaches too far is empty.
fn path(data: &str) -> BezPath {
    let near = |point: Point| at(point.x, point.y);
    let elements = canvas::svg_elements(data).into_iter().flatten().take(MAX_SEGMENTS);
    BezPath::from_iter(elements.map(|element| match element {
        PathEl::MoveTo(to) => PathEl::MoveTo(near(to)),
        PathEl::LineTo(to) => PathEl::LineTo(near(to)),
        PathEl::QuadTo(control, to) => PathEl::QuadTo(near(control), near(to)),
        PathEl::CurveTo(first, second, to) => PathEl::CurveTo(near(first), near(second), near(to)),
        PathEl::ClosePath => PathEl::ClosePath,
    }))
}

fn rectangle(area: Rect, radii: Vec2) -> BezPath {
    let area = Rect::from_points(at(area.x0, area.y0), at(area.x1, area.y1));
    let radii = Vec2::new(radii.x.min(area.width() / 2.0), radii.y.min(area.height() / 2.0));
    let Rect { x0, y0, x1, y1 } = area.inflate(-radii.x, -radii.y);
    let mut path = lines([Point::new(x0, area.y0)]);
    for (turns, centre) in (-1..).zip([(x1, y0), (x1, y1), (x0, y1), (x0, y0)]) {
        let corner = Arc::new(centre, radii, f64::from(turns) * FRAC_PI_2, FRAC_PI_2, 0.0);
        path.line_to(corner.start());
        path.extend(corner.append_iter(ACCURACY));
    }
    path
}
