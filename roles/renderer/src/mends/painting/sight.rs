//! The boxes that lie wholly below a drawing. Blitz paints nothing of them, so the mends pass them
//! over. A box above may have text that overflows into the drawing.

use std::collections::HashSet;
use std::iter::successors;

use blitz_dom::{BaseDocument, Node, NodeId};

/// The outermost such boxes, for a drawing of this height from the scroll position on. It may miss some.
pub(super) fn out_of_sight(document: &BaseDocument, height: f64) -> HashSet<NodeId> {
    let (mut found, mut positioned) = (HashSet::new(), Vec::<NodeId>::new());
    let root = document.try_root_element();
    let mut unseen = Vec::from_iter(root.map(|root| (root, -document.viewport_scroll().y, 0)));
    while let Some((node, above, depth)) = unseen.pop() {
        if !stays_in_place(node) {
            continue;
        }
        let place = f64::from(node.final_layout().location.y);
        let top = above + place;
        // Blitz also paints a box that would be in sight if it were moved by its place once more.
        let is_below = top + node.scrollable_overflow().y0.min(place) > height;
        // The root's and the body's backgrounds may cover the whole page, and a caption lies outside
        // its table's box.
        if is_below && depth > 1 && !node.flags.is_table_root() {
            found.insert(node.id);
        } else if !node.flags.is_inline_root() {
            positioned.extend(node.hoisted_children.borrow().iter());
            let children = node.layout_children.borrow();
            let children = children.iter().flatten().filter_map(|&id| document.get_node(id));
            unseen.extend(children.map(|child| (child, top, depth + 1)));
        }
    }
    // What is positioned in an outer box can be anywhere, and is reached through those around it.
    for up in [|it: &Node| it.parent, |it: &Node| it.layout_parent.get()] {
        let mut seen = HashSet::new();
        for &id in &positioned {
            let around = successors(Some(id), |&id| up(document.get_node(id)?));
            around.take_while(|&id| seen.insert(id)).for_each(|id| _ = found.remove(&id));
        }
    }
    found
}

/// Whether it and its content are drawn where the flow has put them.
fn stays_in_place(node: &Node) -> bool {
    node.primary_styles().is_some_and(|it| !it.clone_display().is_none())
        && !node.is_out_of_flow()
        && node.transform().is_none()
        && node.scroll_offset().y == 0.0
}
