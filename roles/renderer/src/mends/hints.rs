//! HTML's presentational attributes and quirks mode, as far as Blitz lacks them.
//!
//! Those with a few fixed values are in `defaults.css`. For the rest, a sheet is written with a rule
//! for each value that the document has.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use blitz_dom::{BaseDocument, ElementData, NodeId, UserAgentStylesheet, local_name, ns};
use style::servo::attr::{parse_integer, parse_legacy_color, parse_unsigned_integer};
use style::stylesheets::Origin;

/// For the `size` of a `<font>`, from 1 to 7.
const FONT_SIZES: [&str; 7] = ["10px", "13px", "16px", "18px", "24px", "32px", "48px"];

pub(super) static QUIRKS: LazyLock<UserAgentStylesheet> =
    LazyLock::new(|| UserAgentStylesheet::parse(include_str!("quirks.css")));

/// The rules that a document has been given.
#[derive(Default)]
pub(crate) struct Hints(BTreeSet<String>);

impl Hints {
    /// Rules in the sheet. Each is tried on every element that has its attribute.
    pub(crate) const MAX_RULES: usize = 1024;

    /// Adds rules to the document for the presentational attributes of `elements`. Gives `false` if
    /// there was no room for some.
    pub(crate) fn update(&mut self, document: &mut BaseDocument, elements: &[NodeId]) -> bool {
        let (before, mut has_all) = (self.0.len(), true);
        for element in elements.iter().filter_map(|&id| document.get_node(id)?.element_data()) {
            let attributes = element.attrs().iter();
            for rule in
                attributes.filter_map(|it| rule(&element.name.local, &it.name.local, &it.value))
            {
                if self.0.len() < Self::MAX_RULES {
                    self.0.insert(rule);
                } else {
                    has_all &= self.0.contains(&rule);
                }
            }
        }
        if let Some(root) = document.try_root_element().filter(|_| self.0.len() > before) {
            // The first layer outranks Blitz's own hints, and no rule of the page's.
            let css =
                format!("@layer {{{}}}", String::from_iter(self.0.iter().map(String::as_str)));
            document
                .add_stylesheet_for_node(document.make_stylesheet(css, Origin::Author), root.id);
        }
        has_all
    }

    /// Whether the element may have an attribute that needs a rule.
    pub(crate) fn concern(element: &ElementData) -> bool {
        element.name.ns == ns!(html)
            && matches!(
                element.name.local,
                local_name!("body")
                    | local_name!("font")
                    | local_name!("hr")
                    | local_name!("table")
                    | local_name!("tbody")
                    | local_name!("td")
                    | local_name!("tfoot")
                    | local_name!("th")
                    | local_name!("thead")
                    | local_name!("tr")
            )
    }
}

fn rule(tag: &str, name: &str, value: &str) -> Option<String> {
    let pixels = || parse_unsigned_integer(value.chars()).ok();
    let own = || format!("{tag}[{name}={}]", quoted(value));
    let (within, declarations) = match (tag, name) {
        ("font" | "hr", "bgcolor" | "background") => return None,
        (_, "bgcolor") => ("", format!("background-color: {}", colour(value)?)),
        (_, "background") if !value.is_empty() => {
            ("", format!("background-image: url({})", quoted(value)))
        }
        ("table", "cellspacing") => ("", format!("border-spacing: {}px", pixels()?)),
        // A script can put a row in no group.
        ("table", "cellpadding") => {
            let (table, padding) = (own(), pixels()?);
            return Some(format!(
                ":is({table}, {table} > *) > tr > :is(td, th) {{padding: {padding}px}}"
            ));
        }
        ("table", "border") => ("", format!("border-width: {}px", pixels()?)),
        ("table", "bordercolor") => ("", format!("border-color: {}", colour(value)?)),
        ("body", "text") | ("font", "color") => ("", format!("color: {}", colour(value)?)),
        ("body", "link") => (" :any-link", format!("color: {}", colour(value)?)),
        ("font", "face") => ("", format!("font-family: {}", families(value))),
        ("font", "size") => ("", format!("font-size: {}", font_size(value)?)),
        ("hr", "color") => ("", format!("color: {0}; background-color: {0}", colour(value)?)),
        ("hr", "size") => ("", format!("box-sizing: border-box; height: {}px", pixels()?)),
        _ => return None,
    };
    Some(format!("{}{within} {{{declarations}}}", own()))
}

fn quoted(text: &str) -> String {
    let mut css = String::new();
    let _ = cssparser::serialize_string(text, &mut css);
    css
}

fn colour(value: &str) -> Option<String> {
    let [red, green, blue, _] =
        parse_legacy_color(value).ok()?.raw_components().map(|it| it * 255.0);
    Some(format!("rgb({red} {green} {blue})"))
}

fn families(face: &str) -> String {
    let names = face.split(',').map(|name| name.trim().trim_matches(['"', '\''])).map(|name| {
        let generics = ["serif", "sans-serif", "monospace", "cursive", "fantasy", "system-ui"];
        let is_generic = generics.iter().any(|generic| name.eq_ignore_ascii_case(generic));
        if is_generic { name.to_owned() } else { quoted(name) }
    });
    Vec::from_iter(names).join(",")
}

fn font_size(value: &str) -> Option<&'static str> {
    let base = if value.trim_start().starts_with(['+', '-']) { 3 } else { 0 };
    let size = parse_integer(value.chars()).ok()?.saturating_add(base).clamp(1, 7);
    Some(FONT_SIZES[size as usize - 1])
}

/// Adds the quirks' rules.
pub(crate) fn enter_quirks_mode(document: &mut BaseDocument) {
    document.add_user_agent_stylesheet(QUIRKS.clone());
}

pub(super) fn has_quirks(document: &BaseDocument) -> bool {
    document.useragent_stylesheets().any(|sheet| sheet == QUIRKS.sheet())
}
