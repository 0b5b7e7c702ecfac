//! Flex items with percentage widths. Blitz rounds three thirds up to more than the line, and wraps
//! the last item.

use blitz_dom::Node;
use style::computed_values::flex_wrap::T as FlexWrap;
use style::properties::ComputedValues;
use style::values::computed::length::NonNegativeLengthPercentageOrNormal as Gap;
use style::values::computed::{FlexBasis, Size};
use style::values::specified::box_::DisplayInside;

use super::{TemporaryEdits, pixels};

/// CSS pixels: more than the error in adding up a line's items, and too few to see.
const SLACK: f32 = 0.001;

pub(super) fn mend(edits: &mut TemporaryEdits<'_>) {
    for container in edits.find(is_shared_out) {
        edits.restyle(container, loosen);
    }
}

/// Whether it wraps items whose widths are percentages.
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
