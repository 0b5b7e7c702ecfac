//! Which style sheets scripts may read, and which they may have changed.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::HashMap;

use blitz_dom::{BaseDocument, NodeId, local_name};
use scripting::sheet_of;
use style::context::QuirksMode;
use style::stylesheets::{DocumentStyleSheet, Origin};

use crate::mends::dialect;

/// By the sheet's element. An entry counts only while the element still has the entry's sheet.
#[derive(Default)]
pub(super) struct SheetAccess(RefCell<HashMap<NodeId, Entry>>);

struct Entry {
    sheet: DocumentStyleSheet,
    /// Whether it came in a response that the page may read.
    is_readable: bool,
    /// Whether a script has reached it, so that its rules may no longer be those of its text.
    is_open: bool,
}

impl SheetAccess {
    /// Gives `owner` a sheet in place of the one that it has.
    pub(super) fn install(
        &self,
        document: &mut BaseDocument,
        owner: NodeId,
        sheet: DocumentStyleSheet,
    ) {
        let is_open = self.holds(document, owner, |entry| entry.is_open);
        sheet.0.set_disabled(is_open && document.stylesheet_disabled(owner));
        document.add_stylesheet_for_node(sheet.clone(), owner);
        self.0.borrow_mut().insert(owner, Entry { sheet, is_readable: false, is_open });
    }

    /// Lets scripts read the sheet that `link` has just been given.
    pub(super) fn allow(&self, link: NodeId) {
        self.0.borrow_mut().entry(link).and_modify(|entry| entry.is_readable = true);
    }

    /// See [`scripting::Host::open_sheet`].
    pub(super) fn open(
        &self,
        document: &mut BaseDocument,
        owner: NodeId,
        quirks: QuirksMode,
    ) -> bool {
        if !document.tree()[owner].data.is_element_with_tag_name(&local_name!("style")) {
            return self.holds(document, owner, |entry| entry.is_readable);
        }
        // Blitz alone has parsed a `<style>` that a script has only just made.
        let is_new = document.node_has_stylesheet(owner) && !self.holds(document, owner, |_| true);
        if is_new
            && let Cow::Owned(css) = dialect::sheet(&document.tree()[owner].text_content(), quirks)
        {
            let sheet = document.make_stylesheet(css, Origin::Author);
            document.add_stylesheet_for_node(sheet, owner);
        }
        if let Some(sheet) = sheet_of(document, owner).cloned() {
            self.0.borrow_mut().insert(owner, Entry { sheet, is_readable: true, is_open: true });
        }
        true
    }

    /// The CSS to parse a `<style>` from again, with whatever scripts have done to its rules.
    pub(super) fn css(&self, document: &BaseDocument, style: NodeId) -> String {
        if !self.holds(document, style, |entry| entry.is_open) {
            return document.tree()[style].text_content();
        }
        let rules = 0..document.stylesheet_rule_count(style, &[]).unwrap_or(0);
        rules.filter_map(|it| Some(document.stylesheet_rule_info(style, &[it])?.css_text)).collect()
    }

    fn holds(&self, document: &BaseDocument, owner: NodeId, test: fn(&Entry) -> bool) -> bool {
        let entries = self.0.borrow();
        entries
            .get(&owner)
            .is_some_and(|it| Some(&it.sheet) == sheet_of(document, owner) && test(it))
    }
}
