//! Blitz mixes every gradient in sRGB, and spreads stops that have no position over its whole length.
//! It hands on stops that are out of order or beyond the ends, which Vello draws in one flat colour.
//! It centres a slanted gradient on the box and not on the tile, and aims straight at a corner.

use anyrender::recording::{FillCommand, RenderCommand};
use anyrender::{Paint, Scene};
use peniko::color::{ColorSpaceTag, HueDirection};
use peniko::kurbo::{Affine, Shape};
use peniko::{ColorStop, Extend, GradientKind};
use style::color::mix::{ColorInterpolationMethod, HueInterpolationMethod as Hue};
use style::color::{AbsoluteColor, ColorSpace};
use style::properties::ComputedValues;
use style::values::animated::{Animate, Procedure};
use style::values::computed::image::LineDirection;
use style::values::computed::{Color, Gradient, Image, LengthPercentage, Percentage};
use style::values::generics::image::GradientItem;

use super::tags::{Part, Tag};
use crate::mends::{TemporaryEdits, any_pseudo, with_pseudos};

type Item = GradientItem<Color, LengthPercentage>;

/// Where a gradient runs.
#[derive(Clone, Copy, PartialEq)]
enum Course {
    /// As Blitz has it.
    Right,
    AtAngle,
    ToCorner,
}

/// A tag's number holds an index into each of these three.
const COURSES: [Course; 3] = [Course::Right, Course::AtAngle, Course::ToCorner];

const SPACES: [(ColorSpace, ColorSpaceTag); 14] = [
    (ColorSpace::Srgb, ColorSpaceTag::Srgb),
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

/// Whether its background or its mask has a gradient that has to be changed before Blitz paints it.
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
    let images = [&style.get_background().background_image.0, &style.get_svg().mask_image.0];
    let mut images = images.into_iter().flat_map(|it| it.iter());
    images.any(|image| matches!(image, Image::Gradient(it) if is_misread(it)))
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
    let course = match gradient {
        Gradient::Linear { direction: LineDirection::Angle(_), .. } => Course::AtAngle,
        Gradient::Linear { direction: LineDirection::Corner(..), .. } => Course::ToCorner,
        _ => Course::Right,
    };
    let number = (space * HUES.len() + hue) * COURSES.len() + course as usize;
    (number != 0).then_some(Tag { part: Part::Stop, number })
}

/// Places the stops of each such gradient, and tags them with its colour space and its course.
pub(in crate::mends) fn tag(edits: &mut TemporaryEdits<'_>) {
    let elements = edits.find(|node, style| concern(style) || any_pseudo(node, concern));
    let boxes = elements.iter().flat_map(|&id| with_pseudos(edits.node(id)));
    for id in Vec::from_iter(boxes.map(|it| it.id)) {
        edits.restyle(id, |style| {
            let current = style.clone_color();
            let mend = |image| tag_stops(image, &current);
            style.mutate_background().background_image.0.iter_mut().for_each(mend);
            let mend = |image| tag_stops(image, &current);
            style.mutate_svg().mask_image.0.iter_mut().for_each(mend);
        });
    }
}

fn tag_stops(image: &mut Image, current: &AbsoluteColor) {
    let Image::Gradient(gradient) = image else { return };
    let tag = tag_of(gradient);
    let tagged = |it: &mut Color| {
        if let Some(tag) = tag {
            *it = Color::Absolute(tag.put_in(it.resolve_to_absolute(current)));
        }
    };
    match &mut **gradient {
        Gradient::Linear { items, .. } | Gradient::Radial { items, .. } => {
            place_stops(items);
            items.iter_mut().filter_map(colour_of).for_each(tagged);
        }
        Gradient::Conic { items, .. } => items.iter_mut().filter_map(colour_of).for_each(tagged),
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
        let number = tag.map_or(0, |it| it.number);
        let (method, course) = (number / COURSES.len(), COURSES[number % COURSES.len()]);
        if let Some(&(_, space)) = SPACES.get(method / HUES.len()).filter(|_| tag.is_some()) {
            (gradient.interpolation_cs, gradient.hue_direction) =
                (space, HUES[method % HUES.len()].1);
        }
        if gradient.stops.iter().any(|it| !(0.0..=1.0).contains(&it.offset)) {
            let [start, end] = [0.0, 1.0].map(|offset| stop_at(gradient, offset));
            let inside =
                gradient.stops.iter().filter(|it| (0.0..=1.0).contains(&it.offset)).copied();
            gradient.stops = Vec::from_iter(start.into_iter().chain(inside).chain(end))[..].into();
        }
        steer(fill, course);
    }
}

/// The fill's shape is the tile.
fn steer(fill: &mut FillCommand, course: Course) {
    let Paint::Gradient(gradient) = &mut fill.brush else { return };
    let GradientKind::Linear(line) = &mut gradient.kind else { return };
    let tile = fill.shape.bounding_box();
    match course {
        // The line of a repeating gradient is one period, which has no known middle.
        Course::AtAngle if gradient.extend == Extend::Pad => {
            let shift = tile.center() - line.start.midpoint(line.end);
            fill.brush_transform = Some(Affine::translate(shift));
        }
        // It is a square's diagonal, stretched with the square.
        Course::ToCorner if !tile.is_zero_area() => {
            let stretch = Affine::scale_non_uniform(tile.width(), tile.height());
            (line.start, line.end) = (stretch.inverse() * line.start, stretch.inverse() * line.end);
            fill.brush_transform = Some(stretch);
        }
        _ => {}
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
