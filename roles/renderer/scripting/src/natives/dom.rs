//! The tree, attributes, selectors and styles.

use std::cell::RefMut;
use std::rc::Rc;

use blitz_dom::traversal::TreeTraverser;
use blitz_dom::{Node, NodeData, NodeId, SelectorList};
use markup::guard;
use peniko::kurbo::Rect;
use rquickjs::Object;
use rquickjs::convert::List;

use super::sheets::is_property;
use super::{Refusal, Text, define};
use crate::dom::{Dom, Handle, is_fragment};
use crate::page::Page;

/// Bytes in a selector. Matching recurses once for each combinator.
const MAX_SELECTOR: usize = 4 << 10;

/// Ids that become globals. Each adds to the time that scripts take to start.
const MAX_NAMED: usize = 256;

pub(super) fn define<'js>(native: &Object<'js>, page: &Rc<Page>) -> rquickjs::Result<()> {
    reading(native, page)?;
    changing(native, page)?;
    styling(native, page)
}

fn reading<'js>(native: &Object<'js>, page: &Rc<Page>) -> rquickjs::Result<()> {
    define!(native, ctx, page, {
        fn version() {
            page.dom.borrow().version
        }
        fn document() {
            find(&page, |dom| Ok(Some(dom.document().root_node().id)))?
        }
        fn describe(node: Handle) {
            List(describe(&*page.dom.borrow().node(node)?))
        }
        fn isConnected(node: Handle) {
            page.dom.borrow().node(node)?.flags.is_in_document()
        }
        fn parent(node: Handle) {
            find(&page, |dom| Ok(dom.node(node)?.parent))?
        }
        fn children(node: Handle, elements: bool) {
            find_all(&page, |dom| {
                let node = dom.node(node)?;
                Ok(among(&node, &node.children, elements).collect())
            })?
        }
        fn edge(node: Handle, is_first: bool, elements: bool) {
            find(&page, |dom| {
                let node = dom.node(node)?;
                let mut children = among(&node, &node.children, elements);
                Ok(if is_first { children.next() } else { children.next_back() })
            })?
        }
        fn sibling(node: Handle, is_next: bool, elements: bool) {
            find(&page, |dom| Ok(sibling(&*dom.node(node)?, is_next, elements)))?
        }
        fn precedes(node: Handle, sibling: Handle) {
            let dom = page.dom.borrow();
            dom.node(node)?.child_index() < dom.node(sibling)?.child_index()
        }
        fn content(template: Handle) {
            let dom = &mut *page.dom.borrow_mut();
            let content = dom.content(dom.element(template)?);
            dom.expose(content)
        }
        fn text(node: Handle) {
            let dom = page.dom.borrow();
            let node = dom.node(node)?;
            match &node.data {
                NodeData::Comment { contents } => contents.clone(),
                _ => node.text_content(),
            }
        }
        fn html(element: Handle, is_outer: bool) {
            let dom = page.dom.borrow();
            dom.html(dom.element(element)?, is_outer)?
        }
        fn attribute(element: Handle, name: Text) {
            let dom = page.dom.borrow();
            dom.attribute(dom.element(element)?, &name)
        }
        fn attributeNames(element: Handle) {
            let dom = page.dom.borrow();
            dom.attribute_names(dom.element(element)?)
        }

        fn ids() {
            let dom = page.dom.borrow();
            let document = dom.document();
            let ids = TreeTraverser::new(&document)
                .filter_map(|node| document.tree()[node].element_data()?.id.as_deref());
            Vec::from_iter(ids.take(MAX_NAMED).map(str::to_owned))
        }
        fn byId(id: Text) {
            find(&page, |dom| Ok(dom.document().get_element_by_id(&id)))?
        }
        fn query(scope: Handle, selector: Text, wants_all: bool) {
            find_all(&page, |dom| {
                Ok(dom.query(dom.id(scope)?, &parse(&page, dom, &selector)?, wants_all))
            })?
        }
        fn closest(element: Handle, selector: Text, climbs: bool) {
            find(&page, |dom| {
                let (node, list) = (dom.node(element)?, parse(&page, dom, &selector)?);
                Ok(match climbs {
                    true => node.closest_raw(&list).filter(|&id| !is_fragment(node.with(id))),
                    false => node.matches_selector_raw(&list).then_some(node.id),
                })
            })?
        }
    });
    Ok(())
}

fn changing<'js>(native: &Object<'js>, page: &Rc<Page>) -> rquickjs::Result<()> {
    define!(native, ctx, page, {
        fn createElement(space: Text, tag: Text) {
            make(&page, |dom| dom.create_element(&space, &tag))?
        }
        fn createText(text: Text, is_comment: bool) {
            make(&page, |dom| dom.create_text(&text, is_comment))?
        }
        fn createFragment() {
            make(&page, Dom::create_fragment)?
        }
        fn clone(node: Handle, is_deep: bool) {
            make(&page, |dom| dom.clone_node(dom.id(node)?, is_deep))?
        }
        fn parse(context: Handle, html: Text) {
            make(&page, |dom| dom.parse(dom.element(context)?, &html, &page.watchdog))?
        }
        fn insert(parent: Handle, node: Handle, anchor: Option<Handle>) {
            let dom = &mut *page.dom.borrow_mut();
            dom.insert(dom.id(parent)?, dom.id(node)?, anchor.map(|it| dom.id(it)).transpose()?)?
        }
        fn remove(node: Handle) {
            let dom = &mut *page.dom.borrow_mut();
            dom.remove(dom.id(node)?)?
        }
        fn setText(node: Handle, text: Text) {
            let dom = &mut *tidied(&page);
            dom.set_text(dom.id(node)?, &text)?
        }
        fn setHtml(context: Handle, holder: Handle, html: Text) {
            let dom = &mut *tidied(&page);
            let fragment = dom.parse(dom.element(context)?, &html, &page.watchdog)?;
            dom.fill(dom.element(holder)?, fragment)?
        }
        fn setAttribute(element: Handle, name: Text, value: Text) {
            let dom = &mut *page.dom.borrow_mut();
            dom.set_attribute(dom.element(element)?, &name, &value)?
        }
        fn removeAttribute(element: Handle, name: Text) {
            let dom = &mut *page.dom.borrow_mut();
            dom.remove_attribute(dom.element(element)?, &name)
        }
    });
    Ok(())
}

fn styling<'js>(native: &Object<'js>, page: &Rc<Page>) -> rquickjs::Result<()> {
    define!(native, ctx, page, {
        fn computedStyle(element: Handle, property: Text) {
            lay_out(&page);
            let dom = page.dom.borrow();
            let element = dom.element(element)?;
            is_property(&property).then(|| computed(&dom, element, &property))
        }
        fn rectangle(element: Handle) {
            lay_out(&page);
            let dom = page.dom.borrow();
            let area = guard::bounds(&dom.document(), dom.element(element)?);
            area.map_or(vec![0.0; 4], |area| vec![area.x, area.y, area.width, area.height])
        }
        fn transformed(element: Handle, x: f64, y: f64, width: f64, height: f64) {
            let dom = page.dom.borrow();
            let area = Rect::from_origin_size((x, y), (width, height));
            let area = guard::transformed(&dom.document(), dom.element(element)?, area);
            vec![area.x0, area.y0, area.width(), area.height()]
        }
        fn rectangles(element: Handle) {
            lay_out(&page);
            let dom = page.dom.borrow();
            let (document, element) = (dom.document(), dom.element(element)?);
            let areas =
                guard::bounds(&document, element).map(|_| document.node_client_rects(element));
            Vec::from_iter(
                areas.into_iter().flatten().map(|it| vec![it.x, it.y, it.width, it.height]),
            )
        }
        fn extents(element: Handle) {
            lay_out(&page);
            let dom = page.dom.borrow();
            let node = dom.node(element)?;
            let sides =
                [Node::client_width, Node::client_height, Node::scroll_width, Node::scroll_height];
            let is_shown = guard::bounds(&dom.document(), dom.element(element)?).is_some();
            Vec::from(sides.map(|side| if is_shown { side(&node).round() } else { 0.0 }))
        }
        fn scroll() {
            let scroll = page.dom.borrow().document().viewport_scroll();
            List((scroll.x, scroll.y))
        }
        fn matchesMedia(query: Text) {
            let query = page.host.borrow_mut().restate_media(&query);
            page.dom.borrow().matches_media(&query)
        }
        fn parseCssTransform(list: Text) {
            let matrix = blitz_dom::parse_transform_matrix(&list);
            matrix.map(|(entries, is_2d)| List((Vec::from(entries), is_2d)))
        }
        fn viewport() {
            List(page.dom.borrow().document().viewport().window_size)
        }
    });
    Ok(())
}

pub(crate) fn lay_out(page: &Page) {
    let version = page.dom.borrow().version;
    if page.turn.borrow_mut().laid_out.replace(version) != Some(version) {
        page.order_sheets();
        page.host.borrow_mut().lay_out();
        page.dom.borrow_mut().collect_garbage();
    }
}

fn computed(dom: &Dom, element: NodeId, property: &str) -> String {
    let document = dom.document();
    let node = &document.tree()[element];
    // Blitz styles an element in a hidden tree on demand.
    let is_known = node.primary_styles().is_none()
        || !node.has_boxes()
        || guard::has_place(&document, element);
    if is_known { document.resolved_style_value(element, property) } else { String::new() }
}

/// The document, before a change that leaves garbage.
fn tidied(page: &Page) -> RefMut<'_, Dom> {
    if page.dom.borrow().has_much_garbage() {
        lay_out(page);
    }
    page.dom.borrow_mut()
}

fn make(
    page: &Page,
    create: impl FnOnce(&mut Dom) -> Result<NodeId, Refusal>,
) -> Result<Handle, Refusal> {
    let dom = &mut *page.dom.borrow_mut();
    create(dom).map(|node| dom.expose(node))
}

fn find(
    page: &Page,
    search: impl FnOnce(&Dom) -> Result<Option<NodeId>, Refusal>,
) -> Result<Option<Handle>, Refusal> {
    let dom = &mut *page.dom.borrow_mut();
    Ok(search(dom)?.map(|node| dom.expose(node)))
}

fn find_all(
    page: &Page,
    search: impl FnOnce(&Dom) -> Result<Vec<NodeId>, Refusal>,
) -> Result<Vec<Handle>, Refusal> {
    let dom = &mut *page.dom.borrow_mut();
    Ok(search(dom)?.into_iter().map(|node| dom.expose(node)).collect())
}

/// A node's `nodeType`, and an element's tag and namespace.
fn describe(node: &Node) -> (u8, String, String) {
    let kind = match &node.data {
        _ if is_fragment(node) => 11,
        NodeData::Element(it) => return (1, it.name.local.to_string(), it.name.ns.to_string()),
        NodeData::Text(_) => 3,
        NodeData::Comment { .. } => 8,
        _ => 9,
    };
    (kind, String::new(), String::new())
}

fn among(
    neighbour: &Node,
    ids: &[NodeId],
    only_elements: bool,
) -> impl DoubleEndedIterator<Item = NodeId> {
    ids.iter().copied().filter(move |&id| !only_elements || neighbour.with(id).is_element())
}

fn sibling(node: &Node, is_next: bool, only_elements: bool) -> Option<NodeId> {
    let (siblings, index) = (&node.with(node.parent?).children, node.child_index()?);
    match is_next {
        true => among(node, &siblings[index + 1..], only_elements).next(),
        false => among(node, &siblings[..index], only_elements).next_back(),
    }
}

fn parse(page: &Page, dom: &Dom, selector: &str) -> Result<SelectorList, Refusal> {
    let refusal = || Refusal::Dom("SyntaxError", format!("`{selector}` is not a selector"));
    if selector.len() > MAX_SELECTOR {
        return Err(refusal());
    }
    let restated = page.host.borrow_mut().restate_selectors(selector);
    let list = dom.document().try_parse_selector_list(restated.as_deref().unwrap_or(selector));
    // Libraries try selectors of their own, such as `:visible`, and expect the error.
    if restated.is_none() && list.is_ok() {
        page.report_unsupported(&format!("`{selector:.60}` in a script"));
    }
    list.map_err(|_| refusal())
}
