//! Where a box is in its place, and looks different.

use blitz_dom::local_name;
use style::Zero;
use style::color::AbsoluteColor;
use style::computed_values::background_attachment::single_value::T as Attachment;
use style::computed_values::mask_mode::single_value::T as MaskMode;
use style::values::computed::basic_shape::{BasicShape, ClipPath};
use style::values::computed::transform::TransformOperation as Operation;
use style::values::computed::{
    BackgroundSize, BorderStyle, Filter, Image, Length, NonNegativeLengthPercentageOrAuto,
    OutlineStyle, Overflow, Perspective, Rotate,
};
use style::values::generics::transform::ToMatrix;
use style::values::specified::background::BackgroundRepeatKeyword::NoRepeat;

use super::{Element, Limit, limit};

pub(super) const LIMITS: &[Limit] = &[
    limit("a 3D transform", is_turned_in_space),
    limit(
        "an SVG filter, two blurs or drop shadows, or a drop shadow with another filter",
        has_hard_filter,
    ),
    limit("`image-set()` or another image function", |it| {
        let is_plain =
            |image: &Image| matches!(image, Image::None | Image::Url(_) | Image::Gradient(_));
        !it.style.get_background().background_image.0.iter().all(is_plain)
            || !it.style.get_svg().mask_image.0.iter().all(is_plain)
    }),
    limit("a mask by luminance", |it| {
        it.style.get_svg().mask_mode.0.contains(&MaskMode::Luminance)
    }),
    limit("a `clip-path` from an SVG, or with round corners", has_hard_clip),
    limit("an outline that is offset or not solid", has_hard_outline),
    limit("a gradient that is repeated over 500 times", has_many_tiles),
    limit("a background image, opacity or a transform on a table's row or column", |it| {
        it.is_track()
            && (it.has_background_image()
                || it.style.clone_opacity() < 1.0
                || !it.style.get_box().transform.0.is_empty())
    }),
    limit("a background on inline text that holds a block", |it| {
        it.has_background() && it.is_inline_text() && it.node.is_or_contains_block()
    }),
    limit("opacity on inline text that holds an image or a box", |it| {
        it.style.clone_opacity() < 1.0
            && it.is_inline_text()
            && !it.node.is_or_contains_block()
            && it.inside().any(|it| !it.is_inline_text())
    }),
    limit("a negative `z-index` behind text that has inline `::before` or `::after`", is_covered),
    limit("a background image on a page that is shorter than the picture", is_stretched_backdrop),
    limit("the default colours of a dark `color-scheme`", has_default_colours_in_the_dark),
    limit("clipping in one direction only", clips_one_way),
];

fn is_turned_in_space(element: &Element<'_>) -> bool {
    let own = element.style.get_box();
    if matches!(own.rotate, Rotate::Rotate3D(x, y, _, angle) if (x, y) != (0.0, 0.0) && angle.degrees() != 0.0)
    {
        return true;
    }
    let has_perspective = || {
        let parent = element.node.parent.and_then(|id| element.node.with(id).primary_styles());
        parent.is_some_and(|it| it.get_box().perspective != Perspective::None)
    };
    own.transform.0.iter().any(|step| match step {
        Operation::Translate3D(.., z) | Operation::TranslateZ(z) => {
            !z.is_zero() && has_perspective()
        }
        // It fails only on a flat translation by a percentage.
        _ => step.to_3d_matrix(None).is_ok_and(|it| {
            it.m33 < 0.0 || [it.m13, it.m14, it.m23, it.m24, it.m34].iter().any(|it| *it != 0.0)
        }),
    })
}

fn has_hard_filter(element: &Element<'_>) -> bool {
    let filters = &element.style.get_effects().filter.0;
    let count = |test: fn(&Filter) -> bool| filters.iter().filter(|it| test(it)).count();
    let is_shadow = |it: &Filter| matches!(it, Filter::DropShadow(_));
    !filters.is_empty()
        && !element.is_svg()
        && (count(|it| matches!(it, Filter::Blur(radius) if radius.px() > 0.0)) > 1
            || (count(is_shadow) > 0 && filters.len() > 1)
            || count(|it| matches!(it, Filter::Url(_))) > 0)
}

/// Blitz draws none of them.
fn has_many_tiles(element: &Element<'_>) -> bool {
    let (background, size) = (element.style.get_background(), element.node.final_layout().size);
    let sizes = background.background_size.0.iter().cycle();
    let layers = background
        .background_image
        .0
        .iter()
        .zip(sizes)
        .zip(background.background_repeat.0.iter().cycle());
    layers.into_iter().any(|((image, tile), repeat)| {
        let (Image::Gradient(_), BackgroundSize::ExplicitSize { width, height }) = (image, tile)
        else {
            return false;
        };
        let count =
            |tile: &NonNegativeLengthPercentageOrAuto, whole: f32, repeat| match tile.non_auto() {
                Some(tile) if repeat != NoRepeat => {
                    (whole / tile.0.resolve(Length::new(whole)).px()).ceil() + 1.0
                }
                _ => 1.0,
            };
        let whole = |own: f32, picture: f64| {
            if element.is(local_name!("body")) { own.max(picture as f32) } else { own }
        };
        count(width, whole(size.width, element.picture.width()), repeat.0)
            * count(height, whole(size.height, element.picture.height()), repeat.1)
            > 500.0
    })
}

/// Blitz paints a box's own text first.
fn is_covered(element: &Element<'_>) -> bool {
    element.node.flags.is_inline_root()
        && element.node.stacking_context.as_ref().is_some_and(|it| it.negative_z_count > 0)
}

fn has_hard_clip(element: &Element<'_>) -> bool {
    match &element.style.get_svg().clip_path {
        ClipPath::Url(_) => !element.is_svg(),
        ClipPath::Shape(shape, _) => {
            matches!(&**shape, BasicShape::Rect(inset) if !inset.round.is_zero())
        }
        ClipPath::None | ClipPath::Box(_) => false,
    }
}

fn has_hard_outline(element: &Element<'_>) -> bool {
    let outline = element.style.get_outline();
    let is_plain = match outline.outline_style {
        OutlineStyle::BorderStyle(BorderStyle::None | BorderStyle::Hidden) => return false,
        OutlineStyle::BorderStyle(BorderStyle::Solid) => outline.outline_offset.0 == 0,
        _ => false,
    };
    let colour = outline.outline_color.resolve_to_absolute(&element.style.clone_color());
    !is_plain && outline.outline_width.0.0 > 0 && !colour.is_transparent()
}

fn clips_one_way(element: &Element<'_>) -> bool {
    let own = element.style.get_box();
    if own.overflow_x == own.overflow_y
        || ![own.overflow_x, own.overflow_y].contains(&Overflow::Clip)
    {
        return false;
    }
    let (size, content) = (element.node.final_layout().size, element.node.scrollable_overflow());
    let lines = || element.paragraphs().map(|it| f64::from(it.height())).sum::<f64>();
    match own.overflow_x {
        Overflow::Visible => content.width() > f64::from(size.width) + 1.0,
        _ => content.height().max(lines()) > f64::from(size.height) + 1.0,
    }
}

/// Browsers repeat it below the page, and we stretch the page.
fn is_stretched_backdrop(element: &Element<'_>) -> bool {
    let background = element.style.get_background();
    let is_placed_by_height = || {
        background.background_position_y.0.iter().any(|it| it.has_percentage() && !it.is_zero())
            || background.background_size.0.iter().any(|it| *it != BackgroundSize::auto())
    };
    (element.is(local_name!("body")) || element.is(local_name!("html")))
        && background.background_image.0.iter().any(|it| matches!(it, Image::Url(_)))
        && !background.background_attachment.0.contains(&Attachment::Fixed)
        && f64::from(element.document.root_element().final_layout().size.height) + 1.0
            < element.picture.y1
        && is_placed_by_height()
}

fn has_default_colours_in_the_dark(element: &Element<'_>) -> bool {
    let is_field = element.is(local_name!("input"))
        || element.is(local_name!("select"))
        || element.is(local_name!("textarea"));
    let is_bare = || {
        let root =
            Element::shown(element.document, element.document.root_element().id, element.picture);
        !element.has_background() && !root.is_some_and(|it| it.has_background())
    };
    let is_black = || element.style.clone_color() == AbsoluteColor::BLACK;
    ((element.is(local_name!("body")) && (is_bare() || is_black())) || (is_field && is_black()))
        && element.is_dark()
}
