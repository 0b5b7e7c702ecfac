//! One sheet of a PDF, and the marks that are placed on it.

use std::rc::Rc;

use peniko::kurbo::{Affine, Point, Rect, Size};

use super::SLACK;
use super::breaks::{Slice, height};
use super::marks::{Ink, Mark};

/// How far a mark has to reach into a slice to be a part of a broken box, in CSS pixels. A shadow
/// or an outline that falls across a break reaches less far.
const BROKEN: f64 = 24.0;

/// A mark on a sheet.
pub(super) struct Placement {
    pub(super) mark: Rc<Mark>,
    /// From the mark's coordinates to the sheet's CSS pixels.
    pub(super) transform: Affine,
    /// The part to show, in the mark's coordinates, if that is not all of it.
    pub(super) window: Option<Rect>,
}

/// Where a page goes on its paper, in the paper's CSS pixels.
#[derive(Clone, Copy)]
pub(crate) struct Fit {
    pub(crate) paper: Size,
    /// Where the viewport is, to which boxes are fixed.
    pub(crate) viewport: Rect,
    /// The paper's pixels for each of the page's.
    pub(crate) scale: f64,
}

impl Fit {
    /// From the page's viewport to the paper.
    pub(super) fn transform(self) -> Affine {
        Affine::scale(self.scale).then_translate(self.viewport.origin().to_vec2())
    }

    /// The paper, as seen from the page's viewport.
    pub(crate) fn paper_in_page(self) -> Rect {
        self.transform().inverse().transform_rect_bbox(self.paper.to_rect())
    }

    /// The viewport's, in the page's pixels.
    pub(super) fn width(self) -> f64 {
        self.viewport.width() / self.scale
    }
}

pub(crate) struct Sheet {
    pub(super) slice: Slice,
    /// Where on the sheet its slice goes.
    area: Rect,
    pub(super) fit: Fit,
    pub(super) placements: Vec<Placement>,
}

impl Sheet {
    pub(crate) fn new(slice: Slice, area: Rect, fit: Fit) -> Self {
        Self { slice, area, fit, placements: Vec::new() }
    }

    /// Sheets that show a document whole, one below the other.
    pub(crate) fn stacked(count: usize, paper: Size) -> Vec<Self> {
        let fit = Fit { paper, viewport: paper.to_rect(), scale: 1.0 };
        let sheet = |index: usize| {
            let (top, end) = (index as f64 * paper.height, (index + 1) as f64 * paper.height);
            Self::new(Slice { top, end, limit: end, ..Slice::default() }, fit.viewport, fit)
        };
        (0..count).map(sheet).collect()
    }

    /// Adds what another sheet shows: what is in the margins on top, and the rest behind the page.
    pub(crate) fn put_on(&mut self, stationery: Self) {
        let is_behind = |it: &Placement| {
            it.transform.transform_rect_bbox(it.mark.area).overlaps(self.area.inset(-2.0 * SLACK))
        };
        let (behind, around): (Vec<_>, Vec<_>) =
            stationery.placements.into_iter().partition(is_behind);
        self.placements.splice(0..0, behind);
        self.placements.extend(around);
    }

    /// From the page to the sheet, for what is moved down by `lowered`.
    pub(super) fn transform(&self, lowered: f64) -> Affine {
        let top = self.slice.top - height(&self.slice.heads);
        let to_area = Affine::translate((0.0, lowered - top)).then_scale(self.fit.scale);
        to_area.then_translate(self.area.origin().to_vec2())
    }

    /// Text is never cut, and anything else is to `window`.
    pub(super) fn place(&mut self, mark: &Rc<Mark>, transform: Affine, window: Rect) {
        let is_whole = mark.is_text() || window.inset(SLACK).contains_rect(mark.area);
        if is_whole || window.overlaps(mark.area) {
            let window = (!is_whole).then_some(window);
            self.placements.push(Placement { mark: Rc::clone(mark), transform, window });
        }
    }

    /// What shows of a mark of the flow. A box that breaks goes on behind the repeated heads, and down
    /// to the end of the sheet. What sticks out at a side shows in the margin, as its text does,
    /// unless it is a background across the page.
    pub(super) fn window(&self, Mark { ink, area, .. }: &Mark) -> Rect {
        let Slice { top, limit, heads, feet, outlines, .. } = &self.slice;
        let is_broken = area.y1.min(self.slice.bottom()) - area.y0.max(*top) > BROKEN;
        let y0 = if is_broken { top - height(heads) } else { *top };
        let y1 = if outlines
            .iter()
            .any(|it| it.inset(SLACK).contains_rect(*area) && it.y0 + SLACK > area.y0)
        {
            limit.min(self.slice.bottom() + height(feet))
        } else if is_broken && area.y1 >= *limit {
            *limit
        } else {
            self.slice.bottom()
        };
        let (paper, width) = (self.fit.paper_in_page(), self.area.width() / self.fit.scale);
        match area.width() < width || matches!(ink, Ink::Image(..)) && !is_broken {
            true => Rect::new(paper.x0, y0, paper.x1, y1),
            false => Rect::new(0.0, y0, width, y1),
        }
    }
}

/// The index of the sheet that shows a place in the page. It is past the last if the PDF is cut off.
pub(super) fn sheet_at(sheets: &[Sheet], place: Point) -> usize {
    let index = sheets.partition_point(|it| it.slice.end <= place.y);
    let keeps = |&above: &usize| sheets[above].slice.kept.iter().any(|it| it.contains(place));
    index.checked_sub(1).filter(keeps).unwrap_or(index)
}
