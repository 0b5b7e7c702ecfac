//! Takes out of a tree what Blitz would panic on or overflow its stack with.
//!
//! Blitz acts on a node when it enters the document, so every change to the DOM comes here first.

use std::iter::successors;

use blitz_dom::{BaseDocument, BoundingRect, LocalName, Node, NodeId, QualName, local_name, ns};
use cssparser::{Parser, Token};
use peniko::kurbo::{Rect, Vec2};
use style::values::specified::box_::DisplayInside;
use url::Url;

use crate::sink::node;

/// The deepest nesting of elements in a page, those of its iframes included. It is Chromium's
/// limit. In a debug build a level of grid layout takes over 20 KiB of the 8 MiB stack, so the
/// limit there is half.
pub const MAX_DEPTH: usize = if cfg!(debug_assertions) { 256 } else { 512 };

/// Makes a tree that is outside the document safe to put in it, with at most `depth` levels of
/// elements, `root` included. Those below move up, in order, and are left without children.
pub fn admit(document: &mut BaseDocument, root: NodeId, depth: usize) {
    let base = document.base_url().clone();
    let mut unseen = vec![(root, depth)];
    while let Some((id, depth)) = unseen.pop() {
        if depth <= 2 {
            flatten(document, id);
        }
        let Some(element) = node(document, id).element_data_mut() else { continue };
        let tag = element.name.local.clone();
        element.attrs.retain(|it| allows_attribute(&base, &tag, &it.name.local, &it.value));
        if tag == local_name!("style") {
            admit_style(document, id, &base);
        }
        let children = &document.tree()[id].children;
        unseen.extend(children.iter().map(|&child| (child, depth.saturating_sub(1))));
    }
}

/// Whether an element in the document may have this attribute.
pub fn allows_attribute(base: &Url, tag: &LocalName, name: &LocalName, value: &str) -> bool {
    match (tag, name) {
        (&local_name!("img"), &local_name!("src"))
        | (&local_name!("link"), &local_name!("href")) => base.join(value).is_ok(),
        // Blitz would read a number here as the id of a source of pixels.
        (&local_name!("canvas"), &local_name!("src")) => false,
        // Blitz slices this at byte offsets, which panics inside a multi-byte character.
        (_, &local_name!("bgcolor")) => value.is_ascii(),
        // Blitz counts columns in 16 bits.
        (_, &local_name!("colspan")) | (&local_name!("col"), &local_name!("span")) => {
            !matches!(value.parse::<u16>(), Ok(0 | 1001..))
        }
        _ => true,
    }
}

/// Disables the `@import`s in `css` that Blitz would panic on. Returns `None` if there are none.
pub fn mend_style(base: &Url, css: &str) -> Option<String> {
    let mut mended = None;
    // Blitz decodes entities first, and what that uncovers it would decode again.
    while let Some(shorter) = without_bad_imports(
        base,
        &html_escape::decode_html_entities(mended.as_deref().unwrap_or(css)),
    ) {
        mended = Some(shorter);
    }
    mended
}

/// Styles the document at the time `clock`, and overrules what Blitz would panic on in layout: a
/// replaced element that displays as a table.
pub fn before_layout(document: &mut BaseDocument, clock: f64) {
    const REPLACED: &[&str] = &["canvas", "embed", "iframe", "img", "svg", "video"];
    if document.try_root_element().is_none() {
        return;
    }
    // Called for its side effect: Blitz picks up a new viewport.
    document.stylist_device();
    document.resolve_stylist(clock);
    let is_table = |node: &Node| {
        node.element_data().is_some_and(|element| REPLACED.contains(&&*element.name.local))
            && node.flags.is_in_document()
            && node
                .primary_styles()
                .is_some_and(|it| it.clone_display().inside() == DisplayInside::Table)
    };
    let tables = document.tree().iter().filter(|(_, node)| is_table(node)).map(|(id, _)| id);
    let tables = Vec::from_iter(tables);
    for &id in &tables {
        let own = document.tree()[id].attr(local_name!("style")).unwrap_or_default();
        let css =
            document.style_attr_set_property(own, "display", "block", true).unwrap_or_default();
        document.mutate().set_attribute(id, QualName::new(None, ns!(), local_name!("style")), &css);
    }
    if !tables.is_empty() {
        document.resolve_stylist(clock);
    }
}

/// Whether Blitz can work out where a node is. One that has lost its box may still point at boxes
/// that are gone.
pub fn has_place(document: &BaseDocument, id: NodeId) -> bool {
    let leads_to_top = |up: fn(&Node) -> Option<NodeId>| {
        let chain = successors(document.get_node(id), |&node| document.get_node(up(node)?));
        // Each level of elements can add a few anonymous boxes.
        chain.take(4 * MAX_DEPTH).last().is_some_and(|top| up(top).is_none())
    };
    leads_to_top(Node::containing_block) && leads_to_top(|node| node.layout_parent.get())
}

/// Where a node is in the viewport, if it is shown.
pub fn bounds(document: &BaseDocument, id: NodeId) -> Option<BoundingRect> {
    let node = document.get_node(id).filter(|node| node.has_boxes())?;
    node.primary_styles().filter(|_| has_place(document, id))?;
    document.get_client_bounding_rect(id)
}

/// Where an area of an element is once the element and those around it are transformed.
pub fn transformed(document: &BaseDocument, element: NodeId, mut area: Rect) -> Rect {
    for node in successors(document.get_node(element), |node| document.get_node(node.parent?)) {
        if node.has_boxes()
            && let Some(transform) = node.transform()
            && let Some(own) = bounds(document, node.id)
        {
            let corner = Vec2::new(own.x, own.y);
            area = transform.transform_rect_bbox(area - corner) + corner;
        }
    }
    area
}

fn admit_style(document: &mut BaseDocument, id: NodeId, base: &Url) {
    // Markup in a `<style>`, which SVG and XHTML allow, could be too deep to read the text of.
    flatten(document, id);
    if let Some(css) = mend_style(base, &document.tree()[id].text_content()) {
        let text = document.create_text_node(&css);
        node(document, text).parent = Some(id);
        for old in std::mem::replace(&mut node(document, id).children, [text].into()) {
            node(document, old).parent = None;
        }
    }
}

/// Makes all the elements beneath a node its children. One that holds only text keeps it.
fn flatten(document: &mut BaseDocument, id: NodeId) {
    let mut unseen: Vec<_> = std::mem::take(&mut node(document, id).children).into();
    unseen.reverse();
    while let Some(descendant) = unseen.pop() {
        node(document, id).children.push(descendant);
        let tree = document.tree();
        let is_leaf = tree[descendant].children.iter().all(|&child| !tree[child].is_element());
        let descendant = node(document, descendant);
        descendant.parent = Some(id);
        if !is_leaf {
            unseen.extend(std::mem::take(&mut descendant.children).into_iter().rev());
        }
    }
}

/// Turns each `@import` whose URL does not resolve into an unknown rule.
fn without_bad_imports(base: &Url, css: &str) -> Option<String> {
    let (mut parser, mut kept, mut rest) = (Parser::new(css), String::new(), 0);
    loop {
        let start = parser.position().byte_index();
        match parser.next_including_whitespace_and_comments() {
            Ok(Token::AtKeyword(name)) if name.eq_ignore_ascii_case("import") => {
                let end = parser.position().byte_index();
                let url = parser.try_parse(Parser::expect_url_or_string);
                if !url.is_ok_and(|url| !url.is_empty() && base.join(&url).is_ok()) {
                    kept.extend([&css[rest..start], "@x "]);
                    rest = end;
                }
            }
            // Left unread, a block would count as part of the next token.
            Ok(
                Token::CurlyBracketBlock
                | Token::SquareBracketBlock
                | Token::ParenthesisBlock
                | Token::Function(_),
            ) => drop(parser.parse_nested_block(|_| Ok::<_, cssparser::ParseError<()>>(()))),
            Ok(_) => {}
            Err(_) => return (rest > 0).then(|| kept + &css[rest..]),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_imports_that_do_not_resolve_are_taken_out() {
        let mend = |css| mend_style(&"http://a/".parse().unwrap(), css);
        assert_eq!(mend("@import 'b.css'; a{content:'@import \"//[\"'}"), None);
        assert_eq!(mend("a{}@IMPORT/**/'';b{}").unwrap(), "a{}@x /**/'';b{}");
        assert_eq!(mend(r"@\69mport url(//[);").unwrap(), "@x  url(//[);");
        assert_eq!(mend("&#64;import '//[';&amp;#64;import '';").unwrap(), "@x  '//[';@x  '';");
    }
}
