//! `<select>`, of which Blitz draws only the box. A drop-down becomes a row of its chosen option's
//! label and an arrow, which is its `::after` in `defaults.css`. A list box is all in that sheet but
//! for its height.

use blitz_dom::{Node, NodeId, local_name};
use style::computed_values::box_sizing::T as BoxSizing;
use style::computed_values::flex_direction::T as FlexDirection;
use style::computed_values::flex_wrap::T as FlexWrap;
use style::selector_parser::PseudoElement;
use style::servo::attr::parse_unsigned_integer;
use style::values::computed::font::LineHeight;
use style::values::computed::{Appearance, Display, ItemPlacement, Overflow, Size};
use style::values::generics::NonNegative;
use style::values::specified::align::AlignFlags;
use style::values::specified::box_::DisplayOutside;

use super::fields::is_stretched;
use crate::mends::{TemporaryEdits, pixels};

/// Rows of a list box that has no `size`.
const ROWS: u32 = 4;

pub(in crate::mends) fn mend(edits: &mut TemporaryEdits<'_>) {
    let found = edits.find(|node, style| {
        node.data.is_element_with_tag_name(&local_name!("select"))
            && style.clone_display().outside() != DisplayOutside::None
    });
    for id in found {
        let select = edits.node(id);
        let size = select.attr(local_name!("size"));
        let size = size.and_then(|it| parse_unsigned_integer(it.chars()).ok()).filter(|&it| it > 1);
        let rows = size.or(select.attr(local_name!("multiple")).map(|_| ROWS));
        if !is_stretched(select) && edits.style(id).is_some_and(|it| it.clone_width().is_auto()) {
            edits.restyle(id, |style| style.mutate_position().width = Size::FitContent);
        }
        match rows {
            Some(rows) => size_list_box(edits, id, rows),
            None => fill_drop_down(edits, id),
        }
    }
}

fn size_list_box(edits: &mut TemporaryEdits<'_>, select: NodeId, rows: u32) {
    let edges =
        crate::mends::edges(edits.node(select)).iter().map(|it| it.top + it.bottom).sum::<f32>();
    edits.restyle(select, |style| {
        // As an option is in `defaults.css`.
        let row = style.get_font().font_size.computed_size().px() * 1.2 + 1.0;
        let it = style.mutate_position();
        let edges = if it.box_sizing == BoxSizing::BorderBox { edges } else { 0.0 };
        if it.height.is_auto() {
            it.height = Size::LengthPercentage(pixels(row * rows as f32 + edges));
        }
    });
}

fn fill_drop_down(edits: &mut TemporaryEdits<'_>, select: NodeId) {
    let Some(style) = edits.style(select) else { return };
    let is_native = style.get_box().appearance != Appearance::None;
    let options = options(edits.node(select));
    let has = |option: &Node, name| option.attr(name).is_some();
    let chosen = options.iter().rfind(|it| has(it, local_name!("selected")));
    let chosen = chosen.or_else(|| options.iter().find(|it| !has(it, local_name!("disabled"))));
    // The space keeps an empty one a line high.
    let shown = chosen.map(|it| label(it)).unwrap_or_default() + "\u{200b}";
    let is_sized = matches!(style.get_position().width, Size::LengthPercentage(_));
    let others = Vec::from_iter(options.into_iter().filter(|_| !is_sized).map(label));

    edits.restyle(select, |style| {
        let is_inline = style.clone_display().outside() == DisplayOutside::Inline;
        style.mutate_box().display = if is_inline { Display::InlineFlex } else { Display::Flex };
        if is_native {
            style.mutate_font().line_height = LineHeight::Normal;
        }
        let row = style.mutate_position();
        (row.flex_direction, row.flex_wrap) = (FlexDirection::Row, FlexWrap::NOWRAP);
        row.align_items = ItemPlacement(AlignFlags::CENTER);
    });
    let mut lines = vec![line(edits, select, &shown)];
    // The other options take no height, and make it as wide as the widest.
    for label in others {
        let other = line(edits, select, &label);
        edits.style_own_box(other, |it| {
            it.mutate_position().height = Size::LengthPercentage(pixels(0.0))
        });
        lines.push(other);
    }
    let labels = edits.anonymous_box(Display::Block, lines, select, select);
    edits.style_own_box(labels, |style| {
        let position = style.mutate_position();
        position.flex_grow = NonNegative(1.0);
        position.min_width = Size::LengthPercentage(pixels(0.0));
    });
    edits.set_children(select, vec![labels]);
    if !is_native {
        edits.restyle_pseudo(select, PseudoElement::After, |arrow| {
            arrow.mutate_box().display = Display::None;
        });
    }
}

/// A box that shows as much of `text` as fits.
fn line(edits: &mut TemporaryEdits<'_>, select: NodeId, text: &str) -> NodeId {
    let text = edits.text(text);
    let line = edits.anonymous_box(Display::Block, vec![text], select, select);
    edits.style_own_box(line, |style| {
        let own = style.mutate_box();
        (own.overflow_x, own.overflow_y) = (Overflow::Clip, Overflow::Clip);
    });
    line
}

fn options(select: &Node) -> Vec<&Node> {
    let children = select.children.iter().map(|&id| select.with(id));
    let all =
        children.flat_map(|it| [it].into_iter().chain(it.children.iter().map(|&id| it.with(id))));
    all.filter(|it| it.data.is_element_with_tag_name(&local_name!("option"))).collect()
}

fn label(option: &Node) -> String {
    let given = option.attr(local_name!("label")).filter(|it| !it.is_empty());
    let text = given.map_or_else(|| option.text_content(), str::to_owned);
    Vec::from_iter(text.split_ascii_whitespace()).join(" ")
}
