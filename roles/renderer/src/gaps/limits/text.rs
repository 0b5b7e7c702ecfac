//! Where text looks different.

use blitz_dom::node::TextLayout;
use skrifa::{FontRef, MetadataProvider};
use style::computed_values::font_variant_caps::T as Caps;
use style::values::specified::box_::DisplayOutside;
use style::values::specified::text::TextOverflowSide;

use super::{Limit, limit};

pub(super) const LIMITS: &[Limit] = &[
    limit("small capitals", |it| it.style.get_font().font_variant_caps != Caps::Normal),
    limit("bold text in a font that has no bold face", |it| it.texts().any(lacks_bold)),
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

/// Browsers thicken the glyphs. That does not show in an icon or an emoji.
fn lacks_bold(TextLayout { text, layout, .. }: &TextLayout) -> bool {
    const BOLD: f32 = 600.0;
    let is_thin =
        |face: FontRef<'_>| face.axes().is_empty() && face.attributes().weight.value() < BOLD;
    layout.lines().flat_map(|line| line.runs()).any(|run| {
        run.font_attrs().weight.value() >= BOLD
            && text.get(run.text_range()).is_some_and(|it| it.contains(char::is_alphanumeric))
            && FontRef::from_index(run.font().data.data(), run.font().index).is_ok_and(is_thin)
    })
}
