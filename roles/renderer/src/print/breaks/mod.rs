//! Cuts a [`Flow`] into slices, one for each sheet.

mod search;

use contracts::Printout;
use peniko::kurbo::Rect;

use super::SLACK;
use super::flow::{Block, Flow, Keep, Repeated};
use crate::gaps::Gaps;
use crate::mends::breaks::Break;

/// The part of a sheet that one table's head or foot may take, as in Chromium.
const MAX_REPEATED: f64 = 0.25;

/// The part of the page that one sheet shows.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Slice {
    pub(super) top: f64,
    /// The next slice's top.
    pub(super) end: f64,
    /// Where the sheet is full.
    pub(super) limit: f64,
    /// The lines, rows and images that reach past `end`, beside whatever broke there. They stay whole
    /// on this sheet.
    pub(super) kept: Vec<Rect>,
    /// What is repeated above it and below it, from the top down.
    pub(super) heads: Vec<Rect>,
    pub(super) feet: Vec<Rect>,
    /// The tables that break at its end, and whose borders end with their rows.
    pub(super) outlines: Vec<Rect>,
}

impl Slice {
    /// Whether it is there only so that the next sheet is on the other side.
    pub(crate) fn is_blank(&self) -> bool {
        self.top == self.end
    }

    /// Whether the page ends on it.
    pub(crate) fn is_last(&self) -> bool {
        self.end == f64::INFINITY
    }

    /// Where what it shows ends.
    pub(super) fn bottom(&self) -> f64 {
        self.kept.iter().map(|it| it.y1).fold(self.end, f64::max).min(self.limit)
    }
}

pub(super) fn height(stacked: &[Rect]) -> f64 {
    stacked.iter().map(Rect::height).sum()
}

/// `room` gives the height that a sheet has for the page, by the sheet's index. There is at least one
/// slice, and the page ends on the last unless there are [`Printout::MAX_SHEETS`].
pub(crate) fn slices(flow: &Flow, room: impl Fn(usize) -> f64, gaps: &mut Gaps) -> Vec<Slice> {
    let (mut slices, mut top) = (Vec::<Slice>::new(), 0.0);
    while slices.len() < Printout::MAX_SHEETS as usize && top != f64::INFINITY {
        // The first sheet is a right one.
        let wrong_side = if slices.len() % 2 == 0 { Break::Left } else { Break::Right };
        let wishes = flow.forced[flow.forced.partition_point(|it| it.0 < top - SLACK)..].iter();
        let wish = wishes.take_while(|it| it.0 <= top + SLACK).map(|it| it.1).max();
        let slice = match slices.last() {
            Some(last) if wish == Some(wrong_side) && !last.is_blank() => {
                Slice { top, end: top, limit: top, ..Slice::default() }
            }
            _ => slice_from(flow, top, room(slices.len()), gaps),
        };
        top = slice.end;
        slices.push(slice);
    }
    slices
}

fn slice_from(flow: &Flow, top: f64, room: f64, gaps: &mut Gaps) -> Slice {
    // Half of a sheet is for what is new on it, and all of it for a row that needs that.
    let spare = (room - opening(&flow.root, top, room)).min(room / 2.0);
    let heads = repeated(flow, &flow.heads, top, room, spare, gaps);
    let limit = top + room - height(&heads);
    let mut end = end_of(flow, top, limit, room);
    let reserved = height(&repeated(flow, &flow.feet, end, room, spare - height(&heads), gaps));
    if reserved > 0.0 {
        end = end_of(flow, top, limit - reserved, room);
    }
    let (feet, mut kept) = (repeated(flow, &flow.feet, end, room, reserved, gaps), Vec::new());
    straddlers(&flow.root, end, limit - reserved, &mut kept);
    let outlines = flow.outlines.iter().copied().filter(|it| it.y0 < end && end < it.y1).collect();
    Slice { top, end, limit, kept, heads, feet, outlines }
}

/// Those of `all` that repeat at a break at `place`, as far as they fit into `spare`.
fn repeated(
    flow: &Flow,
    all: &[Repeated],
    place: f64,
    room: f64,
    mut spare: f64,
    gaps: &mut Gaps,
) -> Vec<Rect> {
    let due =
        all.iter().filter(|it| it.rest.contains(&place) && it.area.height() <= room * MAX_REPEATED);
    let (covered, free): (Vec<_>, Vec<_>) = due.partition(|it| it.is_covered(&flow.root));
    if !covered.is_empty() {
        gaps.add("a table's repeated head or foot with something else over it");
    }
    let mut areas = Vec::from_iter(free.into_iter().map(|it| it.area));
    areas.sort_by(|a, b| a.y0.total_cmp(&b.y0));
    areas.retain(|it| {
        spare -= it.height();
        spare >= 0.0
    });
    areas
}

/// The height of the tallest row, line or image that starts at `top` and fits into `room`.
fn opening(block: &Block, top: f64, room: f64) -> f64 {
    let height = block.reach - block.area.y0;
    if block.area.y0 > top + SLACK || block.reach <= top {
        0.0
    } else if block.keep >= Keep::IfItFits && block.area.y0 >= top - SLACK && height <= room {
        height
    } else {
        block.children.iter().map(|it| opening(it, top, room)).fold(0.0, f64::max)
    }
}

/// Finds the rows, lines and images that lie across `end`, and fit above `limit`.
fn straddlers(block: &Block, end: f64, limit: f64, found: &mut Vec<Rect>) {
    if block.area.y0 >= end - SLACK || block.reach <= end + SLACK {
        return;
    }
    if block.keep >= Keep::IfItFits && block.reach <= limit + SLACK {
        found.push(Rect { y1: block.reach, ..block.area });
    } else {
        block.children.iter().for_each(|it| straddlers(it, end, limit, found));
    }
}

/// Where the sheet that starts at `top` ends: at infinity if the rest of the page fits.
fn end_of(flow: &Flow, top: f64, limit: f64, room: f64) -> f64 {
    let natural = search::natural_break(&flow.root, top, limit, room);
    let forced = flow.forced.get(flow.forced.partition_point(|it| it.0 <= top + SLACK));
    let end =
        forced.map(|it| it.0).filter(|&it| it <= natural.max(limit + SLACK)).unwrap_or(natural);
    if end >= flow.root.reach - SLACK { f64::INFINITY } else { end }
}
