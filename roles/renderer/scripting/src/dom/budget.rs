//! Bounds the memory that scripts make the document take, and frees what they have replaced.

use blitz_dom::{BaseDocument, Node, NodeData, NodeId};

use super::subtree;
use crate::natives::Refusal;
use crate::watchdog::Overrun;

/// Bytes that a node is reckoned to take, with its style and its box.
pub(super) const NODE: usize = 1 << 10;

/// Bytes that a byte of text or of an attribute is reckoned to take, once shaped or parsed.
pub(super) const TEXT: usize = 8;

/// Elements that are never freed, because Blitz or the renderer may look them up by id later, as
/// when a load ends.
const REMEMBERED: &[&str] = &[
    "button", "fieldset", "form", "iframe", "img", "input", "link", "object", "output", "script",
    "select", "style", "svg", "template", "textarea",
];

#[derive(Debug)]
pub(super) struct Budget {
    total: usize,
    left: usize,
    /// Trees that no script can reach. The last layout may still refer to them.
    garbage: Vec<NodeId>,
    garbage_cost: usize,
}

impl Budget {
    pub(super) fn new(total: usize) -> Self {
        Self { total, left: total, garbage: Vec::new(), garbage_cost: 0 }
    }

    pub(super) fn left(&self) -> usize {
        self.left
    }

    pub(super) fn charge(&mut self, bytes: usize) -> Result<(), Refusal> {
        self.left = self.left.checked_sub(bytes).ok_or(Refusal::Stopped(Overrun::Dom))?;
        Ok(())
    }

    pub(super) fn refund(&mut self, bytes: usize) {
        self.left = self.left.saturating_add(bytes);
    }

    /// Charges for text that takes the place of other text.
    pub(super) fn exchange(&mut self, old: &str, new: &str) -> Result<(), Refusal> {
        self.refund(old.len() * TEXT);
        self.charge(new.len() * TEXT)
    }

    /// Marks a tree that was taken out as garbage, unless something still needs a part of it.
    pub(super) fn discard(
        &mut self,
        document: &BaseDocument,
        root: NodeId,
        is_exposed: impl Fn(NodeId) -> bool,
    ) {
        let price = |(node, _): (&Node, _)| {
            let tag = node.element_data().map_or("", |element| &element.name.local);
            (!is_exposed(node.id) && !REMEMBERED.contains(&tag)).then(|| cost(node))
        };
        if let Some(cost) = subtree(document, root).map(price).sum::<Option<usize>>() {
            self.garbage.push(root);
            self.garbage_cost += cost;
        }
    }

    pub(super) fn has_much_garbage(&self) -> bool {
        self.garbage_cost > self.total / 8
    }

    /// Drops the garbage. The layout must be up to date.
    pub(super) fn collect(&mut self, document: &mut BaseDocument) {
        for root in self.garbage.drain(..) {
            document.mutate().remove_and_drop_node(root);
        }
        self.left += std::mem::take(&mut self.garbage_cost);
    }
}

pub(super) fn cost(node: &Node) -> usize {
    let text = match &node.data {
        NodeData::Text(text) => text.content.len(),
        NodeData::Comment { contents } => contents.len(),
        NodeData::Element(element) => {
            let attributes = element.attrs().iter().map(|it| it.name.local.len() + it.value.len());
            element.name.local.len() + attributes.sum::<usize>()
        }
        _ => 0,
    };
    NODE + text * TEXT
}
