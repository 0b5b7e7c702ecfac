//! What a figure is painted with: a colour, a gradient or a pattern.

use std::cell::{Cell, RefCell};
use std::f32::consts::TAU;
use std::rc::Rc;

use vello_cpu::kurbo::{Affine, Point, Rect};
use vello_cpu::peniko::{
    self, Color, ColorStop, Extend, ImageQuality, ImageSampler, InterpolationAlphaSpace,
};
use vello_cpu::{ImageSource, PaintType};

use crate::budget::{Budget, Charge, Limit};
use crate::image::Image;

/// Stops in a gradient. Each figure that is painted with it copies them all.
const MAX_STOPS: usize = 4096;

/// How far an image repeats, in its own pixels. Farther out, the rasteriser's remainders are not
/// exact, and it panics on one that lies outside the image.
const MAX_REPEAT: f64 = (1 << 22) as f64;

/// Pixels beside a figure for which the rasteriser may work out its paint too.
const OVERSCAN: f64 = 256.0;

/// A fill or stroke style. A gradient or a pattern can still change after it has been chosen.
#[derive(Debug, Clone)]
pub enum Paint {
    /// One colour.
    Color(Color),
    /// A gradient.
    Gradient(Rc<Gradient>),
    /// An image.
    Pattern(Rc<Pattern>),
}

/// How an image is scaled.
#[derive(Debug, Clone, Copy)]
pub struct Smoothing {
    /// Whether pixels are interpolated.
    pub is_enabled: bool,
    /// Whether all pixels count when an image is drawn much smaller, and not only the nearest four.
    pub is_thorough: bool,
}

/// A linear, radial or conic gradient.
#[derive(Debug)]
pub struct Gradient {
    /// It has no stops. `None` if it has no extent, and so paints nothing.
    shape: Option<peniko::Gradient>,
    transform: Affine,
    stops: RefCell<(Vec<ColorStop>, Charge)>,
}

impl Gradient {
    /// One along a line.
    pub fn linear(start: Point, end: Point, budget: &Budget) -> Self {
        let shape = (start != end).then(|| peniko::Gradient::new_linear(start, end));
        Self::new(shape, Affine::IDENTITY, budget)
    }

    /// One between two circles, each a centre and a radius.
    pub fn radial(start: (Point, f64), end: (Point, f64), budget: &Budget) -> Self {
        let shape =
            peniko::Gradient::new_two_point_radial(start.0, start.1 as f32, end.0, end.1 as f32);
        Self::new((start != end).then_some(shape), Affine::IDENTITY, budget)
    }

    /// One around a point, from an angle in radians.
    pub fn conic(centre: Point, angle: f64, budget: &Budget) -> Self {
        let shape = peniko::Gradient::new_sweep(centre, 0.0, TAU);
        Self::new(Some(shape), Affine::rotate_about(angle, centre), budget)
    }

    fn new(shape: Option<peniko::Gradient>, transform: Affine, budget: &Budget) -> Self {
        Self { shape, transform, stops: (Vec::new(), budget.nothing()).into() }
    }

    /// Adds a stop, after any other at the same offset.
    pub fn add_stop(&self, offset: f32, color: Color) -> Result<(), Limit> {
        let (stops, charge) = &mut *self.stops.borrow_mut();
        if stops.len() == MAX_STOPS {
            return Err(Limit::Work);
        }
        charge.grow(2 * size_of::<ColorStop>())?;
        stops.insert(stops.partition_point(|stop| stop.offset <= offset), (offset, color).into());
        Ok(())
    }
}

/// An image that may repeat.
#[derive(Debug)]
pub struct Pattern {
    /// What it shows.
    pub image: Image,
    /// Whether it repeats across, and down.
    pub repeats: (bool, bool),
    /// Where it is, before the canvas's transform.
    pub transform: Cell<Affine>,
}

/// A paint as it was when a figure was drawn.
#[derive(Debug)]
pub(crate) struct Brush {
    pub(crate) paint: PaintType,
    /// Takes the paint to the canvas's pixels.
    pub(crate) transform: Affine,
    /// Keeps the paint's pixels charged.
    pub(crate) image: Option<Image>,
    /// Whether the paint ends at its image's left and right edges, and at its top and bottom.
    pub(crate) ends: (bool, bool),
}

impl Brush {
    pub(crate) fn of(paint: &Paint, transform: Affine, alpha: f32, smoothing: Smoothing) -> Self {
        match paint {
            Paint::Color(color) => Self::solid(color.multiply_alpha(alpha)),
            Paint::Gradient(gradient) => Self::gradient(gradient, transform, alpha),
            Paint::Pattern(pattern) => {
                let Pattern { image, repeats: (across, down), transform: own } = &**pattern;
                let extend = |repeats| if repeats { Extend::Repeat } else { Extend::Pad };
                let sampler = sampler(alpha, smoothing)
                    .with_x_extend(extend(*across))
                    .with_y_extend(extend(*down));
                let brush = Self::image(image.clone(), transform * own.get(), sampler);
                Self { ends: (!across, !down), ..brush }
            }
        }
    }

    pub(crate) fn solid(color: Color) -> Self {
        Self { paint: color.into(), transform: Affine::IDENTITY, image: None, ends: (false, false) }
    }

    fn gradient(gradient: &Gradient, transform: Affine, alpha: f32) -> Self {
        let (clear, stops) = (Self::solid(Color::TRANSPARENT), &gradient.stops.borrow().0);
        let Some(shape) = gradient.shape.clone().filter(|_| !stops.is_empty()) else {
            return clear;
        };
        let paint = shape
            .with_stops(&stops[..])
            .with_interpolation_alpha_space(InterpolationAlphaSpace::Unpremultiplied)
            .multiply_alpha(alpha);
        Self { paint: paint.into(), transform: transform * gradient.transform, ..clear }
    }

    /// `transform` takes the image, in the size that a page knows it by, to the canvas's pixels.
    pub(crate) fn image(image: Image, transform: Affine, sampler: ImageSampler) -> Self {
        let paint = vello_cpu::Image { image: ImageSource::Pixmap(image.pixmap.clone()), sampler };
        let transform = transform * image.stretch();
        Self { paint: paint.into(), transform, image: Some(image), ends: (false, false) }
    }

    /// Whether the rasteriser can paint `area` of the canvas with it.
    pub(crate) fn reaches(&self, area: Rect) -> bool {
        let PaintType::Image(vello_cpu::Image { sampler, .. }) = self.paint else { return true };
        let sampled =
            self.transform.inverse().transform_rect_bbox(area.inflate(OVERSCAN, OVERSCAN));
        [sampler.x_extend, sampler.y_extend] == [Extend::Pad; 2]
            || [sampled.x0, sampled.y0, sampled.x1, sampled.y1]
                .iter()
                .all(|it| it.abs() < MAX_REPEAT)
    }

    /// Its colour, if it has only one.
    pub(crate) fn color(&self) -> Option<Color> {
        if let PaintType::Solid(color) = self.paint { Some(color) } else { None }
    }

    /// Whether it hides all that is beneath it.
    pub(crate) fn is_opaque(&self) -> bool {
        self.color().is_some_and(|color| color.components[3] == 1.0)
    }

    pub(crate) fn stops(&self) -> &[ColorStop] {
        if let PaintType::Gradient(gradient) = &self.paint { &gradient.stops } else { &[] }
    }
}

pub(crate) fn sampler(alpha: f32, smoothing: Smoothing) -> ImageSampler {
    let quality = if smoothing.is_enabled { ImageQuality::Medium } else { ImageQuality::Low };
    ImageSampler::new().with_quality(quality).with_alpha(alpha)
}
