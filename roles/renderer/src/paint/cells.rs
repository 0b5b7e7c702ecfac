//! Cuts a frame into tiles, and gives each a slot of its own in the compositor.

use contracts::{Point, Size};
use ipc_core::capability::TileSize;

/// Pixels in the height of a band: few enough that scrolling paints little that is not seen, and
/// enough that the tallest frame has fewer bands than there are slots.
const BAND: u32 = 256;

/// A tile's place. Equal cells of an unchanged page have equal pixels.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Cell {
    pub(crate) slot: u8,
    /// Its top left corner in the page.
    pub(super) origin: Point,
    pub(super) size: TileSize,
}

impl Cell {
    pub(crate) fn place_in_frame(&self, scroll: Point) -> Point {
        Point { x: self.origin.x - scroll.x, y: self.origin.y - scroll.y }
    }
}

/// How a frame is cut.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tiling {
    /// Into horizontal bands at fixed places in the page, so that they can be reused after a
    /// scroll.
    Bands,
    /// Into as few tiles as can be, for a frame that will not scroll.
    Whole,
    /// Like `Whole`, but all tiles come from one recording of the frame. It is used when something
    /// is fixed to the viewport, or the frame is scaled or offset.
    Pinned,
}

impl Tiling {
    /// `scroll` is not negative.
    pub(super) fn cells(self, frame: Size, scroll: Point) -> Vec<Cell> {
        let side = TileSize::MAX_SIDE;
        let (top, bottom) = (scroll.y as u32, scroll.y as u32 + frame.height());
        let rows: Vec<_> = if self == Self::Bands {
            // A band keeps its slot for as long as it is in the frame.
            let most = frame.height().div_ceil(BAND) + 1;
            (top / BAND..bottom.div_ceil(BAND)).map(|row| (row % most, row * BAND, BAND)).collect()
        } else {
            let tops = (0..).zip((top..bottom).step_by(side as usize));
            tops.map(|(row, y)| (row, y, side.min(bottom - y))).collect()
        };
        let columns = frame.width().div_ceil(side);
        let cells = rows.into_iter().flat_map(|(row, y, height)| {
            (0..columns).map(move |column| Cell {
                slot: (row * columns + column) as u8,
                origin: Point { x: scroll.x + (column * side) as i32, y: y as i32 },
                size: TileSize::new(side.min(frame.width() - column * side), height)
                    .expect("neither side is empty or longer than a tile's"),
            })
        });
        cells.collect()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn the_largest_frames_fit_the_compositors_slots_and_memory() {
        for (width, height) in [(32_767, 1024), (1024, 32_767), (2049, 16_376), (5792, 5792)] {
            for cut in [Tiling::Bands, Tiling::Whole] {
                let cells = cut.cells(Size::new(width, height).unwrap(), Point { x: 3, y: 99_999 });
                let slots: HashSet<_> = cells.iter().map(|cell| cell.slot).collect();
                let area: u32 = cells.iter().map(|it| it.size.width() * it.size.height()).sum();
                assert_eq!(slots.len(), cells.len());
                assert!((width * height..Size::MAX_AREA * 3 / 2).contains(&area));
            }
        }
    }

    #[test]
    fn a_scroll_keeps_the_bands_that_stay_in_sight() {
        let at = |y| Tiling::Bands.cells(Size::default(), Point { x: 0, y });
        assert_eq!(at(300)[..3], at(0)[1..]);
    }
}
