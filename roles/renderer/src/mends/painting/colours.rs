//! Filters that change colours. Vello panics on them, so they are applied to each colour and image
//! that is drawn inside their layer.

use std::collections::HashMap;
use std::sync::Arc;

use anyrender::filters::FilterEffect;
use anyrender::recording::{LayerCommand, RenderCommand};
use anyrender::{Filter, Paint};
use peniko::color::{DynamicColor, Srgb};
use peniko::{Blob, Color, ImageData};

use crate::mends::Recording;

/// The most filters that apply to one colour. Pages turn black into any colour with a chain of six.
const MAX_CHAIN: usize = 16;

/// The most pixels that are recoloured for one tile: as many as a page keeps.
const MAX_PIXELS: usize = 1 << 25;

/// Rows for red, green, blue and opacity, each with a weight for all four and a constant.
type Matrix = [f32; 20];

/// The index of the weight of the opacity in its own row.
const OPACITY: usize = 18;

#[derive(Default)]
struct Recolouring {
    /// Those of the open layers, the one that applies first at the end.
    matrices: Vec<Matrix>,
    /// The copies that these matrices have made, by the ids of their originals.
    images: HashMap<u64, Blob<u8>>,
    pixels: usize,
}

/// The scene's images have their real pixels, which are RGBA and not premultiplied.
pub(crate) fn apply_colour_filters(Recording { scene, is_cut_short }: &mut Recording) {
    // For each open layer, how many matrices there were outside it.
    let (mut state, mut outside) = (Recolouring::default(), Vec::new());
    for command in &mut scene.commands {
        let count = state.matrices.len();
        match command {
            RenderCommand::PushLayer(layer) => {
                outside.push(count);
                state.matrices.extend(take_matrices(layer).into_iter().rev());
                *is_cut_short |= state.matrices.len() > MAX_CHAIN;
                state.matrices.truncate(MAX_CHAIN);
            }
            RenderCommand::PushClipLayer(_) => outside.push(count),
            RenderCommand::PopLayer => state.matrices.truncate(outside.pop().unwrap_or(0)),
            _ if count == 0 => {}
            RenderCommand::Fill(fill) => state.paint(&mut fill.brush),
            RenderCommand::Stroke(line) => state.paint(&mut line.brush),
            RenderCommand::GlyphRun(run) => state.paint(&mut run.brush),
            RenderCommand::BoxShadow(shadow) => shadow.brush = state.colour(shadow.brush),
        }
        if state.matrices.len() != count {
            state.images.clear();
        }
    }
    *is_cut_short |= state.pixels > MAX_PIXELS;
}

pub(super) fn changes_colours(effect: &FilterEffect) -> bool {
    matches!(effect, FilterEffect::ColorMatrix(_))
}

/// Leaves the layer with only the filter that Vello draws, and with the opacity of the others.
fn take_matrices(layer: &mut LayerCommand) -> Vec<Matrix> {
    let mut matrices = Vec::new();
    for node in layer.filter.take().iter().flat_map(|filter| filter.nodes()) {
        match &node.effect {
            FilterEffect::ColorMatrix(matrix) => {
                layer.alpha *= matrix.0[OPACITY].min(1.0);
                matrices.push(matrix.0);
            }
            other => layer.filter = Some(Arc::new(Filter::single(other.clone()))),
        }
    }
    matrices
}

impl Recolouring {
    fn paint(&mut self, paint: &mut Paint) {
        match paint {
            Paint::Solid(colour) => *colour = self.colour(*colour),
            Paint::Gradient(gradient) => {
                for stop in gradient.stops.iter_mut() {
                    let colour = self.colour(stop.color.to_alpha_color::<Srgb>());
                    stop.color = DynamicColor::from_alpha_color(colour);
                }
            }
            Paint::Image(brush) => self.image(&mut brush.image),
            _ => {}
        }
    }

    fn colour(&self, colour: Color) -> Color {
        self.matrices.iter().rev().fold(colour, |colour, matrix| {
            let [red, green, blue, alpha] = colour.components;
            let [red, green, blue] = [0, 5, 10].map(|row| {
                let weights = &matrix[row..];
                (weights[0] * red + weights[1] * green + weights[2] * blue + weights[4])
                    .clamp(0.0, 1.0)
            });
            Color::new([red, green, blue, alpha])
        })
    }

    fn image(&mut self, image: &mut ImageData) {
        if let Some(copy) = self.images.get(&image.data.id()) {
            image.data = copy.clone();
            return;
        }
        let pixels = image.data.data().as_chunks().0;
        self.pixels += pixels.len();
        if self.pixels <= MAX_PIXELS {
            let recoloured = pixels.iter().flat_map(|&[red, green, blue, alpha]| {
                self.colour(Color::from_rgba8(red, green, blue, alpha)).to_rgba8().to_u8_array()
            });
            let copy = Blob::from(Vec::from_iter(recoloured));
            self.images.insert(image.data.id(), copy.clone());
            image.data = copy;
        }
    }
}
