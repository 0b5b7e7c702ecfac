//! The links of a PDF. Each leads to the web, to a mail address or to a place in the document.

use std::collections::HashMap;
use std::rc::Rc;

use blitz_dom::{BaseDocument, Node, NodeId, local_name};
use parley::PositionedLayoutItem;
use peniko::kurbo::Rect;
use url::{Position, Url};

use super::boxes::PlacedBox;
use crate::mends::lineage;
use crate::page::find_fragment;

/// Bytes in a link's URL. It is written again for each line that the link takes.
const MAX_URL: usize = 8 << 10;

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Target {
    Url(Rc<str>),
    /// How far down the page.
    Place(f64),
}

/// The area of each link, or of each line of it. `url` is the document's own.
pub(crate) fn find(document: &BaseDocument, url: &Url) -> Vec<(Rect, Target)> {
    let (mut found, mut targets) = (Vec::<(Rect, Target)>::new(), HashMap::new());
    let mut add = |area: Rect, href: Option<&str>| {
        let Some(href) = href.filter(|_| !area.is_zero_area()) else { return };
        let known = targets.entry(href.to_owned()).or_insert_with(|| target(document, url, href));
        match (found.last_mut(), known.clone()) {
            (Some((last, of_last)), Some(target))
                if *of_last == target && last.y0 == area.y0 && last.inset(1.0).overlaps(area) =>
            {
                *last = last.union(area);
            }
            (_, target) => found.extend(target.map(|it| (area, it))),
        }
    };
    let mut unseen = Vec::from_iter(PlacedBox::root(document).map(|it| (it, None)));
    while let Some((placed, outer)) = unseen.pop() {
        let own = link_around(placed.node, outer);
        add(placed.area(), own);
        for (line, _) in placed.lines().filter(|_| own.is_none()) {
            for item in line.items() {
                let PositionedLayoutItem::GlyphRun(run) = item else { continue };
                let span = document.get_node(run.style().brush.id);
                if let href @ Some(_) = span.and_then(|it| link_around(it, Some(placed.node.id))) {
                    add(
                        placed.part_of_line(&line, run.offset(), run.offset() + run.advance()),
                        href,
                    );
                }
            }
        }
        unseen.extend(placed.children().into_iter().rev().map(|it| (it, Some(placed.node.id))));
    }
    found
}

/// The `href` of the nearest link from `node` up, short of `outer`.
fn link_around(node: &Node, outer: Option<NodeId>) -> Option<&str> {
    let mut around = lineage(node).take_while(|it| Some(it.id) != outer);
    around.find_map(|it| {
        it.attr(local_name!("href")).filter(|_| it.data.is_element_with_tag_name(&local_name!("a")))
    })
}

fn target(document: &BaseDocument, own: &Url, href: &str) -> Option<Target> {
    // `about:blank` is no base for a URL, yet its own fragments lead somewhere.
    let url = if href.starts_with('#') { own.join(href) } else { document.base_url().join(href) };
    let url = url.ok()?;
    if let Some(fragment) = url.fragment()
        && url[..Position::AfterQuery] == own[..Position::AfterQuery]
    {
        return Some(Target::Place(find_fragment(document, fragment)?.y.into()));
    }
    let is_allowed = matches!(url.scheme(), "http" | "https" | "mailto");
    (is_allowed && url.as_str().len() <= MAX_URL).then(|| Target::Url(url.as_str().into()))
}
