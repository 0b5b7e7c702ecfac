//! Draws images on a canvas, and reads and writes its pixels.
//!
//! Whether pixels may be read is known only here and in the canvas, and never taken from a script.

use std::rc::Rc;

use blitz_dom::local_name;
use canvas::kurbo::{Affine, Rect};
use canvas::{Canvas, Image, Limit, Pattern, Reader, Region};
use rquickjs::{ArrayBuffer, Coerced, Object};

use super::paths::rect;
use super::{Numbers, draw, element, finite, with, within_limits};
use crate::dom::Handle;
use crate::natives::{Bytes, Refusal, define};
use crate::page::Page;

/// How much pixels that stand in for a finer image can be enlarged before that shows.
const MAX_ENLARGEMENT: f64 = 1.25;

pub(super) fn define<'js>(native: &Object<'js>, page: &Rc<Page>) -> rquickjs::Result<()> {
    define!(native, ctx, page, {
        fn drawImage(canvas: Handle, source: Handle, numbers: Numbers) {
            let Some(Source { image, stand_in_pixels }) = self::source(&page, source)? else {
                return Ok(());
            };
            let Some((from, to)) = placement(&image, &numbers) else { return Ok(()) };
            draw(&page, canvas, |canvas| {
                let shown = (canvas.style.transform.determinant() * to.area() / from.area()).abs();
                let is_coarse =
                    |pixels| shown * image.size().area() > pixels * MAX_ENLARGEMENT.powi(2);
                if stand_in_pixels.is_some_and(is_coarse) {
                    page.report_unsupported("an SVG or a huge image that is enlarged in a canvas");
                }
                canvas.draw_image(image, from, to)
            })?
        }
        fn newPattern(source: Handle, across: bool, down: bool) {
            let Some(Source { image, .. }) = self::source(&page, source)? else { return Ok(None) };
            let pattern = Pattern { image, repeats: (across, down), transform: Default::default() };
            Some(page.held.hold(&ctx, pattern)?)
        }
        fn transformPattern(pattern: u32, entries: Numbers) {
            if let Some(transform) = finite(&entries).map(Affine::new) {
                page.held.get::<Pattern>(pattern)?.transform.set(transform);
            }
        }

        fn readPixels(canvas: Handle, x: i32, y: i32, width: u32, height: u32) {
            let Some(region) = region(&page, (x, y), width, height) else { return Ok(None) };
            let pixels = read(&page, canvas, |reader| reader.region(region))?;
            pixels.map(|pixels| ArrayBuffer::new_copy(ctx.clone(), pixels)).transpose()?
        }
        fn writePixels(canvas: Handle, pixels: Bytes, x: i32, y: i32, width: u32, height: u32) {
            let Some(region) = region(&page, (x, y), width, height) else { return Ok(()) };
            draw(&page, canvas, |canvas| canvas.put(region, &pixels.0))?
        }
        fn encodeCanvas(canvas: Handle) {
            let file = read(&page, canvas, |reader| reader.png())?.flatten();
            file.map(|file| ArrayBuffer::new_copy(ctx.clone(), file)).transpose()?
        }
    });
    Ok(())
}

/// What an `<img>` or a `<canvas>` has to draw.
struct Source {
    image: Image,
    /// How many pixels stand in for an SVG, or for an image that was scaled down to save memory.
    stand_in_pixels: Option<f64>,
}

/// `None` if there is nothing to draw.
fn source(page: &Page, source: Handle) -> Result<Option<Source>, Refusal> {
    if page.dom.borrow().node(source)?.data.is_element_with_tag_name(&local_name!("canvas")) {
        let refusal = || Refusal::Dom("InvalidStateError", "the canvas has no pixels".into());
        let snapshot = within_limits(page, with(page, source, Canvas::snapshot)?);
        let image = snapshot.map(|image| image.ok_or_else(refusal)).transpose()?;
        return Ok(image.map(|image| Source { image, stand_in_pixels: None }));
    }
    let element = element(page, source)?;
    let Some(decoded) = page.host.borrow_mut().image(element) else { return Ok(None) };
    let pixels = f64::from(decoded.pixels.width) * f64::from(decoded.pixels.height);
    let image = within_limits(page, page.canvases.borrow_mut().convert(&decoded));
    let is_finer = decoded.is_vector || decoded.pixels.width < decoded.natural.0;
    Ok(image.map(|image| Source { image, stand_in_pixels: is_finer.then_some(pixels) }))
}

/// The part of an image to draw, and where to, from the numbers of any form of `drawImage`.
fn placement(image: &Image, numbers: &[Coerced<f64>]) -> Option<(Rect, Rect)> {
    let whole = image.size().to_rect();
    Some(match numbers.len() {
        2 => (whole, whole.with_origin(finite(numbers).map(|[x, y]| (x, y))?)),
        4 => (whole, rect(finite(numbers)?)),
        _ => (rect(finite(numbers.get(..4)?)?), rect(finite(numbers.get(4..)?)?)),
    })
}

/// `None` if a script's heap could not hold its pixels.
fn region(page: &Page, origin: (i32, i32), width: u32, height: u32) -> Option<Region> {
    let size = u16::try_from(width).ok().zip(u16::try_from(height).ok());
    let region = size.map(|size| Region { origin, size });
    within_limits(page, region.filter(|it| it.bytes() <= page.limits.heap).ok_or(Limit::Size))
}

fn read<T>(
    page: &Page,
    canvas: Handle,
    act: impl FnOnce(Reader<'_>) -> Result<T, Limit>,
) -> Result<Option<T>, Refusal> {
    let outcome = with(page, canvas, |canvas| canvas.reader().map(act))?;
    let outcome = outcome.map_err(|taint| Refusal::Dom("SecurityError", taint.to_string()))?;
    Ok(within_limits(page, outcome))
}
