//! What the page's styles set on an element of an SVG.
//!
//! Stylo knows nothing of presentation attributes, so what it has an element inherit may be wrong.
//! Only what a rule sets on the element itself is taken from it.

use std::collections::BTreeMap;

use blitz_dom::BaseDocument;
use style::properties::{
    CSSWideKeyword, ComputedValues, PropertyDeclaration, PropertyDeclarationId, PropertyId,
};
use style::rule_tree::CascadeOrigin;

use super::values::variable;
use crate::mends::dialect::{marked_property, marker_name};

/// How a property gets to the elements that it matters to.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Inherited,
    /// Inherited, and of concern only to text.
    Text,
    /// Not inherited. On the outermost `<svg>` it is Blitz's to draw.
    Own,
    /// Stands for an attribute of these elements.
    Geometry(&'static [&'static str]),
}

const BOXES: &[&str] = &["foreignObject", "image", "rect"];

/// The properties that reach the picture, in order.
pub(super) const PROPERTIES: [(&str, Kind); 66] = {
    use Kind::{Geometry, Inherited, Own, Text};
    [
        ("alignment-baseline", Own),
        ("baseline-shift", Own),
        ("clip-path", Own),
        ("clip-rule", Inherited),
        ("color", Inherited),
        ("color-interpolation-filters", Inherited),
        ("cx", Geometry(&["circle", "ellipse"])),
        ("cy", Geometry(&["circle", "ellipse"])),
        ("d", Geometry(&["path"])),
        ("direction", Text),
        ("display", Own),
        ("dominant-baseline", Text),
        ("fill", Inherited),
        ("fill-opacity", Inherited),
        ("fill-rule", Inherited),
        ("filter", Own),
        ("flood-color", Own),
        ("flood-opacity", Own),
        ("font-family", Text),
        ("font-kerning", Text),
        ("font-size", Inherited),
        ("font-style", Text),
        ("font-variant-caps", Text),
        ("font-variation-settings", Text),
        ("font-weight", Text),
        ("height", Geometry(BOXES)),
        ("image-rendering", Inherited),
        ("isolation", Own),
        ("letter-spacing", Text),
        ("lighting-color", Own),
        ("marker-end", Inherited),
        ("marker-mid", Inherited),
        ("marker-start", Inherited),
        ("mask-image", Own),
        ("mask-type", Own),
        ("mix-blend-mode", Own),
        ("opacity", Own),
        ("overflow-x", Own),
        ("paint-order", Inherited),
        ("r", Geometry(&["circle"])),
        ("rx", Geometry(&["ellipse", "rect"])),
        ("ry", Geometry(&["ellipse", "rect"])),
        ("shape-rendering", Inherited),
        ("stop-color", Own),
        ("stop-opacity", Own),
        ("stroke", Inherited),
        ("stroke-dasharray", Inherited),
        ("stroke-dashoffset", Inherited),
        ("stroke-linecap", Inherited),
        ("stroke-linejoin", Inherited),
        ("stroke-miterlimit", Inherited),
        ("stroke-opacity", Inherited),
        ("stroke-width", Inherited),
        ("text-anchor", Text),
        ("text-decoration-line", Own),
        ("text-transform", Text),
        ("transform", Own),
        ("transform-box", Own),
        ("transform-origin", Own),
        ("vector-effect", Own),
        ("visibility", Inherited),
        ("white-space-collapse", Text),
        ("width", Geometry(BOXES)),
        ("word-spacing", Text),
        ("x", Geometry(BOXES)),
        ("y", Geometry(BOXES)),
    ]
};

/// The longhands whose attribute has the shorthand's name.
const ATTRIBUTES: [(&str, &str); 4] = [
    ("font-variant-caps", "font-variant"),
    ("mask-image", "mask"),
    ("overflow-x", "overflow"),
    ("text-decoration-line", "text-decoration"),
];

/// These move an element too, but have no attribute.
const MOTIONS: [&str; 3] = ["rotate", "scale", "translate"];

pub(super) fn property(name: &str) -> Option<(&'static str, Kind)> {
    PROPERTIES.binary_search_by_key(&name, |it| it.0).ok().map(|index| PROPERTIES[index])
}

/// The attribute that stands for a property.
pub(super) fn attribute(property: &str) -> &str {
    ATTRIBUTES.iter().find(|it| it.0 == property).map_or(property, |it| it.1)
}

#[derive(Default)]
pub(super) struct Declared {
    /// An empty value undoes the attribute, as `inherit` does.
    pub(super) values: BTreeMap<&'static str, String>,
    /// Whether `transform` or one of [`MOTIONS`] is set.
    pub(super) moves: bool,
}

pub(super) fn declared(document: &BaseDocument, style: &ComputedValues) -> Declared {
    let (guard, mut declared) = (document.guard().read(), Declared::default());
    let rules = style.rules.iter().flat_map(|it| it.self_and_ancestors());
    // The strongest rule comes first.
    for rule in rules.filter(|it| it.cascade_level().origin() >= CascadeOrigin::Author) {
        let Some(block) = rule.style_source().map(|it| it.read(&guard)) else { continue };
        let all = block.declaration_importance_iter().rev();
        for (declaration, _) in all.filter(|(_, it)| *it == rule.importance()) {
            let id = declaration.id();
            let name = match id {
                PropertyDeclarationId::Longhand(id) => id.name(),
                PropertyDeclarationId::Custom(name) => marked_property(name).unwrap_or_default(),
            };
            declared.moves |= name == "transform" || MOTIONS.contains(&name);
            if let Some((name, kind)) = property(name) {
                declared.values.entry(name).or_insert_with(|| value(declaration, kind, style));
            }
        }
    }
    declared
}

fn value(declaration: &PropertyDeclaration, kind: Kind, style: &ComputedValues) -> String {
    let inherits =
        declaration.get_css_wide_keyword().is_some_and(|it| it != CSSWideKeyword::Initial);
    if inherits && kind != Kind::Own {
        return String::new();
    }
    // These depend on a font size, which may come from an attribute.
    let mut written = String::new();
    let _ = declaration.to_css(&mut written);
    let is_size = matches!(declaration, PropertyDeclaration::FontSize(_));
    let number = written.strip_suffix("em").or(written.strip_suffix('%').filter(|_| is_size));
    if number.is_some_and(|it| it.parse::<f32>().is_ok()) {
        return written;
    }
    computed(style, declaration.id())
}

/// What the outermost `<svg>` inherits from the page, or nothing.
pub(super) fn inherited(style: &ComputedValues, name: &str) -> String {
    match PropertyId::parse_enabled_for_all_content(name).ok().and_then(|it| it.longhand_id()) {
        Some(id) => computed(style, PropertyDeclarationId::Longhand(id)),
        None => variable(style, &marker_name(name)),
    }
}

/// `currentcolor` stays, since the colour may come from an attribute or a `<use>`.
fn computed(style: &ComputedValues, id: PropertyDeclarationId<'_>) -> String {
    let mut value = String::new();
    if let PropertyDeclarationId::Longhand(id) = id {
        let _ = style.computed_or_resolved_value(id, None, &mut value);
    }
    // Inside a function, as in `color-mix()`, only Stylo can resolve it.
    let is_open = value.is_empty() || value.contains('(') && value.contains("currentcolor");
    if is_open { style.computed_value_to_string(id) } else { value }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_properties_are_in_order_for_their_binary_search() {
        assert!(super::PROPERTIES.is_sorted_by_key(|it| it.0));
    }
}
