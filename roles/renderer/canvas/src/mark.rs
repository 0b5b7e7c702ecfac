//! One call's drawing, with all of the state that it was drawn in.

use std::rc::Rc;

use vello_cpu::kurbo::{Rect, Vec2};
use vello_cpu::peniko::{BlendMode, Color, Compose};

use crate::budget::Limit;
use crate::clip::Clip;
use crate::figure::{Figure, MAX_COORDINATE};
use crate::paint::Brush;

/// The widest blur of a shadow, in pixels. The rasteriser pads its figure by as much again.
const MAX_BLUR: f64 = 1024.0;

/// Work for a pixel of a gradient or an image, or one that is blended.
const SHADED_WORK: f64 = 6.0;

/// Work for a pixel of a shadow.
const BLURRED_WORK: f64 = 24.0;

/// Work for each stop of a gradient, from which a table of colours is made.
const STOP_WORK: f64 = 32_768.0;

/// A shadow. The canvas's transform does not apply to its lengths.
#[derive(Debug, Clone, Copy)]
pub struct Shadow {
    /// Its colour.
    pub color: Color,
    /// Twice the standard deviation of its blur.
    pub blur: f64,
    /// How far it is from its figure.
    pub offset: Vec2,
}

impl Shadow {
    pub(crate) fn is_visible(&self) -> bool {
        self.color.components[3] > 0.0 && (self.blur > 0.0 || self.offset != Vec2::ZERO)
    }

    /// How far its blur spreads: three standard deviations.
    fn reach(&self) -> f64 {
        1.5 * self.blur
    }

    /// A rectangle around the shadow of what lies in `bounds`.
    pub(crate) fn around(&self, bounds: Rect) -> Rect {
        (bounds + self.offset).inflate(self.reach(), self.reach())
    }
}

#[derive(Debug)]
pub(crate) struct Mark {
    pub(crate) figure: Figure,
    pub(crate) brush: Brush,
    pub(crate) blend: BlendMode,
    pub(crate) shadow: Option<Shadow>,
    pub(crate) clip: Rc<Clip>,
}

impl Mark {
    /// A rectangle around the pixels that it can change.
    pub(crate) fn area(&self) -> Rect {
        use Compose::{Copy, DestAtop, DestIn, SrcIn, SrcOut};

        // These also clear what lies outside the figure.
        if matches!(self.blend.compose, Copy | SrcIn | SrcOut | DestIn | DestAtop) {
            return self.clip.bounds;
        }
        let own = self.figure.bounds();
        let whole = self.shadow.map_or(own, |shadow| own.union(shadow.around(own)));
        whole.expand().intersect(self.clip.bounds)
    }

    /// The work of rasterising it, but for its clip's.
    pub(crate) fn work(&self) -> Result<f64, Limit> {
        if !self.brush.reaches(self.area()) {
            return Err(Limit::Work);
        }
        let is_plain = self.brush.color().is_some() && self.blend == BlendMode::default();
        let pixels = self.area().area() * if is_plain { 1.0 } else { SHADED_WORK };
        let stops = self.brush.stops().len() as f64 * STOP_WORK;
        let own = self.figure.work(self.clip.bounds)? + pixels + stops * self.figure.paintings();
        let Some(shadow) = self.shadow else { return Ok(own) };
        let shown = shadow.around(self.figure.bounds()).intersect(self.clip.bounds);
        let casting = (shown - shadow.offset).inflate(shadow.reach(), shadow.reach());
        let is_near = shadow.offset.length() <= MAX_COORDINATE && self.brush.reaches(casting);
        if shadow.blur > MAX_BLUR || !is_near {
            return Err(Limit::Work);
        }
        Ok(2.0 * own + casting.area() * BLURRED_WORK)
    }

    /// The memory that it holds, but for its clip's and its image's.
    pub(crate) fn bytes(&self) -> usize {
        2 * size_of::<Self>() + self.figure.bytes() + size_of_val(self.brush.stops())
    }

    /// Whether nothing that was drawn in `bounds` before it can be seen afterwards.
    pub(crate) fn hides(&self, bounds: Rect) -> bool {
        let replaces = self.blend == BlendMode::default() || self.erases();
        let covered = self.figure.as_rect().map(|rect| rect.intersect(self.clip.bounds));
        replaces && self.brush.is_opaque() && self.clip.paths.is_empty() && covered == Some(bounds)
    }

    /// Whether it only takes away.
    pub(crate) fn erases(&self) -> bool {
        self.blend == Compose::DestOut.into()
    }
}
