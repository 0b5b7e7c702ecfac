//! A page's pixels.

use std::fmt;

use contracts::Size;
use ipc_core::capability::{BytesView, SealedBytes, pool};

use crate::Error;

const WRONG_SIZE: Error = Error::Misbehaved("gpu", "a frame of the wrong size");

/// Opaque RGBA pixels, which the compositor can no longer change.
#[derive(Debug)]
pub struct Picture {
    size: Size,
    pixels: Pixels,
}

enum Pixels {
    Sealed(BytesView),
    Copied(Vec<u8>),
}

impl fmt::Debug for Pixels {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pixels").finish_non_exhaustive()
    }
}

impl Picture {
    pub(crate) fn map(size: Size, pixels: SealedBytes) -> Result<Self, Error> {
        if pixels.len() != size.bytes() {
            return Err(WRONG_SIZE);
        }
        Ok(Self { size, pixels: Pixels::Sealed(pixels.map()?) })
    }

    pub(crate) fn copy(size: Size, frame: &pool::Frame) -> Result<Self, Error> {
        if frame.size().bytes() != size.bytes() {
            return Err(WRONG_SIZE);
        }
        let mut pixels = vec![0; size.bytes()];
        frame.copy_to(0, &mut pixels);
        Ok(Self { size, pixels: Pixels::Copied(pixels) })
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
        match &self.pixels {
            Pixels::Sealed(pixels) => pixels,
            Pixels::Copied(pixels) => pixels,
        }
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
