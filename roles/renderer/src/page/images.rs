//! Gives `<img>`, inline `<svg>` and backgrounds their pictures.

use std::collections::HashSet;

use blitz_dom::node::{ImageData, SpecialElementData, Status};
use blitz_dom::{BaseDocument, ElementData, Node, NodeId, local_name};
use contracts::Size;
use style::selector_parser::RestyleDamage;

use super::frame::{Frame, all_elements};
use super::pictures::{PictureId, Pictures};
use super::{Outbox, svg};

/// A document's elements that show a picture.
#[derive(Default)]
pub(super) struct Images {
    linked: Vec<(NodeId, PictureId)>,
    inline: Vec<NodeId>,
    widened: HashSet<NodeId>,
}

impl Frame {
    pub(super) fn find_images(&mut self, pictures: &mut Pictures, outbox: &mut Outbox) {
        let document = self.document.borrow();
        self.images = Images::default();
        for (id, element) in all_elements(&document) {
            match element.name.local {
                local_name!("img") => {
                    let url = source(element).and_then(|it| document.base_url().join(it).ok());
                    let picture = url.map_or(PictureId::NONE, |url| pictures.at(&url, outbox));
                    self.images.linked.push((id, picture));
                }
                local_name!("svg") => self.images.inline.push(id),
                _ => {}
            }
        }
    }

    /// Gives each element its natural size, and says whether any has changed.
    pub(super) fn size_images(&self, pictures: &Pictures) -> bool {
        let (document, mut has_moved) = (&mut *self.document.borrow_mut(), false);
        for &(id, picture) in &self.images.linked {
            has_moved |= show(document, id, pictures.stand_in(picture));
        }
        for &id in &self.images.inline {
            let Some(element) = document.get_node(id).and_then(Node::element_data) else {
                continue;
            };
            let shown =
                element.raster_image_data().and_then(|it| PictureId::behind(it.data.data()));
            let stand_in = shown.unwrap_or(PictureId::NONE).stand_in(svg::natural_size(element));
            has_moved |= show(document, id, Some(stand_in));
        }
        has_moved
    }

    /// Lets each `<svg>` that has proportions but no size fill its line, and says whether any did.
    pub(super) fn widen_svgs(&mut self) -> bool {
        let (document, before) = (&mut *self.document.borrow_mut(), self.images.widened.len());
        for &id in &self.images.inline {
            if document.get_node(id).is_some_and(svg::is_unsized) && self.images.widened.insert(id)
            {
                document.set_style_property(id, "width", "100%");
            }
        }
        self.images.widened.len() > before
    }

    /// Has each SVG drawn at the size that it is laid out in.
    pub(super) fn draw_svgs(&self, pictures: &mut Pictures, outbox: &mut Outbox) {
        let document = &mut *self.document.borrow_mut();
        for &(id, picture) in &self.images.linked {
            if let Some(size) = content_size(document, id) {
                pictures.sharpen(picture, size, outbox);
            }
        }
        for &id in &self.images.inline {
            let Some(size) = content_size(document, id) else { continue };
            let picture = pictures.drawn(&svg::serialize(document, id, size), size, outbox);
            let natural = document.tree()[id].element_data().map(svg::natural_size);
            show(document, id, natural.map(|natural| picture.stand_in(natural)));
        }
    }

    /// Asks for backgrounds and masks, and puts in those that have come. They move nothing.
    pub(super) fn find_backgrounds(&self, pictures: &mut Pictures, outbox: &mut Outbox) {
        let document = &mut *self.document.borrow_mut();
        let has_layers = |node: &Node| {
            node.element_data().is_some_and(|element| {
                element.background_images.iter().chain(&element.mask_images).any(Option::is_some)
            }) && node.primary_styles().is_some_and(|styles| !styles.clone_display().is_none())
        };
        let nodes = document.tree().iter().filter(|(_, node)| has_layers(node));
        for id in nodes.map(|(id, _)| id).collect::<Vec<_>>() {
            let Some(element) = element_mut(document, id) else { continue };
            let layers = element.background_images.iter_mut().chain(&mut element.mask_images);
            for layer in layers.flatten().filter(|layer| layer.status != Status::Ok) {
                let picture = pictures.at(&layer.url, outbox);
                if let Some(stand_in) = pictures.stand_in(picture) {
                    (layer.status, layer.image) = (Status::Ok, stand_in);
                }
            }
        }
    }
}

/// The `src`, or else the first candidate in `srcset`.
fn source(image: &ElementData) -> Option<&str> {
    let candidate = || image.attr(local_name!("srcset"))?.split_ascii_whitespace().next();
    let source = image.attr(local_name!("src")).filter(|source| !source.trim().is_empty());
    source.or_else(|| Some(candidate()?.trim_end_matches(',')))
}

fn element_mut(document: &mut BaseDocument, id: NodeId) -> Option<&mut ElementData> {
    document.get_node_mut(id)?.element_data_mut()
}

/// `None` if nothing of it can be seen.
fn content_size(document: &BaseDocument, id: NodeId) -> Option<Size> {
    let layout = document.get_node(id)?.final_layout();
    Size::new(layout.content_box_width().round() as u32, layout.content_box_height().round() as u32)
        .ok()
}

/// Says whether the element's natural size has changed.
fn show(document: &mut BaseDocument, id: NodeId, stand_in: Option<ImageData>) -> bool {
    let natural =
        |element: &ElementData| element.raster_image_data().map(|it| (it.width, it.height));
    let Some(element) = element_mut(document, id) else { return false };
    let before = natural(element);
    element.special_data =
        stand_in.map_or(SpecialElementData::None, |it| SpecialElementData::Image(it.into()));
    let has_moved = natural(element) != before;
    if let Some(node) = document.get_node_mut(id).filter(|_| has_moved) {
        node.clear_layout_cache();
        node.insert_damage(RestyleDamage::reconstruct());
    }
    has_moved
}
