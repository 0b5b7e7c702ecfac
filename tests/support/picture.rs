//! A decoded PNG.

use std::io::Cursor;
use std::path::Path;
use std::{fmt, fs};

pub(crate) const GREEN: [u8; 4] = [0, 128, 0, 255];
pub(crate) const RED: [u8; 4] = [255, 0, 0, 255];
pub(crate) const WHITE: [u8; 4] = [255; 4];

#[derive(PartialEq)]
pub(crate) struct Picture {
    pub size: (u32, u32),
    rgba: Vec<u8>,
}

impl Picture {
    pub(crate) fn read(path: &Path) -> Self {
        let mut reader =
            png::Decoder::new(Cursor::new(fs::read(path).unwrap())).read_info().unwrap();
        let mut rgba = vec![0; reader.output_buffer_size().unwrap()];
        let frame = reader.next_frame(&mut rgba).unwrap();
        assert_eq!(
            (frame.color_type, frame.bit_depth),
            (png::ColorType::Rgba, png::BitDepth::Eight)
        );
        Self { size: (frame.width, frame.height), rgba }
    }

    /// Reads a binary PPM as poppler writes it.
    pub(crate) fn read_ppm(path: &Path) -> Self {
        let bytes = fs::read(path).unwrap();
        let parts = Vec::from_iter(bytes.splitn(5, u8::is_ascii_whitespace));
        let side = |index: usize| str::from_utf8(parts[index]).unwrap().parse().unwrap();
        let rgba = parts[4].chunks(3).flat_map(|rgb| [rgb[0], rgb[1], rgb[2], 255]).collect();
        Self { size: (side(1), side(2)), rgba }
    }

    pub(crate) fn at(&self, x: u32, y: u32) -> [u8; 4] {
        self.rgba.as_chunks().0[(y * self.size.0 + x) as usize]
    }

    /// The colour of the box that [`page`](super::page) draws.
    pub(crate) fn of_box(&self) -> [u8; 4] {
        self.at(50, 50)
    }
}

impl fmt::Debug for Picture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a picture of {:?}", self.size)
    }
}
