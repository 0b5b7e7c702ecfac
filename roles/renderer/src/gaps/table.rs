//! The CSS that we draw. `docs/pages.md` is checked against it.
//!
//! The names are those of longhands, without `-webkit-`. A `*` stands for any text.

use std::sync::LazyLock;

use style::properties::style_structs::Font;
use style::properties::{ComputedValues, LonghandId, NonCustomPropertyId};
use style::servo_arc::Arc;

use super::limits::{self, Limit};

/// Properties that are drawn, except where a [`Limit`] says otherwise.
pub(super) const DRAWN: [(&str, &str); 7] = [
    (
        "Boxes",
        "appearance aspect-ratio bottom box-sizing clear contain display float height *block-size \
         *inline-size inset-* left margin-* max-* min-* overflow-* padding-* position right top \
         visibility width z-index",
    ),
    ("Flex and grid", "align-* column-gap flex-* grid-* justify-* order row-gap"),
    (
        "Tables and lists",
        "border-collapse border-spacing caption-side content counter-increment counter-reset \
         list-style-position list-style-type quotes table-layout",
    ),
    (
        "Painting",
        "background-attachment background-clip background-color background-image background-origin \
         background-position-* background-repeat background-size border-*-color border-*-radius \
         border-*-style border-*-width box-shadow clip clip-path color color-scheme filter \
         image-rendering isolation mask-* object-* opacity outline-* rotate scale transform \
         transform-origin translate",
    ),
    (
        "Text",
        "alignment-baseline baseline-* direction font-family font-feature-settings font-size \
         font-style font-variant-* font-variation-settings font-weight font-width letter-spacing \
         line-break line-clamp line-height paint-order tab-size text-align* text-decoration-* \
         text-fill-color text-indent text-overflow text-shadow text-stroke* text-transform \
         text-underline-* text-wrap-mode unicode-bidi white-space-collapse word-* -x-lang",
    ),
    (
        "SVG",
        "clip-rule color-interpolation-filters cx cy d dominant-baseline fill* flood-* lighting-color \
         marker-end marker-mid marker-start r rx ry shape-rendering stop-* stroke* \
         text-anchor vector-effect x y",
    ),
    (
        "Animations, at their end",
        "animation-composition animation-delay animation-direction animation-duration \
         animation-fill-mode animation-iteration-count animation-name animation-play-state \
         animation-timing-function",
    ),
];

/// Properties that cannot change a still picture on a screen, that only smooth its glyphs, or that do
/// nothing without another that is reported.
pub(super) const NO_EFFECT: &str = "*-color-adjust app-region backface-visibility border-image-* \
    box-align box-direction box-flex box-ordinal-group box-orient box-pack break-* caret-* color-adjust \
    column-break-* column-fill column-rule* column-span contain-intrinsic-* container* cursor \
    font-display font-kerning font-optical-sizing font-smooth* font-synthesis* ime-mode interpolate-size \
    orphans overflow-anchor overflow-scrolling overscroll-* page* perspective* pointer-events resize \
    scroll-* scrollbar-* size speak* supported-color-schemes tap-highlight-color text-decoration-skip* text-justify text-rendering \
    text-size-adjust touch-* transform-style transition-* user-* view-transition-* widows will-change";

/// The exceptions to those patterns.
pub(super) const UNLISTED: &str =
    "border-image-source font-variant-emoji margin-trim mask-border* mask-box-image*";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Support {
    /// It is drawn, or a [`Limit`] tells when it matters.
    Listed,
    NoEffect,
    Unlisted,
}

pub(super) fn limits() -> impl Iterator<Item = &'static Limit> {
    limits::ALL.iter().flat_map(|(_, limits)| *limits)
}

pub(super) fn support(property: &str) -> Support {
    let has = |patterns: &str| patterns.split_ascii_whitespace().any(|it| matches(it, property));
    if has(UNLISTED) {
        Support::Unlisted
    } else if has(NO_EFFECT) {
        Support::NoEffect
    } else if DRAWN.iter().any(|(_, names)| has(names)) || limits().any(|it| has(it.properties)) {
        Support::Listed
    } else {
        Support::Unlisted
    }
}

pub(super) fn support_of(id: LonghandId) -> Support {
    static LONGHANDS: LazyLock<Vec<Support>> = LazyLock::new(|| {
        let all = NonCustomPropertyId::iter().map_while(|it| it.as_longhand());
        all.map(|id| support(id.name())).collect()
    });
    LONGHANDS[id as usize]
}

fn matches(pattern: &str, name: &str) -> bool {
    match pattern.split_once('*') {
        Some((start, end)) => name.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
        None => pattern == name,
    }
}

/// Every property at its initial value.
pub(super) fn initial_style() -> &'static ComputedValues {
    static INITIAL: LazyLock<Arc<ComputedValues>> =
        LazyLock::new(|| ComputedValues::initial_values_with_font_override(Font::initial_values()));
    &INITIAL
}
