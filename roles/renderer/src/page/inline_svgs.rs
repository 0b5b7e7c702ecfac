//! Gives each inline `<svg>` the size that a browser would, which Blitz does not know.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;

use blitz_dom::{BaseDocument, Node, NodeId, local_name};

use super::images::{show, shown};
use super::{frame, svg};

#[derive(Default)]
pub(super) struct InlineSvgs {
    pub all: Vec<NodeId>,
    widened: HashSet<NodeId>,
    /// Those that get a width of zero for one layout, each with the box around it, so that this box
    /// can find its own width.
    narrowed: Vec<(NodeId, NodeId)>,
}

impl InlineSvgs {
    pub(super) fn new(all: Vec<NodeId>) -> Self {
        Self { all, ..Self::default() }
    }

    /// Gives each its natural size, and says whether any has changed.
    pub(super) fn size(&self, document: &mut BaseDocument) -> bool {
        let mut has_moved = false;
        for &id in &self.all {
            let Some(element) = document.get_node(id).and_then(Node::element_data) else {
                continue;
            };
            let stand_in = shown(element).stand_in(svg::natural_size(element));
            has_moved |= show(document, id, Some(stand_in));
        }
        has_moved
    }

    /// Lets each that has proportions but no size fill its line, and says whether any did. Call it
    /// after each layout until none does.
    pub(super) fn widen(&mut self, document: &mut BaseDocument) -> bool {
        let mut has_moved = !self.narrowed.is_empty();
        for (id, holder) in std::mem::take(&mut self.narrowed) {
            let width = document.tree()[holder].final_layout().content_box_width();
            document.set_style_property(id, "width", &format!("{width}px"));
        }
        for &id in &self.all {
            if document.get_node(id).is_some_and(svg::is_unsized) && self.widened.insert(id) {
                let holder = svg::shrinking_holder(&document.tree()[id]);
                self.narrowed.extend(holder.map(|holder| (id, holder)));
                let width = if holder.is_some() { "0" } else { "100%" };
                document.set_style_property(id, "width", width);
                has_moved = true;
            }
        }
        has_moved
    }
}

/// Lays a document out for a script, which can measure an SVG before the page has come to it.
pub(super) fn resolve_for_script(document: &RefCell<BaseDocument>, clock: &Cell<f64>) {
    let all = frame::elements(&document.borrow(), local_name!("svg")).map(|(id, _)| id).collect();
    let mut svgs = InlineSvgs::new(all);
    svgs.size(&mut document.borrow_mut());
    frame::resolve(document, clock);
    while svgs.widen(&mut document.borrow_mut()) {
        frame::resolve(document, clock);
    }
    // The script may yet give one a size of its own.
    for id in svgs.widened {
        document.borrow_mut().remove_style_property(id, "width");
    }
}
