//! Finds the elements that match a selector without a walk of the whole document.
//!
//! Every element in the document is listed under its tag and each of its classes. A list may hold
//! others too, since nothing is ever taken out and names share lists, so each candidate is checked.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hasher};

use blitz_dom::{BaseDocument, Node, NodeId, SelectorList, local_name};
use selectors::parser::Component;

use super::{Dom, lineage, subtree};

/// Hash buckets in an index. There are enough that few of a page's names share one.
const LISTS: usize = 1 << 12;

/// Entries that changes may add before the index is dropped, to be made afresh when it is needed.
const MAX_ADDED: usize = 1 << 16;

/// With more candidates than this, walking the whole tree is as quick.
const MAX_CANDIDATES: usize = 1 << 12;

/// The same, for a walk that stops at the first match.
const MAX_CANDIDATES_FOR_FIRST: usize = 1 << 6;

pub(super) struct Index {
    lists: Vec<Vec<NodeId>>,
    added: usize,
}

impl Index {
    fn of(document: &BaseDocument) -> Self {
        let mut index = Self { lists: vec![Vec::new(); LISTS], added: 0 };
        document.visit(|_, node| index.add(node));
        Self { added: 0, ..index }
    }

    /// Lists elements that have entered the document or changed their classes.
    pub(super) fn update<'a>(index: &mut Option<Self>, nodes: impl Iterator<Item = &'a Node>) {
        if let Some(index) = index {
            nodes.filter(|node| node.flags.is_in_document()).for_each(|node| index.add(node));
        }
        index.take_if(|index| index.added > MAX_ADDED);
    }

    fn add(&mut self, node: &Node) {
        let Some(element) = node.element_data() else { return };
        let classes = element.attr(local_name!("class")).unwrap_or_default();
        for name in classes.split_ascii_whitespace().chain([&*element.name.local]) {
            let list = &mut self.lists[list_of(name)];
            if list.last() != Some(&node.id) {
                list.push(node.id);
                self.added += 1;
            }
        }
    }

    /// The shortest list for each selector, unless one of them names no tag or class.
    fn candidates(&self, selectors: &SelectorList) -> Option<Vec<&[NodeId]>> {
        let lists = selectors.slice().iter().map(|selector| {
            let names = selector.iter().filter_map(|component| match component {
                Component::Class(class) => Some(list_of(&class.0)),
                Component::LocalName(tag) => Some(list_of(&tag.name.0)),
                _ => None,
            });
            names.map(|list| &*self.lists[list]).min_by_key(|list| list.len())
        });
        lists.collect()
    }
}

fn list_of(name: &str) -> usize {
    let mut hasher = DefaultHasher::new();
    name.bytes().for_each(|byte| hasher.write_u8(byte.to_ascii_lowercase()));
    hasher.finish() as usize % LISTS
}

impl Dom {
    /// The descendants of `scope` that match, in order: all of them, or the first.
    pub(crate) fn query(&self, scope: NodeId, list: &SelectorList, wants_all: bool) -> Vec<NodeId> {
        let document = &*self.document();
        let (limit, wanted) =
            if wants_all { (MAX_CANDIDATES, usize::MAX) } else { (MAX_CANDIDATES_FOR_FIRST, 1) };
        if scope == document.root_node().id
            && let mut index = self.index.borrow_mut()
            && let Some(lists) = index.get_or_insert_with(|| Index::of(document)).candidates(list)
            && lists.iter().map(|list| list.len()).sum::<usize>() <= limit
        {
            let nodes = lists.into_iter().flatten().filter_map(|&id| document.get_node(id));
            let found =
                nodes.filter(|it| it.flags.is_in_document() && it.matches_selector_raw(list));
            return in_order(document, found.map(|node| node.id).collect()).take(wanted).collect();
        }
        match wants_all {
            true => document.query_selector_all_in_raw(scope, list).into_vec(),
            false => Vec::from_iter(document.query_selector_in_raw(scope, list)),
        }
    }

    pub(super) fn index_trees(&self, document: &BaseDocument, roots: &[NodeId]) {
        let nodes = roots.iter().flat_map(|&root| subtree(document, root));
        Index::update(&mut self.index.borrow_mut(), nodes.map(|(node, _)| node));
    }
}

/// Walks only the branches that lead to `nodes`.
pub(super) fn in_order(
    document: &BaseDocument,
    nodes: HashSet<NodeId>,
) -> impl Iterator<Item = NodeId> {
    let mut branches = HashSet::new();
    for &id in &nodes {
        lineage(document, id).all(|node| branches.insert(node.id));
    }
    let mut unseen = vec![document.root_node().id];
    let walk = std::iter::from_fn(move || {
        let id = unseen.pop()?;
        unseen.extend(document.tree()[id].children.iter().rev().filter(|it| branches.contains(it)));
        Some(id)
    });
    walk.filter(move |id| nodes.contains(id))
}
