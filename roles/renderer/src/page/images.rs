//! Gives `<img>`, inline `<svg>` and backgrounds their pictures.

use std::collections::{BTreeSet, HashMap, HashSet};

use blitz_dom::node::{ImageData, SpecialElementData, Status};
use blitz_dom::{BaseDocument, ElementData, Node, NodeId, local_name};
use contracts::{Scale, Size};
use scripting::Resource;
use style::selector_parser::RestyleDamage;
use style::values::computed::background::{BackgroundRepeat, BackgroundSize};
use style::values::computed::{Length, NonNegativeLengthPercentageOrAuto};
use style::values::specified::background::BackgroundRepeatKeyword::Space;

use super::frame::HtmlFrame;
use super::pictures::{PictureId, Pictures};
use super::{Outbox, sources, svg};

/// Copies of an image in one box that repeats it with `space`. Blitz draws each on its own.
const MAX_SPACED: f32 = 16_384.0;

/// Events that one `<img>` fires. A handler that sets its source again would never end.
const MAX_EVENTS: u16 = 1000;

/// Failures in a row, after which only a success is an event.
const MAX_FAILURES: u8 = 8;

/// The `load` and `error` events that one `<img>` has fired.
#[derive(Default)]
struct Announced {
    picture: Option<PictureId>,
    events: u16,
    failures: u8,
}

/// A document's elements that show a picture.
#[derive(Default)]
pub(super) struct Images {
    linked: Vec<Linked>,
    /// Those in `::before` and `::after`, which fire no events.
    generated: Vec<Linked>,
    inline: Vec<NodeId>,
    widened: HashSet<NodeId>,
    /// Inline SVGs that get a width of zero for one layout, each with the box around it, so that
    /// this box can find its own width.
    narrowed: Vec<(NodeId, NodeId)>,
    /// Images whose source a script has set, and whose event has not fired yet. They may be outside
    /// the document.
    restarted: BTreeSet<NodeId>,
    announced: HashMap<NodeId, Announced>,
}

#[derive(Clone, Copy)]
struct Linked {
    id: NodeId,
    /// `None` if it has no source.
    picture: Option<PictureId>,
    /// Its picture's pixels for each CSS pixel.
    density: f32,
}

impl Linked {
    fn natural(self, pictures: &Pictures) -> Option<(u32, u32)> {
        let (width, height) = pictures.natural(self.picture?)?;
        let side = |pixels| ((pixels as f32 / self.density).round() as u32).max(1);
        Some((side(width), side(height)))
    }

    /// Says whether its natural size has changed.
    fn show(self, document: &mut BaseDocument, pictures: &Pictures) -> bool {
        let stand_in = self.picture.zip(self.natural(pictures)).map(|(it, size)| it.stand_in(size));
        show(document, self.id, stand_in)
    }
}

impl Images {
    pub(super) fn restart(&mut self, image: NodeId) {
        self.restarted.insert(image);
    }
}

impl HtmlFrame {
    pub(super) fn find_images(
        &mut self,
        scale: Scale,
        pictures: &mut Pictures,
        outbox: &mut Outbox,
    ) {
        let (document, images) = (&mut *self.document.borrow_mut(), &mut self.images);
        let named = |name| {
            let found = self.notable.iter(document).filter(|(_, it)| it.name.local == name);
            Vec::from_iter(found.map(|(id, _)| id))
        };
        let mut all = named(local_name!("img"));
        images.inline = named(local_name!("svg"));
        images.widened.clear();
        all.extend(
            images.restarted.iter().filter(|&&id| !document.tree()[id].flags.is_in_document()),
        );
        let link = |id| {
            let (source, density) = sources::choose(document, id, scale).unzip();
            let url = source.map(|source| document.base_url().join(&source));
            let cross_origin = document.tree()[id].attr(local_name!("crossorigin"));
            let picture = url.map(|url| {
                url.map_or(PictureId::NONE, |url| pictures.of_image(&url, cross_origin, outbox))
            });
            Linked { id, picture, density: density.unwrap_or(1.0) }
        };
        images.linked = all.into_iter().map(link).collect();
    }

    /// Asks for the images in `content`, after a layout. Says whether any has changed its size.
    pub(super) fn find_generated_images(
        &mut self,
        pictures: &mut Pictures,
        outbox: &mut Outbox,
    ) -> bool {
        let (document, mut has_moved) = (&mut *self.document.borrow_mut(), false);
        self.images.generated.clear();
        for (id, url) in crate::mends::generated_images(document) {
            let image =
                Linked { id, picture: url.map(|url| pictures.at(&url, outbox)), density: 1.0 };
            has_moved |= image.show(document, pictures);
            self.images.generated.push(image);
        }
        has_moved
    }

    /// Returns the images whose loads have ended since the last call, after giving them their
    /// sizes.
    pub(super) fn take_ended_images(&mut self, pictures: &Pictures) -> Vec<(NodeId, Resource)> {
        let (document, mut ended) = (&mut *self.document.borrow_mut(), Vec::new());
        let Images { linked, restarted, announced, .. } = &mut self.images;
        for &image in &*linked {
            let Some(picture) = image.picture.filter(|&it| pictures.has_ended(it)) else {
                continue;
            };
            let was_restarted = restarted.remove(&image.id);
            let heard = announced.entry(image.id).or_default();
            if heard.picture.replace(picture) == Some(picture) && !was_restarted {
                continue;
            }
            let natural = image.natural(pictures);
            heard.events = heard.events.saturating_add(1);
            heard.failures = if natural.is_some() { 0 } else { heard.failures.saturating_add(1) };
            if heard.events <= MAX_EVENTS && heard.failures <= MAX_FAILURES {
                image.show(document, pictures);
                ended.push((
                    image.id,
                    natural.map_or(Resource::Failed, |(w, h)| Resource::Image(w, h)),
                ));
            }
        }
        ended
    }

    /// Gives each element its natural size, and says whether any has changed.
    pub(super) fn size_images(&self, pictures: &Pictures) -> bool {
        let (document, mut has_moved) = (&mut *self.document.borrow_mut(), false);
        for image in self.images.linked.iter().chain(&self.images.generated) {
            has_moved |= image.show(document, pictures);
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
        let (document, images) = (&mut *self.document.borrow_mut(), &mut self.images);
        let mut has_moved = !images.narrowed.is_empty();
        for (id, holder) in std::mem::take(&mut images.narrowed) {
            let width = document.tree()[holder].final_layout().content_box_width();
            document.set_style_property(id, "width", &format!("{width}px"));
        }
        for &id in &images.inline {
            if document.get_node(id).is_some_and(svg::is_unsized) && images.widened.insert(id) {
                let holder = svg::shrinking_holder(&document.tree()[id]);
                images.narrowed.extend(holder.map(|holder| (id, holder)));
                document.set_style_property(
                    id,
                    "width",
                    if holder.is_some() { "0" } else { "100%" },
                );
                has_moved = true;
            }
        }
        has_moved
    }

    /// Has each SVG drawn at the size that it is laid out in.
    pub(super) fn draw_svgs(&self, scale: Scale, pictures: &mut Pictures, outbox: &mut Outbox) {
        let document = &mut *self.document.borrow_mut();
        for &Linked { id, picture, .. } in self.images.linked.iter().chain(&self.images.generated) {
            if let Some((picture, size)) = picture.zip(content_size(document, id)) {
                pictures.sharpen(picture, contracts::scaled(size, scale), outbox);
            }
        }
        for &id in &self.images.inline {
            let Some(size) = content_size(document, id) else { continue };
            let picture = pictures.drawn(
                &svg::serialize(document, id, size),
                contracts::scaled(size, scale),
                outbox,
            );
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
            let spacing = Spacing::of(&document.tree()[id]);
            let Some(element) = element_mut(document, id) else { continue };
            let layers = element.background_images.iter_mut().chain(&mut element.mask_images);
            for layer in layers.flatten().filter(|it| it.status != Status::Ok || spacing.is_some())
            {
                let picture = pictures.at(&layer.url, outbox);
                (layer.status, layer.image) = match pictures.natural(picture) {
                    Some(natural) if spacing.as_ref().is_none_or(|it| it.allows(natural)) => {
                        (Status::Ok, picture.stand_in(natural))
                    }
                    _ => (Status::Loading, ImageData::None),
                };
            }
        }
    }
}

/// A box that repeats a background or a mask with `space`, and the sizes of its layers.
struct Spacing {
    width: f32,
    height: f32,
    sizes: Vec<BackgroundSize>,
}

impl Spacing {
    fn of(node: &Node) -> Option<Self> {
        let (styles, area) = (node.primary_styles()?, node.final_layout().size);
        let (background, mask) = (styles.get_background(), styles.get_svg());
        let mut repeats = background.background_repeat.0.iter().chain(&*mask.mask_repeat.0);
        let has_mask = node.element_data()?.mask_images.iter().any(Option::is_some);
        let masks = mask.mask_size.0.iter().filter(|_| has_mask);
        let sizes = background.background_size.0.iter().chain(masks).cloned();
        repeats.any(|&BackgroundRepeat(x, y)| x == Space || y == Space).then(|| Self {
            width: area.width,
            height: area.height,
            sizes: sizes.collect(),
        })
    }

    /// Whether an image of this natural size has few enough copies, whichever layer it is.
    fn allows(&self, natural: (u32, u32)) -> bool {
        let resolve = |side: &NonNegativeLengthPercentageOrAuto, whole| {
            Some(side.non_auto()?.0.resolve(Length::new(whole)).px())
        };
        let ratio = natural.0 as f32 / natural.1 as f32;
        self.sizes.iter().all(|size| {
            let BackgroundSize::ExplicitSize { width, height } = size else { return true };
            let (width, height) = (resolve(width, self.width), resolve(height, self.height));
            let width = width.or(height.map(|it| it * ratio)).unwrap_or(natural.0 as f32);
            let height = height.unwrap_or(width / ratio);
            (self.width / width).max(1.0) * (self.height / height).max(1.0) <= MAX_SPACED
        })
    }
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
