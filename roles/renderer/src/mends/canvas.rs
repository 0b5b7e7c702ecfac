//! The body's overflow and background belong to the viewport, unless the root has its own.

use blitz_dom::{Node, NodeId};
use style::properties::ComputedValues;
use style::values::computed::{Color, Image, Overflow};

use super::TemporaryEdits;

fn root_and_body(edits: &TemporaryEdits<'_>) -> Option<(NodeId, NodeId)> {
    let root = edits.document.try_root_element()?;
    let is_body = |node: &Node| node.data.is_element_with_tag_name(&blitz_dom::local_name!("body"));
    Some((root.id, *root.children.iter().find(|&&id| is_body(root.with(id)))?))
}

pub(super) fn give_overflow_to_viewport(edits: &mut TemporaryEdits<'_>) {
    let Some((root, body)) = root_and_body(edits) else { return };
    let clips = |id| {
        edits.style(id).is_some_and(|style| {
            [style.get_box().overflow_x, style.get_box().overflow_y] != [Overflow::Visible; 2]
        })
    };
    if clips(body) && !clips(root) {
        edits.restyle(body, |style| {
            let own = style.mutate_box();
            (own.overflow_x, own.overflow_y) = (Overflow::Visible, Overflow::Visible);
        });
    }
}

/// Blitz spreads only a colour, and draws an image in its element's box.
pub(super) fn spread_background(edits: &mut TemporaryEdits<'_>) {
    let Some((root, body)) = root_and_body(edits) else { return };
    let Some((of_root, of_body)) = edits.style(root).zip(edits.style(body)) else { return };
    if !has_image(&of_root) {
        if !has_image(&of_body) || of_root.clone_background_color() != Color::TRANSPARENT_BLACK {
            return;
        }
        let images = edits.node(body).element_data().map(|it| it.background_images.clone());
        edits.swap(
            root,
            |node| Some(&mut node.element_data_mut()?.background_images),
            images.unwrap_or_default(),
        );
        edits.restyle(root, |it| it.mutate_background().clone_from(of_body.get_background()));
        edits.restyle(body, |it| it.mutate_background().clone_from(of_root.get_background()));
    }
    let mut layout = *edits.node(root).final_layout();
    let viewport = edits.document.viewport().window_size.1 as f32;
    let whole = viewport.max(layout.scrollable_overflow_rect.bottom);
    layout.size.height = layout.size.height.max(whole);
    edits.swap(root, |node| Some(node.final_layout_mut()), layout);
}

pub(super) fn has_image(style: &ComputedValues) -> bool {
    style.get_background().background_image.0.iter().any(|image| !matches!(image, Image::None))
}
