//! Whether an element shows in the picture.

use std::iter::successors;

use blitz_dom::{BaseDocument, Node, NodeId, ns};
use markup::guard;
use peniko::kurbo::{Rect, Vec2};
use style::computed_values::position::T as Position;
use style::computed_values::visibility::T as Visibility;
use style::properties::ComputedValues;
use style::values::computed::{ClipRectOrAuto, Overflow};
use style::values::specified::box_::{DisplayInside, DisplayOutside};

use crate::mends::lineage;

/// The width or height at which a box that clips counts as hidden, in CSS pixels. That is how pages
/// keep text for screen readers alone.
const SPECK: f64 = 1.0;

/// Whether an element is displayed, and some of it lies in `picture`.
pub(crate) fn is_in_picture(document: &BaseDocument, id: NodeId, picture: Rect) -> bool {
    let is_shown = |node: &Node| {
        let style = node.primary_styles();
        style.is_some_and(|it| !it.clone_display().is_none() && it.get_effects().opacity > 0.0)
    };
    let Some(element) = document.get_node(id) else { return false };
    element.primary_styles().is_some_and(|it| it.clone_visibility() != Visibility::Hidden)
        && lineage(element).filter(|node| node.is_element()).all(is_shown)
        && drawn_area(document, id).is_some_and(|area| area.overlaps(picture))
}

/// A box in the page around all that an element draws. `None` if it is clipped away.
pub(super) fn drawn_area(document: &BaseDocument, id: NodeId) -> Option<Rect> {
    let own = lineage(document.get_node(id)?)
        .find(|node| has_box(node) && guard::has_place(document, node.id))?;
    let mut area = border_box(own).union(*own.scrollable_overflow());
    for node in successors(Some(own), |node| document.get_node(node.containing_block()?)) {
        let Some(style) = node.primary_styles() else { continue };
        // The root's and the body's `overflow` belong to the viewport.
        let is_outermost = lineage(node).nth(3).is_none();
        let clips = style.get_box().overflow_x != Overflow::Visible && !is_outermost;
        if clips || !matches!(style.get_effects().clip, ClipRectOrAuto::Auto) {
            let edge = border_box(node);
            if !area.overlaps(edge) || edge.width().min(edge.height()) <= SPECK {
                return None;
            }
            area = area.intersect(edge);
        }
        if let Some(transform) = node.transform() {
            area = transform.transform_rect_bbox(area);
        }
        let place = node.final_layout().location;
        area = area + Vec2::new(place.x.into(), place.y.into());
        if style.clone_position() == Position::Fixed {
            let scroll = document.viewport_scroll();
            area = area + Vec2::new(scroll.x, scroll.y);
        }
    }
    Some(area)
}

fn border_box(node: &Node) -> Rect {
    let size = node.final_layout().size;
    Rect::new(0.0, 0.0, size.width.into(), size.height.into())
}

/// Blitz gives none to inline text, to a table's rows, or to what is inside an `<svg>`.
fn has_box(node: &Node) -> bool {
    let is_shape = |node: &Node| node.element_data().is_some_and(|it| it.name.ns == ns!(svg));
    let is_inside_svg = is_shape(node) && node.parent.is_some_and(|id| is_shape(node.with(id)));
    node.primary_styles().is_some_and(|style| {
        !is_track(&style) && !is_inside_svg && !node.is_non_atomic_inline() && node.has_boxes()
    })
}

/// Whether it is the style of a table's row or column, or of a group of them.
pub(super) fn is_track(style: &ComputedValues) -> bool {
    let display = style.clone_display();
    display.outside() == DisplayOutside::InternalTable
        && display.inside() != DisplayInside::TableCell
}
