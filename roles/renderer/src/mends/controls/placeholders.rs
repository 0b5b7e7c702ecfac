//! Draws an empty field's placeholder as its text, in the colour of a `::placeholder` rule.

use blitz_dom::{BaseDocument, Node, NodeId, SelectorList, local_name};
use cssparser::ToCss;
use peniko::color::{Srgb, parse_color};
use style::color::AbsoluteColor;
use style::properties::{LonghandId, PropertyId};
use style::selector_parser::PseudoElement;
use style::stylesheets::{CssRule, CustomMediaMap, StylesheetInDocument};

use super::fields::write;
use crate::mends::TemporaryEdits;

/// As in Chromium.
const GREY: &str = "#757575";

pub(in crate::mends) fn show(edits: &mut TemporaryEdits<'_>) {
    let fields = edits.find(|node, _| placeholder(node).is_some());
    let rules = if fields.is_empty() { Vec::new() } else { rules(edits.document) };
    for field in fields {
        let node = edits.node(field);
        let text = placeholder(node).unwrap_or_default().to_owned();
        let rule = rules.iter().rev().find(|(fields, _)| node.matches_selector_raw(fields));
        let colour = rule.and_then(|(_, colour)| resolve(edits.document, field, colour));
        if let Some(colour) = colour.or_else(|| resolve(edits.document, field, GREY)) {
            edits.restyle(field, |style| style.mutate_inherited_text().color = colour);
        }
        write(edits.document, field, &text);
        edits.later(move |document| write(document, field, ""));
    }
}

/// A field's placeholder, if the field is empty.
fn placeholder(node: &Node) -> Option<&str> {
    let field = node.element_data()?.text_input_data()?;
    node.attr(local_name!("placeholder")).filter(|_| field.editor.raw_text().is_empty())
}

/// The fields that each rule is for and the colour that it gives, the weakest first.
fn rules(document: &mut BaseDocument) -> Vec<(SelectorList, String)> {
    let sheets = Vec::from_iter(document.author_stylesheets().cloned());
    let lock = document.guard().clone();
    let (guard, device, custom) =
        (lock.read(), document.stylist_device(), CustomMediaMap::default());
    let mut found = Vec::new();
    for rule in
        sheets.iter().flat_map(|it| it.contents(&guard).effective_rules(device, &custom, &guard))
    {
        let CssRule::Style(rule) = rule else { continue };
        let rule = rule.read_with(&guard);
        let selectors = rule.selectors.slice().iter();
        for selector in
            selectors.filter(|it| it.pseudo_element() == Some(&PseudoElement::Placeholder))
        {
            let (mut colour, property) =
                (String::new(), PropertyId::NonCustom(LonghandId::Color.into()));
            let _ = rule.block.read_with(&guard).property_value_to_css(&property, &mut colour);
            let fields = selector.to_css_string().replace("::placeholder", ":not(:root)");
            found.extend((!colour.is_empty()).then(|| (selector.specificity(), fields, colour)));
        }
    }
    found.sort_by_key(|(specificity, ..)| *specificity);
    let parse = |(_, fields, colour): (_, String, _)| {
        Some((document.try_parse_selector_list(&fields).ok()?, colour))
    };
    found.into_iter().filter_map(parse).collect()
}

/// Resolves `colour`, which may be a plain colour or one `var()`.
fn resolve(document: &BaseDocument, field: NodeId, colour: &str) -> Option<AbsoluteColor> {
    let variable = colour.strip_prefix("var(").and_then(|rest| rest.split([',', ')']).next());
    let value = variable.map(|name| document.resolved_style_value(field, name.trim()));
    let colour =
        parse_color(value.as_deref().unwrap_or(colour).trim()).ok()?.to_alpha_color::<Srgb>();
    let [red, green, blue, _] = colour.to_rgba8().to_u8_array();
    Some(AbsoluteColor::srgb_legacy(red, green, blue, colour.components[3]))
}
