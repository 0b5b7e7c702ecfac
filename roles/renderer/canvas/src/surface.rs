//! A canvas's pixels, and the marks that are yet to be rasterised into them.
//!
//! An animation clears and draws everything for each frame, and only its last frame is seen. So marks
//! wait until the pixels are needed, or until one more would be too much work or memory.

use std::collections::HashSet;
use std::rc::Rc;
use std::sync::Arc;

use vello_cpu::Pixmap;
use vello_cpu::kurbo::Rect;

use crate::budget::{Budget, Charge, Limit};
use crate::figure::MAX_WORK;
use crate::image::{self, Image, Region};
use crate::mark::Mark;
use crate::raster;

/// Pixels along a side. The rasteriser counts them in 16 bits, with the padding of a blur.
const MAX_SIDE: u32 = 32_767;

/// Pixels in a canvas, which take 128 MiB. No picture has more.
const MAX_AREA: u64 = 1 << 25;

/// Bytes that waiting marks may hold, with their images.
const MAX_QUEUED: usize = 32 << 20;

#[derive(Debug)]
pub(crate) struct Surface {
    size: (u32, u32),
    /// Whether it is black wherever it would be clear.
    is_opaque: bool,
    /// `None` while it is blank.
    pixels: Option<Image>,
    queue: Queue,
    budget: Budget,
}

#[derive(Debug)]
struct Queue {
    marks: Vec<Mark>,
    work: f64,
    /// The images that the marks keep from being freed, and their bytes.
    images: HashSet<*const Pixmap>,
    image_bytes: usize,
    charge: Charge,
}

impl Queue {
    fn new(budget: &Budget) -> Self {
        let charge = budget.nothing();
        Self { marks: Vec::new(), work: 0.0, images: HashSet::new(), image_bytes: 0, charge }
    }

    /// Makes room for a mark of this much work, if the queue can take it.
    fn reserve(&mut self, mark: &Mark, work: f64) -> Result<(), Limit> {
        let is_clipped = self.marks.last().is_some_and(|last| Rc::ptr_eq(&last.clip, &mark.clip));
        let work = self.work + work + if is_clipped { 0.0 } else { mark.clip.work };
        let image = mark.brush.image.as_ref();
        let new_image = image.filter(|image| !self.images.contains(&Arc::as_ptr(&image.pixmap)));
        let is_full = self.charge.bytes() > MAX_QUEUED
            || new_image.is_some() && self.image_bytes > MAX_QUEUED;
        if work > MAX_WORK || is_full {
            return Err(Limit::Work);
        }
        self.charge.grow(mark.bytes())?;
        self.work = work;
        if let Some(image) = new_image {
            self.images.insert(Arc::as_ptr(&image.pixmap));
            self.image_bytes += image.bytes();
        }
        Ok(())
    }
}

impl Surface {
    pub(crate) fn new(size: (u32, u32), is_opaque: bool, budget: &Budget) -> Self {
        Self { size, is_opaque, pixels: None, queue: Queue::new(budget), budget: budget.clone() }
    }

    pub(crate) fn size(&self) -> (u32, u32) {
        self.size
    }

    pub(crate) fn bounds(&self) -> Rect {
        Rect::new(0.0, 0.0, self.size.0.into(), self.size.1.into())
    }

    /// Makes it blank, and frees its memory.
    pub(crate) fn reset(&mut self, size: (u32, u32)) {
        *self = Self::new(size, self.is_opaque, &self.budget);
    }

    pub(crate) fn is_blank(&self) -> bool {
        self.pixels.is_none() && self.queue.marks.is_empty() && !self.is_opaque
    }

    fn checked_size(&self) -> Result<(u16, u16), Limit> {
        let (width, height) = self.size;
        let fits =
            width.max(height) <= MAX_SIDE && u64::from(width) * u64::from(height) <= MAX_AREA;
        fits.then_some((width as u16, height as u16)).ok_or(Limit::Size)
    }

    pub(crate) fn draw(&mut self, mark: Mark) -> Result<(), Limit> {
        if mark.hides(self.bounds()) {
            self.reset(self.size);
        }
        if mark.area().is_zero_area() || mark.erases() && self.is_blank() {
            return Ok(());
        }
        self.checked_size()?;
        let work = mark.work()?;
        if self.queue.reserve(&mark, work).is_err() {
            self.rasterise()?;
            self.queue.reserve(&mark, work)?;
        }
        self.queue.marks.push(mark);
        Ok(())
    }

    /// Its pixels, with all that has been drawn. `None` if its width or height is 0.
    pub(crate) fn pixels(&mut self) -> Result<Option<&Image>, Limit> {
        if self.size.0.min(self.size.1) == 0 {
            return Ok(None);
        }
        self.rasterise()?;
        self.allocate().map(|pixels| Some(&*pixels))
    }

    /// Replaces the pixels from `origin` on.
    pub(crate) fn put(&mut self, part: Pixmap, origin: (i32, i32)) -> Result<(), Limit> {
        self.rasterise()?;
        self.write(part, origin)
    }

    fn allocate(&mut self) -> Result<&mut Image, Limit> {
        let pixels = match self.pixels.take() {
            Some(pixels) => pixels,
            None => {
                let mut pixels = Image::clear(self.checked_size()?, &self.budget)?;
                if self.is_opaque {
                    put_on_black(pixels.pixmap_mut()?);
                }
                pixels
            }
        };
        Ok(self.pixels.insert(pixels))
    }

    fn write(&mut self, mut part: Pixmap, (x, y): (i32, i32)) -> Result<(), Limit> {
        if self.is_opaque {
            put_on_black(&mut part);
        }
        image::copy(&part, self.allocate()?.pixmap_mut()?, (x.into(), y.into()));
        Ok(())
    }

    /// Empties the queue. Only the region that its marks touch is worked on.
    fn rasterise(&mut self) -> Result<(), Limit> {
        let Queue { marks, .. } = std::mem::replace(&mut self.queue, Queue::new(&self.budget));
        let Some(area) = marks.iter().map(Mark::area).reduce(|all, it| all.union(it)) else {
            return Ok(());
        };
        let (region, has_backdrop) =
            (Region::around(area), self.pixels.is_some() || self.is_opaque);
        let pixels = self.allocate()?;
        let backdrop = has_backdrop.then(|| region.cut_from(&pixels.pixmap));
        let part = raster::paint(&marks, region, backdrop);
        // A mark that shows this canvas would make the write copy all of its pixels.
        drop(marks);
        self.write(part, region.origin)
    }
}

fn put_on_black(pixmap: &mut Pixmap) {
    pixmap.data_mut().iter_mut().for_each(|pixel| pixel.a = u8::MAX);
}
