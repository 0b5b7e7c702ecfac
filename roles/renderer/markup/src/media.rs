//! Media queries.

use blitz_dom::BaseDocument;
use style::context::QuirksMode;
use style::stylesheets::{CssRule, CustomMediaEvaluator, Origin, StylesheetInDocument};

/// Whether a list of media queries holds for the document, as an empty one does.
pub fn matches_media(document: &mut BaseDocument, query: &str) -> bool {
    // These would let it end its rule, and go on with another that has passed no guard.
    if query.contains(['{', '}', ';']) {
        return false;
    }
    let sheet = document.make_stylesheet(format!("@media {query} {{}}"), Origin::Author);
    let lock = document.guard().clone();
    let (device, guard) = (document.stylist_device(), lock.read());
    let Some(CssRule::Media(rule)) = sheet.contents(&guard).rules(&guard).first() else {
        return false;
    };
    let media = rule.media_queries.read_with(&guard);
    media.evaluate(device, QuirksMode::NoQuirks, &mut CustomMediaEvaluator::none())
}
