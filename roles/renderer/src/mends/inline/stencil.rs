//! Has Blitz draw a lone box, with the background and borders of a style, at the origin.

use std::mem::replace;

use anyrender::Scene;
use anyrender::recording::RenderCommand;
use blitz_dom::{NodeId, Point};
use peniko::kurbo::{Insets, Size};
use style::properties::ComputedValues;
use style::values::computed::Display;
use style::values::specified::background::BackgroundRepeatKeyword::Space;

use crate::mends::painting::shadows::Shadows;
use crate::mends::{TemporaryEdits, boxes};

/// Two boxes outside the document. Blitz spreads the background of the outermost.
#[derive(Clone, Copy)]
pub(super) struct Stencil {
    outer: NodeId,
    inner: NodeId,
}

pub(super) struct Model<'a> {
    /// The element that has the style's images.
    pub(super) element: NodeId,
    pub(super) style: &'a ComputedValues,
    pub(super) size: Size,
    pub(super) padding: Insets,
}

impl Stencil {
    pub(super) fn new(edits: &mut TemporaryEdits<'_>) -> Self {
        let [outer, inner] = [(); 2].map(|()| edits.loose_box(Display::Block));
        *edits.node(outer).paint_children.borrow_mut() = Some([inner].into());
        Self { outer, inner }
    }

    /// `leave_out` can take parts away from the style.
    pub(super) fn draw(
        self,
        edits: &mut TemporaryEdits<'_>,
        model: &Model<'_>,
        leave_out: fn(&mut ComputedValues),
    ) -> Vec<RenderCommand> {
        edits.restyle(self.inner, |style| {
            style.mutate_inherited_text().color = model.style.clone_color();
            style.mutate_background().clone_from(model.style.get_background());
            style.mutate_border().clone_from(model.style.get_border());
            style.mutate_outline().clone_from(model.style.get_outline());
            style.mutate_effects().box_shadow = model.style.clone_box_shadow();
            leave_out(style);
        });
        // The bound on the copies of a spaced image is checked against an element's own box.
        let mut repeats = model.style.get_background().background_repeat.0.iter();
        let is_bounded = repeats.all(|it| it.0 != Space && it.1 != Space);
        let element = edits.node(model.element).element_data().filter(|_| is_bounded);
        let images = element.map(|it| it.background_images.clone()).unwrap_or_default();
        edits.swap(self.inner, |it| Some(&mut it.element_data_mut()?.background_images), images);

        let mut layout = *edits.node(self.outer).final_layout();
        (layout.size.width, layout.size.height) =
            (model.size.width as f32, model.size.height as f32);
        let border = boxes::border(model.style);
        for (sides, widths) in [(&mut layout.border, border), (&mut layout.padding, model.padding)]
        {
            [sides.left, sides.top, sides.right, sides.bottom] =
                [widths.x0, widths.y0, widths.x1, widths.y1].map(|width| width as f32);
        }
        edits.swap(self.inner, |node| Some(node.final_layout_mut()), layout);
        boxes::keep_rounded_sides(edits, self.inner);
        let shadows = Shadows::tag(edits, vec![self.inner]);
        let mut scene = self.record(edits);
        shadows.redraw(&mut scene);
        scene.commands
    }

    fn record(self, edits: &mut TemporaryEdits<'_>) -> Scene {
        let (document, mut scene) = (&mut *edits.document, Scene::default());
        let scroll = document.viewport_scroll();
        let page = replace(&mut document.root_node_mut().children, [self.outer].into());
        document.set_viewport_scroll(Point::ZERO);
        blitz_paint::paint_scene(&mut scene, document, 1.0, 1, 1, 0, 0);
        document.set_viewport_scroll(scroll);
        document.root_node_mut().children = page;
        scene
    }
}
