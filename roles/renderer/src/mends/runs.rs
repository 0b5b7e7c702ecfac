//! Among blocks, Blitz ends a line at any hidden, positioned or floating element, such as a `<script>`
//! or a hidden field. So the text around one is put in a block of its own.

use std::collections::BTreeSet;

use blitz_dom::{Node, NodeId, local_name};
use style::properties::ComputedValues;
use style::values::computed::{AlignmentBaseline, Display};
use style::values::specified::box_::DisplayInside;

use super::{TemporaryEdits, any_pseudo};

/// Whether it takes no part in the lines around it.
pub(super) fn is_apart(style: &ComputedValues) -> bool {
    style.clone_display().is_none()
        || style.clone_position().is_absolutely_positioned()
        || style.clone_float().is_floating()
}

/// Blitz puts a positioned block that has no `top` below its line, even if it starts that line.
pub(super) fn keep_leading_boxes_up(edits: &mut TemporaryEdits<'_>) {
    let positioned = edits.find(|_, style| {
        let insets = style.get_position();
        style.clone_position().is_absolutely_positioned()
            && insets.top.is_auto()
            && insets.bottom.is_auto()
    });
    let parents = positioned.iter().filter_map(|&id| edits.node(id).parent);
    for parent in BTreeSet::from_iter(parents) {
        let node = edits.node(parent);
        let is_block = |id: &NodeId| node.with(*id).is_or_contains_block();
        if !holds_lines(node) || node.children.iter().any(is_block) {
            continue;
        }
        let leading = content(node, &node.children).take_while(|it| !is_in_line(it));
        let leading = leading.filter(|it| it.is_out_of_flow()).map(|it| it.id);
        if content(node, &node.children).any(|it| is_in_line(&it)) {
            for id in Vec::from_iter(leading) {
                edits.restyle(id, |style| style.mutate_box().original_display = Display::Inline);
            }
        }
    }
}

pub(super) fn join(edits: &mut TemporaryEdits<'_>) {
    let parents =
        edits.find(|_, style| is_apart(style)).into_iter().filter_map(|id| edits.node(id).parent);
    for parent in BTreeSet::from_iter(parents) {
        let node = edits.node(parent);
        let is_block = |id: &NodeId| node.with(*id).is_or_contains_block();
        if !holds_lines(node) || !node.children.iter().any(is_block) {
            continue;
        }
        let runs = node.children.chunk_by(|one, next| !is_block(one) && !is_block(next));
        let runs = Vec::from_iter(runs.map(|run| (run.to_vec(), is_split(node, run))));
        if runs.iter().any(|(_, is_split)| *is_split) {
            let mut children = Vec::new();
            for (run, is_split) in runs {
                match is_split {
                    true => children.push(edits.anonymous_box(Display::Block, run, parent, parent)),
                    false => children.extend(run),
                }
            }
            edits.set_children(parent, children);
        }
    }
}

/// Blitz aligns a `<br>` in its line as its cell is aligned in its row, which makes the line taller.
pub(super) fn keep_cells_lines_even(edits: &mut TemporaryEdits<'_>) {
    let cells = edits.find(|node, style| {
        let children = || node.children.iter().map(|&id| node.with(id));
        style.clone_display() == Display::TableCell
            && style.clone_alignment_baseline() == AlignmentBaseline::Middle
            && children().any(|it| it.data.is_element_with_tag_name(&local_name!("br")))
            && !children().any(Node::is_or_contains_block)
            && holds_lines(node)
    });
    for cell in cells {
        let lines =
            edits.anonymous_box(Display::Block, edits.node(cell).children.to_vec(), cell, cell);
        edits.set_children(cell, vec![lines]);
    }
}

/// A `::before` or an `::after` in its lines would be left outside the new block.
pub(super) fn holds_lines(parent: &Node) -> bool {
    use DisplayInside::{Flow, FlowRoot, TableCell};
    parent
        .primary_styles()
        .is_some_and(|it| matches!(it.clone_display().inside(), Flow | FlowRoot | TableCell))
        && !any_pseudo(parent, |it| it.clone_display().is_inline_flow())
}

/// Whether content of the line is followed by a float, or by more content after what is apart.
fn is_split(parent: &Node, run: &[NodeId]) -> bool {
    let floats = |node: &Node| {
        node.primary_styles()
            .is_some_and(|it| it.clone_float().is_floating() && !it.clone_display().is_none())
    };
    content(parent, run)
        .skip_while(|node| !is_in_line(node))
        .skip_while(is_in_line)
        .any(|node| is_in_line(&node) || floats(node))
}

fn content<'a>(parent: &'a Node, run: &'a [NodeId]) -> impl Iterator<Item = &'a Node> {
    let nodes = run.iter().map(|&id| parent.with(id));
    nodes.filter(|node| node.is_element() || (node.is_text_node() && !node.is_whitespace_node()))
}

pub(super) fn is_in_line(node: &&Node) -> bool {
    node.primary_styles().is_none_or(|it| !is_apart(&it))
}
