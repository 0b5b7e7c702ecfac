//! A closed `<details>`. Blitz hides the elements in it, and not its own text.

use blitz_dom::{Node, local_name};

use crate::mends::TemporaryEdits;

pub(in crate::mends) fn hide_text(edits: &mut TemporaryEdits<'_>) {
    let is_closed = |node: &Node| {
        node.data.is_element_with_tag_name(&local_name!("details"))
            && node.attr(local_name!("open")).is_none()
    };
    for id in edits.find(|node, _| is_closed(node)) {
        let details = edits.node(id);
        let children = details.children.iter().map(|&id| details.with(id));
        if children.clone().any(|it| it.is_text_node() && !it.is_whitespace_node()) {
            let elements = children.filter(|it| it.is_element()).map(|it| it.id).collect();
            edits.set_children(id, elements);
        }
    }
}
