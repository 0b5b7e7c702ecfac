//! Floats that Taffy loses track of, so that boxes come to lie over each other.

use std::collections::HashSet;

use blitz_dom::{Node, NodeId};
use style::Zero;
use style::properties::ComputedValues;
use style::values::computed::{Clear, Display};
use style::values::specified::box_::DisplayInside;

use super::{TemporaryEdits, pixels};

/// CSS pixels of padding: enough to part a block's top from its content, and too few to see.
const SLIVER: f32 = 0.001;

pub(super) fn concern(node: &Node, style: &ComputedValues) -> bool {
    style.clone_clear() != Clear::None
        && style.get_padding().padding_top.0.is_zero()
        && !style.clone_float().is_floating()
        && starts_with_float(node)
}

pub(super) fn mend_clearance(edits: &mut TemporaryEdits<'_>) {
    edits.find(concern).into_iter().for_each(|block| part_from_floats(edits, block));
}

/// Taffy takes the float that a block with `clear` starts with for one that the block has to clear, and
/// pulls the block up to the floats before it.
pub(super) fn part_from_floats(edits: &mut TemporaryEdits<'_>, block: NodeId) {
    if edits.style(block).is_some_and(|style| concern(edits.node(block), &style)) {
        edits.restyle(block, |style| style.mutate_padding().padding_top = pixels(SLIVER));
    }
}

/// Call it before each layout. Where Taffy reuses a block's last layout, the floats that reach out of
/// that block are not there for what follows it.
pub(super) fn forget_layouts(edits: &mut TemporaryEdits<'_>) {
    let mut seen = HashSet::new();
    for float in edits.find(|_, style| style.clone_float().is_floating()) {
        let mut next = edits.node(float).layout_parent.get();
        while let Some(id) = next.filter(|&id| seen.insert(id))
            && let Some(block) = edits.document.get_node_mut(id)
            && block
                .primary_styles()
                .is_some_and(|it| it.clone_display().inside() == DisplayInside::Flow)
        {
            block.clear_layout_cache();
            next = block.layout_parent.get();
        }
    }
}

/// Whether it is text, a float or a box in the flow.
pub(super) fn takes_room(node: &Node) -> bool {
    match node.primary_styles() {
        Some(style) => !style.clone_display().is_none() && !node.is_out_of_flow(),
        None => node.is_text_node() && !node.is_whitespace_node(),
    }
}

fn starts_with_float(block: &Node) -> bool {
    let children = block.children.iter().map(|&id| block.with(id));
    let mut shown = children.filter(|it| takes_room(it));
    let Some((first, style)) = shown.next().and_then(|it| Some((it, it.primary_styles()?))) else {
        return false;
    };
    style.clone_float().is_floating()
        || (style.clone_display() == Display::Block && starts_with_float(first))
}
