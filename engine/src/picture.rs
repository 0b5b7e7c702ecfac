//! A rendered page.

use ipc_core::capability::TileView;

/// Opaque RGBA pixels, read in place from the memory that the renderer sealed.
#[derive(Debug)]
pub struct Picture(pub(crate) TileView);

impl Picture {
    /// In pixels.
    pub fn width(&self) -> u32 {
        self.0.size().width()
    }

    /// In pixels.
    pub fn height(&self) -> u32 {
        self.0.size().height()
    }

    /// Four bytes a pixel, in rows from the top.
    pub fn rgba(&self) -> &[u8] {
        self.0.pixels()
    }

    /// The picture as an 8-bit RGBA PNG.
    pub fn to_png(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        let mut encoder = png::Encoder::new(&mut bytes, self.width(), self.height());
        encoder.set_color(png::ColorType::Rgba);
        encoder.set_compression(png::Compression::Fast);
        encoder
            .write_header()
            .and_then(|mut writer| writer.write_image_data(self.rgba()))
            .expect("the pixels match the size, and a `Vec` takes every write");
        bytes
    }
}
