//! Elements that browsers draw and we do not.

use blitz_dom::{Node, local_name};
use style::Zero;
use style::values::computed::{Appearance, Size};

use super::{Element, Limit, limit};

pub(super) const LIMITS: &[Limit] = &[
    limit("a video", |it| it.is(local_name!("video")) && has_size(it)),
    limit("an audio player", |it| it.is(local_name!("audio"))),
    limit("`<object>` or `<embed>`", |it| {
        (it.is(local_name!("object")) || it.is(local_name!("embed"))) && has_size(it)
    }),
    limit("`<meter>` or `<progress>`", |it| {
        it.is(local_name!("meter")) || it.is(local_name!("progress"))
    }),
    limit("a slider or a colour well", |it| it.is_input(&["range", "color"])),
    limit("a field for a date or a time", |it| {
        it.is_input(&["date", "datetime-local", "month", "time", "week"])
    }),
    limit("an image as a button", |it| it.is_input(&["image"])),
    limit("`::before` or `::after` on a checkbox or a radio button", |it| {
        it.is_input(&["checkbox", "radio"])
            && it.style.get_box().appearance == Appearance::None
            && it.inside().next().is_some()
    }),
    limit("`accent-color`", |it| {
        it.data.checkbox_input_checked() == Some(true)
            && !["", "auto"].contains(&&*it.marker("accent-color"))
    })
    .covering("accent-color"),
    limit("MathML", |it| it.is(local_name!("math"))),
    limit("ruby", |it| it.is(local_name!("rt"))),
    limit("`<frameset>` or `<marquee>`", |it| {
        it.is(local_name!("frameset")) || it.is(local_name!("marquee"))
    }),
    limit("a shadow tree", |it| it.children().any(is_shadow_root)),
    limit("HTML inside an SVG", |it| {
        it.is(local_name!("foreignObject")) && !it.children().all(Node::is_whitespace_node)
    }),
    limit("an SVG animation", |it| {
        it.is_svg()
            && ["animate", "animateMotion", "animateTransform", "set"]
                .contains(&&*it.data.name.local)
    }),
];

/// A page hides these by giving them no width or height.
fn has_size(element: &Element<'_>) -> bool {
    let size = element.style.get_position();
    let is_zero = |side: &Size| matches!(side, Size::LengthPercentage(it) if it.0.is_zero());
    !is_zero(&size.width) && !is_zero(&size.height)
}

fn is_shadow_root(node: &Node) -> bool {
    node.data.is_element_with_tag_name(&local_name!("template"))
        && node.data.has_attr(local_name!("shadowrootmode"))
}
