//! Where text looks different.

use style::computed_values::font_variant_caps::T as Caps;
use style::values::specified::box_::DisplayOutside;
use style::values::specified::text::TextOverflowSide;

use super::{Limit, limit};

pub(super) const LIMITS: &[Limit] = &[
    limit("small capitals", |it| it.style.get_font().font_variant_caps != Caps::Normal),
    limit("hyphenation", |it| it.wraps() && it.marker("hyphens") == "auto").covering("hyphen*"),
    limit("balanced lines", |it| {
        it.wraps()
            && ["text-wrap", "text-wrap-style"]
                .iter()
                .any(|name| it.marker(name).contains("balance"))
    })
    .covering("text-wrap text-wrap-style"),
    limit("a filter on inline text", |it| {
        !it.style.get_effects().filter.0.is_empty() && it.is_inline_text()
    }),
    limit("an underline around a block", |it| {
        !it.style.get_text().text_decoration_line.is_empty()
            && it.inside().any(|it| {
                it.is_in_flow()
                    && it.has_text()
                    && it.style.clone_display().outside() == DisplayOutside::Block
            })
    }),
    limit("a shadow or a text stroke on SVG text", |it| {
        it.is_svg()
            && it.has_text()
            && !(it.style.get_inherited_text().text_shadow.0.is_empty()
                && it.marker("text-stroke").is_empty())
    }),
    limit("`text-overflow` other than an ellipsis", |it| {
        matches!(it.style.get_text().text_overflow.second, TextOverflowSide::String(_))
    }),
];
