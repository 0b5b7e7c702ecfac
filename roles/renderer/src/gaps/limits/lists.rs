//! Where list markers and generated content differ.

use blitz_dom::local_name;
use style::computed_values::direction::T as Direction;
use style::computed_values::list_style_position::T as MarkerPosition;
use style::counter_style::CounterStyle;
use style::values::computed::{ContentItem, Image};
use style::values::specified::list::Quotes;

use super::{Element, Limit, limit};
use crate::mends::{content_items, numerals};

pub(super) const LIMITS: &[Limit] = &[
    limit(
        "a counter style other than decimal, Latin, Greek, Roman or a bullet",
        has_other_numerals,
    ),
    limit("a marker outside a list item that runs from right to left", |it| {
        let list = it.style.get_list();
        it.style.clone_display().is_list_item()
            && it.style.clone_direction() == Direction::Rtl
            && it.style.clone_list_style_position() == MarkerPosition::Outside
            && list.list_style_type.0 != CounterStyle::None
    }),
    limit("`content` with an image, unless that is all of a `::before` or `::after`", |it| {
        match content_items(&it.style) {
            [ContentItem::Image(Image::Url(_))] => it.style.pseudo().is_none(),
            items => items.iter().any(|it| matches!(it, ContentItem::Image(_))),
        }
    }),
    limit("quotation marks of a language other than English", |it| {
        let language = &it.style.get_font()._x_lang.0;
        it.is(local_name!("q"))
            && it.style.get_list().quotes == Quotes::Auto
            && !(language.is_empty() || language.starts_with("en"))
    }),
];

fn has_other_numerals(element: &Element<'_>) -> bool {
    let of_marker = Some(&element.style.get_list().list_style_type.0);
    let of_content = content_items(&element.style).iter().filter_map(|item| match item {
        ContentItem::Counter(_, style) | ContentItem::Counters(.., style) => Some(style),
        _ => None,
    });
    let of_marker = of_marker.filter(|_| element.style.clone_display().is_list_item());
    of_content.chain(of_marker).any(|style| !numerals::has(style))
}
