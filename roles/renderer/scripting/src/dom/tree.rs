//! Moves nodes and changes text.
//!
//! Outside the document the links are edited directly, because Blitz's mutator would apply a
//! `<style>` that is not in it.

use blitz_dom::node::SpecialElementData;
use blitz_dom::{BaseDocument, DocumentMutator, NodeData, NodeId, RestyleHint, local_name};
use markup::guard::{self, MAX_DEPTH};

use super::{Dom, is_fragment, lineage, node_mut, subtree};
use crate::natives::Refusal;

fn misplaced(reason: &str) -> Refusal {
    Refusal::Dom("HierarchyRequestError", reason.into())
}

pub(super) fn too_deep() -> Refusal {
    misplaced(&format!("elements nest at most {MAX_DEPTH} deep"))
}

impl Dom {
    /// Puts `node`, or a fragment's children, before `anchor` or else last in `parent`.
    pub(crate) fn insert(
        &mut self,
        parent: NodeId,
        node: NodeId,
        anchor: Option<NodeId>,
    ) -> Result<(), Refusal> {
        let document = &mut *self.document.borrow_mut();
        let nodes = insertable(document, parent, node)?;
        if anchor.is_some_and(|anchor| document.tree()[anchor].parent != Some(parent)) {
            return Err(Refusal::Dom("NotFoundError", "it is not a child".into()));
        }
        if anchor == Some(node) {
            return Ok(());
        }
        self.version = self.version.wrapping_add(1);
        let sheets = linked_sheets(document, node);
        if let Some(old_parent) = nodes.first().and_then(|&first| document.tree()[first].parent) {
            detach(document, old_parent, &nodes);
        }
        // Look the anchor up again: removing a node from a `<style>` can make the guard rewrite its
        // text, which replaces the anchor too.
        let siblings = &document.tree()[parent].children;
        let index = anchor.and_then(|anchor| siblings.iter().position(|&id| id == anchor));
        attach(document, parent, &nodes, index);
        self.index_trees(document, &nodes);
        for (link, sheet) in sheets {
            if let SpecialElementData::Stylesheet(sheet) = sheet
                && document.tree()[link].flags.is_in_document()
            {
                document.add_stylesheet_for_node(sheet, link);
            }
        }
        Ok(())
    }

    pub(crate) fn remove(&mut self, node: NodeId) -> Result<(), Refusal> {
        let document = &mut *self.document.borrow_mut();
        require_movable(document, node)?;
        if let Some(parent) = document.tree()[node].parent {
            self.version = self.version.wrapping_add(1);
            detach(document, parent, &[node]);
        }
        Ok(())
    }

    /// Makes the children of `fragment`, which no script has seen, the only ones of `parent`.
    pub(crate) fn fill(&mut self, parent: NodeId, fragment: NodeId) -> Result<(), Refusal> {
        insertable(&self.document(), parent, fragment)?;
        self.clear(parent);
        self.insert(parent, fragment, None)?;
        self.budget.discard(&self.document.borrow(), fragment, |_| false);
        Ok(())
    }

    fn clear(&mut self, parent: NodeId) {
        let document = &mut *self.document.borrow_mut();
        let children = document.tree()[parent].children.clone();
        self.version = self.version.wrapping_add(1);
        detach(document, parent, &children);
        for child in children {
            self.budget.discard(document, child, |id| self.handles.contains_key(&id));
        }
    }

    pub(crate) fn set_text(&mut self, id: NodeId, text: &str) -> Result<(), Refusal> {
        self.version = self.version.wrapping_add(1);
        let mut document = self.document.borrow_mut();
        let node = node_mut(&mut document, id);
        let (parent, is_connected) = (node.parent, node.flags.is_in_document());
        match &mut node.data {
            NodeData::Text(old) => {
                self.budget.exchange(&old.content, text)?;
                match parent.filter(|_| is_connected) {
                    Some(parent) => edit(&mut document, parent, |it| it.set_node_text(id, text)),
                    None => text.clone_into(&mut old.content),
                }
            }
            NodeData::Comment { contents } => {
                self.budget.exchange(contents, text)?;
                text.clone_into(contents);
            }
            NodeData::Element(_) => {
                drop(document);
                let new = (!text.is_empty()).then(|| self.create_text(text, false)).transpose()?;
                self.clear(id);
                attach(&mut self.document.borrow_mut(), id, new.as_slice(), None);
            }
            _ => {}
        }
        Ok(())
    }
}

/// Blitz cannot do without the root element.
fn require_movable(document: &BaseDocument, node: NodeId) -> Result<(), Refusal> {
    let top = document.root_node().id;
    if node == top || document.tree()[node].parent == Some(top) {
        return Err(misplaced("the document and its children stay where they are"));
    }
    Ok(())
}

/// The nodes that inserting `node` moves, if they may go in `parent`.
fn insertable(document: &BaseDocument, parent: NodeId, id: NodeId) -> Result<Vec<NodeId>, Refusal> {
    require_movable(document, id)?;
    if !document.tree()[parent].is_element() {
        return Err(misplaced("only an element or a fragment can take children"));
    }
    if lineage(document, parent).any(|ancestor| ancestor.id == id) {
        return Err(misplaced("a node cannot hold itself"));
    }
    let node = &document.tree()[id];
    let nodes = if is_fragment(node) { node.children.to_vec() } else { vec![id] };
    let depth = lineage(document, parent).filter(|ancestor| ancestor.is_element()).count();
    let mut all = nodes.iter().flat_map(|&node| subtree(document, node));
    if all.any(|(node, level)| node.is_element() && depth + level >= MAX_DEPTH) {
        return Err(too_deep());
    }
    Ok(nodes)
}

/// What the `<link>`s in a tree have loaded. Blitz forgets it when they move.
fn linked_sheets(document: &BaseDocument, root: NodeId) -> Vec<(NodeId, SpecialElementData)> {
    let elements = subtree(document, root).filter_map(|(it, _)| Some((it.id, it.element_data()?)));
    let links = elements.filter(|(_, element)| element.name.local == local_name!("link"));
    links.map(|(id, link)| (id, link.special_data.clone())).collect()
}

/// `children` are one child of `parent`, or all of them.
fn detach(document: &mut BaseDocument, parent: NodeId, children: &[NodeId]) {
    let node = node_mut(document, parent);
    // To take them out one at a time would take time that grows with the square of their number.
    if children.len() == node.children.len() {
        node.children.clear();
    }
    if node.flags.is_in_document() {
        // Blitz does not restyle the siblings, which `:last-child` and its like need.
        node.set_restyle_hint(RestyleHint::restyle_subtree());
        return edit(document, parent, |it| children.iter().for_each(|&id| it.remove_node(id)));
    }
    node.children.retain(|id| !children.contains(id));
    children.iter().for_each(|&child| node_mut(document, child).parent = None);
}

fn attach(document: &mut BaseDocument, parent: NodeId, nodes: &[NodeId], index: Option<usize>) {
    let node = node_mut(document, parent);
    if !node.flags.is_in_document() {
        let index = index.unwrap_or(node.children.len());
        node.children.splice(index..index, nodes.iter().copied());
        return nodes.iter().for_each(|&child| node_mut(document, child).parent = Some(parent));
    }
    let anchor = index.map(|index| node.children[index]);
    for &node in nodes {
        // The depth has been checked already.
        guard::admit(document, node, usize::MAX);
        unlabel_buttons(document, node);
    }
    edit(document, parent, |mutator| match anchor {
        Some(anchor) => mutator.insert_nodes_before(anchor, nodes),
        None => mutator.append_children(parent, nodes),
    });
}

/// Removes the labels of `<input>` buttons. Blitz adds a button's value as a child each time that
/// the button enters the document.
fn unlabel_buttons(document: &mut BaseDocument, root: NodeId) {
    let inputs = subtree(document, root).map(|(node, _)| node);
    let inputs = inputs.filter(|node| node.data.is_element_with_tag_name(&local_name!("input")));
    for (input, label) in inputs.map(|it| (it.id, it.children.clone())).collect::<Vec<_>>() {
        detach(document, input, &label);
    }
}

/// Changes the children of a node in the document. Blitz reads a `<style>` as the mutator ends.
fn edit(document: &mut BaseDocument, parent: NodeId, change: impl FnOnce(&mut DocumentMutator)) {
    let mut mutator = document.mutate();
    change(&mut mutator);
    let node = &mutator.doc.tree()[parent];
    if node.data.is_element_with_tag_name(&local_name!("style"))
        && let Some(css) = guard::mend_style(mutator.doc.base_url(), &node.text_content())
    {
        let text = mutator.create_text_node(&css);
        mutator.replace_children(parent, &[text]);
    }
}
