//! A drawing that is being rewritten, with a bound on what is added to it.

use std::sync::Arc;

use anyrender::recording::RenderCommand;
use anyrender::{Filter, PaintScene, Scene};
use peniko::kurbo::{Affine, Rect};
use peniko::{BlendMode, Compose, Fill, Mix};

/// The most that one recording gains, in glyphs: several shadows on a tile full of small text.
/// Every line of a page can ask for a copy of a long list of shadows or of background tiles.
const MAX_ADDED: usize = 1 << 22;

/// What a command, and a layer, cost in glyphs.
const COMMAND_COST: usize = 16;
const LAYER_COST: usize = 256;

/// Vello makes an opaque layer a mere clip, through which a mask would erase what lies behind it.
const ISOLATED: f32 = 1.0 - f32::EPSILON;

pub(super) struct Sketch {
    pub(super) scene: Scene,
    /// What the scene shows.
    pub(super) area: Rect,
    added: usize,
}

impl Sketch {
    pub(super) fn new(area: Rect) -> Self {
        Self { scene: Scene::default(), area, added: 0 }
    }

    pub(super) fn is_full(&self) -> bool {
        self.added > MAX_ADDED
    }

    /// Counts commands that are kept for later.
    pub(super) fn charge(&mut self, commands: &[RenderCommand]) {
        let cost = |command: &RenderCommand| match command {
            RenderCommand::GlyphRun(run) => COMMAND_COST + run.glyphs.len(),
            RenderCommand::PushLayer(_) => LAYER_COST,
            _ => COMMAND_COST,
        };
        self.added += commands.iter().map(cost).sum::<usize>();
    }

    pub(super) fn add(&mut self, commands: &[RenderCommand], transform: Affine) {
        if !self.is_full() {
            self.charge(commands);
            let copy = Scene { commands: commands.to_vec(), ..Scene::default() };
            self.scene.append_scene(copy, transform);
        }
    }

    /// `bounds` is in the coordinates that `transform` starts from.
    pub(super) fn clipped(
        &mut self,
        transform: Affine,
        bounds: Rect,
        draw: impl FnOnce(&mut Self),
    ) {
        self.scene.push_clip_layer(Fill::NonZero, transform, &bounds);
        draw(self);
        self.scene.pop_layer();
    }

    pub(super) fn faded(&mut self, opacity: f32, draw: impl FnOnce(&mut Self)) {
        if opacity < 1.0 {
            self.layer(Mix::Normal.into(), opacity, self.area, draw);
        } else {
            draw(self);
        }
    }

    /// `deviation` is in the coordinates that `transform` starts from.
    pub(super) fn blurred(
        &mut self,
        deviation: f32,
        transform: Affine,
        draw: impl FnOnce(&mut Self),
    ) {
        if deviation <= 0.0 {
            return draw(self);
        }
        let blur = Arc::new(Filter::single(anyrender::filters::FilterEffect::blur(deviation)));
        // The mend for effects fits the clip to what is drawn.
        let clip = Rect::ZERO;
        self.added += LAYER_COST;
        self.scene.push_layer(Fill::NonZero, Mix::Normal, 1.0, transform, &clip, Some(blur), None);
        draw(self);
        self.scene.pop_layer();
    }

    /// Shows what `draw` draws only where `mask` draws too, which is within `bounds`.
    pub(super) fn masked(
        &mut self,
        bounds: Rect,
        draw: impl FnOnce(&mut Self),
        mask: impl FnOnce(&mut Self),
    ) {
        self.layer(Mix::Normal.into(), ISOLATED, bounds, |sketch| {
            draw(sketch);
            sketch.layer(BlendMode::new(Mix::Normal, Compose::DestIn), 1.0, bounds, mask);
        });
    }

    fn layer(&mut self, blend: BlendMode, alpha: f32, bounds: Rect, draw: impl FnOnce(&mut Self)) {
        self.added += LAYER_COST;
        let clip = bounds.intersect(self.area).expand();
        self.scene.push_layer(Fill::NonZero, blend, alpha, Affine::IDENTITY, &clip, None, None);
        draw(self);
        self.scene.pop_layer();
    }
}
