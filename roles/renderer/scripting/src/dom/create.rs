//! Makes nodes, outside the document, and charges for each.

use blitz_dom::{BaseDocument, NodeData, NodeId, QualName, ns};
use markup::guard::MAX_DEPTH;

use super::budget::{self, Budget, NODE, TEXT};
use super::{Dom, FRAGMENT, lineage, node_mut, subtree};
use crate::natives::Refusal;
use crate::watchdog::{Overrun, Watchdog};

impl Dom {
    pub(crate) fn create_element(&mut self, space: &str, tag: &str) -> Result<NodeId, Refusal> {
        if !tag.starts_with(char::is_alphabetic) || !is_name(tag) {
            return Err(Refusal::Dom("InvalidCharacterError", format!("`{tag}` is not a tag")));
        }
        self.budget.charge(NODE + (space.len() + tag.len()) * TEXT)?;
        let name = QualName::new(None, space.into(), tag.into());
        Ok(self.document.borrow_mut().mutate().create_element(name, Vec::new()))
    }

    pub(crate) fn create_fragment(&mut self) -> Result<NodeId, Refusal> {
        self.budget.charge(NODE)?;
        Ok(self.document.borrow_mut().mutate().create_element(fragment_name(), Vec::new()))
    }

    pub(crate) fn create_text(&mut self, text: &str, is_comment: bool) -> Result<NodeId, Refusal> {
        self.budget.charge(NODE + text.len() * TEXT)?;
        let mut document = self.document.borrow_mut();
        let mut mutator = document.mutate();
        Ok(match is_comment {
            true => mutator.create_comment_node(text),
            false => mutator.create_text_node(text),
        })
    }

    /// Gives a fragment that fits in the element `context`.
    pub(crate) fn parse(
        &mut self,
        context: NodeId,
        html: &str,
        watchdog: &Watchdog,
    ) -> Result<NodeId, Refusal> {
        let document = &mut *self.document.borrow_mut();
        let room = MAX_DEPTH.saturating_sub(lineage(document, context).count()).max(1);
        let (before, most) = (document.tree().len(), self.budget.left() / NODE);
        let may_go_on = |nodes| nodes <= most && !watchdog.has_tripped();
        self.budget.charge(html.len() * TEXT)?;
        let holder = markup::parse_fragment(document, context, html, room, may_go_on);
        self.budget.charge((document.tree().len() - before) * NODE)?;
        let holder = holder.ok_or(Refusal::Stopped(Overrun::Dom))?;
        // The text was charged as an estimate. Replace that with the exact cost, which is what a
        // later refund uses.
        let text = subtree(document, holder).map(|(node, _)| budget::cost(node) - NODE).sum();
        self.budget.refund(html.len() * TEXT);
        self.budget.charge(text)?;
        if let Some(element) = node_mut(document, holder).element_data_mut() {
            element.name = fragment_name();
        }
        Ok(holder)
    }

    /// The fragment that holds a `<template>`'s content.
    pub(crate) fn content(&mut self, template: NodeId) -> NodeId {
        let document = &mut *self.document.borrow_mut();
        let content = document.mutate().template_contents(template);
        if !self.handles.contains_key(&content) {
            markup::guard::admit(document, content, MAX_DEPTH);
        }
        content
    }

    pub(crate) fn clone_node(&mut self, node: NodeId, is_deep: bool) -> Result<NodeId, Refusal> {
        let levels = is_deep.then_some(MAX_DEPTH + 1);
        copy(&mut self.document.borrow_mut(), &mut self.budget, node, levels)
    }
}

/// Whether a tag or an attribute of this name could be written in markup.
pub(super) fn is_name(name: &str) -> bool {
    !name.is_empty() && !name.contains(|it: char| it.is_whitespace() || "\0\"'/<=>".contains(it))
}

fn fragment_name() -> QualName {
    QualName::new(None, ns!(html), FRAGMENT.into())
}

/// Blitz's own copy would share the original's style, layout and template content.
fn copy(
    document: &mut BaseDocument,
    budget: &mut Budget,
    id: NodeId,
    levels: Option<usize>,
) -> Result<NodeId, Refusal> {
    let original = &document.tree()[id];
    budget.charge(budget::cost(original))?;
    let children = original.children.clone();
    let (clone, content) = match &original.data {
        NodeData::Element(element) => {
            let attributes = element.attrs().iter().filter(|it| !markup::is_mark(it));
            let (name, attributes) = (element.name.clone(), Vec::from_iter(attributes.cloned()));
            let content = element.template_contents;
            (document.mutate().create_element(name, attributes), content)
        }
        data @ (NodeData::Text(_) | NodeData::Comment { .. }) => {
            (document.create_node(data.clone()), None)
        }
        _ => return Err(Refusal::Dom("NotSupportedError", "a document has no copy".into())),
    };
    let Some(levels) = levels else { return Ok(clone) };
    // Templates can nest, and even hold themselves.
    let below = || levels.checked_sub(1).ok_or_else(super::tree::too_deep);
    for child in children {
        let child = copy(document, budget, child, Some(below()?))?;
        node_mut(document, child).parent = Some(clone);
        node_mut(document, clone).children.push(child);
    }
    if let Some(content) = content {
        let content = copy(document, budget, content, Some(below()?))?;
        if let Some(element) = node_mut(document, clone).element_data_mut() {
            element.template_contents = Some(content);
        }
    }
    Ok(clone)
}
