//! The direction of text. Blitz knows it only for whole paragraphs, and not from their content.

use blitz_dom::{LocalName, Node, RestyleHint, local_name};
use icu_properties::CodePointMapData;
use icu_properties::props::BidiClass;
use style::computed_values::direction::T as Direction;
use style::computed_values::unicode_bidi::T as UnicodeBidi;
use style::properties::ComputedValues;

use super::TemporaryEdits;

/// `defaults.css` turns an element that has this attribute from right to left.
const RIGHT_TO_LEFT: &str = "-bulkhead-rtl";

pub(super) fn concern(node: &Node, style: &ComputedValues) -> bool {
    is_automatic(node) || controls(node, style).is_some()
}

/// Styles the elements that take their direction from their text. That has to go through the
/// cascade, for their descendants and for properties such as `margin-inline-start`, so it comes
/// before any other mend.
pub(super) fn detect(edits: &mut TemporaryEdits<'_>, clock: f64) {
    let mut is_stale = false;
    for id in edits.find(|node, _| is_automatic(node)) {
        let direction = first_strong(edits.node(id)).unwrap_or(Direction::Ltr);
        if direction == Direction::Rtl {
            edits.set_attribute(id, LocalName::from(RIGHT_TO_LEFT), String::new());
        }
        if edits.style(id).is_some_and(|style| style.clone_direction() != direction)
            && let Some(node) = edits.document.get_node_mut(id)
        {
            node.set_restyle_hint(RestyleHint::restyle_subtree());
            is_stale = true;
        }
    }
    if is_stale {
        edits.document.resolve_stylist(clock);
        edits.survey();
    }
}

fn is_automatic(node: &Node) -> bool {
    match node.attr(local_name!("dir")) {
        Some(direction) => direction.eq_ignore_ascii_case("auto"),
        None => node.data.is_element_with_tag_name(&local_name!("bdi")),
    }
}

/// The direction of the first letter in it, apart from elements that have their own.
fn first_strong(node: &Node) -> Option<Direction> {
    let of_text = |text: &str| {
        text.chars().find_map(|it| match CodePointMapData::<BidiClass>::new().get(it) {
            BidiClass::LeftToRight => Some(Direction::Ltr),
            BidiClass::RightToLeft | BidiClass::ArabicLetter => Some(Direction::Rtl),
            _ => None,
        })
    };
    let Some(element) = node.element_data() else { return of_text(&node.text_data()?.content) };
    if let Some(field) = element.text_input_data() {
        return of_text(field.editor.raw_text());
    }
    if element.name.local == local_name!("input") {
        return of_text(element.attr(local_name!("value"))?);
    }
    let is_apart = |child: &Node| {
        child.element_data().is_some_and(|it| {
            it.has_attr(local_name!("dir"))
                || matches!(&*it.name.local, "bdi" | "input" | "script" | "style" | "textarea")
        })
    };
    node.children.iter().map(|&id| node.with(id)).filter(|it| !is_apart(it)).find_map(first_strong)
}

/// Puts Unicode's control characters around the text that `unicode-bidi` sets apart.
pub(super) fn embed(edits: &mut TemporaryEdits<'_>) {
    for id in edits.find(concern) {
        let Some(controls) = edits.style(id).and_then(|it| controls(edits.node(id), &it)) else {
            continue;
        };
        let [open, close] = controls.map(|text| edits.text(text));
        edits.set_children(id, [&[open], &edits.node(id).children[..], &[close]].concat());
    }
}

/// What opens and closes its text, as in CSS Writing Modes.
fn controls(node: &Node, style: &ComputedValues) -> Option<[&'static str; 2]> {
    use Direction::{Ltr, Rtl};
    use UnicodeBidi::{BidiOverride, Embed, Isolate, IsolateOverride, Plaintext};
    let is_inline = style.clone_display().is_inline_flow();
    let controls = match (style.clone_unicode_bidi(), style.clone_direction()) {
        (BidiOverride, Ltr) => ["\u{202d}", "\u{202c}"],
        (BidiOverride, Rtl) => ["\u{202e}", "\u{202c}"],
        (IsolateOverride, Ltr) => ["\u{2068}\u{202d}", "\u{202c}\u{2069}"],
        (IsolateOverride, Rtl) => ["\u{2068}\u{202e}", "\u{202c}\u{2069}"],
        _ if !is_inline => return None,
        (Embed, Ltr) => ["\u{202a}", "\u{202c}"],
        (Embed, Rtl) => ["\u{202b}", "\u{202c}"],
        (Isolate, Ltr) => ["\u{2066}", "\u{2069}"],
        (Isolate, Rtl) => ["\u{2067}", "\u{2069}"],
        (Plaintext, _) => ["\u{2068}", "\u{2069}"],
        _ => return None,
    };
    // Each block that a page makes inline is isolated. Control characters would keep its white space
    // from collapsing, and change nothing among text from left to right.
    let is_ltr = |node: &Node| node.primary_styles().is_none_or(|it| it.clone_direction() == Ltr);
    let is_moot = style.clone_unicode_bidi() == Isolate
        && node.attr(local_name!("dir")).is_none()
        && is_ltr(node)
        && is_ltr(node.with(node.parent?));
    let holds_lines = || {
        let mut children = node.children.iter().map(|&id| node.with(id));
        !node.children.is_empty() && !children.any(Node::is_or_contains_block)
    };
    (!is_moot && holds_lines()).then_some(controls)
}
