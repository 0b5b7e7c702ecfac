//! Shapes, colours and gradients, in krilla's terms.

use anyrender::Paint;
use anyrender::recording::{FillCommand, StrokeCommand};
use krilla::color::rgb;
use krilla::geom::{Path, PathBuilder, Transform};
use krilla::num::NormalizedF32;
use krilla::paint::{self, FillRule, LineCap, LineJoin, SpreadMethod, Stop, StrokeDash};
use krilla::surface::Surface;
use peniko::color::{ColorSpaceTag, Srgb};
use peniko::kurbo::{Affine, BezPath, Cap, Join, PathEl, Point, Stroke};
use peniko::{Color, ColorStop, Fill, Gradient, GradientKind, InterpolationAlphaSpace};

/// Steps between two stops that PDF would not blend as CSS does: it knows only sRGB, and blends
/// colour and opacity apart.
const STEPS: u8 = 8;

/// The farthest that a coordinate or a factor reaches. Readers refuse numbers that are much larger.
const MAX_NUMBER: f64 = 1e8;

fn number(value: f64) -> f32 {
    if value.is_nan() { 0.0 } else { value.clamp(-MAX_NUMBER, MAX_NUMBER) as f32 }
}

pub(super) fn transform(transform: Affine) -> Transform {
    let [a, b, c, d, e, f] = transform.as_coeffs().map(number);
    Transform::from_row(a, b, c, d, e, f)
}

/// `None` if it is empty.
pub(super) fn path(shape: &BezPath) -> Option<Path> {
    let (mut path, xy) = (PathBuilder::new(), |it: Point| [it.x, it.y].map(number));
    for element in shape {
        match element {
            PathEl::MoveTo(to) => path.move_to(xy(to)[0], xy(to)[1]),
            PathEl::LineTo(to) => path.line_to(xy(to)[0], xy(to)[1]),
            PathEl::QuadTo(by, to) => {
                let [[x1, y1], [x, y]] = [by, to].map(xy);
                path.quad_to(x1, y1, x, y);
            }
            PathEl::CurveTo(first, second, to) => {
                let [[x1, y1], [x2, y2], [x, y]] = [first, second, to].map(xy);
                path.cubic_to(x1, y1, x2, y2, x, y);
            }
            PathEl::ClosePath => path.close(),
        }
    }
    path.finish()
}

pub(super) fn rule(rule: Fill) -> FillRule {
    match rule {
        Fill::NonZero => FillRule::NonZero,
        Fill::EvenOdd => FillRule::EvenOdd,
    }
}

/// The caller pops it.
pub(super) fn clip(surface: &mut Surface<'_>, shape: &BezPath, fill: Fill) {
    let nothing = || {
        path(&BezPath::from_iter([
            PathEl::MoveTo(Point::ZERO),
            PathEl::LineTo(Point::new(1.0, 0.0)),
        ]))
    };
    let path = path(shape).or_else(nothing).expect("a line is a path");
    surface.push_clip_path(&path, &rule(fill));
}

pub(super) fn fill(surface: &mut Surface<'_>, fill: &FillCommand, to_sheet: Affine) {
    let to_sheet = to_sheet * fill.transform;
    let Some(path) = path(&(to_sheet * &fill.shape)) else { return };
    set_fill(surface, &fill.brush, to_sheet * fill.brush_transform.unwrap_or_default(), fill.fill);
    surface.draw_path(&path);
}

pub(super) fn stroke(surface: &mut Surface<'_>, line: &StrokeCommand, to_sheet: Affine) {
    let Some(path) = path(&line.shape) else { return };
    surface.push_transform(&transform(to_sheet * line.transform));
    set_stroke(surface, &line.brush, line.brush_transform.unwrap_or_default(), &line.style);
    surface.draw_path(&path);
    surface.pop();
}

pub(super) fn set_fill(surface: &mut Surface<'_>, brush: &Paint, transform: Affine, fill: Fill) {
    let (paint, opacity) = paint(brush, transform);
    surface.set_stroke(None);
    surface.set_fill(Some(paint::Fill { paint, opacity, rule: rule(fill) }));
}

pub(super) fn set_stroke(
    surface: &mut Surface<'_>,
    brush: &Paint,
    transform: Affine,
    line: &Stroke,
) {
    let (paint, opacity) = paint(brush, transform);
    let array = Vec::from_iter(line.dash_pattern.iter().copied().map(number));
    surface.set_fill(None);
    surface.set_stroke(Some(paint::Stroke {
        paint,
        opacity,
        width: number(line.width),
        miter_limit: number(line.miter_limit).max(1.0),
        line_cap: match line.start_cap {
            Cap::Butt => LineCap::Butt,
            Cap::Square => LineCap::Square,
            Cap::Round => LineCap::Round,
        },
        line_join: match line.join {
            Join::Bevel => LineJoin::Bevel,
            Join::Miter => LineJoin::Miter,
            Join::Round => LineJoin::Round,
        },
        dash: (!array.is_empty()).then(|| StrokeDash { array, offset: number(line.dash_offset) }),
    }));
}

fn paint(brush: &Paint, to_surface: Affine) -> (paint::Paint, NormalizedF32) {
    let solid = |it: Color| (colour(it).into(), unit(it.components[3]));
    let gradient = match brush {
        Paint::Gradient(gradient) if !gradient.stops.is_empty() => gradient,
        &Paint::Solid(it) => return solid(it),
        _ => return solid(Color::TRANSPARENT),
    };
    let (transform, stops) = (transform(to_surface), stops(gradient));
    let (spread_method, anti_alias) = (SpreadMethod::Pad, false);
    let paint = match gradient.kind {
        GradientKind::Linear(it) => {
            let [x1, y1, x2, y2] = [it.start.x, it.start.y, it.end.x, it.end.y].map(number);
            paint::LinearGradient { x1, y1, x2, y2, transform, spread_method, stops, anti_alias }
                .into()
        }
        GradientKind::Radial(it) => {
            let (from, to) = (it.start_center, it.end_center);
            let [fx, fy, cx, cy] = [from.x, from.y, to.x, to.y].map(number);
            let [fr, cr] = [it.start_radius, it.end_radius].map(|it| number(it.into()));
            paint::RadialGradient {
                fx,
                fy,
                fr,
                cx,
                cy,
                cr,
                transform,
                spread_method,
                stops,
                anti_alias,
            }
            .into()
        }
        GradientKind::Sweep(_) => return solid(Color::TRANSPARENT),
    };
    (paint, NormalizedF32::ONE)
}

fn stops(gradient: &Gradient) -> Vec<Stop> {
    let stop = |offset: f32, it: Color| Stop {
        offset: unit(offset),
        color: colour(it).into(),
        opacity: unit(it.components[3]),
    };
    let given = |it: &ColorStop| stop(it.offset, it.color.to_alpha_color::<Srgb>());
    let mut stops = Vec::from_iter(gradient.stops.first().map(given));
    for pair in gradient.stops.windows(2) {
        let (from, to, space) = (pair[0], pair[1], gradient.interpolation_cs);
        let fades = from.color.components[3] != to.color.components[3]
            && gradient.interpolation_alpha_space == InterpolationAlphaSpace::Premultiplied;
        if space != ColorSpaceTag::Srgb || fades {
            let blend = from.color.interpolate(to.color, space, gradient.hue_direction);
            stops.extend((0..=STEPS).map(|step| {
                // At the very end, a clear stop would have a colour of its own.
                let part = (f32::from(step) / f32::from(STEPS)).clamp(0.001, 0.999);
                stop(
                    from.offset + (to.offset - from.offset) * part,
                    blend.eval(part).to_alpha_color(),
                )
            }));
        }
        stops.push(given(&to));
    }
    stops
}

fn colour(colour: Color) -> rgb::Color {
    let channels = colour.to_rgba8();
    rgb::Color::new(channels.r, channels.g, channels.b)
}

fn unit(value: f32) -> NormalizedF32 {
    NormalizedF32::new(value.clamp(0.0, 1.0)).unwrap_or(NormalizedF32::ZERO)
}
