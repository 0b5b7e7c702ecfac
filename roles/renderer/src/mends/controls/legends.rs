//! Sets a `<legend>` into the border of its `<fieldset>`. Blitz has it as a block inside.

use blitz_dom::{Node, NodeId, local_name};
use style::color::AbsoluteColor;
use style::computed_values::visibility::T as Visibility;
use style::values::computed::{
    BorderStyle, Color, Length, LengthPercentage, Margin, Overflow, Size,
};

use crate::mends::{TemporaryEdits, boxes, lineage};

/// Moves each legend up to the top of its fieldset, and the padding to below it.
pub(in crate::mends) fn lift(edits: &mut TemporaryEdits<'_>) {
    for (fieldset, legend) in pairs(edits) {
        let [border, padding] = crate::mends::edges(edits.node(fieldset)).map(|it| it.top);
        let margin = |pixels| Margin::LengthPercentage(LengthPercentage::new_length(pixels));
        edits.restyle(legend, |style| {
            let it = style.mutate_margin();
            let below = match &it.margin_bottom {
                Margin::LengthPercentage(own) => own.resolve(Length::new(0.0)),
                _ => Length::new(0.0),
            };
            it.margin_top = margin(Length::new(-border - padding));
            it.margin_bottom = margin(below + Length::new(padding));
            if style.get_position().width.is_auto() {
                style.mutate_position().width = Size::FitContent;
            }
        });
    }
}

/// Lowers each fieldset's border to the middle of its legend, which covers its part of that.
pub(in crate::mends) fn lower_borders(edits: &mut TemporaryEdits<'_>) {
    for (fieldset, legend) in pairs(edits) {
        let (outer, inner) = (edits.node(fieldset), edits.node(legend));
        let fall =
            ((inner.final_layout().size.height - outer.final_layout().border.top) / 2.0).floor();
        if fall <= 0.0 {
            continue;
        }
        let (above, below) =
            (backdrop(outer.parent.map(|id| outer.with(id))), backdrop(Some(outer)));
        let is_hidden =
            edits.style(legend).is_some_and(|it| it.clone_visibility() != Visibility::Visible);
        let is_plain = is_hidden
            || (inner.final_layout().border.top == 0.0
                && edits.style(legend).is_some_and(|it| background(&it).is_transparent()));
        let children = outer.layout_children.borrow().clone().unwrap_or_default();
        let is_alone = children[..] == [legend];
        adjust(edits, fieldset, |it| {
            it.location.y += fall;
            it.size.height -= fall;
        });
        for child in children {
            adjust(edits, child, |it| it.location.y -= fall);
        }
        // A fieldset's `overflow` clips all but its legend, and Blitz clips all or nothing.
        if is_alone {
            edits.restyle(fieldset, |style| {
                let it = style.mutate_box();
                (it.overflow_x, it.overflow_y) = (Overflow::Visible, Overflow::Visible);
            });
        }
        if is_hidden {
            edits.restyle(legend, boxes::unhide);
        }
        if is_plain {
            edits.restyle(legend, |it| {
                it.mutate_background().background_color = Color::Absolute(below)
            });
        }
        if is_plain && above != below {
            adjust(edits, legend, |it| {
                (it.border.top, it.padding.top) = (fall, it.padding.top - fall)
            });
            edits.restyle(legend, |style| {
                let it = style.mutate_border();
                (it.border_top_style, it.border_top_color) =
                    (BorderStyle::Solid, Color::Absolute(above));
            });
        }
    }
}

/// Each fieldset that starts with a legend, and that legend.
fn pairs(edits: &TemporaryEdits<'_>) -> Vec<(NodeId, NodeId)> {
    let found = edits.find(|node, _| node.data.is_element_with_tag_name(&local_name!("fieldset")));
    let pair = |id| {
        let fieldset = edits.node(id);
        let mut children = fieldset.children.iter().map(|&id| fieldset.with(id));
        let legend = children.find(|it| it.is_element())?;
        let style = legend.primary_styles()?;
        let is_rendered = legend.data.is_element_with_tag_name(&local_name!("legend"))
            && fieldset.taffy_display() == taffy::Display::Block
            && !(style.clone_display().is_none() || style.clone_float().is_floating())
            && !legend.is_out_of_flow();
        is_rendered.then_some((id, legend.id))
    };
    found.into_iter().filter_map(pair).collect()
}

fn adjust(edits: &mut TemporaryEdits<'_>, id: NodeId, change: impl FnOnce(&mut taffy::Layout)) {
    let Some(mut layout) = edits.document.get_node(id).map(|it| *it.final_layout()) else { return };
    change(&mut layout);
    edits.swap(id, |node| Some(node.final_layout_mut()), layout);
}

fn background(style: &style::properties::ComputedValues) -> AbsoluteColor {
    style.get_background().background_color.resolve_to_absolute(&style.clone_color())
}

/// The nearest opaque background, from `node` outwards.
fn backdrop(node: Option<&Node>) -> AbsoluteColor {
    let nodes = node.into_iter().flat_map(lineage);
    let mut colours = nodes.filter_map(|node| node.primary_styles().map(|it| background(&it)));
    colours.find(|colour| colour.alpha == 1.0).unwrap_or(AbsoluteColor::WHITE)
}
