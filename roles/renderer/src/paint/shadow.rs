//! Spares the rasteriser the middle of a box's shadow. It would work out the blur at every pixel,
//! though only the edges differ from a plain fill.

use anyrender::recording::{BoxShadowCommand, RenderCommand};
use anyrender::{PaintScene, Scene};
use peniko::Fill;
use peniko::kurbo::{Affine, Rect};

/// How far a blur reaches, in standard deviations. The rasteriser stops there too.
const REACH: f64 = 2.5;

/// Pixels below which a middle is not worth the layers that it takes to leave it out.
const MIN_AREA: f64 = 4096.0;

/// Adds the `visible` part of a shadow to a scene.
pub(super) fn draw(scene: &mut Scene, shadow: BoxShadowCommand, visible: Rect) {
    let edge = shadow.radius + REACH * shadow.std_dev;
    let is_upright = matches!(shadow.transform.as_coeffs(), [_, 0.0, 0.0, ..]);
    let middle = shadow.transform.transform_rect_bbox(shadow.rect.inflate(-edge, -edge));
    // On whole pixels, the parts meet without a seam.
    let middle = middle.intersect(visible).trunc();
    if !(is_upright && shadow.rect.size().min_side() > 2.0 * edge && middle.area() >= MIN_AREA) {
        return scene.commands.push(RenderCommand::BoxShadow(shadow));
    }
    scene.fill(Fill::NonZero, Affine::IDENTITY, shadow.brush, None, &middle);
    for side in [
        Rect { y1: middle.y0, ..visible },
        Rect { y0: middle.y1, ..visible },
        Rect { x0: visible.x0, x1: middle.x0, ..middle },
        Rect { x0: middle.x1, x1: visible.x1, ..middle },
    ] {
        scene.push_clip_layer(Fill::NonZero, Affine::IDENTITY, &side);
        scene.commands.push(RenderCommand::BoxShadow(shadow.clone()));
        scene.pop_layer();
    }
}
