//! Blitz mixes every gradient in sRGB, and hands on stops that are out of order or beyond its ends.
//! Vello draws those in one flat colour.

use anyrender::recording::RenderCommand;
use anyrender::{Paint, Scene};
use peniko::ColorStop;
use peniko::color::{ColorSpaceTag, HueDirection};
use style::color::ColorSpace;
use style::color::mix::{ColorInterpolationMethod, HueInterpolationMethod as Hue};
use style::properties::ComputedValues;
use style::values::computed::{Color, Gradient, Image};
use style::values::generics::image::GradientItem;

use super::tags::{Part, Tag};
use super::{TemporaryEdits, any_pseudo, with_pseudos};

/// A tag's number holds an index into this, and one into [`HUES`].
const SPACES: [(ColorSpace, ColorSpaceTag); 13] = [
    (ColorSpace::A98Rgb, ColorSpaceTag::A98Rgb),
    (ColorSpace::DisplayP3, ColorSpaceTag::DisplayP3),
    (ColorSpace::Hsl, ColorSpaceTag::Hsl),
    (ColorSpace::Hwb, ColorSpaceTag::Hwb),
    (ColorSpace::Lab, ColorSpaceTag::Lab),
    (ColorSpace::Lch, ColorSpaceTag::Lch),
    (ColorSpace::Oklab, ColorSpaceTag::Oklab),
    (ColorSpace::Oklch, ColorSpaceTag::Oklch),
    (ColorSpace::ProphotoRgb, ColorSpaceTag::ProphotoRgb),
    (ColorSpace::Rec2020, ColorSpaceTag::Rec2020),
    (ColorSpace::SrgbLinear, ColorSpaceTag::LinearSrgb),
    (ColorSpace::XyzD50, ColorSpaceTag::XyzD50),
    (ColorSpace::XyzD65, ColorSpaceTag::XyzD65),
];

const HUES: [(Hue, HueDirection); 4] = [
    (Hue::Shorter, HueDirection::Shorter),
    (Hue::Longer, HueDirection::Longer),
    (Hue::Increasing, HueDirection::Increasing),
    (Hue::Decreasing, HueDirection::Decreasing),
];

/// Whether its background has a gradient in another colour space.
pub(super) fn concern(style: &ComputedValues) -> bool {
    let images = &style.get_background().background_image.0;
    images.iter().any(|image| matches!(image, Image::Gradient(it) if tag_of(it).is_some()))
}

fn tag_of(gradient: &Gradient) -> Option<Tag> {
    let (Gradient::Linear { color_interpolation_method: method, .. }
    | Gradient::Radial { color_interpolation_method: method, .. }
    | Gradient::Conic { color_interpolation_method: method, .. }) = gradient;
    let &ColorInterpolationMethod { space, hue } = method;
    let space = SPACES.iter().position(|it| it.0 == space)?;
    let hue = HUES.iter().position(|it| it.0 == hue)?;
    Some(Tag { part: Part::Stop, number: space * HUES.len() + hue })
}

/// Tags the stops of each such gradient with its colour space.
pub(super) fn tag(edits: &mut TemporaryEdits<'_>) {
    let elements = edits.find(|node, style| concern(style) || any_pseudo(node, concern));
    let boxes = elements.iter().flat_map(|&id| with_pseudos(edits.node(id)));
    for id in Vec::from_iter(boxes.map(|it| it.id)) {
        edits.restyle(id, |style| {
            let current = style.clone_color();
            for image in style.mutate_background().background_image.0.iter_mut() {
                let Image::Gradient(gradient) = image else { continue };
                let Some(tag) = tag_of(gradient) else { continue };
                let tagged = |it: &mut Color| {
                    *it = Color::Absolute(tag.put_in(it.resolve_to_absolute(&current)))
                };
                match &mut **gradient {
                    Gradient::Linear { items, .. } | Gradient::Radial { items, .. } => {
                        items.iter_mut().filter_map(colour_of).for_each(tagged);
                    }
                    Gradient::Conic { items, .. } => {
                        items.iter_mut().filter_map(colour_of).for_each(tagged)
                    }
                }
            }
        });
    }
}

fn colour_of<T>(item: &mut GradientItem<Color, T>) -> Option<&mut Color> {
    match item {
        GradientItem::SimpleColorStop(color) | GradientItem::ComplexColorStop { color, .. } => {
            Some(color)
        }
        GradientItem::InterpolationHint(_) => None,
    }
}

pub(super) fn redraw(scene: &mut Scene) {
    for command in &mut scene.commands {
        let RenderCommand::Fill(fill) = command else { continue };
        let Paint::Gradient(gradient) = &mut fill.brush else { continue };
        // In CSS, a stop that lies before an earlier one moves up to it.
        let mut reached = f32::MIN;
        for stop in gradient.stops.iter_mut() {
            reached = reached.max(stop.offset);
            stop.offset = reached;
        }
        let tag =
            gradient.stops.first().and_then(|it| Tag::among(it.color.components, &[Part::Stop]));
        if let Some(Tag { number, .. }) = tag
            && let Some(&(_, space)) = SPACES.get(number / HUES.len())
        {
            (gradient.interpolation_cs, gradient.hue_direction) =
                (space, HUES[number % HUES.len()].1);
        }
        if gradient.stops.iter().any(|it| !(0.0..=1.0).contains(&it.offset)) {
            let [start, end] = [0.0, 1.0].map(|offset| stop_at(gradient, offset));
            let inside =
                gradient.stops.iter().filter(|it| (0.0..=1.0).contains(&it.offset)).copied();
            gradient.stops = Vec::from_iter(start.into_iter().chain(inside).chain(end))[..].into();
        }
    }
}

fn stop_at(gradient: &peniko::Gradient, offset: f32) -> Option<ColorStop> {
    let (before, after) =
        gradient.stops.split_at(gradient.stops.partition_point(|it| it.offset < offset));
    let color = match (before.last(), after.first()) {
        (Some(from), Some(to)) => {
            let mix =
                from.color.interpolate(to.color, gradient.interpolation_cs, gradient.hue_direction);
            mix.eval((offset - from.offset) / (to.offset - from.offset))
        }
        (from, to) => from.or(to)?.color,
    };
    Some(ColorStop { offset, color })
}
