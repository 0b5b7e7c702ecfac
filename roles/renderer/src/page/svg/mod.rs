//! Inline SVG. To Blitz an `<svg>` is an image, whose size this module gives.
//!
//! `element` reads each element with what the page's `cascade` makes of it. From that, `file` writes
//! what a decoder draws, and `geometry` measures it for scripts.

mod cascade;
mod element;
mod file;
mod geometry;
mod shapes;
mod text;
mod values;

use blitz_dom::{ElementData, Node, NodeId, local_name};
use contracts::Sides;
use style::values::specified::box_::DisplayOutside;
use svgtypes::ViewBox;

pub(super) use self::file::serialize;
pub(super) use self::geometry::measure;
use super::images::whole;
use crate::mends::lineage;

/// An `<svg>`'s natural size, from its attributes. Styles that set a side override that side.
pub(super) fn natural_size(svg: &ElementData) -> (u32, u32) {
    let side = |name| svg.attr(name)?.trim().trim_end_matches("px").parse().ok();
    let sides = Sides::new(side(local_name!("width")), side(local_name!("height")), ratio(svg));
    let fills = sides.width.or(sides.height).is_none().then_some(Sides::DEFAULT.0);
    whole(sides.sized((fills, None), Sides::DEFAULT))
}

fn ratio(svg: &ElementData) -> Option<f32> {
    let ViewBox { w, h, .. } = svg.attr(local_name!("viewBox"))?.parse().ok()?;
    Some((w / h) as f32)
}

/// Whether it has a `viewBox`, and neither a width nor a height.
pub(super) fn is_unsized(svg: &Node) -> bool {
    svg.element_data().and_then(ratio).is_some() && has_no_size(svg)
}

/// The block around an `<svg>`, if that takes its width from its content.
pub(super) fn shrinking_holder(svg: &Node) -> Option<NodeId> {
    let holder = holder(svg)?;
    let style = holder.primary_styles()?;
    let shrinks = style.clone_display().outside() == DisplayOutside::Inline
        || style.clone_float().is_floating()
        || holder.data.is_element_with_tag_name(&local_name!("button"));
    (shrinks && style.get_position().width.is_auto()).then_some(holder.id)
}

/// The room for an image in its line, if no style sets its size.
pub(super) fn line_width(image: &Node) -> Option<f32> {
    let width = holder(image).filter(|_| has_no_size(image))?.final_layout().content_box_width();
    (width >= 1.0).then_some(width)
}

fn has_no_size(node: &Node) -> bool {
    node.primary_styles().is_some_and(|styles| {
        styles.get_position().width.is_auto() && styles.get_position().height.is_auto()
    })
}

/// The block around a node.
fn holder(node: &Node) -> Option<&Node> {
    let mut around = lineage(node).skip(1);
    around.find(|it| !it.primary_styles().is_some_and(|it| it.clone_display().is_inline_flow()))
}

/// Whether a style sheet can set this property on an element inside an `<svg>`.
pub(crate) fn takes(property: &str) -> bool {
    cascade::property(property).is_some()
}
