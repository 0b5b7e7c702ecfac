//! The part of a canvas that drawing can change.

use std::rc::Rc;

use vello_cpu::kurbo::{BezPath, Rect};
use vello_cpu::peniko::Fill;

use crate::budget::{Budget, Charge, Limit};
use crate::figure::{Figure, MAX_WORK};

/// Paths other than rectangles that clip at once. Each new clip copies the list.
const MAX_PATHS: usize = 1024;

/// What lies inside a rectangle and all of some paths, in the canvas's pixels.
#[derive(Debug)]
pub(crate) struct Clip {
    pub(crate) bounds: Rect,
    pub(crate) paths: Vec<Rc<ClipPath>>,
    /// The work of rasterising it.
    pub(crate) work: f64,
    _charge: Charge,
}

#[derive(Debug)]
pub(crate) struct ClipPath {
    pub(crate) path: BezPath,
    pub(crate) rule: Fill,
    _charge: Charge,
}

impl Clip {
    pub(crate) fn to(bounds: Rect, budget: &Budget) -> Self {
        Self { bounds, paths: Vec::new(), work: 0.0, _charge: budget.nothing() }
    }

    /// What is left of it inside a filled figure.
    pub(crate) fn within(&self, figure: Figure, budget: &Budget) -> Result<Self, Limit> {
        let charge = budget.charge(size_of::<Self>() + size_of_val(&self.paths[..]))?;
        let (mut paths, mut work) = (self.paths.clone(), self.work);
        let bounds = self.bounds.intersect(figure.as_rect().unwrap_or(figure.bounds().expand()));
        if figure.as_rect().is_none() {
            work += figure.work(self.bounds)?;
            if paths.len() == MAX_PATHS || work > MAX_WORK {
                return Err(Limit::Work);
            }
            let charge = budget.charge(figure.bytes())?;
            if let Figure::Fill(path, rule) = figure {
                paths.push(ClipPath { path, rule, _charge: charge }.into());
            }
        }
        Ok(Self { bounds, paths, work, _charge: charge })
    }
}
