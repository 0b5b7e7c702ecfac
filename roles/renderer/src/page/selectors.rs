//! The elements that the embedder named: the one to wait for, and the one to make the picture of.

use blitz_dom::{BaseDocument, NodeId, SelectorList};
use contracts::{Presentation, Report, Size};
use markup::guard;
use peniko::kurbo::{Rect, Vec2};

use super::Page;

/// The embedder gave this as a selector.
#[derive(Debug, thiserror::Error)]
#[error("`{0}` is not a valid selector")]
pub(crate) struct BadSelector(pub(crate) String);

#[derive(Default)]
pub(super) struct Selectors {
    pub(super) wait_for: Option<SelectorList>,
    subject: Option<SelectorList>,
}

impl Selectors {
    pub(super) fn parse(
        document: &BaseDocument,
        wanted: &Presentation,
    ) -> Result<Self, BadSelector> {
        let [wait_for, subject] = [&wanted.wait_for, &wanted.selector].map(|text| {
            let parse = |text: &String| {
                let list = document.try_parse_selector_list(text);
                list.map_err(|_| BadSelector(text.clone()))
            };
            text.as_ref().map(parse).transpose()
        });
        Ok(Self { wait_for: wait_for?, subject: subject? })
    }
}

impl Page {
    fn first(&self, selectors: &SelectorList) -> Option<NodeId> {
        let document = self.top().document.borrow();
        document.query_selector_in_raw(document.root_node().id, selectors)
    }

    /// The corner and the size of the element that the picture is of.
    pub(super) fn subject(&self) -> Option<(Vec2, Size)> {
        let element = self.first(self.selectors.subject.as_ref()?)?;
        let area = drawn_area(&self.top().document.borrow(), element)?;
        let row = Size::new((area.width().round() as u32).min(Size::MAX_SIDE), 1).ok()?;
        let height = Some(area.height().round() as u32).filter(|&height| height > 0)?;
        Some((Vec2::new(area.x0.round(), area.y0.round()), row.grown_to(height)))
    }

    /// Call it before the picture is made. It fails if `selector` matches nothing with a size, and
    /// returns a report if `wait_for` matches nothing.
    pub(crate) fn check_selectors(&mut self) -> Result<Option<Report>, String> {
        let Presentation { selector, wait_for, .. } = &self.view.presentation;
        if let Some(selector) = selector.as_ref().filter(|_| self.subject().is_none()) {
            return Err(format!("`{selector}` matches nothing, or its first match has no size"));
        }
        let missing = self.selectors.wait_for.take().filter(|it| self.first(it).is_none());
        let missing = missing.and(wait_for.as_ref());
        Ok(missing.map(|it| Report::Missing(format!("an element that matches `{it}`").into())))
    }
}

/// Where an element is once it and those around it are transformed.
fn drawn_area(document: &BaseDocument, element: NodeId) -> Option<Rect> {
    Some(guard::transformed(document, element, laid_out_area(document, element)?))
}

/// Blitz gives a table's rows no box, so what has none is as large as its children.
fn laid_out_area(document: &BaseDocument, id: NodeId) -> Option<Rect> {
    let own = guard::bounds(document, id)
        .map(|it| Rect::from_origin_size((it.x, it.y), (it.width, it.height)));
    own.filter(|own| !own.is_zero_area()).or_else(|| {
        let children = document.tree()[id].children.iter();
        children
            .filter_map(|&child| laid_out_area(document, child))
            .reduce(|all, next| all.union(next))
    })
}
