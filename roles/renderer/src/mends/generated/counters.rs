//! Counters, the numbers of list items, and quotation marks. Blitz shows only the strings in
//! `content`, and numbers an item by its place, so this works the text out and hands it over as a
//! string.

use std::collections::{BTreeSet, HashMap};

use blitz_dom::node::Marker;
use blitz_dom::{Atom, Node, NodeId, local_name};
use style::computed_values::list_style_position::T as ListStylePosition;
use style::counter_style::CounterStyle;
use style::properties::ComputedValues;
use style::selector_parser::PseudoElement;
use style::servo::attr::parse_integer;
use style::values::computed::{Content, ContentItem};
use style::values::generics::counters::GenericContentItems;
use style::values::specified::list::Quotes;

use super::numerals;
use crate::mends::edits::pseudo_style;
use crate::mends::{TemporaryEdits, any_pseudo, content_items, lineage};

/// Bytes after which one `counters()` is cut off. It repeats its separator for each level.
const MAX_TEXT: usize = 1024;

/// After a marker. Blitz would trim an ordinary space.
const SPACE: &str = "\u{a0}";

/// For `quotes: auto`, as in English.
const QUOTES: [[&str; 2]; 2] = [["“", "”"], ["‘", "’"]];

/// Whether it shows a counter or a quotation mark, or has a marker that Blitz may get wrong.
pub(in crate::mends) fn concern(node: &Node, style: &ComputedValues) -> bool {
    let has_marker = style.clone_display().is_list_item()
        && (number_style(style).is_some() || loses_marker(node, style));
    has_marker || any_pseudo(node, is_computed)
}

pub(in crate::mends) fn mend(edits: &mut TemporaryEdits<'_>) {
    let scopes = Option::<BTreeSet<_>>::from_iter(
        edits.find(concern).into_iter().map(|id| list_that_decides(edits.node(id))),
    );
    let root = || edits.document.try_root_element().map(|root| root.id).into_iter().collect();
    let texts = scopes.unwrap_or_else(root).into_iter().flat_map(|id| {
        let mut walk = Walk::default();
        walk.element(edits.node(id), 0);
        walk.texts
    });
    for (id, text) in Vec::from_iter(texts) {
        match text {
            Text::Marker(text) => set_marker(edits, id, text),
            Text::FirstChild(text) => put_marker_inside(edits, id, &text),
            Text::Content(pseudo, text) => set_content(edits, id, pseudo, text),
        }
    }
}

/// The outermost list around an item, if nothing outside that can change what the item shows.
fn list_that_decides(item: &Node) -> Option<NodeId> {
    let list = lineage(item).skip(1).filter(|it| is_list(it)).last()?;
    (!any_pseudo(item, is_computed)).then_some(list.id)
}

/// Text that an element is to be given.
enum Text {
    Marker(String),
    FirstChild(String),
    Content(PseudoElement, String),
}

struct Counter {
    value: i32,
    /// What a list item adds to it.
    step: i32,
    /// Of the element that made it.
    depth: usize,
    /// Whether the walk is still inside that element.
    is_open: bool,
}

/// A walk of the document, or of one list, in order.
#[derive(Default)]
struct Walk {
    /// The counters of each name that are in scope, the innermost last.
    counters: HashMap<Atom, Vec<Counter>>,
    /// Their names, in the order in which they were made.
    made: Vec<Atom>,
    quote_depth: usize,
    texts: Vec<(NodeId, Text)>,
}

impl Walk {
    /// Recurses as deep as elements nest, which [`markup::guard`] bounds.
    fn element(&mut self, node: &Node, depth: usize) {
        let Some(style) = node.primary_styles().filter(|it| !it.clone_display().is_none()) else {
            return;
        };
        let first_own = self.made.len();
        self.apply(&style, depth);
        self.count_in_list(node, &style, depth);
        let first_inner = self.made.len();

        self.pseudo(node, PseudoElement::Before, depth + 1);
        for &child in &node.children {
            self.element(node.with(child), depth + 1);
        }
        self.pseudo(node, PseudoElement::After, depth + 1);

        for name in self.made.drain(first_inner..) {
            self.counters.entry(name).or_default().pop_if(|it| it.depth > depth);
        }
        // Its own counters go on to its later siblings, unless those inherit one from above.
        for name in &self.made[first_own..] {
            let counters = self.counters.entry(name.clone()).or_default();
            match &mut counters[..] {
                [.., outer, own] if own.depth == depth && outer.is_open => drop(counters.pop()),
                [.., own] if own.depth == depth => own.is_open = false,
                _ => {}
            }
        }
    }

    fn apply(&mut self, style: &ComputedValues, depth: usize) {
        let style = style.get_counters();
        for reset in style.counter_reset.iter() {
            self.reset(&reset.name.0, reset.value, depth);
        }
        for increment in style.counter_increment.iter() {
            let counter = self.innermost(&increment.name.0, depth);
            counter.value = counter.value.saturating_add(increment.value);
        }
    }

    fn reset(&mut self, name: &Atom, value: i32, depth: usize) {
        let counters = self.counters.entry(name.clone()).or_default();
        counters.pop_if(|it| it.depth == depth);
        counters.push(Counter { value, step: 1, depth, is_open: true });
        self.made.push(name.clone());
    }

    /// Makes the counter if there is none.
    fn innermost(&mut self, name: &Atom, depth: usize) -> &mut Counter {
        if self.counters.get(name).is_none_or(Vec::is_empty) {
            self.reset(name, 0, depth);
        }
        let counters = self.counters.entry(name.clone()).or_default();
        let last = counters.len() - 1;
        &mut counters[last]
    }

    fn count_in_list(&mut self, node: &Node, style: &ComputedValues, depth: usize) {
        let is_item = style.clone_display().is_list_item();
        if !is_item && !is_list(node) {
            return;
        }
        let name = Atom::from("list-item");
        let attribute =
            |tag, name| node.attr(name).filter(|_| node.data.is_element_with_tag_name(&tag));
        let integer = |tag, name| parse_integer(attribute(tag, name)?.chars()).ok();
        if is_list(node) {
            let is_reversed = attribute(local_name!("ol"), local_name!("reversed")).is_some();
            let start = integer(local_name!("ol"), local_name!("start"));
            let start = start.or_else(|| is_reversed.then(|| count_items(node)));
            let step = if is_reversed { -1 } else { 1 };
            if !style.get_counters().counter_reset.iter().any(|it| it.name.0 == name) {
                self.reset(&name, 0, depth);
            }
            let counter = self.innermost(&name, depth);
            counter.value = start.map_or(counter.value, |start| start.saturating_sub(step));
            counter.step = step;
            return;
        }
        let counter = self.innermost(&name, depth);
        if !style.get_counters().counter_increment.iter().any(|it| it.name.0 == name) {
            counter.value = counter.value.saturating_add(counter.step);
        }
        counter.value = integer(local_name!("li"), local_name!("value")).unwrap_or(counter.value);
        let marker = marker(node, style, counter.value);
        self.texts.extend(marker.map(|marker| (node.id, marker)));
    }

    fn pseudo(&mut self, node: &Node, pseudo: PseudoElement, depth: usize) {
        let style = pseudo_style(node, pseudo).filter(|it| !it.clone_display().is_none());
        let Some(style) = style else { return };
        self.apply(&style, depth);
        if is_computed(&style) {
            let text =
                content_items(&style).iter().map(|item| self.text(item, &style, depth)).collect();
            self.texts.push((node.id, Text::Content(pseudo, text)));
        }
    }

    fn text(&mut self, item: &ContentItem, style: &ComputedValues, depth: usize) -> String {
        match item {
            ContentItem::String(text) => text.to_string(),
            ContentItem::Counter(name, kind) => {
                numerals::write(self.innermost(&name.0, depth).value, kind)
            }
            ContentItem::Counters(name, separator, kind) => {
                self.innermost(&name.0, depth);
                let mut text = String::new();
                for (level, counter) in self.counters[&name.0].iter().enumerate() {
                    if text.len() + separator.len() < MAX_TEXT {
                        text += if level > 0 { separator } else { "" };
                        text += &numerals::write(counter.value, kind);
                    }
                }
                text
            }
            ContentItem::OpenQuote | ContentItem::NoOpenQuote => {
                let [mark, _] = quotes(style, self.quote_depth);
                self.quote_depth += 1;
                if *item == ContentItem::OpenQuote { mark } else { "" }.into()
            }
            ContentItem::CloseQuote | ContentItem::NoCloseQuote if self.quote_depth > 0 => {
                self.quote_depth -= 1;
                let [_, mark] = quotes(style, self.quote_depth);
                if *item == ContentItem::CloseQuote { mark } else { "" }.into()
            }
            _ => String::new(),
        }
    }
}

fn quotes(style: &ComputedValues, depth: usize) -> [&str; 2] {
    match &style.get_list().quotes {
        Quotes::Auto => QUOTES[depth.min(QUOTES.len() - 1)],
        Quotes::QuoteList(list) => {
            list.0.get(depth).or(list.0.last()).map_or([""; 2], |it| [&it.opening, &it.closing])
        }
    }
}

fn is_list(node: &Node) -> bool {
    node.element_data().is_some_and(|it| {
        matches!(it.name.local, local_name!("ol") | local_name!("ul") | local_name!("menu"))
    })
}

fn count_items(parent: &Node) -> i32 {
    let children = parent.children.iter().map(|&id| parent.with(id)).filter(|it| !is_list(it));
    let counts = children.filter_map(|child| {
        let display = child.primary_styles()?.clone_display();
        let is_item =
            display.is_list_item() && !child.data.is_element_with_tag_name(&local_name!("summary"));
        (!display.is_none()).then(|| i32::from(is_item) + count_items(child))
    });
    counts.sum()
}

/// Its `list-style-type`, if that shows a number.
fn number_style(style: &ComputedValues) -> Option<&CounterStyle> {
    let kind = &style.get_list().list_style_type.0;
    (matches!(kind, CounterStyle::Name(_)) && !kind.is_bullet()).then_some(kind)
}

/// Blitz shows a marker inside an item only if that holds lines of text and nothing else.
fn loses_marker(item: &Node, style: &ComputedValues) -> bool {
    let children = || item.children.iter().map(|&id| item.with(id));
    style.clone_list_style_position() == ListStylePosition::Inside
        && matches!(style.get_list().list_style_type.0, CounterStyle::Name(_))
        && (children().all(Node::is_whitespace_node) || children().any(Node::is_or_contains_block))
}

/// `None` if Blitz's own marker is right.
fn marker(item: &Node, style: &ComputedValues, value: i32) -> Option<Text> {
    let number = number_style(style).map(|kind| numerals::write(value, kind) + ".");
    if loses_marker(item, style) {
        let bullet = || numerals::write(value, &style.get_list().list_style_type.0);
        return Some(Text::FirstChild(number.unwrap_or_else(bullet) + SPACE));
    }
    Some(Text::Marker(number? + SPACE))
}

fn set_marker(edits: &mut TemporaryEdits<'_>, item: NodeId, text: String) {
    let shown = edits.node(item).element_data().and_then(|it| it.list_item_data.as_ref());
    if !shown.is_some_and(|it| matches!(&it.marker, Marker::String(shown) if *shown == text)) {
        edits.touch(item);
    }
    let marker = CounterStyle::String(text.as_str().into());
    edits.restyle_quietly(item, |style| style.mutate_list().list_style_type.0 = marker);
}

fn put_marker_inside(edits: &mut TemporaryEdits<'_>, item: NodeId, text: &str) {
    let children = [&[edits.text(text)], &edits.node(item).children[..]].concat();
    edits.set_children(item, children);
    edits.restyle(item, |style| style.mutate_list().list_style_type.0 = CounterStyle::None);
}

/// Whether its `content` depends on what comes before it.
fn is_computed(style: &ComputedValues) -> bool {
    content_items(style)
        .iter()
        .any(|it| !matches!(it, ContentItem::String(_) | ContentItem::Image(_)))
}

fn set_content(edits: &mut TemporaryEdits<'_>, id: NodeId, pseudo: PseudoElement, text: String) {
    let node = edits.node(id);
    let shown = if pseudo == PseudoElement::Before { node.before() } else { node.after() };
    let shown = shown.and_then(|it| node.with(*node.with(it).children.first()?).text_data());
    if shown.is_none_or(|shown| shown.content != text) {
        edits.touch(id);
    }
    let items = [ContentItem::String(text.into())].into();
    let content = Content::Items(GenericContentItems { items, alt_start: 1 });
    edits.restyle_pseudo(id, pseudo, |style| style.mutate_counters().content = content);
}
