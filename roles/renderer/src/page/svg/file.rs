//! Writes an inline `<svg>` out as a file of its own, with what it takes from the page.

use std::collections::HashSet;
use std::fmt::Write;
use std::rc::Rc;

use blitz_dom::{BaseDocument, NodeId, ns};
use contracts::Size;
use html_escape::{encode_double_quoted_attribute, encode_text};
use peniko::kurbo;

use super::cascade::{self, Kind};
use super::element::Element;
use super::geometry::Geometry;
use super::text;
use super::values::reference;
use crate::fonts::Fonts;

/// The elements that draw nothing in a still picture.
const LEFT_OUT: [&str; 9] = [
    "animate",
    "animateMotion",
    "animateTransform",
    "desc",
    "metadata",
    "script",
    "set",
    "style",
    "title",
];

/// The elements that are only ever referred to, which `display: none` does not hide.
const REFERRED_TO: [&str; 8] =
    ["clipPath", "defs", "filter", "linearGradient", "marker", "mask", "pattern", "radialGradient"];

/// The properties that the decoder reads only in a `style` attribute.
const NO_ATTRIBUTE: [&str; 4] = ["font-kerning", "image-rendering", "isolation", "mix-blend-mode"];

/// What the writer has acted on, and what means nothing to the decoder.
const CONSUMED: [&str; 5] =
    ["style", "text-transform", "transform-box", "white-space-collapse", "xmlns"];

/// Once the output has this many bytes, no more of the elements that it refers to are copied in.
const MAX_BORROWED: usize = 1 << 20;

pub(in crate::page) fn serialize(
    document: &BaseDocument,
    svg: NodeId,
    size: Size,
    fonts: &mut Fonts,
) -> Option<String> {
    let root =
        Element::root(document, svg, kurbo::Size::new(size.width().into(), size.height().into()))?;
    let mut writer = Writer {
        geometry: Geometry::new(fonts),
        out: String::new(),
        ids: HashSet::new(),
        used: Vec::new(),
        has_text: false,
        lacks_styles: false,
    };
    writer.write_children(&root);
    // Icons are often kept in one hidden `<svg>`, and used from many others.
    writer.out.push_str("<defs>");
    while let Some(id) = writer.used.pop().filter(|_| writer.out.len() < MAX_BORROWED) {
        let borrowed = document.get_element_by_id(&id).filter(|_| writer.ids.insert(id));
        if let Some(borrowed) = borrowed.and_then(|id| root.child(id)) {
            writer.write(&borrowed);
        }
    }
    if writer.lacks_styles {
        writer.write_hidden_sheets(document);
    }
    // The root comes last, since it takes a font from the page only if there is text.
    let body = std::mem::take(&mut writer.out);
    writer.open(&root);
    Some(writer.out + &body + "</defs></svg>")
}

struct Writer<'a> {
    geometry: Geometry<'a>,
    out: String,
    /// The ids that are written.
    ids: HashSet<String>,
    /// The ids that are referred to.
    used: Vec<String>,
    has_text: bool,
    /// Whether an element has a class, and Blitz has not styled it.
    lacks_styles: bool,
}

impl Writer<'_> {
    /// The DOM's depth is bounded, and so is this recursion.
    fn write(&mut self, element: &Rc<Element<'_>>) {
        if is_plain_name(element.tag) && !LEFT_OUT.contains(&element.tag) {
            self.has_text |= element.tag == "text";
            self.lacks_styles |= element.style.is_none() && element.get("class").is_some();
            self.open(element);
            self.write_children(element);
            self.out.extend(["</", element.tag, ">"]);
        }
    }

    fn write_children(&mut self, parent: &Rc<Element<'_>>) {
        for &id in &parent.node.children {
            if let Some(child) = parent.child(id) {
                self.write(&child);
            } else if let Some(data) = parent.node.with(id).text_data()
                && text::HOLDERS.contains(&parent.tag)
            {
                self.out.push_str(&encode_text(&text::shown(parent, &data.content)));
            }
        }
    }

    /// Leaves the sheets that are kept with hidden icons for the decoder to apply.
    fn write_hidden_sheets(&mut self, document: &BaseDocument) {
        for sheet in document.stylesheet_owner_nodes().filter_map(|id| document.get_node(id)) {
            let is_svg = sheet.element_data().is_some_and(|it| it.name.ns == ns!(svg));
            if is_svg && sheet.primary_styles().is_none() && self.out.len() < MAX_BORROWED {
                self.out.extend(["<style>", &encode_text(&sheet.text_content()), "</style>"]);
            }
        }
    }

    fn open(&mut self, element: &Rc<Element<'_>>) {
        self.out.extend(["<", element.tag]);
        let mut style = String::new();
        for (&name, value) in element.attributes.iter().filter(|(name, _)| is_plain_name(name)) {
            match name {
                "id" => drop(self.ids.insert(value.to_string())),
                "href" => self.used.extend(value.strip_prefix('#').map(str::to_owned)),
                _ => self.used.extend(reference(value).map(|(id, _)| id.to_owned())),
            }
            if NO_ATTRIBUTE.contains(&name) {
                style.extend([name, ":", value, ";"]);
            } else if self.is_wanted(element, name) {
                self.attribute(name, value);
            }
        }
        if !style.is_empty() {
            self.attribute("style", &style);
        }
        if element.has_styled_transform() {
            let [a, b, c, d, e, f] = self.geometry.transform(element).as_coeffs();
            self.attribute("transform", &format!("matrix({a} {b} {c} {d} {e} {f})"));
        }
        if element.tag == "text" {
            self.attribute("lang", text::language(element));
            self.attribute(
                "space",
                if text::keeps_spaces(element) { "preserve" } else { "default" },
            );
        }
        if element.parent.is_none() {
            self.attribute("xmlns", "http://www.w3.org/2000/svg");
        }
        self.out.push('>');
    }

    fn is_wanted(&self, element: &Element<'_>, name: &str) -> bool {
        match name {
            "class" => element.style.is_none(),
            "display" => !REFERRED_TO.contains(&element.tag) && element.tag != "symbol",
            "lang" | "space" => element.tag != "text",
            "transform" | "transform-origin" => !element.has_styled_transform(),
            _ if CONSUMED.contains(&name)
                || name.starts_with("aria-")
                || name.starts_with("data-") =>
            {
                false
            }
            _ => {
                self.has_text
                    || element.parent.is_some()
                    || cascade::property(name).is_none_or(|it| it.1 != Kind::Text)
            }
        }
    }

    fn attribute(&mut self, name: &str, value: &str) {
        let _ = write!(self.out, r#" {name}="{}""#, encode_double_quoted_attribute(value));
    }
}

/// HTML allows names that would make XML malformed, such as `@click` and `x:y`.
fn is_plain_name(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
}
