//! Layers with `opacity` or a `filter`. Blitz cuts them off at their element's box. Vello draws only
//! the first of their filters, and those that change colours are left for [`colours`].

use std::sync::Arc;

use anyrender::filters::FilterEffect;
use anyrender::recording::{LayerCommand, RenderCommand};
use anyrender::{Filter, Scene};
use peniko::kurbo::{Rect, Shape};

use super::colours;

/// The widest blur, as a standard deviation in the picture's pixels. Vello paints three times this
/// much around each tile.
const MAX_BLUR: f64 = 128.0;

/// The opacity from which a layer counts as opaque. A mask's layer has one just under 1, only so that
/// Vello isolates it.
pub(crate) const OPAQUE: f32 = 0.9999;

/// How far a glyph can reach from its baseline, in font sizes.
const GLYPH_REACH: f64 = 4.0;

/// A layer that has been pushed, and not yet popped.
struct Open {
    index: usize,
    has_effect: bool,
    /// Whether it or one around it has an effect, so that `drawn` matters.
    is_measured: bool,
    drawn: Option<Rect>,
}

/// `area` is what the scene shows, and `scale` is the picture's pixels for each of the scene's.
pub(in crate::mends) fn mend(scene: &mut Scene, area: Rect, scale: f64) {
    let (mut open, mut filter) = (Vec::<Open>::new(), InsideFilter::default());
    for index in 0..scene.commands.len() {
        let is_measured = open.last().is_some_and(|layer| layer.is_measured);
        let mut drawn = None;
        match &mut scene.commands[index] {
            RenderCommand::PushLayer(layer) => {
                let has_effect = layer.alpha < OPAQUE || layer.filter.is_some();
                // The margins of one filter inside another would add up.
                let spreading = first_that_works(layer, scale).filter(|_| !filter.is_open());
                layer.filter = with_colour_changes(layer, spreading);
                open.push(Open {
                    index,
                    has_effect,
                    is_measured: is_measured || has_effect,
                    drawn,
                });
            }
            RenderCommand::PushClipLayer(_) => {
                open.push(Open { index, has_effect: false, is_measured, drawn })
            }
            RenderCommand::PopLayer => {
                let Some(closed) = open.pop() else { continue };
                drawn = closed.drawn;
                if let RenderCommand::PushLayer(layer) = &mut scene.commands[closed.index]
                    && closed.has_effect
                {
                    drawn = drawn.map(|drawn| unclip(layer, drawn, area));
                }
            }
            drawing if is_measured => drawn = extent(drawing),
            _ => {}
        }
        if let (Some(drawn), Some(around)) = (drawn, open.last_mut()) {
            around.drawn = Some(around.drawn.map_or(drawn, |before| before.union(drawn)));
        }
        filter.pass(&scene.commands[index]);
    }
}

fn magnification(layer: &LayerCommand) -> f64 {
    let [a, b, c, d, ..] = layer.transform.as_coeffs();
    a.hypot(b).max(c.hypot(d))
}

fn first_that_works(layer: &LayerCommand, scale: f64) -> Option<FilterEffect> {
    let most = (MAX_BLUR / (magnification(layer) * scale)) as f32;
    layer.filter.as_ref()?.nodes().iter().find_map(|node| match &node.effect {
        FilterEffect::GaussianBlur(blur) if blur.std_deviation > 0.0 => {
            Some(FilterEffect::blur(blur.std_deviation.min(most)))
        }
        FilterEffect::DropShadow(shadow) if shadow.dx.hypot(shadow.dy) <= most => {
            let blur = shadow.std_deviation.min(most);
            Some(FilterEffect::drop_shadow(shadow.dx, shadow.dy, blur, shadow.color))
        }
        _ => None,
    })
}

fn with_colour_changes(layer: &LayerCommand, effect: Option<FilterEffect>) -> Option<Arc<Filter>> {
    let all = layer.filter.as_ref()?.nodes().iter().map(|node| &node.effect);
    let changes = all.filter(|it| colours::changes_colours(it)).cloned();
    let filter = Filter::linear_list(effect.into_iter().chain(changes));
    (!filter.nodes().is_empty()).then(|| Arc::new(filter))
}

/// Whether the layer's filter reaches beyond what is drawn in it.
fn spreads(layer: &LayerCommand) -> bool {
    let first = layer.filter.as_ref().and_then(|filter| filter.nodes().first());
    first.is_some_and(|node| !colours::changes_colours(&node.effect))
}

/// Has the layer show all that is `drawn` in it, and gives where that ends up.
fn unclip(layer: &mut LayerCommand, drawn: Rect, area: Rect) -> Rect {
    let margin = layer.filter.as_ref().map_or(Rect::ZERO, |filter| filter.expansion_rect());
    let reach = margin.width().max(margin.height()) * magnification(layer);
    let shown = drawn.inset(reach).intersect(area);
    let clip = layer.transform.inverse() * shown.to_path(0.1);
    if clip.is_finite() {
        layer.clip = clip;
    }
    shown
}

/// A box around all that a command draws. `None` for one that only begins or ends a layer.
pub(crate) fn extent(command: &RenderCommand) -> Option<Rect> {
    let (transform, bounds) = match command {
        RenderCommand::Fill(fill) => (fill.transform, fill.shape.bounding_box()),
        RenderCommand::Stroke(line) => {
            (line.transform, line.shape.bounding_box().inset(line.style.width))
        }
        RenderCommand::BoxShadow(shadow) => {
            (shadow.transform, shadow.rect.inset(3.0 * shadow.std_dev))
        }
        RenderCommand::GlyphRun(run) => {
            let places =
                run.glyphs.iter().map(|it| Rect::from_origin_size((it.x, it.y), (0.0, 0.0)));
            let line = places.reduce(|line, place| line.union(place)).unwrap_or_default();
            (run.transform, line.inset(f64::from(run.font_size) * GLYPH_REACH))
        }
        RenderCommand::PushLayer(_) | RenderCommand::PushClipLayer(_) | RenderCommand::PopLayer => {
            return None;
        }
    };
    Some(transform.transform_rect_bbox(bounds))
}

/// Tracks whether a scene's current command is inside a filter, which can spread its drawing beyond
/// its own bounds.
#[derive(Default)]
pub(crate) struct InsideFilter {
    /// Open layers, counted from the one that has the filter.
    layers: usize,
}

impl InsideFilter {
    pub(crate) fn is_open(&self) -> bool {
        self.layers > 0
    }

    pub(crate) fn pass(&mut self, command: &RenderCommand) {
        match command {
            RenderCommand::PushLayer(layer) if spreads(layer) => self.layers += 1,
            RenderCommand::PushLayer(_) | RenderCommand::PushClipLayer(_) if self.is_open() => {
                self.layers += 1;
            }
            RenderCommand::PopLayer => self.layers = self.layers.saturating_sub(1),
            _ => {}
        }
    }
}
