//! Restates media queries.

use cssparser::{Parser, Token};

use super::{Edits, inside, is_foreign, place};

/// The features that Stylo evaluates.
const EVALUATED: [&str; 13] = [
    "any-hover",
    "any-pointer",
    "aspect-ratio",
    "device-height",
    "device-pixel-ratio",
    "device-width",
    "height",
    "hover",
    "orientation",
    "pointer",
    "prefers-color-scheme",
    "resolution",
    "width",
];

/// Features that Stylo lacks, and the value that each always has.
const FIXED: [(&str, &str); 9] = [
    ("color-gamut", "srgb"),
    ("display-mode", "browser"),
    ("dynamic-range", "standard"),
    ("forced-colors", "none"),
    ("inverted-colors", "none"),
    ("prefers-contrast", "no-preference"),
    ("prefers-reduced-motion", "no-preference"),
    ("prefers-reduced-transparency", "no-preference"),
    ("update", "fast"),
];

/// Gives the first feature that cannot be evaluated.
pub(super) fn restate(queries: &mut Parser<'_>, edits: &mut Edits) -> Option<String> {
    let mut unknown = None;
    while let Ok(token) = queries.next() {
        if *token == Token::ParenthesisBlock {
            inside(queries, |test| unknown = unknown.take().or(restate_test(test, edits)));
        }
    }
    unknown
}

fn restate_test(test: &mut Parser<'_>, edits: &mut Edits) -> Option<String> {
    let (state, start) = (test.state(), place(test));
    let feature = test.expect_ident().map(|name| name.to_ascii_lowercase());
    let Some(feature) = feature.ok().filter(|name| name != "not") else {
        test.reset(&state);
        return restate(test, edits);
    };
    let Some((_, own)) = FIXED.iter().find(|(name, _)| *name == feature) else {
        let name = feature.trim_start_matches("-webkit-");
        let name = name.trim_start_matches("min-").trim_start_matches("max-");
        let is_known = EVALUATED.contains(&name) || is_foreign(name);
        return (!is_known).then(|| format!("@media ({feature})"));
    };
    let holds = match test.expect_colon() {
        Ok(()) => test.expect_ident_matching(own).is_ok(),
        Err(_) => !matches!(*own, "none" | "no-preference"),
    };
    while test.next().is_ok() {}
    edits.replace(start..place(test), if holds { "width >= 0" } else { "width < 0" });
    None
}
