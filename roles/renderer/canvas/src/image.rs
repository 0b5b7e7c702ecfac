//! Pixels that can be drawn: a decoded image's, or a canvas's as they were at one time.

use std::rc::Rc;
use std::sync::Arc;

use vello_cpu::color::PremulRgba8;
use vello_cpu::kurbo::{Affine, Rect, Size};
use vello_cpu::peniko::{ImageAlphaType, ImageData};
use vello_cpu::{PixelMetadata, Pixmap};

use crate::budget::{Budget, Charge, Limit};

/// Bytes in a pixel.
pub(crate) const PIXEL: usize = 4;

/// A rectangle of whole pixels, which may reach outside its canvas.
#[derive(Debug, Clone, Copy)]
pub struct Region {
    /// The column and the row of its first pixel.
    pub origin: (i32, i32),
    /// Its width and height.
    pub size: (u16, u16),
}

impl Region {
    /// The pixels that a rectangle in a canvas touches.
    pub(crate) fn around(area: Rect) -> Self {
        let area = area.expand();
        let size = (area.width() as u16, area.height() as u16);
        Self { origin: (area.x0 as i32, area.y0 as i32), size }
    }

    /// The bytes of its pixels.
    pub fn bytes(self) -> usize {
        usize::from(self.size.0) * usize::from(self.size.1) * PIXEL
    }

    pub(crate) fn rect(self) -> Rect {
        let (x, y) = (f64::from(self.origin.0), f64::from(self.origin.1));
        Rect::from_origin_size((x, y), (f64::from(self.size.0), f64::from(self.size.1)))
    }

    /// A copy of this region of `whole`. It is clear where it reaches outside.
    pub(crate) fn cut_from(self, whole: &Pixmap) -> Pixmap {
        let mut part = Pixmap::new(self.size.0, self.size.1);
        copy(whole, &mut part, (-i64::from(self.origin.0), -i64::from(self.origin.1)));
        part
    }
}

/// Replaces the pixels of `target` that `source` covers when its first pixel is at `(x, y)`.
pub(crate) fn copy(source: &Pixmap, target: &mut Pixmap, (x, y): (i64, i64)) {
    let (source_width, target_width) = (i64::from(source.width()), i64::from(target.width()));
    let (left, right) = (x.max(0), target_width.min(x + source_width));
    let Ok(length @ 1..) = usize::try_from(right - left) else { return };
    for row in y.max(0)..i64::from(target.height()).min(y + i64::from(source.height())) {
        let (from, to) = ((row - y) * source_width + left - x, row * target_width + left);
        target.data_mut()[to as usize..][..length]
            .copy_from_slice(&source.data()[from as usize..][..length]);
    }
}

/// `rgba` is not premultiplied, and has exactly the pixels of `size`.
pub(crate) fn premultiplied(rgba: &[u8], (width, height): (u16, u16)) -> Pixmap {
    Pixmap::from_parts(rgba.into(), width, height, PixelMetadata::new(ImageAlphaType::Alpha, true))
}

/// Its clones share their pixels until one of them changes.
#[derive(Debug, Clone)]
pub struct Image {
    pub(crate) pixmap: Arc<Pixmap>,
    charge: Rc<Charge>,
    /// The size that a page knows it by. It may have more pixels than that, or fewer.
    pub(crate) size: Size,
    /// Whether the page may not read it.
    pub(crate) is_tainted: bool,
}

impl Image {
    /// A copy of a decoded image, which is RGBA and not premultiplied.
    pub fn decoded(
        data: &ImageData,
        size: Size,
        is_tainted: bool,
        budget: &Budget,
    ) -> Result<Self, Limit> {
        let pixels = u16::try_from(data.width).ok().zip(u16::try_from(data.height).ok());
        let pixels = pixels.ok_or(Limit::Size)?;
        let charge = budget.charge(data.data.len())?.into();
        Ok(Self {
            pixmap: premultiplied(data.data.data(), pixels).into(),
            charge,
            size,
            is_tainted,
        })
    }

    pub(crate) fn clear((width, height): (u16, u16), budget: &Budget) -> Result<Self, Limit> {
        let charge = budget.charge(usize::from(width) * usize::from(height) * PIXEL)?.into();
        let size = Size::new(width.into(), height.into());
        Ok(Self { pixmap: Pixmap::new(width, height).into(), charge, size, is_tainted: false })
    }

    /// The size that a page knows it by.
    pub fn size(&self) -> Size {
        self.size
    }

    /// The bytes of its pixels.
    pub fn bytes(&self) -> usize {
        self.charge.bytes()
    }

    /// Takes its pixels to the size that a page knows it by.
    pub(crate) fn stretch(&self) -> Affine {
        let (width, height) = (f64::from(self.pixmap.width()), f64::from(self.pixmap.height()));
        Affine::scale_non_uniform(self.size.width / width, self.size.height / height)
    }

    pub(crate) fn pixmap_mut(&mut self) -> Result<&mut Pixmap, Limit> {
        if Rc::strong_count(&self.charge) > 1 {
            self.charge = self.charge.budget().charge(self.bytes())?.into();
        }
        Ok(Arc::make_mut(&mut self.pixmap))
    }

    /// A copy in which each pixel is the mean of a square of `side` pixels.
    pub(crate) fn reduced(&self, side: u16) -> Result<Self, Limit> {
        let (width, height) = (self.pixmap.width(), self.pixmap.height());
        let size = (width.div_ceil(side), height.div_ceil(side));
        let mut reduced = Self::clear(size, self.charge.budget())?;
        let (stride, side) = (usize::from(width), usize::from(side));
        let bands = self.pixmap.data().chunks(stride * side);
        let squares = bands.flat_map(|band| {
            let columns = (0..stride).step_by(side).map(move |left| left..stride.min(left + side));
            columns
                .map(move |columns| band.chunks(stride).flat_map(move |row| &row[columns.clone()]))
        });
        for (pixel, square) in reduced.pixmap_mut()?.data_mut().iter_mut().zip(squares) {
            *pixel = mean(square);
        }
        Ok(Self { size: self.size, is_tainted: self.is_tainted, ..reduced })
    }
}

fn mean<'a>(pixels: impl Iterator<Item = &'a PremulRgba8>) -> PremulRgba8 {
    let (mut sums, mut count) = ([0_u64; PIXEL], 0);
    for pixel in pixels {
        sums.iter_mut().zip(pixel.to_u8_array()).for_each(|(sum, it)| *sum += u64::from(it));
        count += 1;
    }
    PremulRgba8::from_u8_array(sums.map(|sum| (sum / count) as u8))
}
