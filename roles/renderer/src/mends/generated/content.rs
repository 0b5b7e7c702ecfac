//! `content: url()` in `::before` and `::after`, which Blitz leaves empty. Each gets an `<img>`
//! that is no part of the DOM, and that Blitz drops with the pseudo-element.

use blitz_dom::{BaseDocument, ElementData, Node, NodeData, NodeId, QualName, local_name, ns};
use style::properties::{ComputedValues, StyleBuilder};
use style::selector_parser::RestyleDamage;
use style::values::computed::{ContentItem, Image};
use url::Url;

use super::pseudos;
use crate::mends::edits::set_style;
use crate::mends::{TemporaryEdits, any_pseudo, content_items};

/// Makes a styled document's pseudo-elements that show an image, and returns whether it has any. A
/// layout would make them too, and would have to be done again once their images have come.
pub(crate) fn generate_early(document: &mut BaseDocument) -> bool {
    let found = document.tree().iter().filter(|(_, node)| {
        node.flags.is_in_document() && any_pseudo(node, |style| source(style).is_some())
    });
    let found = Vec::from_iter(found.map(|(id, _)| id));
    let has_any = !found.is_empty();
    if has_any {
        pseudos::build(&mut TemporaryEdits::for_known_nodes(document), found);
    }
    has_any
}

/// The images in a document's pseudo-elements, each with its source. An image that is no longer
/// wanted has none.
pub(crate) fn generated_images(document: &mut BaseDocument) -> Vec<(NodeId, Option<Url>)> {
    let found = document.tree().iter().filter(|(_, node)| node.is_anonymous());
    let source = |pseudo: &Node| source(&*pseudo.primary_styles()?).cloned();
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
fn source(style: &ComputedValues) -> Option<&Url> {
    match content_items(style) {
        [ContentItem::Image(Image::Url(source))] => source.url().map(|url| &**url),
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
