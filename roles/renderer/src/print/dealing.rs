//! Draws a document, and deals its marks out to the sheets in one pass, so that the work grows only as
//! the page does.

use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

use blitz_dom::{BaseDocument, NodeId};
use peniko::kurbo::{Affine, Rect, Vec2};
use taffy::Point;

use super::SLACK;
use super::boxes::{PlacedBox, is_right_to_left};
use super::breaks::height;
use super::marks::{self, Mark};
use super::sheets::{Placement, Sheet, sheet_at};
use super::transcript::Transcript;
use crate::gaps::Gaps;
use crate::mends::{Recording, apply_colour_filters};
use crate::page::Pictures;
use crate::paint::{MARGIN as OVERDRAW, TOO_MANY_LAYERS, record_from};

/// How far to the right fixed boxes are moved while the page is drawn, in CSS pixels. That tells
/// their marks from the rest, and keeps the order of both. It is over twice the widest page.
const ASIDE: f32 = 65_536.0;

/// Where the boxes that earlier sheets have shown are put meanwhile: below the longest page. Blitz
/// draws much of what lies above a drawing, and that would count towards its limit on layers.
const OUT_OF_SIGHT: f32 = (1 << 26) as f32;

/// What drawing a document needs, and adds to.
pub(crate) struct Press<'a> {
    pub(crate) pictures: &'a mut Pictures,
    pub(crate) gaps: &'a mut Gaps,
    pub(crate) transcript: Transcript,
}

impl Press<'_> {
    /// `links` finds the marks that the document's drawing lacks.
    pub(crate) fn deal(
        &mut self,
        document: &mut BaseDocument,
        sheets: &mut [Sheet],
        links: impl FnOnce(&BaseDocument) -> Vec<Mark>,
    ) {
        let mut moved = Moved { document, places: Vec::new() };
        let root = PlacedBox::root(moved.document).into_iter().flat_map(|root| root.children());
        for id in Vec::from_iter(root.filter(PlacedBox::is_fixed).map(|it| it.node.id)) {
            moved.shift(id, ASIDE, OVERDRAW as f32);
        }
        let links = Vec::from_iter(links(moved.document).into_iter().map(Rc::new));
        let (repeats, is_reversed) = (repeats(sheets), is_right_to_left(moved.document));
        let mut dealer = Dealer { sheets, gaps: self.gaps, repeats, is_reversed, late: Vec::new() };

        // Blitz draws only so many layers at once, so a long page is drawn in parts.
        let (mut first, mut count) = (0, dealer.sheets.len());
        while first < dealer.sheets.len() {
            let part = first..dealer.sheets.len().min(first + count);
            let (mut drawing, origin) = moved.record(&dealer.sheets[part.clone()]);
            let jpegs =
                marks::put_pictures(&mut drawing.scene, self.pictures, &mut self.transcript);
            apply_colour_filters(&mut drawing);
            if drawing.is_cut_short && part.len() > 1 {
                count = part.len() / 2;
                continue;
            }
            if drawing.is_cut_short {
                dealer.gaps.add(TOO_MANY_LAYERS);
            }
            for mark in marks::of(drawing.scene, Affine::translate(origin), jpegs) {
                dealer.deal(&Rc::new(mark), &part, origin);
            }
            links.iter().for_each(|link| dealer.deal(link, &part, Vec2::ZERO));
            (first, count) = (part.end, count + count.div_ceil(8));
        }
        for (index, placement) in dealer.late {
            dealer.sheets[index].placements.push(placement);
        }
    }
}

/// A document with some boxes moved. Dropping it puts them back.
struct Moved<'a> {
    document: &'a mut BaseDocument,
    places: Vec<(NodeId, Point<f32>)>,
}

impl Moved<'_> {
    fn shift(&mut self, id: NodeId, x: f32, y: f32) {
        if let Some(node) = self.document.get_node_mut(id) {
            let place = &mut node.final_layout_mut().location;
            self.places.push((id, *place));
            *place = Point { x: place.x + x, y: place.y + y };
        }
    }

    /// Draws what some sheets show, and gives where in the page that drawing begins. No earlier sheet
    /// can be drawn afterwards.
    fn record(&mut self, sheets: &[Sheet]) -> (Recording, Vec2) {
        let (overdraw, Sheet { slice, fit, .. }) = (f64::from(OVERDRAW), &sheets[0]);
        let paper = fit.paper_in_page();
        let origin = Vec2::new(paper.x0, slice.top - overdraw).floor();
        let bottom = sheets.iter().map(|it| it.slice.limit).fold(slice.top + paper.y1, f64::max);
        let mut done = Vec::new();
        if let Some(root) = PlacedBox::root(self.document).filter(|_| origin.y > 0.0) {
            find_above(&root, origin.y, &mut done);
        }
        done.into_iter().for_each(|id| self.shift(id, 0.0, OUT_OF_SIGHT));
        let height = (bottom + overdraw - origin.y) as u32;
        (record_from(self.document, origin, 2 * ASIDE as u32, height, 1.0), origin)
    }
}

impl Drop for Moved<'_> {
    fn drop(&mut self) {
        for (id, place) in self.places.drain(..).rev() {
            if let Some(node) = self.document.get_node_mut(id) {
                node.final_layout_mut().location = place;
            }
        }
    }
}

/// Finds the outermost boxes that end above `top` with all that is in them, and says whether `placed`
/// is such a box. One that was moved out of sight before counts as gone.
fn find_above(placed: &PlacedBox<'_>, top: f64, found: &mut Vec<NodeId>) -> bool {
    let (area, before) = (placed.area(), found.len());
    if placed.is_fixed() || placed.node.final_layout().location.y >= OUT_OF_SIGHT / 2.0 {
        return true;
    }
    if area.y0 > top {
        return false;
    }
    let children = placed.children();
    let inside = children.iter().filter(|it| !find_above(it, top, found)).count();
    // The root's and the body's backgrounds may cover the whole page.
    let is_above = inside == 0
        && area.y1 < top
        && !placed.is_outermost()
        && placed.lines().all(|(_, it)| it.y1 < top);
    if is_above {
        found.truncate(before);
        found.push(placed.node.id);
    }
    is_above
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
        let heads = (&slice.heads, slice.top - height(&slice.heads));
        let feet = (&slice.feet, slice.bottom().min(slice.limit - height(&slice.feet)));
        for (areas, mut top) in [heads, feet] {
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
    gaps: &'a mut Gaps,
    repeats: HashMap<usize, Vec<Repeat>>,
    /// Whether the page runs from right to left.
    is_reversed: bool,
    /// The repeats for sheets of other parts, which go over those sheets' backgrounds.
    late: Vec<(usize, Placement)>,
}

impl Dealer<'_> {
    /// `mark` is from the drawing of the sheets in `part`, whose viewport was at `scroll`.
    fn deal(&mut self, mark: &Rc<Mark>, part: &Range<usize>, scroll: Vec2) {
        let area = mark.area;
        if area.x0 > f64::from(ASIDE) / 2.0 {
            return self.place_fixed(mark, part, scroll + Vec2::new(ASIDE.into(), OVERDRAW.into()));
        }
        // Pages hide things above their top, and before the start of their lines.
        let is_before_start = match self.is_reversed {
            true => area.x0 >= self.sheets[part.start].fit.width(),
            false => area.x1 <= 0.0,
        };
        if is_before_start || area.y1 <= 0.0 {
            return;
        }
        let owner = sheet_at(self.sheets, area.center());
        let kept = self.sheets.get(owner).map_or(&[][..], |it| &it.slice.kept);
        let is_kept = kept.iter().any(|it| it.inset(SLACK).contains_rect(area));
        let (first, last) = if mark.is_text() || area.height() <= 2.0 * SLACK || is_kept {
            (owner, owner)
        } else {
            let index = |y| self.sheets.partition_point(|it| it.slice.end <= y);
            (index(area.y0 + SLACK), index(area.y1 - SLACK))
        };
        for index in first.max(part.start)..part.end.min(last + 1) {
            let sheet = &mut self.sheets[index];
            if !sheet.slice.is_blank() {
                sheet.place(mark, sheet.transform(0.0), sheet.window(mark));
            }
        }
        self.repeat(mark, part);
    }

    fn repeat(&mut self, mark: &Rc<Mark>, part: &Range<usize>) {
        let own = mark.area;
        let start = if mark.is_text() { own.center().y } else { own.y0 + SLACK / 2.0 };
        let owner = sheet_at(self.sheets, (own.center().x, start).into());
        let repeats = self.repeats.get(&owner).filter(|_| part.contains(&owner));
        for Repeat { area, copies } in repeats.into_iter().flatten() {
            let is_inside = area.contains(own.center())
                && (mark.is_text() || area.inset(2.0 * SLACK).contains_rect(own));
            // A collapsed table's border is one shape, whose top belongs to the head.
            let is_outline = !mark.is_text()
                && own.y1 > area.y1
                && [own.x0 - area.x0, own.y0 - area.y0, own.x1 - area.x1]
                    .iter()
                    .all(|it| it.abs() <= SLACK);
            if !is_inside && !is_outline {
                continue;
            }
            let window = is_outline.then_some(*area);
            for &(index, lowered) in copies {
                let (sheet, mark) = (&mut self.sheets[index], Rc::clone(mark));
                let placement = Placement { mark, transform: sheet.transform(lowered), window };
                match part.contains(&index) {
                    true => sheet.placements.push(placement),
                    false => self.late.push((index, placement)),
                }
            }
        }
    }

    /// `corner` is where the viewport was. What lies above or below that shows in the margin, as a
    /// header that was written for other printers expects. What lies beside it is hidden on purpose.
    fn place_fixed(&mut self, mark: &Rc<Mark>, part: &Range<usize>, corner: Vec2) {
        let fit = self.sheets[part.start].fit;
        let paper = fit.paper_in_page() + corner;
        let window = Rect { x0: corner.x, x1: corner.x + fit.width(), ..paper };
        let is_beside = mark.area.x1 <= window.x0 || mark.area.x0 >= window.x1;
        if is_beside || mark.area.y1 <= paper.y0 {
            return;
        }
        if mark.is_text() && !paper.inset(SLACK).contains_rect(mark.area) {
            self.gaps.add("text in a fixed box that reaches off the paper");
        }
        for sheet in &mut self.sheets[part.clone()] {
            sheet.place(mark, fit.transform().pre_translate(-corner), window);
        }
    }
}
