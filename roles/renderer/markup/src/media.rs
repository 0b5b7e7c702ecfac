//! Media queries.

use blitz_dom::BaseDocument;
use style::context::QuirksMode;
use style::stylesheets::{CssRule, CustomMediaEvaluator, Origin, StylesheetInDocument};

/// Whether a list of media queries holds for the document, as an empty one does.
pub fn matches_media(document: &mut BaseDocument, query: &str) -> bool {
    // With these characters the query could end its `@media` rule, and add another rule that the
    // guard has not checked.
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
