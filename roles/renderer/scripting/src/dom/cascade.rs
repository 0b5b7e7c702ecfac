//! Puts style sheets in the order of their elements, followed by those that the document has adopted.
//!
//! Blitz orders sheets by their elements' ids, which is the order of creation. So from the first sheet
//! that is out of place, each gets a copy under a later id. A copy shares its original's rules.

use blitz_dom::node::SpecialElementData;
use blitz_dom::{BaseDocument, NodeId, QualName, local_name, ns};
use style::servo_arc::Arc;
use style::stylesheets::{DocumentStyleSheet, Stylesheet};

use super::Dom;
use super::index::in_order;

/// Copies in a document. Making them takes time that grows with the square of their number.
const MAX_COPIES: usize = 1 << 10;

/// More sheets are out of place than can be copied.
#[derive(Debug)]
pub(crate) struct TooManyCopies;

#[derive(Default)]
pub(super) struct Cascade {
    /// The holders of the constructed sheets that apply.
    adopted: Vec<NodeId>,
    /// The enabled sheets, in the order that the copies were made for.
    ordered: Vec<DocumentStyleSheet>,
    copies: Vec<NodeId>,
}

impl Dom {
    /// The elements in the document that have a sheet, in order.
    pub(crate) fn sheet_owners(&self) -> Vec<NodeId> {
        let document = self.document();
        let owners = document.stylesheet_owner_nodes();
        let owners = owners.filter(|&id| document.tree()[id].flags.is_in_document());
        in_order(&document, owners.collect()).collect()
    }

    pub(crate) fn adopt_sheets(&mut self, holders: Vec<NodeId>) {
        let document = &mut *self.document.borrow_mut();
        for (holders, is_disabled) in [(&self.cascade.adopted, true), (&holders, false)] {
            for &holder in holders {
                document.set_stylesheet_disabled(holder, is_disabled);
            }
        }
        self.cascade.adopted = holders;
        self.version = self.version.wrapping_add(1);
    }

    pub(crate) fn order_sheets(&mut self) -> Result<(), TooManyCopies> {
        let owners = self.sheet_owners().into_iter().chain(self.cascade.adopted.clone());
        let document = &mut *self.document.borrow_mut();
        let (owners, sheets): (Vec<_>, Vec<_>) = owners
            .filter_map(|id| {
                Some((id, sheet_of(document, id).filter(|it| !it.0.disabled())?.clone()))
            })
            .unzip();
        if sheets == self.cascade.ordered {
            return Ok(());
        }
        self.cascade.ordered = sheets;
        for copy in self.cascade.copies.drain(..) {
            document.mutate().remove_and_drop_node(copy);
        }
        let Some(last_in_place) = owners.windows(2).position(|pair| pair[0] > pair[1]) else {
            return Ok(());
        };
        let misplaced = &self.cascade.ordered[last_in_place + 1..];
        if misplaced.len() > MAX_COPIES {
            return Err(TooManyCopies);
        }
        self.cascade.copies = holders_after(document, owners.into_iter().max(), misplaced.len());
        for (sheet, &holder) in misplaced.iter().zip(&self.cascade.copies) {
            document.add_stylesheet_for_node(share(&sheet.0), holder);
        }
        Ok(())
    }
}

/// The sheet of a `<style>` or a `<link>`.
pub fn sheet_of(document: &BaseDocument, owner: NodeId) -> Option<&DocumentStyleSheet> {
    match &document.get_node(owner)?.element_data()?.special_data {
        SpecialElementData::Stylesheet(sheet) => Some(sheet),
        _ => None,
    }
}

/// Moves the sheets of `holders`, which are in no tree, behind all others in the cascade.
pub fn put_sheets_last(document: &mut BaseDocument, holders: &mut Vec<NodeId>) {
    let last = document.stylesheet_owner_nodes().filter(|id| !holders.contains(id)).max();
    if holders.iter().all(|&id| Some(id) > last) {
        return;
    }
    let later = holders_after(document, last, holders.len());
    for (old, &new) in std::mem::replace(holders, later).into_iter().zip(&*holders) {
        let sheet = sheet_of(document, old).map(|it| share(&it.0));
        document.mutate().remove_and_drop_node(old);
        if let Some(sheet) = sheet {
            document.add_stylesheet_for_node(sheet, new);
        }
    }
}

/// Makes elements with rising ids above `last`. Blitz reuses the ids of dropped nodes first.
pub fn holders_after(
    document: &mut BaseDocument,
    last: Option<NodeId>,
    count: usize,
) -> Vec<NodeId> {
    let (mut mutator, mut holders, mut spare) = (document.mutate(), Vec::new(), Vec::new());
    while holders.len() < count {
        let name = QualName::new(None, ns!(html), local_name!("style"));
        let id = mutator.create_element(name, Vec::new());
        if Some(id) > last { holders.push(id) } else { spare.push(id) }
    }
    for id in spare {
        mutator.remove_and_drop_node(id);
    }
    holders.sort_unstable();
    holders
}

fn share(sheet: &Stylesheet) -> DocumentStyleSheet {
    let lock = &sheet.shared_lock;
    DocumentStyleSheet(Arc::new(Stylesheet {
        contents: lock.wrap(sheet.contents.read_with(&lock.read()).clone()),
        shared_lock: lock.clone(),
        media: sheet.media.clone(),
        disabled: false.into(),
    }))
}
