//! The formats that are made of pixels. An animation gives its first frame.

use std::borrow::Cow;
use std::io::Cursor;

use contracts::Size;
use image::codecs::bmp::BmpDecoder;
use image::codecs::gif::GifDecoder;
use image::codecs::ico::IcoDecoder;
use image::codecs::jpeg::JpegDecoder;
use image::codecs::png::PngDecoder;
use image::codecs::webp::WebPDecoder;
use image::metadata::Orientation;
use image::{DynamicImage, GenericImageView, ImageDecoder, ImageFormat, Limits};

use crate::{Bitmap, DecodeError, MAX_KEPT_PIXELS};

/// Pixels in an image as it is encoded: enough for a 64-megapixel camera.
pub(crate) const MAX_PIXELS: u64 = 1 << 26;

/// The most bytes that those pixels may take once decoded. A progressive JPEG needs twice its
/// decoded size on top. Only 16-bit RGBA can reach this limit.
pub(crate) const MAX_BYTES: u64 = 384 << 20;

/// A codec whose image is within the limits.
pub(crate) struct Checked<'a>(Box<dyn ImageDecoder + 'a>);

impl Checked<'_> {
    pub(crate) fn pixels(&self) -> u64 {
        let (width, height) = self.0.dimensions();
        u64::from(width) * u64::from(height)
    }
}

/// Appends the `IEND` chunk to a PNG that lacks it, since browsers accept such files.
pub(crate) fn ended(bytes: &[u8]) -> Cow<'_, [u8]> {
    const END: &[u8] = b"\0\0\0\0IEND\xae\x42\x60\x82";
    match image::guess_format(bytes) {
        Ok(ImageFormat::Png) if !bytes.ends_with(END) => [bytes, END].concat().into(),
        _ => bytes.into(),
    }
}

/// Reads the header alone, and gives `None` if it is of none of these formats.
pub(crate) fn open(bytes: &[u8]) -> Result<Option<Checked<'_>>, DecodeError> {
    let input = Cursor::new(bytes);
    let mut limits = Limits::default();
    limits.max_alloc = Some(MAX_BYTES);
    // `ImageReader` would consult the process-wide hooks, which a renderer sets for itself.
    let mut codec = Checked(match image::guess_format(bytes) {
        Ok(ImageFormat::Png) => Box::new(PngDecoder::with_limits(input, limits.clone())?),
        Ok(ImageFormat::Jpeg) => Box::new(JpegDecoder::new(input)?),
        Ok(ImageFormat::Gif) => Box::new(GifDecoder::new(input)?),
        Ok(ImageFormat::WebP) => Box::new(WebPDecoder::new(input)?),
        Ok(ImageFormat::Bmp) => Box::new(BmpDecoder::new(input)?),
        Ok(ImageFormat::Ico) => Box::new(IcoDecoder::new(input)?),
        _ => return Ok(None),
    });
    let (width, height) = codec.0.dimensions();
    if codec.pixels() == 0 {
        return Err(DecodeError::Empty);
    }
    if codec.pixels() > MAX_PIXELS || codec.0.total_bytes() > MAX_BYTES {
        return Err(DecodeError::TooLarge(width, height));
    }
    codec.0.set_limits(limits)?;
    Ok(Some(codec))
}

pub(crate) fn decode(Checked(mut codec): Checked<'_>) -> Result<Bitmap, DecodeError> {
    use Orientation::{NoTransforms, Rotate90, Rotate90FlipH, Rotate270, Rotate270FlipH};
    let orientation = codec.orientation().unwrap_or(NoTransforms);
    let (width, height) = codec.dimensions();
    let natural = match orientation {
        Rotate90 | Rotate270 | Rotate90FlipH | Rotate270FlipH => (height, width),
        _ => (width, height),
    };
    // Rotating and converting to RGBA each copy the image, so shrink it first.
    let mut image = shrink(DynamicImage::from_decoder(codec)?);
    image.apply_orientation(orientation);
    let size = image.dimensions().try_into().map_err(|_| DecodeError::TooLarge(width, height))?;
    Ok(Bitmap {
        natural,
        size,
        pixels: image.into_rgba8().into_raw(),
        svg: None,
        display_list: None,
    })
}

/// Shrinks an image that is too large to keep. It divides the sides by a whole number, so that each
/// new pixel averages an equal block of old ones.
fn shrink(image: DynamicImage) -> DynamicImage {
    let (width, height) = image.dimensions();
    let mut smaller = (1..).map(|factor| (width.div_ceil(factor), height.div_ceil(factor)));
    match smaller.find(|&(w, h)| Size::new(w, h).is_ok() && w * h <= MAX_KEPT_PIXELS) {
        Some((w, h)) if (w, h) != (width, height) => image.thumbnail_exact(w, h),
        _ => image,
    }
}
