//! `-webkit-line-clamp`: a box is only as high as its first few lines.

use std::sync::LazyLock;

use blitz_dom::{Atom, Node, NodeId};
use style::computed_values::box_sizing::T as BoxSizing;
use style::properties::ComputedValues;
use style::values::computed::{Overflow, Size};
use style::values::specified::box_::DisplayInside;

use super::{lineage, lines_of, marker, marker_name};
use crate::mends::{TemporaryEdits, pixels};

static LINE_CLAMP: LazyLock<Atom> = LazyLock::new(|| marker_name("line-clamp"));
static BOX_ORIENT: LazyLock<Atom> = LazyLock::new(|| marker_name("box-orient"));

/// The last line that a clamped box shows.
#[derive(Clone, Copy)]
pub(super) struct LastLine {
    pub(super) paragraph: NodeId,
    pub(super) index: usize,
    /// From the top of the clamped box's border.
    bottom: f32,
}

/// The most lines that an element shows. `display: -webkit-box` is restated as `flow-root`.
pub(super) fn limit(node: &Node, style: &ComputedValues) -> Option<usize> {
    if style.clone_display().inside() != DisplayInside::FlowRoot {
        return None;
    }
    let count = marker(style, &LINE_CLAMP)?;
    // A marker is inherited, and the property is not.
    let parent = lineage(node).nth(1).and_then(Node::primary_styles);
    let is_inherited = parent.is_some_and(|it| marker(&it, &LINE_CLAMP) == Some(count));
    let is_vertical = marker(style, &BOX_ORIENT)?.eq_ignore_ascii_case("vertical");
    count.parse().ok().filter(|&count| count > 0 && is_vertical && !is_inherited)
}

/// Shortens the boxes that were laid out with too many lines, and returns whether there were any.
pub(in crate::mends) fn shorten(edits: &mut TemporaryEdits<'_>) -> bool {
    let mut found = overflowing(edits);
    found.retain(|&(id, _)| edits.style(id).is_some_and(|it| it.get_position().height.is_auto()));
    for &(id, LastLine { bottom, .. }) in &found {
        let layout = edits.node(id).unrounded_layout();
        let rim = layout.padding + layout.border;
        edits.restyle(id, |style| {
            let height = match style.clone_box_sizing() {
                BoxSizing::BorderBox => bottom + rim.bottom,
                BoxSizing::ContentBox => bottom - rim.top,
            };
            style.mutate_position().height = Size::LengthPercentage(pixels(height));
        });
        edits.touch_again(id);
    }
    !found.is_empty()
}

/// The boxes that have more lines than they show.
pub(super) fn overflowing(edits: &TemporaryEdits<'_>) -> Vec<(NodeId, LastLine)> {
    let clamped = edits.find(|node, style| limit(node, style).is_some());
    clamped.into_iter().filter_map(|id| Some((id, last_line(edits.node(id))?))).collect()
}

/// `None` if no line follows it.
fn last_line(clamped: &Node) -> Option<LastLine> {
    let mut left = limit(clamped, &*clamped.primary_styles()?)?;
    let (mut last, mut unseen) = (None, vec![(clamped, 0.0)]);
    while let Some((block, top)) = unseen.pop() {
        let Some(text) = lines_of(block) else {
            let children = block.layout_children.borrow();
            let children = children.iter().flatten().filter_map(|&id| clamped.tree().get(id));
            let counted = children.filter(|child| shares_lines(child)).rev();
            unseen.extend(counted.map(|it| (it, top + it.unrounded_layout().location.y)));
            continue;
        };
        let top = top + block.unrounded_layout().border.top + block.unrounded_layout().padding.top;
        let lines = text.layout.lines().enumerate();
        for (index, line) in
            lines.filter(|(_, line)| line.items().next().is_some() || !line.text_range().is_empty())
        {
            if left == 0 {
                return last;
            }
            left -= 1;
            let bottom = top + line.metrics().block_max_coord;
            last = Some(LastLine { paragraph: block.id, index, bottom });
        }
    }
    None
}

/// Whether a box's lines count towards those of its parent.
fn shares_lines(block: &Node) -> bool {
    block.primary_styles().is_some_and(|style| {
        style.clone_display().inside() == DisplayInside::Flow
            && style.clone_overflow_y() == Overflow::Visible
            && !style.clone_float().is_floating()
            && !block.is_out_of_flow()
    })
}
