//! The widths of text fields, and of items that share out a flex line.

use blitz_dom::{Node, local_name};
use style::computed_values::flex_direction::T as FlexDirection;
use style::computed_values::flex_wrap::T as FlexWrap;
use style::properties::ComputedValues;
use style::values::computed::length::NonNegativeLengthPercentageOrNormal as Gap;
use style::values::computed::{FlexBasis, Length, LengthPercentage, Size};
use style::values::generics::NonNegative;
use style::values::specified::box_::DisplayInside;

use super::Disguise;

/// CSS pixels: more than the error in adding up a line's items, and too few to see.
const SLACK: f32 = 0.001;

/// A field's width for each character that it is to hold, in font sizes. That is near Chromium's for Arial.
const CHARACTER: f32 = 0.62;

pub(super) fn mend(disguise: &mut Disguise<'_>) {
    for id in
        disguise.find(|node, style| is_shared_out(node, style) || is_unsized_field(node, style))
    {
        let node = disguise.node(id);
        let is_field = node.data.is_element_with_tag_name(&local_name!("input"));
        let size = node.attr(local_name!("size")).and_then(|it| it.parse::<u16>().ok());
        let characters = size.filter(|&size| size > 0).unwrap_or(20);
        disguise.restyle(
            id,
            |style| if is_field { size_field(style, characters) } else { loosen(style) },
        );
    }
}

/// Whether it wraps items whose widths are percentages. Blitz rounds three thirds up to more than the line.
fn is_shared_out(node: &Node, style: &ComputedValues) -> bool {
    let is_share =
        |size: &Size| matches!(size, Size::LengthPercentage(it) if it.0.has_percentage());
    style.clone_display().inside() == DisplayInside::Flex
        && style.get_position().flex_wrap != FlexWrap::NOWRAP
        && node.children.iter().filter_map(|&id| node.with(id).primary_styles()).any(|item| {
            let item = item.get_position();
            is_share(&item.width) || matches!(&item.flex_basis, FlexBasis::Size(it) if is_share(it))
        })
}

fn loosen(style: &mut ComputedValues) {
    let gap = &mut style.mutate_position().column_gap;
    let length = match gap {
        Gap::Normal => Some(0.0),
        Gap::LengthPercentage(gap) => gap.0.to_length().map(|length| length.px()),
    };
    if let Some(length) = length {
        *gap = Gap::LengthPercentage(pixels(length - SLACK));
    }
}

/// Whether it is a text field that nothing sizes or stretches. Blitz makes those 300 pixels wide.
fn is_unsized_field(node: &Node, style: &ComputedValues) -> bool {
    let stretches = |parent: &ComputedValues| match parent.clone_display().inside() {
        DisplayInside::Flex => parent.get_position().flex_direction == FlexDirection::Column,
        inside => inside == DisplayInside::Grid,
    };
    node.data.is_element_with_tag_name(&local_name!("input"))
        && matches!(
            node.attr(local_name!("type")),
            None | Some("text" | "password" | "email" | "tel" | "url" | "search" | "number")
        )
        && style.get_position().width.is_auto()
        && !node
            .parent
            .and_then(|id| node.with(id).primary_styles())
            .is_some_and(|it| stretches(&it))
}

fn size_field(style: &mut ComputedValues, characters: u16) {
    let width = style.get_font().font_size.computed_size().px() * CHARACTER * f32::from(characters);
    style.mutate_position().width = Size::LengthPercentage(pixels(width));
}

fn pixels(count: f32) -> NonNegative<LengthPercentage> {
    NonNegative(LengthPercentage::new_length(Length::new(count)))
}
