//! A canvas's 2D context. This file has its state and its text.

mod images;
mod paths;

use std::rc::Rc;

use blitz_dom::NodeId;
use canvas::kurbo::{Affine, Point};
use canvas::peniko::Fill;
use canvas::{Canvas, Gradient, Ink, Limit, Line, Paint};
use rquickjs::function::Rest;
use rquickjs::{Coerced, Object};

use super::{Refusal, Text, define};
use crate::canvases::{css, style};
use crate::dom::Handle;
use crate::host::TextUse;
use crate::page::Page;

/// Lengths in a pattern of dashes. Each stroke and each saved state copies them.
const MAX_DASHES: usize = 1 << 10;

/// The last arguments of a native, each as a number.
type Numbers = Rest<Coerced<f64>>;

pub(super) fn define<'js>(native: &Object<'js>, page: &Rc<Page>) -> rquickjs::Result<()> {
    state(native, page)?;
    styles(native, page)?;
    text(native, page)?;
    images::define(native, page)?;
    paths::define(native, page)
}

fn state<'js>(native: &Object<'js>, page: &Rc<Page>) -> rquickjs::Result<()> {
    define!(native, ctx, page, {
        fn canvasSize(canvas: Handle) {
            Vec::from(<[u32; 2]>::from(size(&page, canvas)?))
        }
        fn openCanvas(canvas: Handle, is_opaque: bool) {
            let (element, size) = (element(&page, canvas)?, size(&page, canvas)?);
            page.canvases.borrow_mut().open(element, size, is_opaque)
        }
        fn resetCanvas(canvas: Handle) {
            let size = size(&page, canvas)?;
            draw(&page, canvas, |canvas| {
                canvas.reset(size);
                Ok(())
            })?
        }
        fn saveCanvas(canvas: Handle) {
            within_limits(&page, with(&page, canvas, Canvas::save)?).is_some()
        }
        fn restoreCanvas(canvas: Handle) {
            with(&page, canvas, Canvas::restore)?
        }
        fn canvasTransform(canvas: Handle) {
            Vec::from(with(&page, canvas, |canvas| canvas.style.transform.as_coeffs())?)
        }
        fn transformCanvas(canvas: Handle, replaces: bool, entries: Numbers) {
            let Some(change) = finite(&entries).map(Affine::new) else { return Ok(()) };
            with(&page, canvas, |Canvas { style, .. }| {
                style.transform = if replaces { change } else { style.transform * change };
            })?
        }
    });
    Ok(())
}

fn styles<'js>(native: &Object<'js>, page: &Rc<Page>) -> rquickjs::Result<()> {
    define!(native, ctx, page, {
        fn setCanvasNumber(canvas: Handle, name: Text, value: f64) {
            with(&page, canvas, |canvas| style::set_number(&mut canvas.style, &name, value))?
        }
        fn setCanvasText(canvas: Handle, name: Text, value: Text) {
            let element = element(&page, canvas)?;
            with(&page, canvas, |it| style::set_text(&page, element, &mut it.style, &name, &value))?
        }
        fn setCanvasPaint(canvas: Handle, is_fill: bool, paint: u32) {
            let paint = match page.held.get(paint) {
                Ok(gradient) => Paint::Gradient(gradient),
                Err(_) => Paint::Pattern(page.held.get(paint)?),
            };
            with(&page, canvas, |Canvas { style, .. }| {
                *(if is_fill { &mut style.fill } else { &mut style.stroke }) = paint;
            })?
        }
        fn setCanvasDashes(canvas: Handle, lengths: Numbers) {
            let is_valid = lengths.iter().all(|length| length.is_finite() && length.0 >= 0.0);
            let fits = if lengths.len() <= MAX_DASHES { Ok(()) } else { Err(Limit::Work) };
            let is_set = is_valid && within_limits(&page, fits).is_some();
            if is_set {
                let lengths = lengths.iter().map(|length| length.0).collect();
                with(&page, canvas, |canvas| canvas.style.line.dash_pattern = lengths)?;
            }
            is_set
        }
        fn newGradient(kind: Text, numbers: Numbers) {
            page.held.hold(&ctx, gradient(&page, &kind, &numbers)?)?
        }
        fn addColorStop(gradient: u32, offset: f64, color: Text) {
            if !(0.0..=1.0).contains(&offset) {
                return Err(Refusal::Dom("IndexSizeError", "an offset is from 0 to 1".into()));
            }
            let refusal = || Refusal::Dom("SyntaxError", format!("`{}` is not a colour", color.0));
            let (color, _) = css::color(&page, None, &color).ok_or_else(refusal)?;
            let added = page.held.get::<Gradient>(gradient)?.add_stop(offset as f32, color);
            within_limits(&page, added);
        }
    });
    Ok(())
}

fn text<'js>(native: &Object<'js>, page: &Rc<Page>) -> rquickjs::Result<()> {
    define!(native, ctx, page, {
        fn drawText(canvas: Handle, ink: Text, text: Text, numbers: Numbers) {
            if let Some([x, y, room]) = finite(&numbers)
                && room > 0.0
                && let Some(line) = shape(&page, canvas, &text, TextUse::Drawn)?
            {
                let ink = parse_ink(&ink)?;
                draw(&page, canvas, |canvas| canvas.draw_text(line, Point::new(x, y), room, ink))?;
            }
        }
        fn measureText(canvas: Handle, text: Text) {
            shape(&page, canvas, &text, TextUse::Measured)?.map(|line| {
                let canvas::Metrics { width, ink, top, bottom, hanging, alphabetic } =
                    line.metrics();
                vec![width, ink.x0, ink.y0, ink.x1, ink.y1, top, bottom, hanging, alphabetic]
            })
        }
    });
    Ok(())
}

fn element(page: &Page, canvas: Handle) -> Result<NodeId, Refusal> {
    page.dom.borrow().element(canvas)
}

/// The size that a `<canvas>`'s attributes give it.
fn size(page: &Page, canvas: Handle) -> Result<(u32, u32), Refusal> {
    Ok(markup::canvas_size(&*page.dom.borrow().node(canvas)?))
}

fn with<T>(page: &Page, canvas: Handle, act: impl FnOnce(&mut Canvas) -> T) -> Result<T, Refusal> {
    let element = element(page, canvas)?;
    page.canvases.borrow_mut().get(element).map(act)
}

/// Does what can change a canvas's pixels.
fn draw(
    page: &Page,
    canvas: Handle,
    act: impl FnOnce(&mut Canvas) -> Result<(), Limit>,
) -> Result<(), Refusal> {
    within_limits(page, with(page, canvas, act)?);
    page.canvases.borrow_mut().note_change(element(page, canvas)?);
    Ok(())
}

/// Reports a limit. As in browsers, the script goes on.
pub(crate) fn within_limits<T>(page: &Page, outcome: Result<T, Limit>) -> Option<T> {
    outcome.map_err(|limit| page.report_unsupported(&limit.to_string())).ok()
}

/// `None` unless there are `N`, all finite. Most of a canvas's methods then do nothing.
fn finite<const N: usize>(numbers: &[Coerced<f64>]) -> Option<[f64; N]> {
    let numbers = <&[_; N]>::try_from(numbers).ok()?.each_ref().map(|number| number.0);
    numbers.iter().all(|number| number.is_finite()).then_some(numbers)
}

fn radius(radius: f64) -> Result<f64, Refusal> {
    let refusal = || Refusal::Dom("IndexSizeError", format!("the radius {radius} is negative"));
    (radius >= 0.0).then_some(radius).ok_or_else(refusal)
}

/// A fill rule, or `stroke`.
fn parse_ink(keyword: &str) -> Result<Ink, Refusal> {
    if keyword == "stroke" { Ok(Ink::Stroke) } else { parse_rule(keyword).map(Ink::Fill) }
}

fn parse_rule(keyword: &str) -> Result<Fill, Refusal> {
    match keyword {
        "nonzero" => Ok(Fill::NonZero),
        "evenodd" => Ok(Fill::EvenOdd),
        _ => Err(Refusal::Type(format!("`{keyword}` is not a fill rule"))),
    }
}

fn gradient(page: &Page, kind: &str, numbers: &[Coerced<f64>]) -> Result<Gradient, Refusal> {
    let budget = &page.canvases.borrow().budget;
    let refusal = || Refusal::Type("a gradient's numbers must be finite".into());
    Ok(match kind {
        "linear" => {
            let [x0, y0, x1, y1] = finite(numbers).ok_or_else(refusal)?;
            Gradient::linear(Point::new(x0, y0), Point::new(x1, y1), budget)
        }
        "radial" => {
            let [x0, y0, r0, x1, y1, r1] = finite(numbers).ok_or_else(refusal)?;
            let (start, end) = (Point::new(x0, y0), Point::new(x1, y1));
            Gradient::radial((start, radius(r0)?), (end, radius(r1)?), budget)
        }
        _ => {
            let [angle, x, y] = finite(numbers).ok_or_else(refusal)?;
            Gradient::conic(Point::new(x, y), angle, budget)
        }
    })
}

fn shape(page: &Page, canvas: Handle, text: &str, usage: TextUse) -> Result<Option<Line>, Refusal> {
    let element = element(page, canvas)?;
    let mut style = with(page, canvas, |canvas| canvas.style.text.clone())?;
    style.is_rtl.get_or_insert_with(|| css::is_rtl(page, element));
    let line = {
        let (host, canvases) = (&mut *page.host.borrow_mut(), &mut *page.canvases.borrow_mut());
        let line =
            canvases.typesetter.shape(text, &style, |it| host.fonts_for(&style.font, it, usage));
        line.map(|line| line.tainted_by(|face| host.is_opaque_font(face)))
    };
    Ok(within_limits(page, line))
}
