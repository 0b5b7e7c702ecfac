//! Gives backgrounds and masks their pictures.

use blitz_dom::Node;
use blitz_dom::node::{ImageData, ImageResourceData, Status};
use contracts::{Scale, Sides};
use style::computed_values::background_attachment::single_value::T as Attachment;
use style::computed_values::background_origin::single_value::T as BackgroundOrigin;
use style::computed_values::mask_origin::single_value::T as MaskOrigin;
use style::values::computed::background::{BackgroundRepeat, BackgroundSize};
use style::values::computed::{Length, NonNegativeLengthPercentageOrAuto};
use style::values::specified::background::BackgroundRepeatKeyword::Space;

use super::Outbox;
use super::frame::HtmlFrame;
use super::images::{viewport, whole};
use super::pictures::Pictures;

/// Copies of an image in one box that repeats it with `space`. Blitz draws each on its own.
const MAX_SPACED: f32 = 16_384.0;

impl HtmlFrame {
    /// Asks for backgrounds and masks, and puts in those that have come. They move nothing.
    pub(super) fn find_backgrounds(
        &self,
        scale: Scale,
        pictures: &mut Pictures,
        outbox: &mut Outbox,
    ) {
        let document = &mut *self.document.borrow_mut();
        let (width, height) = document.viewport().window_size;
        let nodes = document.tree().iter().filter(|(_, node)| {
            node.element_data().is_some_and(|element| {
                element.background_images.iter().chain(&element.mask_images).any(Option::is_some)
            })
        });
        let found =
            nodes.filter_map(|(id, node)| Some((id, layers(node, (width as f32, height as f32))?)));
        for (id, layers) in Vec::from_iter(found) {
            let Some(element) = document.get_node_mut(id).and_then(Node::element_data_mut) else {
                continue;
            };
            let images = element.background_images.iter_mut().chain(&mut element.mask_images);
            for (image, layer) in images.zip(layers) {
                if let Some(image) = image {
                    (image.status, image.image) =
                        match layer.stand_in(image, scale, pictures, outbox) {
                            Some(stand_in) => (Status::Ok, stand_in),
                            None => (Status::Loading, ImageData::None),
                        };
                }
            }
        }
    }
}

/// What sizes one background or mask.
struct Layer {
    /// The box that it is placed in.
    area: (f32, f32),
    size: BackgroundSize,
    repeat: BackgroundRepeat,
}

/// One for each of an element's backgrounds, and then of its masks. `None` if it is not displayed.
fn layers(node: &Node, window: (f32, f32)) -> Option<Vec<Layer>> {
    let styles = node.primary_styles().filter(|it| !it.clone_display().is_none())?;
    let (element, layout) = (node.element_data()?, node.final_layout());
    let (background, mask, border) = (styles.get_background(), styles.get_svg(), layout.border);
    let border_box = (layout.size.width, layout.size.height);
    let padding_box =
        (border_box.0 - border.left - border.right, border_box.1 - border.top - border.bottom);
    let content_box = (layout.content_box_width(), layout.content_box_height());
    let backgrounds = (0..element.background_images.len()).map(|index| Layer {
        area: match nth(&background.background_origin.0, index) {
            _ if nth(&background.background_attachment.0, index) == Attachment::Fixed => window,
            BackgroundOrigin::BorderBox => border_box,
            BackgroundOrigin::PaddingBox => padding_box,
            BackgroundOrigin::ContentBox => content_box,
        },
        size: nth(&background.background_size.0, index),
        repeat: nth(&background.background_repeat.0, index),
    });
    let masks = (0..element.mask_images.len()).map(|index| Layer {
        area: match nth(&mask.mask_origin.0, index) {
            MaskOrigin::BorderBox => border_box,
            MaskOrigin::PaddingBox => padding_box,
            MaskOrigin::ContentBox => content_box,
        },
        size: nth(&mask.mask_size.0, index),
        repeat: nth(&mask.mask_repeat.0, index),
    });
    Some(backgrounds.chain(masks).collect())
}

/// A list of values repeats for as many layers as there are. None is empty.
fn nth<T: Clone>(values: &[T], index: usize) -> T {
    values[index % values.len()].clone()
}

impl Layer {
    fn stand_in(
        &self,
        image: &ImageResourceData,
        scale: Scale,
        pictures: &mut Pictures,
        outbox: &mut Outbox,
    ) -> Option<ImageData> {
        let picture = pictures.at(&image.url, outbox);
        let (natural, svg) = (pictures.natural(picture)?, pictures.sides(picture));
        let sides = svg.unwrap_or(Sides::new(Some(natural.0 as f32), Some(natural.1 as f32), None));
        let size = self.sized(sides);
        let BackgroundRepeat(x, y) = self.repeat;
        let copies = (self.area.0 / size.0).max(1.0) * (self.area.1 / size.1).max(1.0);
        let is_empty = size.0 <= 0.0 || size.1 <= 0.0;
        if (x == Space || y == Space) && copies > MAX_SPACED {
            if !is_empty {
                outbox.report_limit(format!(
                    "a background with more than {MAX_SPACED} spaced copies"
                ));
            }
            return None;
        }
        if svg.is_none() || is_empty {
            return Some(picture.stand_in(natural));
        }
        // Blitz wants both sides. Given the size that CSS arrives at, it arrives there too.
        let natural = if sides.width.and(sides.height).is_some() { natural } else { whole(size) };
        Some(pictures.fitted(picture, viewport(size), scale, outbox).stand_in(natural))
    }

    /// The size of one copy.
    fn sized(&self, sides: Sides) -> (f32, f32) {
        let resolve = |side: &NonNegativeLengthPercentageOrAuto, whole| {
            Some(side.non_auto()?.0.resolve(Length::new(whole)).px())
        };
        match &self.size {
            BackgroundSize::Contain => sides.contained(self.area),
            BackgroundSize::Cover => sides.covering(self.area),
            BackgroundSize::ExplicitSize { width, height } => {
                sides.sized((resolve(width, self.area.0), resolve(height, self.area.1)), self.area)
            }
        }
    }
}
