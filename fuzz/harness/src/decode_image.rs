//! Any bytes, to every codec and to the SVG renderer.

use contracts::Size;

use crate::Reached;

/// Pixels that the decoder promises not to exceed in a bitmap.
const MAX_PIXELS: u32 = 1 << 23;

/// The input is an image file.
pub fn decode_image(input: &[u8]) -> Reached {
    // An SVG that is drawn small takes the same paths in far less time.
    match decoder::decode(input, Size::new(16, 16).ok()) {
        Ok(decoder::Bitmap { natural, size, pixels }) => {
            assert_eq!(pixels.len(), size.bytes());
            assert!(size.width() * size.height() <= MAX_PIXELS, "{size}");
            assert!(natural.0 > 0 && natural.1 > 0, "{natural:?}");
            "decoded"
        }
        Err(error) => {
            assert!(!error.to_string().is_empty());
            "broken"
        }
    }
}
