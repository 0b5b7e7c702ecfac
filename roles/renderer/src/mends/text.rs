//! Tabs, `alt` text, placeholders and hidden inline text.

use blitz_dom::{Node, NodeId, local_name};
use style::color::AbsoluteColor;
use style::computed_values::visibility::T as Visibility;
use style::computed_values::white_space_collapse::T as Collapse;
use style::values::computed::{Color, Display};
use style::values::specified::box_::DisplayOutside;

use super::Disguise;

/// Columns from one tab stop to the next.
const TAB_SIZE: usize = 8;

pub(super) fn mend_layout(disguise: &mut Disguise<'_>) {
    let found = disguise.find(|node, style| {
        let keeps_spaces = matches!(
            style.clone_white_space_collapse(),
            Collapse::Preserve | Collapse::BreakSpaces
        );
        keeps_spaces || (alt_text(node).is_some() && !style.clone_display().is_none())
    });
    for id in found {
        match alt_text(disguise.node(id)).map(str::to_owned) {
            Some(alt) => show_alt_text(disguise, id, &alt),
            None => expand_tabs(disguise, id),
        }
    }
}

/// That of an image which has no picture.
fn alt_text(node: &Node) -> Option<&str> {
    let image = node.element_data().filter(|it| it.name.local == local_name!("img"))?;
    image.attr(local_name!("alt")).filter(|alt| !alt.is_empty() && image.image_data().is_none())
}

fn show_alt_text(disguise: &mut Disguise<'_>, image: NodeId, alt: &str) {
    let text = disguise.document.create_text_node(alt);
    disguise.later(move |document| drop(document.mutate().remove_and_drop_node(text)));
    disguise.set_children(image, vec![text]);
    disguise.swap(
        image,
        |node| Some(&mut node.element_data_mut()?.name.local),
        local_name!("span"),
    );
    disguise.restyle(image, |style| {
        let is_inline = style.clone_display().outside() == DisplayOutside::Inline;
        style.mutate_box().display = if is_inline { Display::InlineBlock } else { Display::Block };
    });
}

/// Blitz draws a tab as a missing glyph. Columns are counted from the start of the element or of the
/// line, which is exact for a monospace font.
fn expand_tabs(disguise: &mut Disguise<'_>, element: NodeId) {
    let node = disguise.node(element);
    let has_tab =
        |&id: &NodeId| node.with(id).text_data().is_some_and(|it| it.content.contains('\t'));
    if !node.children.iter().any(has_tab) {
        return;
    }
    let (mut column, mut changes) = (0, Vec::new());
    for child in &node.children {
        let mut expanded = String::new();
        for character in node.with(*child).text_content().chars() {
            let (character, count) = if character == '\t' {
                (' ', TAB_SIZE - column % TAB_SIZE)
            } else {
                (character, 1)
            };
            expanded.extend(std::iter::repeat_n(character, count));
            column = if character == '\n' { 0 } else { column + count };
        }
        changes.extend(has_tab(child).then_some((*child, expanded)));
    }
    for (text, expanded) in changes {
        disguise.swap(text, |node| Some(&mut node.text_data_mut()?.content), expanded);
    }
}

pub(super) fn mend_painting(disguise: &mut Disguise<'_>) {
    let found = disguise.find(|node, style| {
        placeholder(node).is_some()
            || style.clone_visibility() != Visibility::Visible
                && style.clone_display().is_inline_flow()
    });
    for id in found {
        match placeholder(disguise.node(id)).map(str::to_owned) {
            Some(text) => show_placeholder(disguise, id, &text),
            None => disguise.restyle(id, |style| {
                style.mutate_inherited_text().color = AbsoluteColor::TRANSPARENT_BLACK;
                style.mutate_background().background_color = Color::TRANSPARENT_BLACK;
            }),
        }
    }
}

/// That of a field which is empty.
fn placeholder(node: &Node) -> Option<&str> {
    let field = node.element_data()?.text_input_data()?;
    node.attr(local_name!("placeholder")).filter(|_| field.editor.raw_text().is_empty())
}

fn show_placeholder(disguise: &mut Disguise<'_>, field: NodeId, text: &str) {
    let write = move |document: &mut blitz_dom::BaseDocument, text: &str| {
        document.with_text_input(field, |mut driver| {
            driver.editor.set_text(text);
            driver.refresh_layout();
        });
    };
    write(disguise.document, text);
    disguise.later(move |document| write(document, ""));
    let grey = AbsoluteColor::srgb_legacy(117, 117, 117, 1.0);
    disguise.restyle(field, |style| style.mutate_inherited_text().color = grey);
}
