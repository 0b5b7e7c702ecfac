//! Builds, draws and tests paths: a canvas's current one, and those of `Path2D`.

use std::cell::RefCell;
use std::rc::Rc;

use canvas::kurbo::{Affine, Point, Rect, Vec2};
use canvas::{Canvas, Path, Segment};
use rquickjs::{Coerced, Object};

use super::{Numbers, draw, finite, parse_ink, parse_rule, radius, with, within_limits};
use crate::dom::Handle;
use crate::natives::{Refusal, Text, define};
use crate::page::Page;

type HeldPath = RefCell<Path>;

pub(super) fn define<'js>(native: &Object<'js>, page: &Rc<Page>) -> rquickjs::Result<()> {
    define!(native, ctx, page, {
        fn newPath(data: Text) {
            let mut path = Path::new(&page.canvases.borrow().budget);
            within_limits(&page, path.add_svg(&data));
            page.held.hold(&ctx, HeldPath::new(path))?
        }
        fn addPath(path: u32, other: u32, entries: Numbers) {
            let (path, other) =
                (page.held.get::<HeldPath>(path)?, page.held.get::<HeldPath>(other)?);
            let Some(transform) = finite(&entries).map(Affine::new) else { return Ok(()) };
            let outline = other.borrow().outline(transform);
            within_limits(&page, path.borrow_mut().add_outline(&outline));
        }
        fn tracePath(path: u32, method: Text, numbers: Numbers) {
            let Some(segment) = segment(&method, &numbers).transpose()? else { return Ok(()) };
            let added =
                page.held.get::<HeldPath>(path)?.borrow_mut().add(segment, Affine::IDENTITY);
            within_limits(&page, added);
        }
        fn traceCanvas(canvas: Handle, method: Text, numbers: Numbers) {
            let Some(segment) = segment(&method, &numbers).transpose()? else { return Ok(()) };
            within_limits(&page, with(&page, canvas, |canvas| canvas.trace(segment))?);
        }
        fn beginPath(canvas: Handle) {
            with(&page, canvas, Canvas::begin_path)?
        }

        fn drawPath(canvas: Handle, path: Option<u32>, ink: Text) {
            let ink = parse_ink(&ink)?;
            using(&page, path, |path| draw(&page, canvas, |canvas| canvas.draw_path(path, ink)))?
        }
        fn clipCanvas(canvas: Handle, path: Option<u32>, rule: Text) {
            let rule = parse_rule(&rule)?;
            let clipped = using(&page, path, |path| with(&page, canvas, |it| it.clip(path, rule)))?;
            within_limits(&page, clipped);
        }
        fn pathCovers(canvas: Handle, path: Option<u32>, ink: Text, place: Numbers) {
            let ink = parse_ink(&ink)?;
            let Some([x, y]) = finite(&place) else { return Ok(false) };
            let covers = using(&page, path, |path| {
                with(&page, canvas, |canvas| canvas.covers(path, ink, Point::new(x, y)))
            })?;
            within_limits(&page, covers).unwrap_or(false)
        }
        fn drawRect(canvas: Handle, ink: Text, numbers: Numbers) {
            let Some(rect) = finite(&numbers).map(rect) else { return Ok(()) };
            let ink = parse_ink(&ink)?;
            draw(&page, canvas, |canvas| canvas.draw_rect(rect, ink))?
        }
        fn clearRect(canvas: Handle, numbers: Numbers) {
            let Some(rect) = finite(&numbers).map(rect) else { return Ok(()) };
            draw(&page, canvas, |canvas| canvas.clear_rect(rect))?
        }
    });
    Ok(())
}

/// Lends `act` the path of a `Path2D`, if a script has given one.
fn using<T>(
    page: &Page,
    id: Option<u32>,
    act: impl FnOnce(Option<&Path>) -> Result<T, Refusal>,
) -> Result<T, Refusal> {
    let path = id.map(|id| page.held.get::<HeldPath>(id)).transpose()?;
    act(path.as_ref().map(|path| path.borrow()).as_deref())
}

/// It keeps the signs of its width and height.
pub(super) fn rect([x, y, width, height]: [f64; 4]) -> Rect {
    Rect::new(x, y, x + width, y + height)
}

/// What a method adds to a path. `None` if a number is not finite.
fn segment(method: &str, numbers: &[Coerced<f64>]) -> Option<Result<Segment, Refusal>> {
    let point = |[x, y]: [f64; 2]| Point::new(x, y);
    Some(Ok(match method {
        "moveTo" => Segment::Move(point(finite(numbers)?)),
        "lineTo" => Segment::Line(point(finite(numbers)?)),
        "quadraticCurveTo" => {
            let [x1, y1, x, y] = finite(numbers)?;
            Segment::Quadratic(point([x1, y1]), point([x, y]))
        }
        "bezierCurveTo" => {
            let [x1, y1, x2, y2, x, y] = finite(numbers)?;
            Segment::Cubic(point([x1, y1]), point([x2, y2]), point([x, y]))
        }
        "arcTo" => {
            let [x1, y1, x2, y2, size] = finite(numbers)?;
            let corner = |radius| Segment::Corner(point([x1, y1]), point([x2, y2]), radius);
            return Some(radius(size).map(corner));
        }
        "ellipse" => {
            let [x, y, across, down, rotation, start, end, reverses] = finite(numbers)?;
            let frame = Affine::scale_non_uniform(across, down).then_rotate(rotation);
            return Some(radius(across.min(down)).map(|_| Segment::Ellipse {
                frame: frame.then_translate(Vec2::new(x, y)),
                angles: (start, end),
                is_anticlockwise: reverses != 0.0,
            }));
        }
        "rect" => Segment::Rect(rect(finite(numbers)?)),
        "roundRect" => {
            let [x, y, width, height, radii @ ..] = finite::<12>(numbers)?;
            let radii = [0, 2, 4, 6].map(|at| Vec2::new(radii[at].abs(), radii[at + 1].abs()));
            Segment::RoundRect(rect([x, y, width, height]), radii)
        }
        _ => Segment::Close,
    }))
}
