//! Lines with no text. Margins collapse through one that holds only empty spans, such as the
//! `<a id=top></a>` before a heading, and one with a list marker keeps its height. Blitz does neither.

use std::collections::BTreeSet;

use blitz_dom::{Node, NodeData, NodeId, local_name, ns};
use style::counter_style::CounterStyle;
use style::properties::ComputedValues;
use style::values::computed::{Display, Size};

use super::{TemporaryEdits, any_pseudo, inline, pixels, runs};

pub(super) fn concern(node: &Node, style: &ComputedValues) -> bool {
    is_empty_span(node) || is_empty_item(node, style)
}

/// Whether it is a list item that shows its marker and nothing else.
fn is_empty_item(node: &Node, style: &ComputedValues) -> bool {
    style.clone_display().is_list_item()
        && style.get_list().list_style_type.0 != CounterStyle::None
        && node.children.iter().all(|&id| is_blank(node.with(id)))
        && !any_pseudo(node, |_| true)
}

/// Whether it is a span that shows nothing and takes no room.
fn is_empty_span(node: &Node) -> bool {
    node.is_non_atomic_inline()
        && node.children.iter().all(|&id| is_blank(node.with(id)))
        && node
            .element_data()
            .is_some_and(|it| it.name.ns == ns!(html) && it.name.local != local_name!("br"))
        && !any_pseudo(node, |_| true)
        && node.primary_styles().is_some_and(|style| !inline::concern(node, &style))
}

fn is_blank(node: &Node) -> bool {
    node.is_collapsible_whitespace_node()
        || matches!(node.data, NodeData::Comment { .. })
        || is_empty_span(node)
}

pub(super) fn mend(edits: &mut TemporaryEdits<'_>) {
    for item in edits.find(is_empty_item) {
        let children = [&[edits.text("\u{200b}")], &edits.node(item).children[..]].concat();
        edits.set_children(item, children);
        edits.touch_again(item);
    }
    let spans = edits.find(|node, _| is_empty_span(node));
    for parent in BTreeSet::from_iter(spans.iter().filter_map(|&id| edits.node(id).parent)) {
        let mut spans = alone_in_a_line(edits.node(parent));
        while let Some(id) = spans.pop() {
            if edits.node(id).is_non_atomic_inline() {
                spans.extend(&edits.node(id).children);
                let mut block = edits.plain_style(Display::Block, Some(id));
                block.mutate_position().width = Size::LengthPercentage(pixels(0.0));
                edits.restyle(id, |style| *style = block);
                edits.touch_again(id);
            }
        }
    }
}

/// The children of a block that lie in lines with nothing to show.
fn alone_in_a_line(parent: &Node) -> Vec<NodeId> {
    let is_block = |id: &NodeId| parent.with(*id).is_or_contains_block();
    let is_plain = parent.primary_styles().is_some_and(|it| it.clone_display() == Display::Block);
    if !runs::holds_lines(parent) || !(is_plain || parent.children.iter().any(is_block)) {
        return Vec::new();
    }
    let is_no_content =
        |id: &NodeId| is_blank(parent.with(*id)) || !runs::is_in_line(&parent.with(*id));
    let lines = parent.children.split(is_block);
    lines.filter(|line| line.iter().all(is_no_content)).flatten().copied().collect()
}
