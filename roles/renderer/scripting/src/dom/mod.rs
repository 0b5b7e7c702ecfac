//! The document as scripts may use it.
//!
//! Every tree, in the document or not, has no cycle and at most `MAX_DEPTH` levels of elements.
//! What enters the document has passed the guard, and a node that has a handle is never dropped.

mod attributes;
mod budget;
mod cascade;
mod create;
mod index;
mod serialize;
mod sheets;
mod tree;

use std::cell::{Ref, RefCell};
use std::collections::{HashMap, HashSet};
use std::iter;
use std::rc::Rc;

use blitz_dom::{BaseDocument, Node, NodeData, NodeId};
use rquickjs::{Ctx, FromJs, IntoJs, Value};
use style::device::Device;
use style::stylesheets::DocumentStyleSheet;

use self::budget::Budget;
use self::cascade::Cascade;
pub use self::cascade::{holders_after, put_sheets_last, sheet_of};
use self::index::Index;
use crate::natives::Refusal;

/// The tag of the element that stands for a `DocumentFragment`, as in Blitz's templates.
const FRAGMENT: &str = "#document-fragment";

/// A script's name for a node.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Handle(u32);

impl<'js> FromJs<'js> for Handle {
    fn from_js(_: &Ctx<'js>, value: Value<'js>) -> rquickjs::Result<Self> {
        value.get().map(Self)
    }
}

impl<'js> IntoJs<'js> for Handle {
    fn into_js(self, ctx: &Ctx<'js>) -> rquickjs::Result<Value<'js>> {
        self.0.into_js(ctx)
    }
}

pub(crate) struct Dom {
    document: Rc<RefCell<BaseDocument>>,
    /// The nodes that scripts have a handle to, indexed by handle.
    exposed: Vec<NodeId>,
    handles: HashMap<NodeId, Handle>,
    budget: Budget,
    /// It is made by the first query.
    index: RefCell<Option<Index>>,
    /// The tags of the custom elements that are defined.
    pub(crate) defined: HashSet<String>,
    cascade: Cascade,
    /// The sheet that each owner had when a script last asked, and how many it had before.
    sheet_epochs: HashMap<NodeId, (DocumentStyleSheet, u32)>,
    /// Counts changes.
    pub(crate) version: u32,
}

impl Dom {
    pub(crate) fn new(document: Rc<RefCell<BaseDocument>>, budget: usize) -> Self {
        Self {
            document,
            exposed: Vec::new(),
            handles: HashMap::new(),
            index: RefCell::default(),
            budget: Budget::new(budget),
            defined: HashSet::new(),
            cascade: Cascade::default(),
            sheet_epochs: HashMap::new(),
            version: 0,
        }
    }

    pub(crate) fn define(&mut self, tag: &str) -> Result<(), Refusal> {
        self.budget.exchange("", tag)?;
        self.defined.insert(tag.into());
        self.version = self.version.wrapping_add(1);
        Ok(())
    }

    pub(crate) fn document(&self) -> Ref<'_, BaseDocument> {
        self.document.borrow()
    }

    pub(crate) fn expose(&mut self, node: NodeId) -> Handle {
        *self.handles.entry(node).or_insert_with(|| {
            self.exposed.push(node);
            Handle(self.exposed.len() as u32 - 1)
        })
    }

    /// Exposes the element that a click on `node` is for. It may be text, or a box of the layout.
    pub(crate) fn expose_element_around(&mut self, node: NodeId) -> Option<Handle> {
        let element = lineage(&self.document(), node)
            .find(|node| matches!(node.data, NodeData::Element(_)) && node.flags.is_in_document())?
            .id;
        Some(self.expose(element))
    }

    pub(crate) fn id(&self, handle: Handle) -> Result<NodeId, Refusal> {
        self.node(handle).map(|node| node.id)
    }

    pub(crate) fn node(&self, handle: Handle) -> Result<Ref<'_, Node>, Refusal> {
        let id = self.exposed.get(handle.0 as usize);
        Ref::filter_map(self.document(), |document| document.get_node(*id?))
            .map_err(|_| Refusal::Type("it is not a node".into()))
    }

    pub(crate) fn element(&self, handle: Handle) -> Result<NodeId, Refusal> {
        let node = self.node(handle)?;
        node.is_element().then_some(node.id).ok_or(Refusal::Type("it is not an element".into()))
    }

    pub(crate) fn matches_media(&self, query: &str) -> bool {
        markup::matches_media(&mut self.document.borrow_mut(), query)
    }

    /// Lends what lengths and media queries are resolved against.
    pub(crate) fn with_device<T>(&self, read: impl FnOnce(&Device) -> T) -> T {
        read(self.document.borrow_mut().stylist_device())
    }

    /// Frees what scripts have replaced. The layout must be up to date.
    pub(crate) fn collect_garbage(&mut self) {
        self.budget.collect(&mut self.document.borrow_mut());
    }

    /// Whether a layout would free enough to be worth its time.
    pub(crate) fn has_much_garbage(&self) -> bool {
        self.budget.has_much_garbage()
    }
}

pub(crate) fn is_fragment(node: &Node) -> bool {
    node.element_data().is_some_and(|element| &*element.name.local == FRAGMENT)
}

/// `id` and its ancestors.
pub(crate) fn lineage(document: &BaseDocument, id: NodeId) -> impl Iterator<Item = &Node> {
    iter::successors(document.get_node(id), |node| document.get_node(node.parent?))
}

/// `id` and its descendants, each with its distance from `id`.
fn subtree(document: &BaseDocument, id: NodeId) -> impl Iterator<Item = (&Node, usize)> {
    let mut unseen = vec![(id, 0)];
    iter::from_fn(move || {
        let (id, level) = unseen.pop()?;
        let node = &document.tree()[id];
        unseen.extend(node.children.iter().map(|&child| (child, level + 1)));
        Some((node, level))
    })
}

fn node_mut(document: &mut BaseDocument, id: NodeId) -> &mut Node {
    document.get_node_mut(id).expect("a node that scripts can reach is never dropped")
}
