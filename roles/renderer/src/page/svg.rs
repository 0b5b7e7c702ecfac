//! Writes an inline `<svg>` out as a file of its own, with what it takes from the page.

use std::collections::HashSet;
use std::fmt::Write;
use std::iter::successors;

use blitz_dom::{BaseDocument, ElementData, Node, NodeId, local_name, ns};
use contracts::Size;
use html_escape::{encode_double_quoted_attribute, encode_text};
use peniko::color::{Srgb, parse_color};
use style::values::specified::box_::DisplayOutside;

/// The size of a replaced element that gives none, in CSS pixels.
const DEFAULT_SIZE: (f64, f64) = (300.0, 150.0);

/// The inherited properties that the page's styles can set on a shape, and their initial values.
const PROPERTIES: [(&str, &str); 13] = [
    ("color", ""),
    ("fill", "rgb(0, 0, 0)"),
    ("fill-opacity", "1"),
    ("fill-rule", "nonzero"),
    ("font-size", ""),
    ("font-weight", "400"),
    ("stroke", "none"),
    ("stroke-dasharray", "none"),
    ("stroke-linecap", "butt"),
    ("stroke-linejoin", "miter"),
    ("stroke-opacity", "1"),
    ("stroke-width", "1px"),
    ("visibility", "visible"),
];

/// The elements that `display: none` hides. The rest are only ever referred to.
const DRAWN: [&str; 11] = [
    "circle", "ellipse", "g", "image", "line", "path", "polygon", "polyline", "rect", "text", "use",
];

/// Once the output has this many bytes, no more of the elements that it refers to are copied in.
const MAX_BORROWED: usize = 1 << 20;

/// An `<svg>`'s natural size, from its attributes. Styles that set a side override that side.
pub(super) fn natural_size(svg: &ElementData) -> (u32, u32) {
    let side = |name| svg.attr(name)?.trim().trim_end_matches("px").parse::<f64>().ok();
    let (width, height) =
        match (side(local_name!("width")), side(local_name!("height")), ratio(svg)) {
            (Some(width), Some(height), _) => (width, height),
            (None, Some(height), Some(ratio)) => (height * ratio, height),
            (width, None, Some(ratio)) => {
                let width = width.unwrap_or(DEFAULT_SIZE.0);
                (width, width / ratio)
            }
            (width, height, None) => {
                (width.unwrap_or(DEFAULT_SIZE.0), height.unwrap_or(DEFAULT_SIZE.1))
            }
        };
    ((width.round() as u32).max(1), (height.round() as u32).max(1))
}

fn ratio(svg: &ElementData) -> Option<f64> {
    let numbers = svg.attr(local_name!("viewBox"))?.split([' ', ',', '\t', '\n']);
    let mut sides = numbers.filter_map(|number| number.parse::<f64>().ok()).skip(2);
    Some(sides.next()? / sides.next()?).filter(|ratio| ratio.is_normal() && *ratio > 0.0)
}

/// Whether it has a `viewBox`, and neither a width nor a height.
pub(super) fn is_unsized(svg: &Node) -> bool {
    svg.element_data().and_then(ratio).is_some()
        && svg.primary_styles().is_some_and(|styles| {
            styles.get_position().width.is_auto() && styles.get_position().height.is_auto()
        })
}

/// The block around an `<svg>`, if that takes its width from its content.
pub(super) fn shrinking_holder(svg: &Node) -> Option<NodeId> {
    let mut around = successors(svg.parent, |&id| svg.with(id).parent).map(|id| svg.with(id));
    let is_inline =
        |node: &Node| node.primary_styles().is_some_and(|it| it.clone_display().is_inline_flow());
    let holder = around.find(|node| !is_inline(node))?;
    let style = holder.primary_styles()?;
    let shrinks = style.clone_display().outside() == DisplayOutside::Inline
        || style.clone_float().is_floating()
        || holder.data.is_element_with_tag_name(&local_name!("button"));
    (shrinks && style.get_position().width.is_auto()).then_some(holder.id)
}

pub(super) fn serialize(document: &BaseDocument, svg: NodeId, size: Size) -> String {
    let mut writer = Writer { document, out: String::new(), ids: HashSet::new(), used: Vec::new() };
    let extra = format!(
        r#" xmlns="http://www.w3.org/2000/svg" width="{}" height="{}""#,
        size.width(),
        size.height()
    );
    writer.open(svg, Some(&extra));
    document.tree()[svg].children.iter().for_each(|&child| writer.write(child));
    // Icons are often kept in one hidden `<svg>`, and used from many others.
    writer.out.push_str("<defs>");
    while let Some(id) = writer.used.pop().filter(|_| writer.out.len() < MAX_BORROWED) {
        if let Some(borrowed) = document.get_element_by_id(id).filter(|_| writer.ids.insert(id)) {
            writer.write(borrowed);
        }
    }
    writer.out + "</defs></svg>"
}

struct Writer<'a> {
    document: &'a BaseDocument,
    out: String,
    /// The ids that are written.
    ids: HashSet<&'a str>,
    /// The ids that are referred to.
    used: Vec<&'a str>,
}

impl Writer<'_> {
    /// The DOM's depth is bounded, and so is this recursion.
    fn write(&mut self, id: NodeId) {
        let node = &self.document.tree()[id];
        if let Some(text) = node.text_data() {
            self.out.push_str(&encode_text(&text.content));
        } else if let Some(element) = node.element_data()
            && element.name.ns == ns!(svg)
            && is_plain_name(&element.name.local)
        {
            self.open(id, None);
            node.children.iter().for_each(|&child| self.write(child));
            self.out.extend(["</", &element.name.local, ">"]);
        }
    }

    /// `root` holds the attributes that take the place of the root's own.
    fn open(&mut self, id: NodeId, root: Option<&str>) {
        let Some(element) = self.document.tree()[id].element_data() else { return };
        self.out.extend(["<", &element.name.local, root.unwrap_or_default()]);
        let mut names = HashSet::from(["xmlns", "style"]);
        names.extend(root.map(|_| ["width", "height"]).into_iter().flatten());
        // `xlink:href` loses its prefix, which SVG 2 allows.
        for attribute in element.attrs().iter().filter(|it| it.name.ns != ns!(xmlns)) {
            let (name, value) = (&*attribute.name.local, &*attribute.value);
            if is_plain_name(name) && names.insert(name) {
                let value = self.substituted(id, value);
                let _ = write!(self.out, r#" {name}="{}""#, encode_double_quoted_attribute(&value));
            }
            match name {
                "id" => drop(self.ids.insert(value)),
                "href" => self.used.extend(value.strip_prefix('#')),
                _ => self
                    .used
                    .extend(value.strip_prefix("url(#").and_then(|it| it.strip_suffix(')'))),
            }
        }
        let own = element.attr(local_name!("style")).unwrap_or_default();
        let style = format!("{own};{}", self.styled(id, element, root.is_some()));
        let _ = write!(
            self.out,
            r#" style="{}">"#,
            encode_double_quoted_attribute(style.trim_start_matches(';'))
        );
    }

    /// An attribute's value. If the whole value is a `var()`, it is resolved against the page's
    /// styles.
    fn substituted(&self, id: NodeId, value: &str) -> String {
        let variable = value.strip_prefix("var(").and_then(|rest| rest.strip_suffix(')'));
        let Some(variable) =
            variable.filter(|_| self.document.tree()[id].primary_styles().is_some())
        else {
            return in_srgb(value);
        };
        let (name, fallback) = variable.split_once(',').unwrap_or((variable, ""));
        let known = name
            .trim()
            .starts_with("--")
            .then(|| self.document.resolved_style_value(id, name.trim()));
        in_srgb(known.as_deref().filter(|it| !it.is_empty()).unwrap_or(fallback).trim())
    }

    /// What the page's styles set on an element, and what the root inherits from the page.
    fn styled(&self, id: NodeId, element: &ElementData, is_root: bool) -> String {
        let node = &self.document.tree()[id];
        let (Some(parent), Some(style)) = (node.parent, node.primary_styles()) else {
            return String::new();
        };
        let declarations = PROPERTIES.iter().filter_map(|&(name, initial)| {
            let value = self.document.resolved_style_value(id, name);
            let is_set = value != self.document.resolved_style_value(parent, name);
            let has_attribute = element.attrs().iter().any(|it| &*it.name.local == name);
            let is_inherited = is_root && !has_attribute && value != initial;
            // Skip `url()` values: they have been made absolute, and would not resolve in the new
            // file.
            ((is_set || is_inherited) && !value.is_empty() && !value.starts_with("url("))
                .then(|| format!("{name}:{};", in_srgb(&value)))
        });
        // Blitz itself hides and fades the root.
        let opacity = style.get_effects().opacity;
        let is_hidden = style.clone_display().is_none() && DRAWN.contains(&&*element.name.local);
        let own = [
            (opacity < 1.0 && !is_root).then(|| format!("opacity:{opacity};")),
            is_hidden.then(|| "display:none;".to_owned()),
        ];
        declarations.chain(own.into_iter().flatten()).collect()
    }
}

/// The decoder knows none of the newer colour spaces.
fn in_srgb(value: &str) -> String {
    let is_newer =
        ["oklch(", "oklab(", "lab(", "lch(", "color("].iter().any(|it| value.starts_with(it));
    match parse_color(value).ok().filter(|_| is_newer) {
        Some(colour) => colour.to_alpha_color::<Srgb>().to_rgba8().to_string(),
        None => value.replace("currentcolor", "currentColor"),
    }
}

/// HTML allows names that would make XML malformed, such as `@click` and `x:y`.
fn is_plain_name(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
}
