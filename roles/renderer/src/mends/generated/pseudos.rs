//! The `::before` and `::after` of an inline element inside another, such as an icon in a link.
//! Blitz makes those only for a box and its children.

use blitz_dom::{Node, NodeId};
use style::properties::ComputedValues;
use style::values::computed::Display;

use crate::mends::{TemporaryEdits, any_pseudo};

pub(in crate::mends) fn concern(node: &Node, style: &ComputedValues) -> bool {
    let is_flat = |id| {
        let display = node.with(id).primary_styles().map(|it| it.clone_display());
        display.is_some_and(|it| it.is_inline_flow() || it.is_contents())
    };
    let has_pseudos = || {
        any_pseudo(node, |it| it.pseudo().is_some_and(|it| it.is_before_or_after()))
            || node.before().or(node.after()).is_some()
    };
    style.clone_display().is_inline_flow() && has_pseudos() && node.parent.is_some_and(is_flat)
}

pub(in crate::mends) fn mend(edits: &mut TemporaryEdits<'_>) {
    let has_changed = |node: &Node| {
        node.damage().is_some_and(|it| !it.is_empty()) || node.before().or(node.after()).is_none()
    };
    let found = edits.find(|node, style| has_changed(node) && concern(node, style));
    if !found.is_empty() {
        build(edits, found);
    }
}

/// Has Blitz build each element as a hidden child of the document. That makes its pseudo-elements,
/// and nothing else.
pub(super) fn build(edits: &mut TemporaryEdits<'_>, found: Vec<NodeId>) {
    let root = edits.document.root_node().id;
    edits.briefly(|edits| {
        for &id in &found {
            edits.restyle(id, |style| style.mutate_box().display = Display::None);
            edits.swap(id, |node| Some(node.layout_children.get_mut()), None);
        }
        edits.swap(root, |node| Some(&mut node.children), found.as_slice().into());
        edits.document.resolve_layout_children();
    });
    for id in found.into_iter().chain([root]) {
        edits.touch(id);
    }
}
