//! Gives `<img>` and inline `<svg>` their pictures.

use std::collections::{BTreeSet, HashMap};

use blitz_dom::node::{ImageData, SpecialElementData};
use blitz_dom::{BaseDocument, ElementData, NodeId, local_name};
use contracts::{Scale, Sides, Size};
use scripting::Resource;
use style::computed_values::object_fit::T as ObjectFit;
use style::selector_parser::RestyleDamage;

use super::frame::HtmlFrame;
use super::inline_svgs::InlineSvgs;
use super::pictures::{PictureId, Pictures};
use super::{Outbox, sources, svg};
use crate::fonts::Fonts;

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
    inline: InlineSvgs,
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
    /// The width of its line, once that is known, if it is an SVG that has only proportions.
    line: Option<f32>,
}

impl Linked {
    fn natural(self, pictures: &Pictures) -> Option<(u32, u32)> {
        let (width, height) = pictures.natural(self.picture?)?;
        let side = |pixels| ((pixels as f32 / self.density).round() as u32).max(1);
        Some((side(width), side(height)))
    }

    /// The natural size that layout is told.
    fn laid_out(self, pictures: &Pictures) -> Option<(u32, u32)> {
        let filling = self.line.zip(self.picture.and_then(|it| pictures.sides(it)));
        let size = filling.map(|(line, sides)| sides.sized((Some(line), None), Sides::DEFAULT));
        size.map(whole).or_else(|| self.natural(pictures))
    }

    /// Says whether its natural size has changed.
    fn show(self, document: &mut BaseDocument, pictures: &Pictures) -> bool {
        let stand_in =
            self.picture.zip(self.laid_out(pictures)).map(|(it, size)| it.stand_in(size));
        show(document, self.id, stand_in)
    }

    /// The box that an SVG is drawn in. `None` for any other image, and for one that is not seen.
    fn viewport(self, document: &BaseDocument, pictures: &Pictures) -> Option<Size> {
        let (sides, content) = (pictures.sides(self.picture?)?, content_size(document, self.id)?);
        let area = (content.width() as f32, content.height() as f32);
        let (width, height) = self.laid_out(pictures)?;
        let own = (width as f32, height as f32);
        let size = match document.tree()[self.id].primary_styles()?.clone_object_fit() {
            ObjectFit::Fill => area,
            ObjectFit::Cover => sides.covering(area),
            ObjectFit::None => own,
            ObjectFit::ScaleDown if own.0 <= area.0 && own.1 <= area.1 => own,
            ObjectFit::Contain | ObjectFit::ScaleDown => sides.contained(area),
        };
        Some(viewport(size))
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
        images.inline = InlineSvgs::new(named(local_name!("svg")));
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
            Linked { id, picture, density: density.unwrap_or(1.0), line: None }
        };
        images.linked = all.into_iter().map(link).collect();
    }

    /// Asks for the images in `content`. Says whether any has changed its size.
    pub(super) fn find_generated_images(
        &mut self,
        pictures: &mut Pictures,
        outbox: &mut Outbox,
    ) -> bool {
        let (document, mut has_moved) = (&mut *self.document.borrow_mut(), false);
        self.images.generated.clear();
        for (id, url) in crate::mends::generated_images(document) {
            let picture = url.map(|url| pictures.at(&url, outbox));
            let image = Linked { id, picture, density: 1.0, line: None };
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
        has_moved | self.images.inline.size(document)
    }

    /// Lets each SVG that has proportions but no size fill its line, and says whether any did.
    pub(super) fn widen_svgs(&mut self, pictures: &Pictures) -> bool {
        let (document, images) = (&mut *self.document.borrow_mut(), &mut self.images);
        let mut has_moved = false;
        for image in images.linked.iter_mut().filter(|it| it.line.is_none()) {
            let sides = image.picture.and_then(|it| pictures.sides(it));
            if matches!(sides, Some(Sides { width: None, height: None, ratio: Some(_) }))
                && image.natural(pictures).is_some()
            {
                image.line = document.get_node(image.id).and_then(svg::line_width);
                has_moved |= image.show(document, pictures);
            }
        }
        has_moved | images.inline.widen(document)
    }

    /// Has each inline SVG drawn at the size that it is laid out in.
    pub(super) fn draw_svgs(
        &self,
        scale: Scale,
        fonts: &mut Fonts,
        pictures: &mut Pictures,
        outbox: &mut Outbox,
    ) {
        let document = &mut *self.document.borrow_mut();
        for &id in &self.images.inline.all {
            let Some(size) = content_size(document, id) else { continue };
            let Some(markup) = svg::serialize(document, id, size, fonts) else { continue };
            let picture = pictures.drawn(&markup, size, scale, outbox);
            let natural = document.tree()[id].element_data().map(svg::natural_size);
            show(document, id, natural.map(|natural| picture.stand_in(natural)));
        }
    }

    /// Gives the text of each inline SVG its fonts, and asks for those that are the page's own.
    pub(super) fn letter_svgs(
        &mut self,
        fonts: &mut Fonts,
        pictures: &mut Pictures,
        outbox: &mut Outbox,
    ) {
        let document = self.document.borrow();
        let elements =
            self.images.inline.all.iter().filter_map(|&id| document.get_node(id)?.element_data());
        let all = Vec::from_iter(elements.map(shown));
        drop(document);
        for picture in all {
            if let Some(needs) = pictures.needs(picture) {
                self.find_fonts(&needs, outbox);
                pictures.letter(picture, fonts, outbox);
            }
        }
    }

    /// Gives each `<img>` that shows an SVG the picture that suits its box.
    pub(super) fn fit_images(&self, scale: Scale, pictures: &mut Pictures, outbox: &mut Outbox) {
        let document = &mut *self.document.borrow_mut();
        for &image in self.images.linked.iter().chain(&self.images.generated) {
            if let Some((picture, size)) = image.picture.zip(image.viewport(document, pictures)) {
                let fitted = pictures.fitted(picture, size, scale, outbox);
                show(document, image.id, image.laid_out(pictures).map(|it| fitted.stand_in(it)));
            }
        }
    }
}

/// The picture that an element's stand-in names.
pub(super) fn shown(element: &ElementData) -> PictureId {
    let stand_in = element.raster_image_data();
    stand_in.and_then(|it| PictureId::behind(it.data.data())).unwrap_or(PictureId::NONE)
}

/// Rounds a size to pixels, of which each side gets at least one.
pub(super) fn whole((width, height): (f32, f32)) -> (u32, u32) {
    [width, height].map(|side| (side.round() as u32).max(1)).into()
}

/// The nearest size to draw an SVG in. One that is over the limits keeps its proportions.
pub(super) fn viewport((width, height): (f32, f32)) -> Size {
    let by_area = (Size::MAX_AREA as f32 / (width * height)).sqrt();
    let factor = by_area.min(Size::MAX_SIDE as f32 / width.max(height));
    let (width, height) = match factor < 1.0 {
        true => ((width * factor).floor(), (height * factor).floor()),
        false => (width, height),
    };
    Size::try_from(whole((width, height))).unwrap_or_default()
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
pub(super) fn show(document: &mut BaseDocument, id: NodeId, stand_in: Option<ImageData>) -> bool {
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
