//! Makes room in a line for the margins, borders and padding of spans.
//!
//! Each such edge becomes a *spacer*: invisible characters whose `letter-spacing` is the room. An
//! empty box would not do, since a line can break on either side of one.

use std::collections::HashSet;
use std::mem::replace;

use blitz_dom::{BaseDocument, Node, NodeId, local_name, ns};
use style::computed_values::direction::T as Direction;
use style::computed_values::white_space_collapse::T as Collapse;
use style::data::EagerPseudoStyles;
use style::properties::ComputedValues;
use style::selector_parser::PseudoElement;
use style::servo_arc::Arc;
use style::values::computed::{Content, ContentItem, Display};
use style::values::specified::box_::DisplayOutside;

use super::{lineage, spans};
use crate::mends::edits::set_style;
use crate::mends::{TemporaryEdits, pixels};

/// A line can break before these as before a letter, and not after them.
const START: &str = "\u{2063}\u{2060}";

/// A line breaks around this as if it were part of the character before it.
const END: &str = "\u{206f}";

/// These stay with a space before them, and let the line break after them instead.
const END_AFTER_SPACE: &str = "\u{2060}\u{200b}";

/// The most pieces in a block that gets spacers. Each can add two styles to a paragraph, and Parley
/// panics beyond 65,536.
const MAX_PIECES: usize = 30_000;

/// A part of a block's content, as the collapsing of white space sees it.
enum Piece {
    Text {
        id: NodeId,
        content: String,
        is_trimmed: bool,
    },
    Edge {
        span: NodeId,
        width: f64,
        characters: &'static str,
    },
    /// Anything else that takes room in a line.
    Solid,
    Break,
}

pub(in crate::mends) fn make_room(edits: &mut TemporaryEdits<'_>) {
    let Some(root) = edits.document.try_root_element().map(|root| root.id) else { return };
    let mut padded = edits.find(|node, style| spans::takes_room(style) && is_span(node));
    for parent in edits.find(|node, _| is_html(node)) {
        for pseudo in [PseudoElement::Before, PseudoElement::After] {
            padded.extend(replace_pseudo(edits, parent, pseudo, root));
        }
    }
    for block in blocks_around(edits, &padded) {
        let mut pieces = Vec::new();
        list_pieces(edits.node(block), &mut pieces);
        if pieces.len() > MAX_PIECES {
            continue;
        }
        collapse_spaces(&mut pieces);
        trim_line_ends(&mut pieces);
        for piece in pieces {
            match piece {
                Piece::Text { id, content, is_trimmed: true } => {
                    edits.swap(id, |node| Some(&mut node.text_data_mut()?.content), content);
                }
                Piece::Edge { span, width, characters } => {
                    add_spacer(edits, span, width, characters, root);
                }
                _ => {}
            }
        }
    }
}

fn blocks_around(edits: &TemporaryEdits<'_>, spans: &[NodeId]) -> Vec<NodeId> {
    let mut seen = HashSet::new();
    let block_of = |&span: &NodeId| {
        let mut unseen = lineage(edits.node(span)).take_while(|node| seen.insert(node.id));
        unseen.find(|node| !is_see_through(node)).map(|block| block.id)
    };
    spans.iter().filter_map(block_of).collect()
}

/// Whether it is a spacer of the last layout.
pub(super) fn is_spacer(node: &Node) -> bool {
    node.is_anonymous() && node.children.is_empty() && node.is_non_atomic_inline()
}

fn is_html(node: &Node) -> bool {
    node.element_data().is_some_and(|it| it.name.ns == ns!(html))
}

/// Blitz lays an inline element out as a block if there is a block in it. The flag that
/// `is_non_atomic_inline` reads is still that of the last layout.
fn is_span(node: &Node) -> bool {
    const ATOMIC: &[&str] =
        &["br", "button", "canvas", "embed", "iframe", "img", "input", "textarea", "video"];
    is_html(node)
        && node.element_data().is_some_and(|it| !ATOMIC.contains(&&*it.name.local))
        && node.primary_styles().is_some_and(|it| it.clone_display().is_inline_flow())
        && !node.is_or_contains_block()
}

/// Whether its content is part of the lines around it.
fn is_see_through(node: &Node) -> bool {
    is_span(node) || node.primary_styles().is_some_and(|it| it.clone_display().is_contents())
}

/// Blitz makes the content of a `::before` or an `::after` during layout, too late to add spacers.
/// So one that needs them gives way to a span, which this returns.
fn replace_pseudo(
    edits: &mut TemporaryEdits<'_>,
    parent: NodeId,
    pseudo: PseudoElement,
    root: NodeId,
) -> Option<NodeId> {
    // An animation would restyle the parent during layout, and bring the original back.
    edits.style(parent).filter(|it| !it.get_ui().specifies_animations())?;
    let all = edits.node(parent).try_stylo_element_data()?.get()?.styles.pseudos.clone();
    let style = Arc::clone(all.get(&pseudo).filter(|it| spans::takes_room(it))?);
    let text = generated_text(&style)?;
    let mut others = EagerPseudoStyles::default();
    for other in [PseudoElement::Before, PseudoElement::After] {
        if let Some(style) = all.get(&other).filter(|_| other != pseudo) {
            others.set(&other, Arc::clone(style));
        }
    }
    set_pseudos(edits.document, parent, others);
    edits.later(move |document| set_pseudos(document, parent, all));
    edits.touch_again(parent);

    // The text outlasts the layout, so that fonts are found for it.
    let text = edits.document.create_text_node(&text);
    edits.later(move |document| {
        if let Some(root) = document.get_node_mut(root) {
            root.anonymous_blocks.push(text);
        }
    });
    let span = add_span(edits, parent, pseudo == PseudoElement::Before, vec![text], root);
    set_style(edits.document, span, style);
    Some(span)
}

fn set_pseudos(document: &mut BaseDocument, id: NodeId, pseudos: EagerPseudoStyles) {
    if let Some(data) = document.get_node_mut(id).and_then(Node::try_stylo_element_data_mut) {
        data.ensure_init_mut().styles.pseudos = pseudos;
    }
}

/// `None` unless the `content` is all strings.
fn generated_text(style: &ComputedValues) -> Option<String> {
    let Content::Items(content) = &style.get_counters().content else { return None };
    let strings = content.items.iter().take(content.alt_start).map(|item| match item {
        ContentItem::String(text) => Some(&**text),
        _ => None,
    });
    strings.collect()
}

fn list_pieces(parent: &Node, pieces: &mut Vec<Piece>) {
    let Some(data) = parent.try_stylo_element_data().and_then(|it| it.get()) else { return };
    let Some(style) = data.styles.get_primary() else { return };
    let generated = |pseudo| {
        let style = data.styles.pseudos.get(&pseudo)?;
        let is_empty = generated_text(style).is_some_and(|text| text.is_empty());
        piece_of_box(style).filter(|_| !(is_empty && style.clone_display().is_inline_flow()))
    };
    pieces.extend(generated(PseudoElement::Before));
    for child in parent.children.iter().map(|&id| parent.with(id)) {
        if let Some(text) = child.text_data() {
            let content = &text.content;
            pieces.push(match style.clone_white_space_collapse() {
                Collapse::Collapse => {
                    Piece::Text { id: child.id, content: content.clone(), is_trimmed: false }
                }
                _ if content.ends_with('\n') => Piece::Break,
                _ => Piece::Solid,
            });
        } else if is_see_through(child) {
            let [start, end] = edges(child);
            pieces.extend(start);
            list_pieces(child, pieces);
            pieces.extend(end);
        } else if child.data.is_element_with_tag_name(&local_name!("br")) {
            pieces.push(Piece::Break);
        } else {
            pieces.extend(child.primary_styles().and_then(|style| piece_of_box(&style)));
        }
    }
    pieces.extend(generated(PseudoElement::After));
}

fn piece_of_box(style: &ComputedValues) -> Option<Piece> {
    let is_in_flow =
        !style.clone_position().is_absolutely_positioned() && !style.clone_float().is_floating();
    match style.clone_display().outside() {
        DisplayOutside::None => None,
        DisplayOutside::Inline => Some(Piece::Solid),
        _ => is_in_flow.then_some(Piece::Break),
    }
}

fn edges(span: &Node) -> [Option<Piece>; 2] {
    let Some(style) = span.primary_styles().filter(|it| spans::takes_room(it)) else {
        return [None, None];
    };
    let [left, right] = spans::room(&style);
    let (start, end) =
        if style.clone_direction() == Direction::Rtl { (right, left) } else { (left, right) };
    [(start, START), (end, END)].map(|(width, characters)| {
        (width != 0.0).then_some(Piece::Edge { span: span.id, width, characters })
    })
}

/// Spaces collapse across an edge, but would not across its spacer.
fn collapse_spaces(pieces: &mut [Piece]) {
    let (mut is_after_space, mut is_after_edge) = (true, false);
    for piece in pieces {
        match piece {
            Piece::Edge { characters, .. } => {
                is_after_edge = true;
                if is_after_space && *characters == END {
                    *characters = END_AFTER_SPACE;
                }
            }
            Piece::Text { content, is_trimmed, .. } => {
                if is_after_space && is_after_edge {
                    *is_trimmed |= trim(content, str::trim_ascii_start);
                }
                if let Some(last) = content.bytes().last() {
                    (is_after_space, is_after_edge) = (last.is_ascii_whitespace(), false);
                }
            }
            Piece::Solid => (is_after_space, is_after_edge) = (false, false),
            Piece::Break => (is_after_space, is_after_edge) = (true, false),
        }
    }
}

/// Nor would spaces be dropped that have only spacers between them and the end of their line.
fn trim_line_ends(pieces: &mut [Piece]) {
    let (mut is_at_end, mut is_before_edge) = (true, false);
    for piece in pieces.iter_mut().rev() {
        match piece {
            Piece::Edge { .. } => is_before_edge = true,
            Piece::Text { content, is_trimmed, .. } => {
                if is_at_end && is_before_edge {
                    *is_trimmed |= trim(content, str::trim_ascii_end);
                }
                is_at_end &= content.trim_ascii().is_empty();
            }
            Piece::Solid => is_at_end = false,
            Piece::Break => (is_at_end, is_before_edge) = (true, false),
        }
    }
}

/// Returns whether anything was cut.
fn trim(text: &mut String, rest: fn(&str) -> &str) -> bool {
    let rest = rest(text).to_owned();
    replace(text, rest).len() != text.len()
}

fn add_spacer(
    edits: &mut TemporaryEdits<'_>,
    span: NodeId,
    width: f64,
    characters: &str,
    root: NodeId,
) {
    let text = edits.text(characters);
    let spacer = add_span(edits, span, characters == START, Vec::new(), root);
    edits.set_children(spacer, vec![text]);
    let each = width as f32 / characters.chars().count() as f32;
    edits.restyle(spacer, |style| style.mutate_inherited_text().letter_spacing.0 = pixels(each).0);
    edits.touch_again(span);
}

/// The span belongs to the `root` element, whose boxes are made anew whenever any others are.
fn add_span(
    edits: &mut TemporaryEdits<'_>,
    parent: NodeId,
    is_first: bool,
    children: Vec<NodeId>,
    root: NodeId,
) -> NodeId {
    let span = edits.anonymous_box(Display::Inline, children, parent, root);
    let mut siblings = edits.node(parent).children.to_vec();
    siblings.insert(if is_first { 0 } else { siblings.len() }, span);
    edits.set_children(parent, siblings);
    span
}
