//! Where what we draw is known to differ from what browsers draw.

mod elements;
mod layout;
mod lists;
mod painting;
mod text;

use super::element::Element;

pub(super) struct Limit {
    /// It completes "the page uses".
    pub(super) what: &'static str,
    /// Properties that we do not draw, and that matter only where this limit is met.
    pub(super) properties: &'static str,
    /// Asked of every element, so the common answer has to be quick.
    pub(super) is_met: fn(&Element<'_>) -> bool,
}

pub(super) const ALL: [(&str, &[Limit]); 5] = [
    ("Elements", elements::LIMITS),
    ("Layout", layout::LIMITS),
    ("Lists", lists::LIMITS),
    ("Painting", painting::LIMITS),
    ("Text", text::LIMITS),
];

const fn limit(what: &'static str, is_met: fn(&Element<'_>) -> bool) -> Limit {
    Limit { what, properties: "", is_met }
}

impl Limit {
    const fn covering(self, properties: &'static str) -> Self {
        Self { properties, ..self }
    }
}
