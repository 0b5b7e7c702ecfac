//! Where a box is in its place, and looks different.

use style::Zero;
use style::computed_values::mask_mode::single_value::T as MaskMode;
use style::values::computed::basic_shape::{BasicShape, ClipPath};
use style::values::computed::{BorderStyle, Filter, Image, OutlineStyle, Overflow, Rotate};

use super::{Element, Limit, limit};

pub(super) const LIMITS: &[Limit] = &[
    limit("a 3D transform", is_turned_in_space),
    limit("a filter that changes colours, or more than one", |it| {
        match &*it.style.get_effects().filter.0 {
            [] | [Filter::Blur(_) | Filter::DropShadow(_)] => false,
            _ => true,
        }
    }),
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
    limit("clipping in one direction only", clips_one_way),
];

fn is_turned_in_space(element: &Element<'_>) -> bool {
    let own = element.style.get_box();
    let is_flat =
        || own.transform.to_transform_3d_matrix(None).is_ok_and(|(matrix, _)| matrix.is_2d());
    matches!(own.rotate, Rotate::Rotate3D(x, y, _, angle) if (x, y) != (0.0, 0.0) && angle.degrees() != 0.0)
        || (!own.transform.0.is_empty() && element.node.transform().is_none() && !is_flat())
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
    (!is_plain || element.is_inline_text())
        && outline.outline_width.0.0 > 0
        && !colour.is_transparent()
}

fn clips_one_way(element: &Element<'_>) -> bool {
    let own = element.style.get_box();
    if own.overflow_x == own.overflow_y
        || ![own.overflow_x, own.overflow_y].contains(&Overflow::Clip)
    {
        return false;
    }
    let layout = element.node.final_layout();
    let content = layout.scrollable_overflow_rect;
    match own.overflow_x {
        Overflow::Visible => content.right > layout.size.width + 1.0,
        _ => content.bottom > layout.size.height + 1.0,
    }
}
