//! Box shadows. Blitz blurs them too much, keeps the box's own radius whatever their spread, and turns
//! one inside out that has shrunk to nothing. It stacks inset ones backwards, and stops at a clear one.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_PI_2, PI};

use anyrender::Scene;
use anyrender::recording::{BoxShadowCommand, FillCommand, RenderCommand};
use blitz_dom::{Node, NodeId};
use peniko::Fill;
use peniko::kurbo::{Arc, BezPath, Insets, Rect, Size, Vec2};
use style::properties::ComputedValues;
use style::values::computed::{Color, Length};

use super::tags::{MAX_TAGS, Part, Tag};
use crate::mends::{TemporaryEdits, any_pseudo, boxes, with_pseudos};

/// CSS pixels by which a corner may stray from its ellipse.
const TOLERANCE: f64 = 0.01;

/// The shadows whose colours are tagged, by their numbers.
pub(in crate::mends) struct Shadows(Vec<Shadow>);

struct Shadow {
    is_inset: bool,
    /// Those of its edge, clockwise from the top left.
    radii: [Vec2; 4],
}

pub(in crate::mends) fn has_any(style: &ComputedValues) -> bool {
    !style.get_effects().box_shadow.0.is_empty()
}

impl Shadows {
    pub(in crate::mends) fn tag_all(edits: &mut TemporaryEdits<'_>) -> Self {
        let elements = edits.find(|node, style| has_any(style) || any_pseudo(node, has_any));
        let boxes = elements.iter().flat_map(|&id| with_pseudos(edits.node(id)));
        let boxes = boxes.filter(|it| !it.is_non_atomic_inline()).map(|it| it.id).collect();
        Self::tag(edits, boxes)
    }

    pub(in crate::mends) fn tag(edits: &mut TemporaryEdits<'_>, boxes: Vec<NodeId>) -> Self {
        let mut all = Vec::new();
        for id in boxes {
            let Some(style) = edits.style(id).filter(|style| has_any(style)) else { continue };
            let (radii, border) = (radii(edits.node(id), &style), boxes::border(&style));
            let colour = |it: &Color| it.resolve_to_absolute(&style.clone_color());
            let shadows = style.get_effects().box_shadow.0.iter().cloned();
            let shown = shadows.filter(|it| !colour(&it.base.color).is_transparent());
            let (inset, mut shadows): (Vec<_>, Vec<_>) = shown.partition(|it| it.inset);
            shadows.extend(inset.into_iter().rev());
            for shadow in shadows.iter_mut().take(MAX_TAGS - all.len()) {
                let tag = Tag { part: Part::Shadow, number: all.len() };
                shadow.base.color = Color::Absolute(tag.put_in(colour(&shadow.base.color)));
                let spread = Insets::uniform(shadow.spread.px().into());
                let by = if shadow.inset { -(border + spread) } else { spread };
                all.push(Shadow { is_inset: shadow.inset, radii: grown(radii, by) });
            }
            edits.restyle(id, |style| style.mutate_effects().box_shadow.0 = shadows.into());
        }
        Self(all)
    }

    pub(in crate::mends) fn redraw(self, scene: &mut Scene) {
        // An inset shadow is a fill in its colour, and then a white shadow that cuts the hole.
        let mut inset = None;
        scene.commands.retain_mut(|command| {
            let tag = Tag::of(command).filter(|tag| tag.part == Part::Shadow);
            let tagged = tag.and_then(|tag| self.0.get(tag.number));
            let RenderCommand::BoxShadow(drawn) = command else {
                inset = tagged.filter(|it| it.is_inset).or(inset);
                return true;
            };
            let shadow = inset.take().or(tagged);
            if drawn.rect.width() <= 0.0 || drawn.rect.height() <= 0.0 {
                return false;
            }
            let radii = shadow.map_or([Vec2::splat(drawn.radius); 4], |it| it.radii);
            *command = redrawn(drawn, fitted(radii, drawn.rect.size()));
            true
        });
    }
}

fn redrawn(drawn: &BoxShadowCommand, radii: [Vec2; 4]) -> RenderCommand {
    if drawn.std_dev == 0.0 {
        return RenderCommand::Fill(FillCommand {
            fill: Fill::NonZero,
            transform: drawn.transform,
            brush: drawn.brush.into(),
            brush_transform: None,
            shape: rounded(drawn.rect, radii),
        });
    }
    // Vello has one radius for all corners. It takes √2 deviations, and CSS gives two.
    let radius = radii.iter().map(|it| it.x + it.y).sum::<f64>() / 8.0;
    let std_dev = drawn.std_dev * FRAC_1_SQRT_2;
    RenderCommand::BoxShadow(BoxShadowCommand { radius, std_dev, ..drawn.clone() })
}

fn radii(node: &Node, style: &ComputedValues) -> [Vec2; 4] {
    let size = node.final_layout().size;
    let radii = boxes::corners(style).map(|radius| {
        let x = radius.0.width.0.resolve(Length::new(size.width));
        let y = radius.0.height.0.resolve(Length::new(size.height));
        Vec2::new(x.px().into(), y.px().into())
    });
    fitted(radii, Size::new(size.width.into(), size.height.into()))
}

/// Shrinks all the radii alike, until no two overlap.
fn fitted(radii @ [a, b, c, d]: [Vec2; 4], size: Size) -> [Vec2; 4] {
    let across = size.width / f64::max(a.x + b.x, c.x + d.x);
    let down = size.height / f64::max(a.y + d.y, b.y + c.y);
    radii.map(|radius| radius * 1f64.min(across).min(down))
}

/// The radii of a box whose sides have moved outwards. A corner that is nearly sharp stays so.
fn grown([a, b, c, d]: [Vec2; 4], by: Insets) -> [Vec2; 4] {
    let grow = |radius: f64, by: f64| match radius < by {
        true => radius + by * (1.0 + (radius / by - 1.0).powi(3)),
        false => (radius + by).max(0.0),
    };
    [(a, by.x0, by.y0), (b, by.x1, by.y0), (c, by.x1, by.y1), (d, by.x0, by.y1)]
        .map(|(radius, x, y)| Vec2::new(grow(radius.x, x), grow(radius.y, y)))
}

fn rounded(Rect { x0, y0, x1, y1 }: Rect, [a, b, c, d]: [Vec2; 4]) -> BezPath {
    let mut path = BezPath::new();
    path.move_to((x0, y0 + a.y));
    for (centre, radii, angle) in [
        ((x0 + a.x, y0 + a.y), a, PI),
        ((x1 - b.x, y0 + b.y), b, -FRAC_PI_2),
        ((x1 - c.x, y1 - c.y), c, 0.0),
        ((x0 + d.x, y1 - d.y), d, FRAC_PI_2),
    ] {
        path.line_to((centre.0 + radii.x * angle.cos(), centre.1 + radii.y * angle.sin()));
        // Relative to a large corner, so that its curves are few.
        let tolerance = TOLERANCE * (radii.length() / 1000.0).max(1.0);
        path.extend(Arc::new(centre, radii, angle, FRAC_PI_2, 0.0).append_iter(tolerance));
    }
    path.close_path();
    path
}
