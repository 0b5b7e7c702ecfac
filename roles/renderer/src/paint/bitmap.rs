//! A decoded image, and smaller copies of it.
//!
//! The rasteriser reads four pixels for each that it draws, so it needs a copy near the size that
//! is shown to look smooth. It also keeps its own copy of what it is given.

use std::collections::HashMap;
use std::sync::Arc;

use contracts::Size;
use ipc_core::capability::TileSize;
use peniko::{Blob, ImageAlphaType, ImageData, ImageFormat};

pub(crate) struct Bitmap {
    image: ImageData,
    /// Smaller copies, keyed by the divisor of their sides. Together they are smaller than the
    /// image.
    reductions: HashMap<u32, ImageData>,
}

impl Bitmap {
    /// `pixels` are RGBA, not premultiplied, and as many as `size` says.
    pub(crate) fn new(size: Size, pixels: impl AsRef<[u8]> + Send + Sync + 'static) -> Self {
        Self { image: image(size.width(), size.height(), pixels), reductions: HashMap::new() }
    }

    pub(crate) fn pixels(&self) -> &ImageData {
        &self.image
    }

    pub(crate) fn size(&self) -> (u32, u32) {
        (self.image.width, self.image.height)
    }

    pub(crate) fn area(&self) -> u64 {
        u64::from(self.image.width) * u64::from(self.image.height)
    }

    /// Gives up three quarters of its pixels.
    pub(crate) fn halve(&mut self) {
        *self = Self { image: reduce(&self.image, 2), reductions: HashMap::new() };
    }

    /// The smallest copy that is no smaller than it is shown.
    pub(super) fn fitted_to(&mut self, (width, height): (f64, f64)) -> ImageData {
        let excess = f64::min(
            f64::from(self.image.width) / width.max(1.0),
            f64::from(self.image.height) / height.max(1.0),
        );
        match excess as u32 {
            ..=1 => self.image.clone(),
            by => self.reductions.entry(by).or_insert_with(|| reduce(&self.image, by)).clone(),
        }
    }
}

fn image(width: u32, height: u32, pixels: impl AsRef<[u8]> + Send + Sync + 'static) -> ImageData {
    let data = Blob::new(Arc::new(pixels));
    ImageData { data, format: ImageFormat::Rgba8, alpha_type: ImageAlphaType::Alpha, width, height }
}

/// Averages each square of `divisor` pixels a side, with colours weighted by their opacity.
fn reduce(source: &ImageData, divisor: u32) -> ImageData {
    let (width, height) = (source.width.div_ceil(divisor), source.height.div_ceil(divisor));
    let (stride, side) = (source.width as usize, divisor as usize);
    let mut reduced = Vec::with_capacity(width as usize * height as usize * TileSize::PIXEL);
    for band in source.data.data().as_chunks::<{ TileSize::PIXEL }>().0.chunks(stride * side) {
        for left in (0..stride).step_by(side) {
            let (mut sums, mut opacity, mut count) = ([0; 3], 0, 0);
            for row in band.chunks(stride) {
                for &[red, green, blue, alpha] in &row[left..stride.min(left + side)] {
                    let alpha = u64::from(alpha);
                    sums[0] += u64::from(red) * alpha;
                    sums[1] += u64::from(green) * alpha;
                    sums[2] += u64::from(blue) * alpha;
                    opacity += alpha;
                    count += 1;
                }
            }
            reduced.extend(sums.map(|sum| (sum / opacity.max(1)) as u8));
            reduced.push((opacity / count) as u8);
        }
    }
    image(width, height, reduced)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reduction_takes_no_colour_from_clear_pixels_and_keeps_the_ragged_edge() {
        let row = [[200, 0, 0, 255], [0, 255, 0, 0], [0, 0, 9, 255]].concat();
        let mut bitmap = Bitmap::new(Size::new(3, 2).unwrap(), row.repeat(2));
        assert_eq!(bitmap.fitted_to((1.0, 1.0)).data.data(), [200, 0, 0, 127, 0, 0, 9, 255]);
        assert_eq!(bitmap.fitted_to((2.0, 2.0)).width, 3);
    }
}
