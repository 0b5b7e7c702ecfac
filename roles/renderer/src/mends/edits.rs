//! Changes to a styled document that are undone when they go out of scope.

use std::collections::HashSet;
use std::mem::replace;

use blitz_dom::{
    Attribute, BaseDocument, ElementData, LocalName, Node, NodeData, NodeId, QualName, local_name,
    ns,
};
use style::properties::{ComputedValues, StyleBuilder};
use style::selector_parser::{PseudoElement, RestyleDamage};
use style::servo_arc::Arc;
use style::values::computed::Display;

use super::may_need_mend;

type Undo = Box<dyn FnOnce(&mut BaseDocument)>;

pub(super) struct TemporaryEdits<'a> {
    pub(super) document: &'a mut BaseDocument,
    /// Whether the changes are for layout. If so, Blitz rebuilds the boxes of each changed node.
    is_for_layout: bool,
    /// The elements that [`may_need_mend`] and are not skipped. A walk of a large tree takes
    /// milliseconds, so the mends share one.
    candidates: Vec<NodeId>,
    /// The boxes that need no mend, with all that is in them.
    skipped: HashSet<NodeId>,
    undo: Vec<Undo>,
}

impl<'a> TemporaryEdits<'a> {
    pub(super) fn for_layout(document: &'a mut BaseDocument) -> Self {
        let mut edits = Self::for_known_nodes(document);
        edits.survey();
        edits
    }

    /// For a layout's changes that [`find`](Self::find) nothing.
    pub(super) fn for_known_nodes(document: &'a mut BaseDocument) -> Self {
        let (candidates, skipped, undo) = Default::default();
        Self { document, is_for_layout: true, candidates, skipped, undo }
    }

    pub(super) fn for_painting(document: &'a mut BaseDocument, skipped: HashSet<NodeId>) -> Self {
        let (candidates, undo) = Default::default();
        let mut edits = Self { document, is_for_layout: false, candidates, skipped, undo };
        edits.survey();
        edits
    }

    /// Finds the candidates by the styles that the document has now.
    pub(super) fn survey(&mut self) {
        self.candidates.clear();
        let mut unseen = Vec::from_iter(self.document.try_root_element());
        while let Some(node) = unseen.pop() {
            let Some(style) = node.primary_styles() else { continue };
            if may_need_mend(node, &style) {
                self.candidates.push(node.id);
            }
            let children = node.children.iter().rev().filter(|id| !self.skipped.contains(id));
            unseen.extend(children.map(|&id| node.with(id)).filter(|it| it.is_element()));
        }
    }

    pub(super) fn skips(&self, id: NodeId) -> bool {
        self.skipped.contains(&id)
    }

    pub(super) fn node(&self, id: NodeId) -> &Node {
        &self.document.tree()[id]
    }

    pub(super) fn style(&self, id: NodeId) -> Option<Arc<ComputedValues>> {
        self.node(id).primary_styles().map(|style| Arc::clone(&style))
    }

    /// The candidates that pass `test`.
    pub(super) fn find(&self, test: impl Fn(&Node, &ComputedValues) -> bool) -> Vec<NodeId> {
        let passes = |node: &Node| node.primary_styles().is_some_and(|style| test(node, &style));
        self.candidates.iter().copied().filter(|&id| passes(self.node(id))).collect()
    }

    pub(super) fn later(&mut self, undo: impl FnOnce(&mut BaseDocument) + 'static) {
        self.undo.push(Box::new(undo));
    }

    /// Undoes the edits that `work` makes as soon as it returns.
    pub(super) fn briefly(&mut self, work: impl FnOnce(&mut Self)) {
        let before = self.undo.len();
        work(self);
        for undo in self.undo.drain(before..).rev() {
            undo(self.document);
        }
    }

    /// Puts `value` in the part of a node that `part` picks, if it has one.
    pub(super) fn swap<T: 'static>(
        &mut self,
        id: NodeId,
        part: fn(&mut Node) -> Option<&mut T>,
        value: T,
    ) {
        let Some(old) = self.document.get_node_mut(id).and_then(part).map(|it| replace(it, value))
        else {
            return;
        };
        self.touch(id);
        self.later(move |document| {
            if let Some(part) = document.get_node_mut(id).and_then(part) {
                *part = old;
            }
        });
    }

    pub(super) fn set_children(&mut self, id: NodeId, children: Vec<NodeId>) {
        self.adopt(id, &children);
        self.swap(id, |node| Some(&mut node.children), children.into());
    }

    /// Points the children at their new parent. Blitz restyles animated nodes in each layout, and
    /// Stylo panics if a node's parent does not list it as a child.
    fn adopt(&mut self, parent: NodeId, children: &[NodeId]) {
        for &child in children {
            if self.node(child).parent != Some(parent) {
                self.swap(child, |node| Some(&mut node.parent), Some(parent));
            }
        }
    }

    pub(super) fn set_attribute(&mut self, id: NodeId, name: LocalName, value: String) {
        let others = self.node(id).attrs().unwrap_or_default().iter();
        let mut all = Vec::from_iter(others.filter(|it| it.name.local != name).cloned());
        all.push(Attribute { name: QualName::new(None, ns!(), name), value });
        let all = blitz_dom::node::Attributes::new(all);
        self.swap(id, |node| Some(&mut node.element_data_mut()?.attrs), all);
    }

    pub(super) fn restyle(&mut self, id: NodeId, change: impl FnOnce(&mut ComputedValues)) {
        self.restyle_quietly(id, change);
        self.touch(id);
    }

    /// Restyles it and keeps its boxes. That suits a change that is the same in each layout.
    pub(super) fn restyle_quietly(&mut self, id: NodeId, change: impl FnOnce(&mut ComputedValues)) {
        let Some(old) = self.style(id) else { return };
        let mut new = ComputedValues::clone(&old);
        change(&mut new);
        let new = Arc::new(new);
        set_style(self.document, id, new.clone());
        self.later(move |document| {
            // An animation may have given it a newer style since.
            let style = document.get_node(id).and_then(Node::primary_styles);
            if style.is_some_and(|style| Arc::ptr_eq(&style, &new)) {
                set_style(document, id, old);
            }
        });
    }

    /// Restyles a `::before` or an `::after`, if there is one, and keeps its boxes.
    pub(super) fn restyle_pseudo(
        &mut self,
        id: NodeId,
        pseudo: PseudoElement,
        change: impl FnOnce(&mut ComputedValues),
    ) {
        let Some(old) = pseudo_style(self.node(id), pseudo) else { return };
        let mut new = ComputedValues::clone(&old);
        change(&mut new);
        let new = Arc::new(new);
        let set = move |document: &mut BaseDocument, style| {
            if let Some(data) = document.get_node_mut(id).and_then(Node::try_stylo_element_data_mut)
            {
                data.ensure_init_mut().styles.pseudos.set(&pseudo, style);
            }
        };
        set(self.document, new.clone());
        self.later(move |document| {
            let style = document.get_node(id).and_then(|node| pseudo_style(node, pseudo));
            if style.is_some_and(|style| Arc::ptr_eq(&style, &new)) {
                set(document, old);
            }
        });
    }

    /// Restyles a box that these edits have made. It keeps that style for painting.
    pub(super) fn style_own_box(&mut self, id: NodeId, change: impl FnOnce(&mut ComputedValues)) {
        if let Some(mut style) = self.style(id) {
            change(Arc::make_mut(&mut style));
            set_style(self.document, id, style);
        }
    }

    /// Makes a box around `children` that inherits from `parent`. It lasts for as long as the
    /// boxes of `owner`.
    pub(super) fn anonymous_box(
        &mut self,
        display: Display,
        children: Vec<NodeId>,
        parent: NodeId,
        owner: NodeId,
    ) -> NodeId {
        let id = self.create_box(display, Some(parent));
        if let Some(node) = self.document.get_node_mut(id) {
            (node.parent, node.children) = (Some(parent), children.as_slice().into());
        }
        self.adopt(id, &children);
        self.touch(id);
        self.later(move |document| {
            if let Some(node) = document.get_node_mut(id)
                && let NodeData::Element(element) =
                    replace(&mut node.data, NodeData::Comment { contents: String::new() })
            {
                node.data = NodeData::AnonymousBlock(element);
            }
            if let Some(owner) = document.get_node_mut(owner) {
                owner.anonymous_blocks.push(id);
            }
        });
        id
    }

    /// Makes an element that is in no tree, and lasts for as long as the edits.
    pub(super) fn loose_box(&mut self, display: Display) -> NodeId {
        let id = self.create_box(display, None);
        self.later(move |document| drop(document.mutate().remove_and_drop_node(id)));
        id
    }

    /// A style that has nothing but its `display` and what it inherits from `parent`.
    pub(super) fn plain_style(
        &mut self,
        display: Display,
        parent: Option<NodeId>,
    ) -> ComputedValues {
        let inherited = parent.and_then(|id| self.style(id));
        let device = self.document.stylist_device();
        let mut style = StyleBuilder::for_inheritance(device, None, inherited.as_deref(), None);
        style.mutate_box().display = display;
        ComputedValues::clone(&style.build())
    }

    fn create_box(&mut self, display: Display, parent: Option<NodeId>) -> NodeId {
        let style = Arc::new(self.plain_style(display, parent));
        // Blitz puts only elements in a table.
        let name = QualName::new(None, ns!(html), local_name!("div"));
        let id =
            self.document.create_node(NodeData::Element(ElementData::new(name, vec![]).into()));
        set_style(self.document, id, style);
        id
    }

    /// Has the next layout make an element's boxes anew too, when it may no longer need a mend.
    pub(super) fn touch_again(&mut self, id: NodeId) {
        self.later(move |document| {
            if let Some(element) = document.get_node_mut(id) {
                element.insert_damage(RestyleDamage::reconstruct());
            }
        });
    }

    /// Makes a text node outside the tree.
    pub(super) fn text(&mut self, text: &str) -> NodeId {
        let id = self.document.create_text_node(text);
        self.later(move |document| drop(document.mutate().remove_and_drop_node(id)));
        id
    }

    /// Has Blitz make the node's boxes anew.
    pub(super) fn touch(&mut self, id: NodeId) {
        let node = self.node(id);
        let element = if node.is_text_node() { node.parent } else { Some(id) };
        let element = element.filter(|_| self.is_for_layout);
        if let Some(element) = element.and_then(|id| self.document.get_node_mut(id)) {
            element.insert_damage(RestyleDamage::reconstruct());
        }
    }
}

pub(super) fn set_style(document: &mut BaseDocument, id: NodeId, style: Arc<ComputedValues>) {
    if let Some(data) = document.get_node_mut(id).and_then(Node::try_stylo_element_data_mut) {
        data.ensure_init_mut().styles.primary = Some(style);
    }
}

pub(super) fn pseudo_style(node: &Node, pseudo: PseudoElement) -> Option<Arc<ComputedValues>> {
    node.try_stylo_element_data()?.get()?.styles.pseudos.get(&pseudo).cloned()
}

impl Drop for TemporaryEdits<'_> {
    fn drop(&mut self) {
        while let Some(undo) = self.undo.pop() {
            undo(self.document);
        }
    }
}
