//! What Blitz lacks in lines of text: the boxes of inline elements, cut-off lines, and any way to
//! paint a glyph but in one flat colour.
//!
//! Here a *span* is an inline element that has no box of its own, and a *paragraph* is a box whose
//! content is lines. [`edges`] and [`clamp`] change the layout. The rest is done by [`redraw`] to
//! the recorded drawing, in which [tags](super::painting::tags) tell whose text each command draws.

pub(super) mod clamp;
pub(super) mod edges;
mod ellipsis;
mod fragments;
mod ink;
pub(super) mod lettering;
mod redraw;
mod sketch;
mod spans;
mod stencil;

use std::iter::successors;

use blitz_dom::Node;
use blitz_dom::node::TextLayout;
use markup::guard::MAX_DEPTH;
use style::properties::ComputedValues;

use super::any_pseudo;
use super::dialect::{marker, marker_name};

/// Whether any of these mends applies to an element, or to its `::before` or `::after`.
pub(super) fn concern(node: &Node, style: &ComputedValues) -> bool {
    let is_lettered = |style: &ComputedValues| {
        spans::is_styled(style) || ink::is_special(style) || ellipsis::is_asked_for(style)
    };
    is_lettered(style) || clamp::limit(node, style).is_some() || any_pseudo(node, is_lettered)
}

pub(crate) fn lines_of(paragraph: &Node) -> Option<&TextLayout> {
    let lines = paragraph.element_data()?.inline_layout_data.as_deref();
    lines.filter(|_| paragraph.flags.is_inline_root())
}

/// A node, and then the elements around it.
pub(crate) fn lineage(node: &Node) -> impl Iterator<Item = &Node> {
    successors(Some(node), |node| node.tree().get(node.parent?))
}

/// The paragraph that a span was last laid out in.
fn paragraph_of(span: &Node) -> Option<&Node> {
    // One that has lost its box may still point at boxes that are gone.
    let boxes = successors(Some(span), |node| node.tree().get(node.layout_parent.get()?));
    boxes.take(MAX_DEPTH).find(|node| node.flags.is_inline_root())
}

/// The spans that `node` is or lies in, from the inside out, as far as their paragraph.
fn spans_around<'a>(node: &'a Node, paragraph: &Node) -> impl Iterator<Item = &'a Node> + use<'a> {
    // An anonymous paragraph is not the parent of its content.
    let ends = [Some(paragraph.id), paragraph.parent.filter(|_| paragraph.is_anonymous())];
    let inside = lineage(node).take_while(move |node| !ends.contains(&Some(node.id)));
    inside.filter(|node| node.is_non_atomic_inline())
}
