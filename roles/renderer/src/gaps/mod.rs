//! Finds what a picture lacks, so that it is not called complete.
//!
//! [`table`] says what we draw. Whatever else the page's styles set on something in the picture is a
//! gap, whether or not anyone here has heard of it.

mod declared;
mod element;
mod limits;
#[cfg(test)]
mod manual;
mod place;
mod table;

use std::collections::{BTreeMap, HashSet};

use blitz_dom::BaseDocument;
use peniko::kurbo::Rect;

use self::declared::Declared;
use self::element::Element;
pub(crate) use self::place::is_in_picture;

/// Gaps that are told of for one page. One is enough to make its picture incomplete.
const MAX_GAPS: usize = 64;

/// The gaps of one page. Each is told of once.
#[derive(Default)]
pub(crate) struct Gaps {
    /// A description of each by its name, until it is taken.
    found: BTreeMap<String, Option<String>>,
}

impl Gaps {
    /// Looks at what a document that is laid out has in `picture`, a part of its page.
    pub(crate) fn search(&mut self, document: &BaseDocument, picture: Rect) {
        let mut declared = Declared::default();
        let root =
            document.try_root_element().and_then(|it| Element::shown(document, it.id, picture));
        let (mut unseen, mut positioned) = (Vec::from_iter(root), HashSet::new());
        while let Some(element) = unseen.pop().filter(|_| self.found.len() < MAX_GAPS) {
            let is_seen = element.node.is_out_of_flow() && !positioned.insert(element.node.id);
            // Most of a long page is below the picture. What is positioned from there into the
            // picture is found through the box that it is positioned in.
            if is_seen || element.is_far_below() {
                continue;
            }
            self.check(&element, &mut declared);
            if !element.is_replaced() {
                unseen.extend(element.inside());
                let held = element.node.hoisted_children.borrow();
                unseen.extend(held.iter().filter_map(|&id| Element::shown(document, id, picture)));
            }
        }
    }

    fn check(&mut self, element: &Element<'_>, declared: &mut Declared) {
        let is_new = |name: &str| !self.found.contains_key(name);
        let met = table::limits().filter(|it| (it.is_met)(element) && is_new(it.what));
        let mut gaps = Vec::from_iter(met.map(|it| (it.what.to_owned(), it.what.to_owned())));
        let unlisted = declared.unlisted(element).iter().filter(|it| is_new(&it.name));
        gaps.extend(unlisted.filter_map(|it| Some((it.name.clone(), it.describe(element)?))));
        // Last, since it takes a walk up the tree.
        if !gaps.is_empty() && element.is_visible() {
            self.found.extend(gaps.into_iter().map(|(name, what)| (name, Some(what))));
        }
    }

    /// Notes a gap that is not an element's own.
    pub(crate) fn add(&mut self, what: &str) {
        self.found.entry(what.into()).or_insert_with(|| Some(what.into()));
    }

    /// The descriptions of those that are new.
    pub(crate) fn take(&mut self) -> impl Iterator<Item = String> {
        self.found.values_mut().filter_map(Option::take)
    }
}
