//! Marks the elements that `:defined` and `:target` are about, for their restated selectors to match.

use std::collections::HashSet;

use blitz_dom::{BaseDocument, ElementData, NodeId, ns};

/// The elements that have each mark.
#[derive(Default)]
pub(crate) struct States {
    undefined: HashSet<NodeId>,
    target: HashSet<NodeId>,
}

impl States {
    /// Whether it is undefined until a script defines it.
    pub(crate) fn is_custom(element: &ElementData) -> bool {
        element.name.ns == ns!(html) && element.name.local.contains('-')
    }

    pub(crate) fn update(
        &mut self,
        document: &mut BaseDocument,
        undefined: HashSet<NodeId>,
        target: Option<NodeId>,
    ) {
        move_mark(document, "bulkhead-undefined", &mut self.undefined, undefined);
        move_mark(document, "bulkhead-target", &mut self.target, target.into_iter().collect());
    }
}

fn move_mark(
    document: &mut BaseDocument,
    name: &str,
    marked: &mut HashSet<NodeId>,
    wanted: HashSet<NodeId>,
) {
    let exists = |id: &&NodeId| document.get_node(**id).is_some_and(|it| it.is_element());
    let changed = Vec::from_iter(marked.symmetric_difference(&wanted).filter(exists).copied());
    let mut mutator = document.mutate();
    for id in changed {
        match wanted.contains(&id) {
            true => mutator.set_attribute(id, markup::mark(name), ""),
            false => mutator.clear_attribute(id, markup::mark(name)),
        }
    }
    *marked = wanted;
}
