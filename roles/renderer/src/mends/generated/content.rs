//! `content: url()` in `::before` and `::after`, which Blitz leaves empty. Each gets an `<img>`
//! that is no part of the DOM, and that Blitz drops with the pseudo-element.

use blitz_dom::{BaseDocument, ElementData, Node, NodeData, NodeId, QualName, local_name, ns};
use style::properties::StyleBuilder;
use style::selector_parser::RestyleDamage;
use style::values::computed::{Content, ContentItem, Image};
use url::Url;

use crate::mends::edits::set_style;

/// The images in a laid-out document's pseudo-elements, each with its source. An image that is no
/// longer wanted has none.
pub(crate) fn generated_images(document: &mut BaseDocument) -> Vec<(NodeId, Option<Url>)> {
    let found = document.tree().iter().filter(|(_, node)| node.is_anonymous());
    let found = found.map(|(id, node)| (id, image_in(node), source(node)));
    let found = found.filter(|(_, image, source)| image.is_some() || source.is_some());
    let images = Vec::from_iter(found).into_iter().map(|(pseudo, image, source)| {
        let image = image.unwrap_or_else(|| add_image(document, pseudo));
        // Blitz resets this only outside anonymous boxes, and misses any change while it is set.
        document.tree()[image].unset_damaged_descendants();
        (image, source)
    });
    images.collect()
}

/// `None` unless its `content` is one image.
fn source(pseudo: &Node) -> Option<Url> {
    let style = pseudo.primary_styles()?;
    let Content::Items(content) = &style.get_counters().content else { return None };
    match &content.items[..content.alt_start] {
        [ContentItem::Image(Image::Url(source))] => source.url().map(|url| Url::clone(url)),
        _ => None,
    }
}

fn image_in(pseudo: &Node) -> Option<NodeId> {
    pseudo.primary_styles()?.pseudo().filter(|it| it.is_before_or_after())?;
    pseudo.children.iter().copied().find(|&id| pseudo.with(id).is_anonymous())
}

fn add_image(document: &mut BaseDocument, pseudo: NodeId) -> NodeId {
    let name = QualName::new(None, ns!(html), local_name!("img"));
    let image =
        document.create_node(NodeData::AnonymousBlock(ElementData::new(name, vec![]).into()));
    let style = StyleBuilder::for_inheritance(document.stylist_device(), None, None, None).build();
    set_style(document, image, style);
    if let Some(image) = document.get_node_mut(image) {
        image.parent = Some(pseudo);
    }
    if let Some(pseudo) = document.get_node_mut(pseudo) {
        pseudo.children.push(image);
        pseudo.insert_damage(RestyleDamage::reconstruct());
    }
    image
}
