//! `<input>` and `<textarea>`. Blitz knows a few types, in lower case alone, makes each text field 300
//! pixels wide, shows a password's text, and ignores `appearance` and `text-align`.

use blitz_dom::{BaseDocument, Node, NodeId, local_name};
use style::color::AbsoluteColor;
use style::computed_values::direction::T as Direction;
use style::computed_values::flex_direction::T as FlexDirection;
use style::values::computed::{Appearance, Size};
use style::values::specified::box_::DisplayInside;

use crate::mends::{TemporaryEdits, pixels};

/// A field's width for each character that it is to hold, and on top of those, in font sizes. That
/// is Chromium's for Arial.
const CHARACTER: f32 = 0.6;
const EXTRA: f32 = 1.275;

/// The colours of a checkbox that is checked and of one that is not, as in Chromium.
const ACCENT: [u8; 3] = [0, 117, 255];
const OUTLINE: [u8; 3] = [118; 3];

/// The columns of a `<textarea>` that has no `cols`, and those that browsers add for a scroll bar.
const COLUMNS: u16 = 20;
const SCROLL_BAR: f32 = 1.9;

/// The input types that are left as they are: `password`, and those that show no typed text. Any
/// other is drawn as `text`.
const KEPT: [&str; 11] = [
    "button", "checkbox", "color", "file", "hidden", "image", "password", "radio", "range",
    "reset", "submit",
];

pub(in crate::mends) fn mend(edits: &mut TemporaryEdits<'_>) {
    for id in edits.find(|node, _| node.data.is_element_with_tag_name(&local_name!("textarea"))) {
        let given = edits.node(id).attr(local_name!("cols")).and_then(|it| it.parse().ok());
        let columns = f32::from(given.filter(|&it| it > 0).unwrap_or(COLUMNS)) + SCROLL_BAR;
        edits.set_attribute(id, local_name!("cols"), columns.to_string());
    }
    for id in inputs(edits) {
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

fn inputs(edits: &TemporaryEdits<'_>) -> Vec<NodeId> {
    edits.find(|node, _| node.data.is_element_with_tag_name(&local_name!("input")))
}

pub(in crate::mends) fn mend_painting(edits: &mut TemporaryEdits<'_>) {
    for id in inputs(edits) {
        let Some(input) = edits.node(id).element_data() else { continue };
        let kind = input.attr(local_name!("type")).unwrap_or_default();
        if let Some(is_checked) = input.checkbox_input_checked() {
            paint_toggle(edits, id, is_checked);
        } else if let Some(field) = input.text_input_data()
            && kind.eq_ignore_ascii_case("password")
        {
            let password = field.editor.raw_text().to_owned();
            write(edits.document, id, &"•".repeat(password.chars().count()));
            edits.later(move |document| write(document, id, &password));
        }
    }
}

/// Comes after whatever changes the text that a field shows.
pub(in crate::mends) fn align_text(edits: &mut TemporaryEdits<'_>) {
    for id in inputs(edits) {
        if let Some(indent) = indent(edits.node(id)) {
            edits.swap(
                id,
                |node| Some(&mut node.element_data_mut()?.text_input_data_mut()?.scroll_offset),
                -indent,
            );
        }
    }
}

/// How far `text-align` moves a field's text. Blitz aligns it in a box of its own width.
fn indent(field: &Node) -> Option<f32> {
    use style::values::specified::TextAlignKeyword::{
        Center, End, MozCenter, MozRight, Right, Start,
    };
    let style = field.primary_styles()?;
    let part = match (style.clone_text_align(), style.clone_direction()) {
        (Center | MozCenter, _) => 0.5,
        (Right | MozRight, _) | (End, Direction::Ltr) | (Start, Direction::Rtl) => 1.0,
        _ => return None,
    };
    let text = field.element_data()?.text_input_data()?.editor.try_layout()?;
    Some(part * (field.final_layout().content_box_width() - text.full_width()).max(0.0))
}

/// Blitz draws a checkbox or a radio button in the colour of text, over whatever the page draws.
fn paint_toggle(edits: &mut TemporaryEdits<'_>, id: NodeId, is_checked: bool) {
    let is_native = edits.style(id).is_some_and(|it| it.get_box().appearance != Appearance::None);
    let kind = edits.node(id).attr(local_name!("type")).filter(|_| is_native);
    edits.set_attribute(id, local_name!("type"), kind.unwrap_or_default().to_ascii_lowercase());
    if is_native {
        let [red, green, blue] = if is_checked { ACCENT } else { OUTLINE };
        let colour = AbsoluteColor::srgb_legacy(red, green, blue, 1.0);
        edits.restyle(id, |style| style.mutate_inherited_text().color = colour);
    }
}

pub(super) fn write(document: &mut BaseDocument, field: NodeId, text: &str) {
    document.with_text_input(field, |mut driver| {
        driver.editor.set_text(text);
        driver.refresh_layout();
    });
}

/// Whether the box around it gives it a width.
pub(super) fn is_stretched(field: &Node) -> bool {
    let parent = field.parent.and_then(|id| field.with(id).primary_styles());
    parent.is_some_and(|parent| match parent.clone_display().inside() {
        DisplayInside::Flex => parent.get_position().flex_direction == FlexDirection::Column,
        inside => inside == DisplayInside::Grid,
    })
}

/// `None` if a style sizes or stretches it.
fn natural_width(field: &Node) -> Option<f32> {
    let style = field.primary_styles()?;
    let size = field.attr(local_name!("size")).and_then(|it| it.parse::<u16>().ok());
    let characters = f32::from(size.filter(|&size| size > 0).unwrap_or(20));
    (style.get_position().width.is_auto() && !is_stretched(field))
        .then(|| style.get_font().font_size.computed_size().px() * (CHARACTER * characters + EXTRA))
}
