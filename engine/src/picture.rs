//! A page's pixels.

use contracts::Size;
use ipc_core::capability::{BytesView, SealedBytes};

use crate::Error;

/// Opaque RGBA pixels, read in place from the memory that the compositor sealed.
#[derive(Debug)]
pub struct Picture {
    size: Size,
    pixels: BytesView,
}

impl Picture {
    pub(crate) fn map(size: Size, pixels: SealedBytes) -> Result<Self, Error> {
        if pixels.len() != size.bytes() {
            return Err(Error::Misbehaved("gpu", "a frame of the wrong size"));
        }
        Ok(Self { size, pixels: pixels.map()? })
    }

    #[cfg(test)]
    pub(crate) fn dot() -> Self {
        Self::map(Size::new(1, 1).unwrap(), SealedBytes::new(&[0; 4])).unwrap()
    }

    /// Its width and height.
    pub fn size(&self) -> Size {
        self.size
    }

    /// Four bytes a pixel, in rows from the top.
    pub fn rgba(&self) -> &[u8] {
        &self.pixels
    }

    /// The picture as an 8-bit RGBA PNG.
    pub fn to_png(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        let mut encoder = png::Encoder::new(&mut bytes, self.size.width(), self.size.height());
        encoder.set_color(png::ColorType::Rgba);
        encoder.set_compression(png::Compression::Fast);
        encoder
            .write_header()
            .and_then(|mut writer| writer.write_image_data(self.rgba()))
            .expect("the pixels match the size, and a `Vec` takes every write");
        bytes
    }
}
