//! Where text looks different.

use style::computed_values::font_variant_caps::T as Caps;

use super::{Limit, limit};

pub(super) const LIMITS: &[Limit] = &[
    limit("small capitals", |it| it.style.get_font().font_variant_caps != Caps::Normal),
    limit("hyphenation", |it| it.lines() > 1 && it.marker("hyphens") == "auto").covering("hyphen*"),
    limit("balanced lines", |it| {
        it.lines() > 1
            && ["text-wrap", "text-wrap-style"]
                .iter()
                .any(|name| it.marker(name).contains("balance"))
    })
    .covering("text-wrap text-wrap-style"),
    limit("opacity or a filter on inline text", |it| {
        let effects = it.style.get_effects();
        (effects.opacity < 1.0 || !effects.filter.0.is_empty()) && it.is_inline_text()
    }),
];
