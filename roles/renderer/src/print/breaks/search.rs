//! Finds where a full sheet breaks.

use crate::mends::breaks::Break;
use crate::print::SLACK;
use crate::print::flow::{Block, Keep};

/// How much of a block's padding and margins stays with its content at a break, in CSS pixels.
const EDGE: f64 = 96.0;

/// Where the sheet that starts at `top` and is full at `limit` breaks, if nothing forces it to: at
/// infinity if the rest fits. `room` is the height of an empty sheet.
pub(super) fn natural_break(page: &Block, top: f64, limit: f64, room: f64) -> f64 {
    let under = |rules, top, limit| Search { top, limit: limit + SLACK, room, rules }.run(page);
    // What is moved to stay with its neighbour has to fit on the next sheet with it.
    let strict =
        under(Rules::All, top, limit).filter(|&it| under(Rules::All, it, it + room).is_some());
    let relaxed =
        || [Rules::NoAvoids, Rules::WholesOnly].into_iter().find_map(|it| under(it, top, limit));
    strict.or_else(relaxed).unwrap_or(limit)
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
    /// `None` if the rules leave nothing on the sheet.
    fn run(&self, page: &Block) -> Option<f64> {
        if page.reach <= self.limit {
            return Some(f64::INFINITY);
        }
        let place = match self.cut(page, self.limit) {
            // The rest of a margin is dropped, but no block that starts beside it.
            Some(place) if place > self.limit => place.min(first_after(page, self.limit)),
            place => place.unwrap_or(self.limit - SLACK),
        };
        (place > self.top + SLACK).then_some(place)
    }

    /// The lowest place down to `limit` at which a block that reaches past it may break: its own top
    /// if it has none, and `None` if any will do. It is below `limit` where a margin lies across that.
    fn cut(&self, block: &Block, limit: f64) -> Option<f64> {
        if self.stays_whole(block) {
            return Some(block.area.y0);
        }
        let (mut found, mut above) = (None::<f64>, None::<usize>);
        for (index, child) in block.children.iter().enumerate() {
            let follows_room = match above {
                Some(above) => block.children[above].area.y1 <= limit,
                None => child.area.y0 - block.area.y0 <= EDGE,
            };
            let place = if child.area.y0 < limit {
                (child.reach > limit).then(|| self.cut(child, limit).unwrap_or(limit - SLACK))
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
        found.or_else(stranded)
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
            limit if limit > block.area.y0 && !block.children.is_empty() => {
                self.cut(block, limit).unwrap_or(limit)
            }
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
