//! Walks a document's boxes, and tells where each is in the page.

use blitz_dom::node::{TextBrush, TextLayout};
use blitz_dom::{BaseDocument, Node, NodeId, local_name};
use parley::Line;
use peniko::kurbo::{Affine, Rect};
use style::computed_values::direction::T as Direction;
use style::computed_values::position::T as Position;

use crate::mends::{body_of, clips, lines_of};

/// Around all that a page can have.
const EVERYWHERE: Rect = Rect::new(f64::MIN, f64::MIN, f64::MAX, f64::MAX);

#[derive(Clone, Copy)]
pub(super) struct PlacedBox<'a> {
    pub(super) node: &'a Node,
    /// From its border box to the page.
    transform: Affine,
    /// What the boxes around it leave in sight.
    clip: Rect,
    /// The root has none.
    depth: usize,
}

impl<'a> PlacedBox<'a> {
    pub(super) fn root(document: &'a BaseDocument) -> Option<Self> {
        Self::new(document.try_root_element()?, Affine::IDENTITY, EVERYWHERE, 0)
    }

    fn new(node: &'a Node, outer: Affine, clip: Rect, depth: usize) -> Option<Self> {
        node.primary_styles().filter(|it| !it.clone_display().is_none())?;
        let place = node.final_layout().location;
        let transform = outer
            * Affine::translate((f64::from(place.x), f64::from(place.y)))
            * node.transform().as_deref().copied().unwrap_or_default();
        transform.is_finite().then_some(Self { node, transform, clip, depth })
    }

    /// Its border box. It has no height if it is clipped away.
    pub(super) fn area(&self) -> Rect {
        let size = self.node.final_layout().size;
        let own = Rect::new(0.0, 0.0, size.width.into(), size.height.into());
        within(self.transform.transform_rect_bbox(own), self.clip)
    }

    /// Whether it is placed in the viewport, and so on every sheet.
    pub(super) fn is_fixed(&self) -> bool {
        self.depth == 1
            && self.node.primary_styles().is_some_and(|it| it.clone_position() == Position::Fixed)
    }

    /// Whether it is the root or the body.
    pub(super) fn is_outermost(&self) -> bool {
        self.depth == 0
            || self.depth == 1 && self.node.data.is_element_with_tag_name(&local_name!("body"))
    }

    /// The boxes in its flow, and then those that are positioned in it.
    pub(super) fn children(&self) -> Vec<Self> {
        let node = |&id: &NodeId| self.node.tree().get(id);
        let (flowing, positioned) =
            (self.node.layout_children.borrow(), self.node.hoisted_children.borrow());
        let flowing = flowing.iter().flatten().filter_map(node).filter(|it| !it.is_out_of_flow());
        let (all, clip) = (flowing.chain(positioned.iter().filter_map(node)), self.inner_clip());
        all.filter_map(|it| Self::new(it, self.transform, clip, self.depth + 1)).collect()
    }

    /// Its lines, each with the area that its content takes.
    pub(super) fn lines(&self) -> impl Iterator<Item = (Line<'a, TextBrush>, Rect)> + use<'a> {
        let (this, lines) =
            (*self, lines_of(self.node).into_iter().flat_map(|it| it.layout.lines()));
        // What follows a last `<br>` is no line.
        let lines =
            lines.filter(|line| !line.text_range().is_empty() || line.metrics().advance > 0.0);
        lines.map(move |line| {
            let metrics = line.metrics();
            let from = metrics.inline_min_coord + metrics.offset;
            let area =
                this.part_of_line(&line, from, from + metrics.advance - metrics.hanging_advance);
            (line, area)
        })
    }

    /// The area of a line of its own between two places along it.
    pub(super) fn part_of_line(&self, line: &Line<'_, TextBrush>, from: f32, to: f32) -> Rect {
        let (layout, metrics) = (self.node.final_layout(), line.metrics());
        let lowered = lines_of(self.node).map_or(0.0, |it: &TextLayout| it.block_offset);
        let left = layout.border.left + layout.padding.left;
        let top = layout.border.top + layout.padding.top + lowered;
        let [x0, y0, x1, y1] =
            [left + from, top + metrics.block_min_coord, left + to, top + metrics.block_max_coord]
                .map(f64::from);
        within(self.transform.transform_rect_bbox(Rect::new(x0, y0, x1, y1)), self.inner_clip())
    }

    /// Whether it is an image or the like, whose content is no boxes.
    pub(super) fn is_replaced(&self) -> bool {
        let names = ["canvas", "iframe", "img", "input", "select", "svg", "textarea"];
        self.node.element_data().is_some_and(|it| names.contains(&&*it.name.local))
    }

    /// The root's `overflow` belongs to the viewport, and so does the body's if the root has none.
    pub(super) fn clips(&self) -> bool {
        let root_clips = || self.node.parent.is_some_and(|id| clips(self.node.with(id)));
        clips(self.node) && (!self.is_outermost() || root_clips())
    }

    fn inner_clip(&self) -> Rect {
        if self.clips() { self.area() } else { self.clip }
    }
}

/// Whether the page starts at the right, and overflows to the left.
pub(crate) fn is_right_to_left(document: &BaseDocument) -> bool {
    let body = document.try_root_element().map(|root| body_of(root).unwrap_or(root));
    body.and_then(Node::primary_styles).is_some_and(|it| it.clone_direction() == Direction::Rtl)
}

/// Unlike an intersection, it never lies outside `clip`.
fn within(area: Rect, clip: Rect) -> Rect {
    let (x, y) = (|x: f64| x.max(clip.x0).min(clip.x1), |y: f64| y.max(clip.y0).min(clip.y1));
    Rect::new(x(area.x0), y(area.y0), x(area.x1), y(area.y1))
}
