//! A page's pixels.

use std::{fmt, io};

use contracts::Size;
use image::codecs::jpeg::JpegEncoder;
use image::codecs::webp::WebPEncoder;
use image::{ExtendedColorType, ImageBuffer, Rgba};
use ipc_core::capability::{BytesView, SealedBytes, swapchain};

use crate::Error;

const WRONG_SIZE: Error = Error::Misbehaved("gpu", "a frame of the wrong size");

/// Out of 100. At a lower quality, text gets visible fringes.
const JPEG_QUALITY: u8 = 90;

/// The most pixels in a side of a WebP.
pub(crate) const WEBP_SIDE: u32 = 16_383;

/// A file format for a [`Picture`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// 8-bit RGBA.
    Png,
    /// At quality 90; [`Picture::to_jpeg`] takes another. What is transparent becomes black.
    Jpeg,
    /// Lossless, and at most 16,383 pixels a side.
    WebP,
}

/// RGBA pixels, which the compositor can no longer change. They are opaque unless the render was
/// [transparent](crate::PageOptions::transparent), and then not premultiplied.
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

    pub(crate) fn copy(size: Size, frame: &swapchain::Frame) -> Result<Self, Error> {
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

    /// Encodes the picture in a file format.
    ///
    /// # Errors
    ///
    /// [`Error::TooLargeForWebP`] if the format is WebP and a side is over 16,383 pixels, and
    /// [`Error::Io`] if the encoder fails.
    pub fn encode(&self, format: Format) -> Result<Vec<u8>, Error> {
        match format {
            Format::Png => Ok(self.to_png()),
            Format::Jpeg => self.to_jpeg(JPEG_QUALITY),
            Format::WebP => self.to_webp(),
        }
    }

    /// The picture as a JPEG, at a quality from 1 to 100. Any other quality counts as the nearest of
    /// those. What is transparent becomes black.
    ///
    /// # Errors
    ///
    /// [`Error::Io`] if the encoder fails.
    pub fn to_jpeg(&self, quality: u8) -> Result<Vec<u8>, Error> {
        let (mut bytes, (width, height)) = (Vec::new(), self.size.into());
        let image = ImageBuffer::<Rgba<u8>, _>::from_raw(width, height, self.rgba());
        JpegEncoder::new_with_quality(&mut bytes, quality.clamp(1, 100))
            .encode_image(&image.expect("the pixels match the size"))
            .map_err(io::Error::other)?;
        Ok(bytes)
    }

    fn to_webp(&self) -> Result<Vec<u8>, Error> {
        let (mut bytes, (width, height)) = (Vec::new(), self.size.into());
        if u32::max(width, height) > WEBP_SIDE {
            return Err(Error::TooLargeForWebP(self.size));
        }
        WebPEncoder::new_lossless(&mut bytes)
            .encode(self.rgba(), width, height, ExtendedColorType::Rgba8)
            .map_err(io::Error::other)?;
        Ok(bytes)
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
