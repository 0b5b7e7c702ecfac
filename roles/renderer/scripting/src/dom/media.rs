//! Media queries.

use style::context::QuirksMode;
use style::stylesheets::{CssRule, CustomMediaEvaluator, Origin, StylesheetInDocument};

use super::Dom;

impl Dom {
    pub(crate) fn matches_media(&self, query: &str) -> bool {
        // These would let it end its rule, and go on with another that has passed no guard.
        if query.contains(['{', '}', ';']) {
            return false;
        }
        let document = &mut *self.document.borrow_mut();
        let sheet = document.make_stylesheet(format!("@media {query} {{}}"), Origin::Author);
        let lock = document.guard().clone();
        let (device, guard) = (document.stylist_device(), lock.read());
        let Some(CssRule::Media(rule)) = sheet.contents(&guard).rules(&guard).first() else {
            return false;
        };
        let media = rule.media_queries.read_with(&guard);
        media.evaluate(device, QuirksMode::NoQuirks, &mut CustomMediaEvaluator::none())
    }
}
