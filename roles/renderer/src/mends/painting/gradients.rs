//! Blitz mixes every gradient in sRGB, and spreads stops that have no position over its whole length.
//! It hands on stops that are out of order or beyond the ends, which Vello draws in one flat colour.

use anyrender::recording::RenderCommand;
use anyrender::{Paint, Scene};
use peniko::ColorStop;
use peniko::color::{ColorSpaceTag, HueDirection};
use style::color::ColorSpace;
use style::color::mix::{ColorInterpolationMethod, HueInterpolationMethod as Hue};
use style::properties::ComputedValues;
use style::values::animated::{Animate, Procedure};
use style::values::computed::{Color, Gradient, Image, LengthPercentage, Percentage};
use style::values::generics::image::GradientItem;

use super::tags::{Part, Tag};
use crate::mends::{TemporaryEdits, any_pseudo, with_pseudos};

type Item = GradientItem<Color, LengthPercentage>;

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

/// Whether its background has a gradient that has to be changed before Blitz paints it.
pub(in crate::mends) fn concern(style: &ComputedValues) -> bool {
    let is_misread = |gradient: &Gradient| match gradient {
        _ if tag_of(gradient).is_some() => true,
        Gradient::Linear { items, .. } | Gradient::Radial { items, .. } => {
            items.len() > 2
                && items.iter().any(|it| position_of(it).is_none())
                && items.iter().any(|it| position_of(it).is_some())
        }
        Gradient::Conic { .. } => false,
    };
    let images = &style.get_background().background_image.0;
    images.iter().any(|image| matches!(image, Image::Gradient(it) if is_misread(it)))
}

fn position_of(item: &Item) -> Option<&LengthPercentage> {
    match item {
        GradientItem::ComplexColorStop { position, .. }
        | GradientItem::InterpolationHint(position) => Some(position),
        GradientItem::SimpleColorStop(_) => None,
    }
}

/// Spreads the stops that have no position evenly between those that have.
fn place_stops(items: &mut [Item]) {
    let percent = |it| LengthPercentage::new_percent(Percentage(it));
    let mut from = (0, items.first().and_then(position_of).cloned().unwrap_or(percent(0.0)));
    for end in 1..items.len() {
        let last = (end + 1 == items.len()).then(|| percent(1.0));
        let Some(to) = position_of(&items[end]).cloned().or(last) else { continue };
        for (item, step) in items[from.0 + 1..end].iter_mut().zip(1..) {
            let progress = f64::from(step) / (end - from.0) as f64;
            if let (GradientItem::SimpleColorStop(color), Ok(position)) =
                (&item, from.1.animate(&to, Procedure::Interpolate { progress }))
            {
                *item = GradientItem::ComplexColorStop { color: color.clone(), position };
            }
        }
        from = (end, to);
    }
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

/// Places the stops of each such gradient, and tags them with its colour space.
pub(in crate::mends) fn tag(edits: &mut TemporaryEdits<'_>) {
    let elements = edits.find(|node, style| concern(style) || any_pseudo(node, concern));
    let boxes = elements.iter().flat_map(|&id| with_pseudos(edits.node(id)));
    for id in Vec::from_iter(boxes.map(|it| it.id)) {
        edits.restyle(id, |style| {
            let current = style.clone_color();
            for image in style.mutate_background().background_image.0.iter_mut() {
                let Image::Gradient(gradient) = image else { continue };
                if let Gradient::Linear { items, .. } | Gradient::Radial { items, .. } =
                    &mut **gradient
                {
                    place_stops(items);
                }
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

pub(in crate::mends) fn redraw(scene: &mut Scene) {
    for command in &mut scene.commands {
        let RenderCommand::Fill(fill) = command else { continue };
        let Paint::Gradient(gradient) = &mut fill.brush else { continue };
        // Blitz repeats the first stop at 0, even if it lies before that.
        if let [copy, first, ..] = &mut gradient.stops[..]
            && copy.color == first.color
        {
            copy.offset = copy.offset.min(first.offset);
        }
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
