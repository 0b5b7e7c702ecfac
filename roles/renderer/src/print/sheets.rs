//! Deals marks out to the sheets that show them, in one pass, so that the work grows only as the
//! page does.

use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

use blitz_dom::{BaseDocument, NodeId};
use peniko::kurbo::{Affine, Point, Rect, Vec2};

use super::SLACK;
use super::boxes::PlacedBox;
use super::breaks::{Slice, height};
use super::marks::{self, Ink, Mark};
use super::transcript::Transcript;
use crate::mends::apply_colour_filters;
use crate::page::Pictures;
use crate::paint::{MARGIN, record_from};

/// How far to the right fixed boxes are moved while the page is drawn, in CSS pixels. That tells
/// their marks from the rest, and keeps the order of both. It is over twice the widest page.
const ASIDE: f32 = 65_536.0;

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

pub(crate) struct Sheet {
    pub(super) slice: Slice,
    /// Where on the sheet the page goes.
    area: Rect,
    /// Where on the sheet the viewport is, to which boxes are fixed.
    viewport: Rect,
    /// The sheet's pixels for each of the page's.
    scale: f64,
    pub(super) placements: Vec<Placement>,
}

impl Sheet {
    pub(crate) fn new(slice: Slice, area: Rect, viewport: Rect, scale: f64) -> Self {
        Self { slice, area, viewport, scale, placements: Vec::new() }
    }

    /// Sheets that show a document whole, one below the other.
    pub(crate) fn stacked(count: usize, width: f64, height: f64) -> Vec<Self> {
        let sheet = |index: usize| {
            let (top, area) = (index as f64 * height, Rect::new(0.0, 0.0, width, height));
            let slice = Slice { top, end: top + height, limit: top + height, ..Slice::default() };
            Self::new(slice, area, area, 1.0)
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
        let to_area = Affine::translate((0.0, lowered - top)).then_scale(self.scale);
        to_area.then_translate(self.area.origin().to_vec2())
    }

    fn width(&self) -> f64 {
        self.area.width() / self.scale
    }

    fn place(&mut self, mark: &Rc<Mark>, transform: Affine, window: Rect) {
        let is_whole = mark.is_text() || window.inset(SLACK).contains_rect(mark.area);
        if is_whole || window.overlaps(mark.area) {
            let window = (!is_whole).then_some(window);
            self.placements.push(Placement { mark: Rc::clone(mark), transform, window });
        }
    }

    /// A box that breaks goes on behind the repeated heads, and down to the end of the sheet.
    fn window(&self, area: Rect) -> Rect {
        let Slice { top, limit, heads, .. } = &self.slice;
        let is_broken = area.y1.min(self.slice.bottom()) - area.y0.max(*top) > BROKEN;
        let y0 = if is_broken { top - height(heads) } else { *top };
        let y1 = if is_broken && area.y1 >= *limit { *limit } else { self.slice.bottom() };
        Rect::new(0.0, y0, self.width(), y1)
    }
}

/// The index of the sheet that shows a place in the page. It is past the last if the PDF is cut off.
pub(super) fn sheet_at(sheets: &[Sheet], place: Point) -> usize {
    let index = sheets.partition_point(|it| it.slice.end <= place.y);
    let keeps = |&above: &usize| sheets[above].slice.kept.iter().any(|it| it.contains(place));
    index.checked_sub(1).filter(keeps).unwrap_or(index)
}

/// What has come of dealing a document's marks.
#[derive(Default)]
pub(crate) struct Dealt {
    /// Whether some clips or effects were left out at a bound.
    pub(crate) is_cut_short: bool,
    /// Whether some text runs off the right edge of a sheet.
    pub(crate) overflows: bool,
}

/// Draws a document on the sheets, over what they have. `links` finds the marks that its drawing lacks.
pub(crate) fn deal(
    document: &mut BaseDocument,
    sheets: &mut [Sheet],
    pictures: &mut Pictures,
    transcript: &mut Transcript,
    links: impl FnOnce(&BaseDocument) -> Vec<Mark>,
) -> Dealt {
    let root = PlacedBox::root(document).into_iter().flat_map(|root| root.children());
    let fixed = Vec::from_iter(root.filter(PlacedBox::is_fixed).map(|it| it.node.id));
    let places =
        Vec::from_iter(fixed.iter().map(|&id| document.tree()[id].final_layout().location.x));
    move_to(document, &fixed, places.iter().map(|x| x + ASIDE));

    let links = Vec::from_iter(links(document).into_iter().map(Rc::new));
    let mut dealer =
        Dealer { repeats: repeats(sheets), sheets, late: Vec::new(), dealt: Dealt::default() };
    // Blitz draws only so many layers at once, so a long page is drawn in parts.
    let (mut first, mut count) = (0, dealer.sheets.len());
    while first < dealer.sheets.len() {
        let part = first..dealer.sheets.len().min(first + count);
        let slices = || dealer.sheets[part.clone()].iter().map(|it| &it.slice);
        let top = (dealer.sheets[first].slice.top - f64::from(MARGIN)).floor();
        let bottom = slices().map(|it| it.limit).fold(top, f64::max) + f64::from(MARGIN);
        let (origin, width, scale) = (Vec2::new(0.0, top), 2 * ASIDE as u32, 1.0);
        let mut drawing = record_from(document, origin, width, (bottom - top) as u32, scale);
        apply_colour_filters(&mut drawing);
        if drawing.is_cut_short && part.len() > 1 {
            count = part.len() / 2;
            continue;
        }
        dealer.dealt.is_cut_short |= drawing.is_cut_short;
        for mark in marks::of(drawing.scene, Affine::translate(origin), pictures, transcript) {
            dealer.deal(&Rc::new(mark), &part, top);
        }
        links.iter().for_each(|link| dealer.deal(link, &part, 0.0));
        first = part.end;
    }
    move_to(document, &fixed, places.into_iter());
    for (index, placement) in dealer.late {
        dealer.sheets[index].placements.push(placement);
    }
    dealer.dealt
}

fn move_to(document: &mut BaseDocument, boxes: &[NodeId], places: impl Iterator<Item = f32>) {
    for (&id, x) in boxes.iter().zip(places) {
        if let Some(node) = document.get_node_mut(id) {
            node.final_layout_mut().location.x = x;
        }
    }
}

/// A table's head or foot, and each other sheet that shows it, with how far it is moved down there.
struct Repeat {
    area: Rect,
    copies: Vec<(usize, f64)>,
}

/// By the sheet that has the original.
fn repeats(sheets: &[Sheet]) -> HashMap<usize, Vec<Repeat>> {
    let mut all = HashMap::<_, Vec<Repeat>>::new();
    for (index, Sheet { slice, .. }) in sheets.iter().enumerate() {
        let feet_top = slice.end.min(slice.limit - height(&slice.feet));
        for (areas, mut top) in
            [(&slice.heads, slice.top - height(&slice.heads)), (&slice.feet, feet_top)]
        {
            for &area in areas {
                let known = all.entry(sheet_at(sheets, area.center())).or_default();
                let copy = (index, top - area.y0);
                match known.iter_mut().find(|it| it.area == area) {
                    Some(repeat) => repeat.copies.push(copy),
                    None => known.push(Repeat { area, copies: vec![copy] }),
                }
                top += area.height();
            }
        }
    }
    all
}

struct Dealer<'a> {
    sheets: &'a mut [Sheet],
    repeats: HashMap<usize, Vec<Repeat>>,
    /// The repeats for sheets of other parts, which go over those sheets' backgrounds.
    late: Vec<(usize, Placement)>,
    dealt: Dealt,
}

impl Dealer<'_> {
    /// `mark` is from the drawing of the sheets in `part`, whose viewport was at `scroll`.
    fn deal(&mut self, mark: &Rc<Mark>, part: &Range<usize>, scroll: f64) {
        let (area, aside) = (mark.area, f64::from(ASIDE));
        if area.x0 > aside / 2.0 {
            return self.fix(mark, part, Vec2::new(aside, scroll));
        }
        let owner = sheet_at(self.sheets, area.center());
        if part.contains(&owner) {
            self.repeat(mark, owner, part);
        }
        let is_kept =
            |it: &Sheet| it.slice.kept.iter().any(|it| it.inset(SLACK).contains_rect(area));
        let shown = match self.sheets.get(owner) {
            sheet
                if mark.is_text() || area.height() <= 2.0 * SLACK || sheet.is_some_and(is_kept) =>
            {
                owner..owner + 1
            }
            _ => {
                let index = |y| self.sheets.partition_point(|it| it.slice.end <= y);
                index(area.y0 + SLACK)..index(area.y1 - SLACK) + 1
            }
        };
        for index in shown.start.max(part.start)..shown.end.min(part.end) {
            let sheet = &mut self.sheets[index];
            let (transform, window) = (sheet.transform(0.0), sheet.window(area));
            // Pages hide text far to the left, or above their top.
            if sheet.slice.is_blank() || area.x1 <= 0.0 || area.y1 <= 0.0 {
                continue;
            }
            let is_content = matches!(mark.ink, Ink::Text(_));
            let edge = sheet.width() + sheet.area.x0 / sheet.scale;
            self.dealt.overflows |= is_content && area.x1 > edge + SLACK;
            sheet.place(mark, transform, window);
        }
    }

    fn repeat(&mut self, mark: &Rc<Mark>, owner: usize, part: &Range<usize>) {
        for Repeat { area, copies } in self.repeats.get(&owner).into_iter().flatten() {
            let is_inside = area.contains(mark.area.center())
                && (mark.is_text() || area.inset(2.0 * SLACK).contains_rect(mark.area));
            for &(index, lowered) in copies.iter().filter(|_| is_inside) {
                let sheet = &mut self.sheets[index];
                let placement = Placement {
                    mark: Rc::clone(mark),
                    transform: sheet.transform(lowered),
                    window: None,
                };
                match part.contains(&index) {
                    true => sheet.placements.push(placement),
                    false => self.late.push((index, placement)),
                }
            }
        }
    }

    /// `corner` is where the viewport was. What hangs below it shows in the margin, as a footer
    /// that was written for other printers expects.
    fn fix(&mut self, mark: &Rc<Mark>, part: &Range<usize>, corner: Vec2) {
        for sheet in &mut self.sheets[part.clone()] {
            let size = (sheet.viewport.width() / sheet.scale, f64::from(ASIDE));
            let window = Rect::from_origin_size(corner.to_point(), size);
            let to_viewport = Affine::translate(-corner).then_scale(sheet.scale);
            if window.contains(mark.area.center()) || !mark.is_text() {
                sheet.place(
                    mark,
                    to_viewport.then_translate(sheet.viewport.origin().to_vec2()),
                    window,
                );
            }
        }
    }
}
