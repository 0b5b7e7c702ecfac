//! Cuts a [`Flow`] into slices, one for each sheet.

use contracts::Printout;
use peniko::kurbo::Rect;

use super::SLACK;
use super::flow::{Block, Break, Flow, Keep, Repeated};

/// How much of a block's padding and margins stays with its content at a break, in CSS pixels.
const EDGE: f64 = 96.0;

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
pub(crate) fn slices(flow: &Flow, room: impl Fn(usize) -> f64) -> Vec<Slice> {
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
            _ => slice_from(flow, top, room(slices.len())),
        };
        top = slice.end;
        slices.push(slice);
    }
    slices
}

fn slice_from(flow: &Flow, top: f64, room: f64) -> Slice {
    // A row that fits on a sheet only by itself gets that sheet.
    let spare = (room - opening(&flow.root, top, room)).min(room / 2.0);
    let heads = repeated(&flow.heads, top, room, spare);
    let limit = top + room - height(&heads);
    let (mut end, mut feet) = (end_of(flow, top, limit, room), Vec::new());
    let reserved = height(&repeated(&flow.feet, end, room, spare - height(&heads)));
    if reserved > 0.0 {
        end = end_of(flow, top, limit - reserved, room);
        feet = repeated(&flow.feet, end, room, reserved);
    }
    let mut kept = Vec::new();
    straddlers(&flow.root, end, limit, &mut kept);
    Slice { top, end, limit, kept, heads, feet }
}

/// Those that repeat at a break at `place`, as far as they fit into `spare`.
fn repeated(all: &[Repeated], place: f64, room: f64, mut spare: f64) -> Vec<Rect> {
    let due = all.iter().filter(|it| it.rest.contains(&place)).map(|it| it.area);
    let mut areas = Vec::from_iter(due.filter(|it| it.height() <= room * MAX_REPEATED));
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

fn straddlers(block: &Block, end: f64, limit: f64, found: &mut Vec<Rect>) {
    if block.area.y0 >= end - SLACK || block.reach <= end + SLACK {
    } else if block.keep >= Keep::IfItFits && block.reach <= limit + SLACK {
        found.push(Rect { y1: block.reach, ..block.area });
    } else {
        block.children.iter().for_each(|it| straddlers(it, end, limit, found));
    }
}

/// Where the sheet that starts at `top` ends: at infinity if the rest of the page fits.
fn end_of(flow: &Flow, top: f64, limit: f64, room: f64) -> f64 {
    let limit = limit + SLACK;
    let natural = if flow.root.reach <= limit {
        f64::INFINITY
    } else {
        let cuts = [Rules::All, Rules::NoAvoids, Rules::WholesOnly]
            .map(|rules| move || Search { top, limit, room, rules }.cut(&flow.root, limit));
        cuts.iter().map(|cut| cut()).find(|&it| it > top + SLACK).unwrap_or(limit)
    };
    // No margin is cut off so far that it takes something beside it along.
    let natural =
        if natural > limit { first_after(&flow.root, limit).min(natural) } else { natural };
    let next = flow.forced.get(flow.forced.partition_point(|it| it.0 <= top + SLACK));
    let end = next.map(|it| it.0).filter(|&it| it <= natural.max(limit)).unwrap_or(natural);
    // The limit of a sheet is nowhere to cut.
    let end = if end == limit { limit - SLACK } else { end };
    if end >= flow.root.reach - SLACK { f64::INFINITY } else { end }
}

/// The top of the first block that starts below `limit`.
fn first_after(block: &Block, limit: f64) -> f64 {
    match block.area.y0 {
        top if top >= limit => top,
        _ if block.reach <= limit => f64::INFINITY,
        _ => block.children.iter().map(|it| first_after(it, limit)).fold(f64::INFINITY, f64::min),
    }
}

/// What a break has to respect. Where that leaves nothing on a sheet, the next is tried.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rules {
    All,
    /// All but `avoid`, `orphans` and `widows`.
    NoAvoids,
    /// A break may also part a block's padding from its content.
    WholesOnly,
}

struct Search {
    /// The sheet's top in the page, and where it is full.
    top: f64,
    limit: f64,
    /// The height of an empty sheet.
    room: f64,
    rules: Rules,
}

impl Search {
    /// The lowest place down to `limit` at which a block that reaches past it may break: its own top
    /// if it has none. It is below `limit` where a margin lies across that.
    fn cut(&self, block: &Block, limit: f64) -> f64 {
        if self.stays_whole(block) {
            return block.area.y0;
        }
        let (mut found, mut above) = (None::<f64>, None::<usize>);
        for (index, child) in block.children.iter().enumerate() {
            let follows_room = match above {
                Some(above) => block.children[above].area.y1 <= limit,
                None => child.area.y0 - block.area.y0 <= EDGE,
            };
            let place = if child.area.y0 < limit {
                (child.reach > limit).then(|| self.cut(child, limit))
            } else {
                let is_in_margin = above.is_none() || child.area.y0 - limit <= EDGE;
                (follows_room && is_in_margin && !child.is_apart).then_some(child.area.y0)
            };
            if let Some(place) = place.map(|it| self.settle(block, index, it)) {
                found = Some(found.map_or(place, |it| it.min(place)));
            }
            above = if child.is_apart { above } else { Some(index) };
        }
        // Only its bottom padding is left over, which takes the last of its content along.
        let stranded = || {
            let last = above.filter(|_| self.rules == Rules::All)?;
            let child = &block.children[last];
            (block.area.y1 > limit && block.area.y1 - child.reach <= EDGE)
                .then(|| self.settle(block, last, self.last_cut(child)))
        };
        found.or_else(stranded).unwrap_or(limit)
    }

    fn stays_whole(&self, block: &Block) -> bool {
        let (above, fits) =
            (block.area.y0 - self.top, block.reach - block.area.y0 <= self.room + SLACK);
        match block.keep {
            Keep::No => false,
            Keep::Preferably if self.rules != Rules::All => false,
            _ if fits => above > SLACK || block.reach <= self.limit,
            Keep::IfItFits => false,
            Keep::Preferably | Keep::Whole => above > EDGE,
        }
    }

    /// The lowest place that leaves some of a block for the next sheet.
    fn last_cut(&self, block: &Block) -> f64 {
        match block.reach - SLACK {
            limit if limit > block.area.y0 && !block.children.is_empty() => self.cut(block, limit),
            _ => block.area.y0,
        }
    }

    /// Moves a break in one of a block's children up, for as long as it is at an edge where none
    /// may be.
    fn settle(&self, block: &Block, mut index: usize, mut place: f64) -> f64 {
        loop {
            let child = &block.children[index];
            if place != child.area.y0 || child.is_apart || place <= self.top {
                return place;
            }
            let earlier = block.children[..index].iter().enumerate().rev();
            let mut earlier = earlier.filter(|(_, it)| !it.is_apart);
            match earlier.find(|(_, it)| it.area.y1 <= place + SLACK) {
                Some((before, above)) => {
                    let avoids = above.after == Break::Avoid || child.before == Break::Avoid;
                    if !avoids || self.rules != Rules::All {
                        return place;
                    }
                    (index, place) = (before, self.last_cut(above));
                }
                None if self.rules < Rules::WholesOnly && place - block.area.y0 <= EDGE => {
                    return block.area.y0;
                }
                None => return place,
            }
        }
    }
}
