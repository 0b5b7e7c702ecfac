//! The order in which boxes are painted.
//!
//! Blitz orders a positioned or floating box only among its siblings, lets one with a `z-index` out of
//! every clip, and takes a fixed one out of its stacking context. Here each is lifted to the box that
//! CSS paints it with. One box cannot be both lifted and clipped, so a box that really cuts something
//! off keeps all that it contains.

use std::collections::BTreeSet;

use blitz_dom::{Node, NodeId};
use peniko::kurbo::{Rect, Vec2};
use style::Zero;
use style::computed_values::position::T as Position;
use style::properties::ComputedValues;
use style::values::computed::{ClipRectOrAuto, Contain, Display, Overflow};
use style::values::specified::box_::DisplayInside;

use crate::mends::{TemporaryEdits, any_pseudo, boxes};

/// When a box is painted, with its `z-index`. What is in the flow comes after `Below`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    Below(i32),
    Float,
    Above(i32),
}

/// A box on its way up to the one that paints it.
struct Lifted {
    id: NodeId,
    level: Level,
    /// The next box on the way that it is placed in. Those before it neither move it nor clip it.
    anchor: Option<NodeId>,
    /// How far its own containing block is from `anchor`.
    offset: Vec2,
    /// That of the stacking contexts that it has left.
    opacity: f32,
}

/// Whether it is painted behind the text of its stacking context.
pub(in crate::mends) fn is_below(style: &ComputedValues) -> bool {
    style.clone_z_index().integer_or(0) < 0 && style.clone_position().is_absolutely_positioned()
}

/// Blitz paints a box's own text before any other box, so the text gets a box of its own.
pub(in crate::mends) fn keep_text_in_front(edits: &mut TemporaryEdits<'_>) {
    let parents =
        edits.find(|_, style| is_below(style)).into_iter().filter_map(|id| edits.node(id).parent);
    let parents =
        BTreeSet::from_iter(parents.chain(edits.find(|node, _| any_pseudo(node, is_below))));
    for id in parents {
        let node = edits.node(id);
        let is_block = node.primary_styles().is_some_and(|it| {
            let display = it.clone_display();
            !display.is_inline_flow()
                && matches!(display.inside(), DisplayInside::Flow | DisplayInside::FlowRoot)
        });
        let has_own_lines =
            is_block && !node.children.iter().any(|&id| node.with(id).is_or_contains_block());
        let shares_lines = any_pseudo(node, |it| !it.clone_position().is_absolutely_positioned());
        if has_own_lines && !shares_lines && node.is_stacking_context_root(true) {
            let text = edits.anonymous_box(Display::Block, node.children.to_vec(), id, id);
            edits.set_children(id, vec![text]);
        }
    }
}

/// It moves boxes, so no other mend may read the layout meanwhile.
pub(in crate::mends) fn arrange(edits: &mut TemporaryEdits<'_>) {
    if let Some(root) = edits.document.try_root_element().map(|root| root.id) {
        lift(edits, root, Some(Level::Above(0)), true);
    }
}

/// Orders what a box paints itself, and gives what rises out of it.
fn lift(
    edits: &mut TemporaryEdits<'_>,
    id: NodeId,
    level: Option<Level>,
    is_context: bool,
) -> Vec<Lifted> {
    let node = edits.node(id);
    let children = node.layout_children.borrow().as_deref().map(<[_]>::to_vec).unwrap_or_default();
    if children.is_empty() {
        return Vec::new();
    }
    let has_items = node.primary_styles().is_some_and(|it| {
        matches!(it.clone_display().inside(), DisplayInside::Flex | DisplayInside::Grid)
    });
    let (mut flow, mut lifted) = (Vec::new(), Vec::new());
    for id in children {
        let Some(child) = edits.document.get_node(id).filter(|it| is_box(it)) else { continue };
        let is_context = child.is_stacking_context_root(has_items);
        let (level, anchor) = (level_of(child, is_context), child.containing_block());
        match level {
            Some(level) => {
                lifted.push(Lifted { id, level, anchor, offset: Vec2::ZERO, opacity: 1.0 })
            }
            None => flow.push(id),
        }
        if !edits.skips(id) {
            lifted.extend(lift(edits, id, level, is_context));
        }
    }

    let node = edits.node(id);
    let is_inside = |it: &Lifted| it.anchor == Some(id);
    let keeps_all = is_context || cuts_off(node, lifted.iter().filter(|it| is_inside(it)));
    let keeps_floats = level.is_some() || has_items;
    let is_kept = |it: &mut Lifted| {
        is_inside(it) && (keeps_all || (keeps_floats && it.level == Level::Float))
    };
    let kept = Vec::from_iter(lifted.extract_if(.., is_kept));
    for rising in &mut lifted {
        if is_inside(rising) {
            (rising.anchor, rising.offset) = (node.containing_block(), rising.offset + place(node));
        } else if let Some((level, style)) = level.zip(node.primary_styles()).filter(|_| is_context)
        {
            (rising.level, rising.opacity) = (level, rising.opacity * style.clone_opacity());
        }
    }
    paint(edits, id, flow, kept);
    lifted
}

fn is_box(node: &Node) -> bool {
    node.primary_styles().is_some_and(|it| !it.clone_display().is_none())
}

fn level_of(node: &Node, is_context: bool) -> Option<Level> {
    let style = node.primary_styles()?;
    let is_positioned = style.clone_position() != Position::Static;
    match node.z_index() {
        z @ ..0 if is_context => Some(Level::Below(z)),
        z if is_context => Some(Level::Above(z)),
        _ if is_positioned => Some(Level::Above(0)),
        _ => style.clone_float().is_floating().then_some(Level::Float),
    }
}

fn place(node: &Node) -> Vec2 {
    let place = node.final_layout().location;
    Vec2::new(place.x.into(), place.y.into())
}

/// Whether a box's clip makes a difference to any of those inside it.
fn cuts_off<'a>(node: &Node, mut inside: impl Iterator<Item = &'a Lifted>) -> bool {
    let Some(style) = node.primary_styles() else { return false };
    let own = style.get_box();
    if !matches!(style.get_effects().clip, ClipRectOrAuto::Auto)
        || own.contain.contains(Contain::PAINT)
    {
        return true;
    }
    if (own.overflow_x, own.overflow_y) == (Overflow::Visible, Overflow::Visible) {
        return false;
    }
    let (layout, is_round) =
        (node.final_layout(), boxes::corners(&style).iter().any(|it| !it.is_zero()));
    let (size, edges) = (layout.size.map(f64::from), layout.border.map(f64::from));
    let clip =
        Rect::new(edges.left, edges.top, size.width - edges.right, size.height - edges.bottom);
    inside.any(|lifted| {
        let own = node.with(lifted.id);
        let area = *own.scrollable_overflow();
        let area = own.transform().as_ref().map_or(area, |it| it.transform_rect_bbox(area));
        is_round || !clip.contains_rect(area + place(own) + lifted.offset)
    })
}

fn paint(edits: &mut TemporaryEdits<'_>, id: NodeId, flow: Vec<NodeId>, mut kept: Vec<Lifted>) {
    kept.sort_by_key(|it| it.level);
    let (below, above) = kept.split_at(kept.partition_point(|it| it.level < Level::Float));
    let order = Vec::from_iter(
        below.iter().map(|it| it.id).chain(flow).chain(above.iter().map(|it| it.id)),
    );
    let node = edits.node(id);
    let has_lifted_some = node.stacking_context.as_ref().is_some_and(|it| !it.children.is_empty());
    if node.paint_children.borrow().as_deref().unwrap_or_default() != order {
        edits.swap(id, |node| Some(node.paint_children.get_mut()), Some(order.into()));
    }
    if has_lifted_some {
        edits.swap(id, |node| Some(&mut node.stacking_context), None);
    }
    for Lifted { id, offset, opacity, .. } in kept {
        if offset != Vec2::ZERO {
            let mut place = edits.node(id).final_layout().location;
            (place.x, place.y) = (place.x + offset.x as f32, place.y + offset.y as f32);
            edits.swap(id, |node| Some(&mut node.final_layout_mut().location), place);
        }
        if opacity < 1.0 {
            edits.restyle(id, |style| style.mutate_effects().opacity *= opacity);
        }
    }
}
