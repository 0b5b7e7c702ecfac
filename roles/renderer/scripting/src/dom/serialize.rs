//! Writes nodes as HTML. Blitz's own writer gives `<p />`, which reads back as an open tag.

use blitz_dom::{BaseDocument, Node, NodeData, NodeId, ns};
use markup::guard::MAX_DEPTH;

use super::Dom;
use super::attributes::written;
use super::tree::too_deep;
use crate::natives::Refusal;
use crate::watchdog::Overrun;

/// Bytes of HTML in one string. It is built outside the script's heap.
const MAX_HTML: usize = 64 << 20;

const VOID: &[&str] = &[
    "area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track",
    "wbr",
];

const RAW: &[&str] =
    &["iframe", "noembed", "noframes", "noscript", "plaintext", "script", "style", "xmp"];

impl Dom {
    pub(crate) fn html(&self, id: NodeId, is_outer: bool) -> Result<String, Refusal> {
        let document = &*self.document();
        let (mut writer, node) = (Writer { document, html: String::new() }, &document.tree()[id]);
        if is_outer { writer.node(node, false, 0) } else { writer.content(node, 0) }?;
        Ok(writer.html)
    }
}

fn is_among(node: &Node, tags: &[&str]) -> bool {
    node.element_data().is_some_and(|it| it.name.ns == ns!(html) && tags.contains(&&*it.name.local))
}

struct Writer<'a> {
    document: &'a BaseDocument,
    html: String,
}

impl Writer<'_> {
    fn node(&mut self, node: &Node, is_raw: bool, depth: usize) -> Result<(), Refusal> {
        match &node.data {
            NodeData::Text(text) if is_raw => self.html += &text.content,
            NodeData::Text(text) => self.escape(&text.content, false),
            NodeData::Comment { contents } => self.html.extend(["<!--", contents, "-->"]),
            NodeData::Element(element) => {
                let tag = &*element.name.local;
                self.html.extend(["<", tag]);
                for attribute in element.attrs().iter().filter(|it| !markup::is_mark(it)) {
                    self.html.extend([" ", &written(&attribute.name), "=\""]);
                    self.escape(&attribute.value, true);
                    self.html += "\"";
                }
                self.html += ">";
                if !is_among(node, VOID) {
                    self.content(node, depth + 1)?;
                    self.html.extend(["</", tag, ">"]);
                }
            }
            _ => {}
        }
        if self.html.len() > MAX_HTML { Err(Refusal::Stopped(Overrun::Heap)) } else { Ok(()) }
    }

    fn content(&mut self, node: &Node, depth: usize) -> Result<(), Refusal> {
        // Templates can nest, and even hold themselves.
        if depth > MAX_DEPTH {
            return Err(too_deep());
        }
        let tree = self.document.tree();
        let content = node.element_data().and_then(|element| element.template_contents);
        let children = &content.map_or(node, |content| &tree[content]).children;
        children.iter().try_for_each(|&child| self.node(&tree[child], is_among(node, RAW), depth))
    }

    fn escape(&mut self, text: &str, is_attribute: bool) {
        for character in text.chars() {
            match character {
                '&' => self.html += "&amp;",
                '<' => self.html += "&lt;",
                '>' => self.html += "&gt;",
                '\u{a0}' => self.html += "&nbsp;",
                '"' if is_attribute => self.html += "&quot;",
                other => self.html.push(other),
            }
        }
    }
}
