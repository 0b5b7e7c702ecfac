//! The size that an SVG claims, and the one that it is drawn in.

use contracts::{Sides, Size};
use resvg::usvg::roxmltree::Node;
use svgtypes::{Length, LengthUnit, ViewBox};

use super::{Edit, FONT_SIZE};

const PIXELS_PER_INCH: f32 = 96.0;

pub(super) fn sides(root: Node<'_, '_>) -> Sides {
    let stretches = root.attribute("preserveAspectRatio").is_some_and(|it| it.trim() == "none");
    let ratio = view_box(root).filter(|_| !stretches).map(|(width, height)| width / height);
    Sides::new(side(root, "width"), side(root, "height"), ratio)
}

/// Gives the root the size of its viewport, so that usvg fits the `viewBox` into that.
pub(super) fn resize(root: Node<'_, '_>, sides: Sides, wanted: Option<Size>) -> Vec<Edit> {
    let view_box = view_box(root);
    let (width, height) = match wanted.map(|it| (it.width() as f32, it.height() as f32)) {
        Some(wanted) if view_box.is_some() => wanted,
        // Without a `viewBox`, it is stretched along a side that it has.
        Some(wanted) => (sides.width.unwrap_or(wanted.0), sides.height.unwrap_or(wanted.1)),
        None => sides.sized((None, None), view_box.unwrap_or(Sides::DEFAULT)),
    };
    let source = &root.document().input_text()[root.range()];
    let name = source.find(|it: char| it.is_whitespace() || it == '>' || it == '/');
    let after_name = root.range().start + name.unwrap_or_default();
    // usvg takes the `viewBox`'s size where both are missing.
    let is_unsized = !root.has_attribute("width") && !root.has_attribute("height");
    if is_unsized && view_box == Some((width, height)) {
        return Vec::new();
    }
    let all = [("width", sides.width, width), ("height", sides.height, height)];
    let changed = all.into_iter().filter(|&(_, own, new)| own != Some(new));
    let edits = changed.map(|(name, _, new)| {
        let range = root.attribute_node(name).map_or(after_name..after_name, |it| it.range());
        (range, format!(" {name}='{new}'"))
    });
    edits.collect()
}

fn view_box(root: Node<'_, '_>) -> Option<(f32, f32)> {
    let ViewBox { w, h, .. } = root.attribute("viewBox")?.parse().ok()?;
    Some((w as f32, h as f32))
}

/// In CSS pixels.
fn side(root: Node<'_, '_>, name: &str) -> Option<f32> {
    let Length { number, unit } = root.attribute(name)?.trim().parse().ok()?;
    let pixels = match unit {
        LengthUnit::None | LengthUnit::Px => 1.0,
        LengthUnit::Em => FONT_SIZE,
        LengthUnit::Ex => FONT_SIZE / 2.0,
        LengthUnit::In => PIXELS_PER_INCH,
        LengthUnit::Cm => PIXELS_PER_INCH / 2.54,
        LengthUnit::Mm => PIXELS_PER_INCH / 25.4,
        LengthUnit::Pt => PIXELS_PER_INCH / 72.0,
        LengthUnit::Pc => PIXELS_PER_INCH / 6.0,
        LengthUnit::Percent => return None,
    };
    Some(number as f32 * pixels)
}
