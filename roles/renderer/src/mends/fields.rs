//! `<input>`. Blitz knows a few types, in lower case alone, and makes each text field 300 pixels wide.

use blitz_dom::{Node, local_name};
use style::computed_values::flex_direction::T as FlexDirection;
use style::values::computed::Size;
use style::values::specified::box_::DisplayInside;

use super::{TemporaryEdits, pixels};

/// A field's width for each character that it is to hold, in font sizes. That is near Chromium's
/// for Arial.
const CHARACTER: f32 = 0.62;

/// The input types that are left as they are: `password`, and those that show no typed text. Any
/// other is drawn as `text`.
const KEPT: [&str; 11] = [
    "button", "checkbox", "color", "file", "hidden", "image", "password", "radio", "range",
    "reset", "submit",
];

pub(super) fn mend(edits: &mut TemporaryEdits<'_>) {
    for id in edits.find(|node, _| node.data.is_element_with_tag_name(&local_name!("input"))) {
        let node = edits.node(id);
        let given = node.attr(local_name!("type")).unwrap_or("text");
        let kind = KEPT.into_iter().find(|it| it.eq_ignore_ascii_case(given)).unwrap_or("text");
        let width = natural_width(node).filter(|_| matches!(kind, "text" | "password"));
        if kind != given {
            edits.set_attribute(id, local_name!("type"), kind.into());
        }
        if let Some(width) = width {
            edits.restyle(id, |it| {
                it.mutate_position().width = Size::LengthPercentage(pixels(width))
            });
        }
    }
}

/// `None` if a style sizes or stretches it.
fn natural_width(field: &Node) -> Option<f32> {
    let (style, parent) = (field.primary_styles()?, field.with(field.parent?).primary_styles()?);
    let is_stretched = match parent.clone_display().inside() {
        DisplayInside::Flex => parent.get_position().flex_direction == FlexDirection::Column,
        inside => inside == DisplayInside::Grid,
    };
    let size = field.attr(local_name!("size")).and_then(|it| it.parse::<u16>().ok());
    let characters = f32::from(size.filter(|&size| size > 0).unwrap_or(20));
    (style.get_position().width.is_auto() && !is_stretched)
        .then(|| style.get_font().font_size.computed_size().px() * CHARACTER * characters)
}
