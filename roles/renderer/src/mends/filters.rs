//! Vello draws only the first of a layer's filters, and panics on one that changes colours.

use std::sync::Arc;

use anyrender::filters::FilterEffect;
use anyrender::recording::RenderCommand;
use anyrender::{Filter, Scene};

/// The widest blur, as a standard deviation in CSS pixels. Vello paints three times this much around
/// each tile.
const MAX_BLUR: f32 = 128.0;

/// Leaves each layer its first `blur()` or `drop-shadow()`. A filter inside another is dropped, since
/// their margins would add up.
pub(super) fn keep_those_that_work(scene: &mut Scene) {
    let mut inside = InsideFilter::default();
    for command in &mut scene.commands {
        if let RenderCommand::PushLayer(layer) = command {
            let filter = layer.filter.take().filter(|_| !inside.is_open());
            let effect = filter.and_then(|it| it.nodes().iter().find_map(|it| bounded(&it.effect)));
            layer.filter = effect.map(|effect| Arc::new(Filter::single(effect)));
        }
        inside.pass(command);
    }
}

fn bounded(effect: &FilterEffect) -> Option<FilterEffect> {
    match effect {
        FilterEffect::GaussianBlur(blur) => {
            Some(FilterEffect::blur(blur.std_deviation.min(MAX_BLUR)))
        }
        FilterEffect::DropShadow(shadow) if shadow.dx.hypot(shadow.dy) <= MAX_BLUR => {
            let blur = shadow.std_deviation.min(MAX_BLUR);
            Some(FilterEffect::drop_shadow(shadow.dx, shadow.dy, blur, shadow.color))
        }
        _ => None,
    }
}

/// Follows a scene's commands, and knows when a filter may carry their drawing beyond its own bounds.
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
            RenderCommand::PushLayer(layer) if layer.filter.is_some() => self.layers += 1,
            RenderCommand::PushLayer(_) | RenderCommand::PushClipLayer(_) if self.is_open() => {
                self.layers += 1;
            }
            RenderCommand::PopLayer => self.layers = self.layers.saturating_sub(1),
            _ => {}
        }
    }
}
