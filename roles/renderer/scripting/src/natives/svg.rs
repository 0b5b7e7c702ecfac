//! The geometry of SVG elements, which the host works out.

use std::rc::Rc;

use rquickjs::Object;

use super::dom::lay_out;
use super::{Refusal, Text, define};
use crate::dom::Handle;
use crate::host::SvgQuestion;
use crate::page::Page;

pub(super) fn define<'js>(native: &Object<'js>, page: &Rc<Page>) -> rquickjs::Result<()> {
    define!(native, ctx, page, {
        fn svgBounds(element: Handle) {
            ask(&page, element, SvgQuestion::Bounds)?
        }
        fn svgClientRect(element: Handle) {
            ask(&page, element, SvgQuestion::ClientRect)?
        }
        fn svgToViewport(element: Handle) {
            ask(&page, element, SvgQuestion::ToViewport)?
        }
        fn svgToScreen(element: Handle) {
            ask(&page, element, SvgQuestion::ToScreen)?
        }
        fn svgLength(element: Handle, attribute: Text) {
            ask(&page, element, SvgQuestion::Length(attribute.0))?
        }
        fn svgPathLength(element: Handle) {
            ask(&page, element, SvgQuestion::PathLength)?
        }
        fn svgPointAt(element: Handle, distance: f64) {
            ask(&page, element, SvgQuestion::PointAt(distance))?
        }
        fn svgCharacterCount(element: Handle) {
            ask(&page, element, SvgQuestion::CharacterCount)?
        }
        fn svgTextLength(element: Handle, start: f64, end: f64) {
            ask(&page, element, SvgQuestion::TextLength(start as usize..end as usize))?
        }
        fn parseTransform(list: Text) {
            let matrix =
                list.parse::<svgtypes::Transform>().ok().filter(|_| !list.trim().is_empty());
            matrix.map(|it| vec![it.a, it.b, it.c, it.d, it.e, it.f])
        }
    });
    Ok(())
}

fn ask(page: &Page, element: Handle, question: SvgQuestion) -> Result<Vec<f64>, Refusal> {
    lay_out(page);
    let element = page.dom.borrow().element(element)?;
    let answer = page.host.borrow_mut().measure_svg(element, question);
    if let Some(what) = answer.unsupported {
        page.report_unsupported(what);
    }
    Ok(answer.numbers)
}
