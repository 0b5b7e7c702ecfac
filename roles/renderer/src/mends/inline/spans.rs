//! What a span's style says about its box.

use peniko::kurbo::{Insets, Vec2};
use style::computed_values::position::T as Position;
use style::properties::ComputedValues;
use style::values::computed::{Color, Inset, Length, LengthPercentage, Margin};

use crate::mends::painting::shadows;
use crate::mends::{boxes, viewport};

/// Whether it is a span's style, with anything that Blitz draws wrongly or not at all.
pub(super) fn is_styled(style: &ComputedValues) -> bool {
    style.clone_display().is_inline_flow()
        && (is_drawn(style)
            || takes_room(style)
            || style.clone_opacity() < 1.0
            || shift(style) != Vec2::ZERO)
}

/// Whether its box has anything to show.
pub(super) fn is_drawn(style: &ComputedValues) -> bool {
    style.get_background().background_color != Color::TRANSPARENT_BLACK
        || viewport::has_image(style)
        || boxes::border(style) != Insets::ZERO
        || shadows::has_any(style)
        || !style.get_outline().outline_style.none_or_hidden()
}

pub(super) fn takes_room(style: &ComputedValues) -> bool {
    style.clone_display().is_inline_flow() && room(style) != [0.0; 2]
}

/// The room that it takes on the left and on the right of its content.
pub(super) fn room(style: &ComputedValues) -> [f64; 2] {
    let layers = [margin(style), boxes::border(style), padding(style)];
    [layers.iter().map(|it| it.x0).sum(), layers.iter().map(|it| it.x1).sum()]
}

pub(super) fn padding(style: &ComputedValues) -> Insets {
    let it = style.get_padding();
    let sides = [&it.padding_left, &it.padding_top, &it.padding_right, &it.padding_bottom];
    let [left, top, right, bottom] = sides.map(|side| length(&side.0));
    Insets::new(left, top, right, bottom)
}

/// Margins above and below a span have no effect.
pub(super) fn margin(style: &ComputedValues) -> Insets {
    let width = |side: &Margin| match side {
        Margin::LengthPercentage(it) => length(it),
        _ => 0.0,
    };
    let it = style.get_margin();
    Insets::new(width(&it.margin_left), 0.0, width(&it.margin_right), 0.0)
}

/// How far `position: relative` moves it.
pub(super) fn shift(style: &ComputedValues) -> Vec2 {
    let along = |start: &Inset, end: &Inset| match (start, end) {
        (Inset::LengthPercentage(start), _) => length(start),
        (_, Inset::LengthPercentage(end)) => -length(end),
        _ => 0.0,
    };
    let it = style.get_position();
    match style.clone_position() {
        Position::Relative => Vec2::new(along(&it.left, &it.right), along(&it.top, &it.bottom)),
        _ => Vec2::ZERO,
    }
}

/// A percentage counts as nothing, since the paragraph has no width before layout.
fn length(value: &LengthPercentage) -> f64 {
    value.resolve(Length::new(0.0)).px().into()
}
