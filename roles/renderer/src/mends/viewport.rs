//! The body's overflow and background belong to the viewport, unless the root has its own.

use blitz_dom::{Node, NodeId};
use peniko::kurbo::Insets;
use style::properties::ComputedValues;
use style::values::computed::{Color, Image, Overflow};

use super::hints::has_quirks;
use super::{TemporaryEdits, boxes};

/// The most copies of a gradient down the page. Blitz draws none if there are over 500.
const MAX_REPEATS: f32 = 400.0;

fn root_and_body(edits: &TemporaryEdits<'_>) -> Option<(NodeId, NodeId)> {
    let root = edits.document.try_root_element()?;
    Some((root.id, body_of(root)?.id))
}

pub(crate) fn body_of(root: &Node) -> Option<&Node> {
    let mut children = root.children.iter().map(|&id| root.with(id));
    children.find(|it| it.data.is_element_with_tag_name(&blitz_dom::local_name!("body")))
}

/// Whether its `overflow` is other than `visible`.
pub(crate) fn clips(node: &Node) -> bool {
    node.primary_styles().is_some_and(|style| {
        [style.get_box().overflow_x, style.get_box().overflow_y] != [Overflow::Visible; 2]
    })
}

pub(super) fn give_overflow_to_viewport(edits: &mut TemporaryEdits<'_>) {
    let Some((root, body)) = root_and_body(edits) else { return };
    if clips(edits.node(body)) && !clips(edits.node(root)) {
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
    let below = (whole - layout.size.height).max(0.0);
    if whole < layout.size.height * MAX_REPEATS && repeats_under_border(edits, root) {
        layout.border.bottom = below;
    }
    layout.size.height += below;
    edits.swap(root, |node| Some(node.final_layout_mut()), layout);
}

/// Whether a border with no style would continue the root's background, which is otherwise stretched.
/// Blitz repeats only gradients there. In quirks mode the root does fill the viewport.
fn repeats_under_border(edits: &TemporaryEdits<'_>, root: NodeId) -> bool {
    let is_gradient = |image: &Image| matches!(image, Image::Gradient(_) | Image::None);
    !has_quirks(edits.document)
        && edits.style(root).is_some_and(|style| {
            boxes::border(&style) == Insets::ZERO
                && style.get_background().background_image.0.iter().all(is_gradient)
        })
}

pub(super) fn has_image(style: &ComputedValues) -> bool {
    style.get_background().background_image.0.iter().any(|image| !matches!(image, Image::None))
}
