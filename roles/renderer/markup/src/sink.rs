//! Builds the parser's tree apart from the document, where Blitz does not act on it, so that it
//! can be guarded as a whole before it goes in.

use std::borrow::Cow;
use std::cell::{Cell, Ref, RefCell};

use blitz_dom::{Attribute, BaseDocument, NodeId, QualName};
use html5ever::tendril::StrTendril;
use html5ever::tree_builder::{ElementFlags, NodeOrText, QuirksMode, TreeSink};
use html5ever::{local_name, ns};
use url::Url;

pub(crate) struct Sink<'a> {
    document: RefCell<&'a mut BaseDocument>,
    /// Stands in for the document node.
    root: NodeId,
    /// The element that was last created.
    pub(crate) newest: Cell<Option<NodeId>>,
    /// Whether a `<base>` comes too late to count.
    pub(crate) has_base: Cell<bool>,
    pub(crate) has_quirks: Cell<bool>,
}

impl<'a> Sink<'a> {
    pub(crate) fn new(document: &'a mut BaseDocument) -> Self {
        let name = QualName::new(None, ns!(html), local_name!(""));
        let root = document.mutate().create_element(name, Vec::new());
        Self {
            document: document.into(),
            root,
            newest: None.into(),
            has_base: false.into(),
            has_quirks: false.into(),
        }
    }

    /// How many nodes there are, in the document or not.
    pub(crate) fn nodes(&self) -> usize {
        self.document.borrow().tree().len()
    }

    /// Whether `node` has more than `depth` ancestors.
    pub(crate) fn is_deeper(&self, node: NodeId, depth: usize) -> bool {
        let document = self.document.borrow();
        std::iter::successors(Some(node), |&id| document.tree()[id].parent).nth(depth + 1).is_some()
    }

    /// Applies a `<base href>` at once, because style attributes are parsed as their elements are
    /// made.
    fn heed_base(&self, href: &str) {
        let document = &mut **self.document.borrow_mut();
        let base = document.base_url().join(href).ok().filter(|url: &Url| !url.cannot_be_a_base());
        if let (false, Some(base)) = (self.has_base.replace(true), base) {
            document.set_base_url(base.as_str());
        }
    }

    /// Puts `child` before `sibling`, or last. Text joins the text before it.
    fn insert(&self, parent: NodeId, sibling: Option<NodeId>, child: NodeOrText<NodeId>) {
        if let NodeOrText::AppendNode(node) = &child {
            self.remove_from_parent(node);
        }
        let document = &mut **self.document.borrow_mut();
        let siblings = &document.tree()[parent].children;
        let index = sibling.and_then(|sibling| siblings.iter().rposition(|&id| id == sibling));
        let index = index.unwrap_or(siblings.len());
        let previous = index.checked_sub(1).map(|index| siblings[index]);
        let child = match child {
            NodeOrText::AppendNode(node) => node,
            NodeOrText::AppendText(text) => {
                match previous.and_then(|id| node(document, id).text_data_mut()) {
                    Some(previous) => return previous.content.push_str(&text),
                    None => document.create_text_node(&text),
                }
            }
        };
        node(document, child).parent = Some(parent);
        node(document, parent).children.insert(index, child);
    }

    fn parent(&self, id: NodeId) -> Option<NodeId> {
        self.document.borrow().tree()[id].parent
    }
}

pub(crate) fn node(document: &mut BaseDocument, id: NodeId) -> &mut blitz_dom::Node {
    document.get_node_mut(id).expect("no node is dropped while its tree is built")
}

fn convert(attributes: Vec<html5ever::Attribute>) -> Vec<Attribute> {
    attributes.into_iter().map(|it| Attribute { name: it.name, value: it.value.into() }).collect()
}

impl TreeSink for Sink<'_> {
    type Handle = NodeId;
    /// The node whose children are the document's.
    type Output = NodeId;
    type ElemName<'a>
        = Ref<'a, QualName>
    where
        Self: 'a;

    fn finish(self) -> NodeId {
        self.root
    }

    fn get_document(&self) -> NodeId {
        self.root
    }

    fn elem_name<'a>(&'a self, target: &'a NodeId) -> Ref<'a, QualName> {
        Ref::map(self.document.borrow(), |document| {
            &document.tree()[*target].element_data().expect("only elements are asked for").name
        })
    }

    fn create_element(
        &self,
        name: QualName,
        attributes: Vec<html5ever::Attribute>,
        _: ElementFlags,
    ) -> NodeId {
        if name.local == local_name!("base")
            && let Some(href) = attributes.iter().find(|it| it.name.local == local_name!("href"))
        {
            self.heed_base(&href.value);
        }
        let element = self.document.borrow_mut().mutate().create_element(name, convert(attributes));
        self.newest.set(Some(element));
        element
    }

    fn create_comment(&self, text: StrTendril) -> NodeId {
        self.document.borrow_mut().mutate().create_comment_node(&text)
    }

    fn create_pi(&self, _target: StrTendril, data: StrTendril) -> NodeId {
        self.create_comment(data)
    }

    fn append(&self, parent: &NodeId, child: NodeOrText<NodeId>) {
        self.insert(*parent, None, child);
    }

    fn append_before_sibling(&self, sibling: &NodeId, child: NodeOrText<NodeId>) {
        if let Some(parent) = self.parent(*sibling) {
            self.insert(parent, Some(*sibling), child);
        }
    }

    fn append_based_on_parent_node(
        &self,
        table: &NodeId,
        above: &NodeId,
        child: NodeOrText<NodeId>,
    ) {
        match self.parent(*table) {
            Some(parent) => self.insert(parent, Some(*table), child),
            None => self.insert(*above, None, child),
        }
    }

    fn get_template_contents(&self, target: &NodeId) -> NodeId {
        self.document.borrow_mut().mutate().template_contents(*target)
    }

    fn same_node(&self, one: &NodeId, other: &NodeId) -> bool {
        one == other
    }

    fn add_attrs_if_missing(&self, target: &NodeId, attributes: Vec<html5ever::Attribute>) {
        self.document.borrow_mut().mutate().add_attrs_if_missing(*target, convert(attributes));
    }

    fn remove_from_parent(&self, target: &NodeId) {
        let document = &mut **self.document.borrow_mut();
        if let Some(parent) = node(document, *target).parent.take() {
            node(document, parent).children.retain(|id| id != target);
        }
    }

    fn reparent_children(&self, from: &NodeId, to: &NodeId) {
        let document = &mut **self.document.borrow_mut();
        for child in std::mem::take(&mut node(document, *from).children) {
            node(document, child).parent = Some(*to);
            node(document, *to).children.push(child);
        }
    }

    // Blitz has no doctype node and no shadow trees.
    fn append_doctype_to_document(&self, _: StrTendril, _: StrTendril, _: StrTendril) {}

    fn set_quirks_mode(&self, mode: QuirksMode) {
        self.has_quirks.set(mode == QuirksMode::Quirks);
    }

    fn allow_declarative_shadow_roots(&self, _: &NodeId) -> bool {
        false
    }

    fn parse_error(&self, _: Cow<'static, str>) {}
}
