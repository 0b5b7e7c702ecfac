//! Boxes that Blitz loses, in part or whole: one that is moved in depth, one that is visible inside
//! a hidden one, and a rounded border that lacks a side.

use std::collections::HashSet;
use std::iter::successors;

use blitz_dom::{Node, NodeId};
use peniko::kurbo::Insets;
use style::Zero;
use style::computed_values::visibility::T as Visibility;
use style::properties::ComputedValues;
use style::values::computed::transform::TransformOperation as Operation;
use style::values::computed::{BorderCornerRadius, BorderStyle, Color, Image, OutlineStyle};
use style::values::generics::transform::Matrix;

use super::TemporaryEdits;

/// CSS pixels: the width of a side that has no border. It is too thin to see.
const HAIRLINE: f32 = 1e-4;

/// Whether one of these mends applies to a visible element.
pub(super) fn concern(style: &ComputedValues) -> bool {
    has_depth(style) || has_rounded_sides(style)
}

/// The widths of the sides that are drawn.
pub(crate) fn border(style: &ComputedValues) -> Insets {
    let it = style.get_border();
    let [left, top, right, bottom] = [
        (&it.border_left_width, it.border_left_style),
        (&it.border_top_width, it.border_top_style),
        (&it.border_right_width, it.border_right_style),
        (&it.border_bottom_width, it.border_bottom_style),
    ]
    .map(|(width, style)| if style.none_or_hidden() { 0.0 } else { width.0.to_f64_px() });
    Insets::new(left, top, right, bottom)
}

/// Clockwise from the top left.
pub(super) fn corners(style: &ComputedValues) -> [&BorderCornerRadius; 4] {
    let it = style.get_border();
    [
        &it.border_top_left_radius,
        &it.border_top_right_radius,
        &it.border_bottom_right_radius,
        &it.border_bottom_left_radius,
    ]
}

pub(super) fn remove_background(style: &mut ComputedValues) {
    let background = style.mutate_background();
    background.background_color = Color::TRANSPARENT_BLACK;
    background.background_image.0 = vec![Image::None].into();
}

/// Removes the border, the outline and the shadows.
pub(super) fn remove_rim(style: &mut ComputedValues) {
    for side in border_styles(style) {
        *side = BorderStyle::None;
    }
    style.mutate_outline().outline_style = OutlineStyle::none();
    style.mutate_effects().box_shadow.0 = Default::default();
}

/// Left, top, right and bottom.
fn border_styles(style: &mut ComputedValues) -> [&mut BorderStyle; 4] {
    let it = style.mutate_border();
    [
        &mut it.border_left_style,
        &mut it.border_top_style,
        &mut it.border_right_style,
        &mut it.border_bottom_style,
    ]
}

/// Blitz ignores all of a transform that touches the third axis. Without perspective, a step that
/// only moves or scales along that axis looks the same as its flat part.
pub(super) fn flatten_transforms(edits: &mut TemporaryEdits<'_>) {
    for id in edits.find(|_, style| has_depth(style)) {
        edits.restyle(id, |style| {
            for step in style.mutate_box().transform.0.iter_mut() {
                if let Some(flat) = flattened(step) {
                    *step = flat;
                }
            }
        });
    }
}

fn has_depth(style: &ComputedValues) -> bool {
    style.get_box().transform.0.iter().any(|step| flattened(step).is_some())
}

/// `None` if the step is flat already, or tilts its box.
fn flattened(step: &Operation) -> Option<Operation> {
    Some(match step {
        Operation::Translate3D(x, y, z) if !z.is_zero() => {
            Operation::Translate(x.clone(), y.clone())
        }
        Operation::TranslateZ(z) if !z.is_zero() => Operation::Scale(1.0, 1.0),
        Operation::Scale3D(x, y, z) if *z != 1.0 => Operation::Scale(*x, *y),
        Operation::ScaleZ(z) if *z != 1.0 => Operation::Scale(1.0, 1.0),
        Operation::Matrix3D(it) if [it.m13, it.m14, it.m23, it.m24, it.m44 - 1.0] == [0.0; 5] => {
            let (a, b, c, d, e, f) = (it.m11, it.m12, it.m21, it.m22, it.m41, it.m42);
            Operation::Matrix(Matrix { a, b, c, d, e, f })
        }
        _ => return None,
    })
}

pub(super) fn mend_painting(edits: &mut TemporaryEdits<'_>) {
    for id in edits.find(|_, style| has_rounded_sides(style)) {
        keep_rounded_sides(edits, id);
    }
    for id in hidden_around_visible(edits) {
        edits.restyle(id, unhide);
    }
}

/// Has Blitz paint a hidden box, with nothing of its own to show. Its text must be tagged by now, and
/// will be left out.
pub(super) fn unhide(style: &mut ComputedValues) {
    style.mutate_inherited_box().visibility = Visibility::Visible;
    remove_background(style);
    remove_rim(style);
}

/// Whether it has a rounded corner, and a border on only some sides.
fn has_rounded_sides(style: &ComputedValues) -> bool {
    let Insets { x0, y0, x1, y1 } = border(style);
    [x0, y0, x1, y1].contains(&0.0)
        && [x0, y0, x1, y1] != [0.0; 4]
        && corners(style).iter().any(|radius| !radius.is_zero())
}

/// To share out a rounded corner, Blitz divides by the widths of its sides.
pub(super) fn keep_rounded_sides(edits: &mut TemporaryEdits<'_>, id: NodeId) {
    if !edits.style(id).is_some_and(|style| has_rounded_sides(&style)) {
        return;
    }
    let mut layout = *edits.node(id).final_layout();
    let it = &mut layout.border;
    let widths = [&mut it.left, &mut it.top, &mut it.right, &mut it.bottom];
    edits.restyle(id, |style| {
        for (width, side) in widths.into_iter().zip(border_styles(style)) {
            if *width == 0.0 {
                (*width, *side) = (HAIRLINE, BorderStyle::None);
            }
        }
    });
    edits.swap(id, |node| Some(node.final_layout_mut()), layout);
}

/// The hidden boxes that have something visible in them. Blitz skips all that such a box holds.
fn hidden_around_visible(edits: &TemporaryEdits<'_>) -> HashSet<NodeId> {
    let is = |visibility| {
        move |node: &Node| {
            node.primary_styles().is_some_and(|it| it.clone_visibility() == visibility)
        }
    };
    let (is_hidden, is_visible) = (is(Visibility::Hidden), is(Visibility::Visible));
    let (tree, mut found) = (edits.document.tree(), HashSet::new());
    for parent in edits.find(|node, _| is_hidden(node)).into_iter().map(|id| edits.node(id)) {
        let children = parent.children.iter().copied().chain(parent.before()).chain(parent.after());
        for child in children.filter_map(|id| tree.get(id)).filter(|child| is_visible(child)) {
            let around = successors(Some(child), |node| tree.get(node.layout_parent.get()?));
            for node in around.skip(1).take_while(|node| is_hidden(node)) {
                if !found.insert(node.id) {
                    break;
                }
            }
        }
    }
    found.retain(|&id| !edits.node(id).is_non_atomic_inline());
    found
}
