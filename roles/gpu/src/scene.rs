//! One renderer's tiles, and how they make a frame.
//!
//! Whatever the renderer sends, a scene is bounded in memory and in the work of drawing it.

use std::collections::BTreeMap;
use std::ops::Range;

use contracts::{Point, Size};
use ipc_core::capability::{TileSize, TileView};

/// Pixels that a scene may hold, and may show: the largest frame, and the one that replaces it.
const MAX_PIXELS: u64 = 2 * Size::MAX_AREA as u64;

/// Tiles that a scene may hold. Each is a mapping, and 128 scenes must fit in Linux's 65,530.
const MAX_TILES: usize = 448;

/// The bits of a pixel's alpha.
const OPAQUE: u32 = u32::from_ne_bytes([0, 0, 0, u8::MAX]);

/// A request that only a faulty or compromised renderer would make.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Fault {
    #[error("a commit names an empty slot")]
    EmptySlot,
    #[error("the scene is over its limit on tiles or pixels")]
    Overrun,
}

/// What is behind a frame's tiles.
#[derive(Clone, Copy)]
pub(crate) enum Backdrop {
    /// Every pixel is opaque, whatever the renderer sent.
    White,
    Transparent,
}

#[derive(Default)]
pub(crate) struct Scene {
    /// The tiles that were put since the last commit.
    staged: BTreeMap<u8, TileView>,
    /// Exactly the slots that `places` names.
    shown: BTreeMap<u8, TileView>,
    places: Vec<(u8, Point)>,
}

impl Scene {
    /// The pixels in all its tiles, shown or not.
    pub(crate) fn pixels(&self) -> u64 {
        self.staged.values().chain(self.shown.values()).map(area).sum()
    }

    pub(crate) fn put(&mut self, slot: u8, tile: TileView) -> Result<(), Fault> {
        self.staged.remove(&slot);
        let tiles = self.staged.len() + self.shown.len();
        if tiles == MAX_TILES || self.pixels() + area(&tile) > MAX_PIXELS {
            return Err(Fault::Overrun);
        }
        self.staged.insert(slot, tile);
        Ok(())
    }

    pub(crate) fn commit(&mut self, places: Vec<(u8, Point)>) -> Result<(), Fault> {
        // A slot counts once for each place, or one tile could be drawn a thousand times over.
        let areas = places.iter().map(|(slot, _)| {
            self.staged.get(slot).or(self.shown.get(slot)).map(area).ok_or(Fault::EmptySlot)
        });
        if areas.sum::<Result<u64, _>>()? > MAX_PIXELS {
            return Err(Fault::Overrun);
        }
        self.shown.append(&mut self.staged);
        self.shown.retain(|slot, _| places.iter().any(|(placed, _)| placed == slot));
        self.places = places;
        Ok(())
    }

    /// The pixels of the last commit, if they are those of one tile just as it is.
    pub(crate) fn lone_tile(&self, size: Size) -> Option<&[u8]> {
        let [(slot, Point { x: 0, y: 0 })] = self.places[..] else { return None };
        let tile = &self.shown[&slot];
        let is_opaque = || {
            let (pixels, _) = tile.pixels().as_chunks::<{ TileSize::PIXEL }>();
            pixels.iter().fold(OPAQUE, |all, &pixel| all & u32::from_ne_bytes(pixel)) == OPAQUE
        };
        let fits = (tile.size().width(), tile.size().height()) == (size.width(), size.height());
        (fits && is_opaque()).then(|| tile.pixels())
    }

    /// Draws the last commit. `frame` has `size.bytes()` bytes.
    pub(crate) fn compose(&self, size: Size, backdrop: Backdrop, frame: &mut [u8]) {
        let (empty, forced) = match backdrop {
            Backdrop::White => (u8::MAX, OPAQUE),
            Backdrop::Transparent => (0, 0),
        };
        frame.fill(empty);
        for (slot, place) in &self.places {
            draw(&self.shown[slot], *place, size, forced, frame);
        }
    }
}

fn area(tile: &TileView) -> u64 {
    u64::from(tile.size().width()) * u64::from(tile.size().height())
}

/// The bits of `forced` are set in every pixel.
fn draw(tile: &TileView, place: Point, size: Size, forced: u32, frame: &mut [u8]) {
    let columns = overlap(place.x, tile.size().width(), size.width());
    let rows = overlap(place.y, tile.size().height(), size.height());
    let Some(((left, columns), (top, rows))) = columns.zip(rows) else { return };

    let (source, _) = tile.pixels().as_chunks::<{ TileSize::PIXEL }>();
    let (target, _) = frame.as_chunks_mut::<{ TileSize::PIXEL }>();
    let source = source.chunks_exact(tile.size().width() as usize).skip(top);
    let target = target.chunks_exact_mut(size.width() as usize).take(rows.end).skip(rows.start);
    for (source, target) in source.zip(target) {
        for (from, to) in source[left..].iter().zip(&mut target[columns.clone()]) {
            *to = (u32::from_ne_bytes(*from) | forced).to_ne_bytes();
        }
    }
}

/// Along one axis: how much of a tile lies before the frame, and the part of the frame it covers.
fn overlap(start: i32, tile: u32, frame: u32) -> Option<(usize, Range<usize>)> {
    let start = i64::from(start);
    let (first, end) = (start.max(0), (start + i64::from(tile)).min(frame.into()));
    (first < end).then_some(((first - start) as usize, first as usize..end as usize))
}

#[cfg(test)]
mod tests {
    use ipc_core::capability::TileMut;

    use super::*;

    const W: u8 = u8::MAX;

    fn at(x: i32, y: i32) -> Point {
        Point { x, y }
    }

    fn blank(side: u32) -> TileView {
        TileMut::new(TileSize::new(side, side).unwrap()).seal().unwrap().map().unwrap()
    }

    /// Two by two transparent pixels, whose red counts up from `first`.
    fn tile(first: u8) -> TileView {
        let mut tile = TileMut::new(TileSize::new(2, 2).unwrap());
        (0..4).for_each(|index| tile.pixels_mut()[usize::from(index) * 4] = first + index);
        tile.seal().unwrap().map().unwrap()
    }

    /// The red of each pixel in a frame of three by two, all of which must be opaque.
    fn reds(scene: &Scene) -> [u8; 6] {
        let mut frame = [[0; 4]; 6];
        scene.compose(Size::new(3, 2).unwrap(), Backdrop::White, frame.as_flattened_mut());
        assert_eq!(frame.map(|[.., alpha]| alpha), [W; 6]);
        frame.map(|[red, ..]| red)
    }

    #[test]
    fn a_tile_is_clipped_wherever_it_lies() {
        let mut scene = Scene::default();
        scene.put(0, tile(1)).unwrap();
        for (place, expected) in [
            (at(0, 0), [1, 2, W, 3, 4, W]),
            (at(-1, -1), [4, W, W, W, W, W]),
            (at(2, 1), [W, W, W, W, W, 1]),
            (at(3, 0), [W; 6]),
            (at(0, -2), [W; 6]),
            (at(i32::MAX, i32::MAX), [W; 6]),
            (at(i32::MIN, 0), [W; 6]),
        ] {
            scene.commit(vec![(0, place)]).unwrap();
            assert_eq!(reds(&scene), expected, "{place:?}");
        }
    }

    #[test]
    fn a_tile_stands_for_the_frame_only_if_drawing_would_change_nothing() {
        let mut opaque = TileMut::new(TileSize::new(2, 2).unwrap());
        opaque.pixels_mut().fill(W);
        let mut scene = Scene::default();
        scene.put(0, opaque.seal().unwrap().map().unwrap()).unwrap();
        scene.put(1, tile(1)).unwrap();
        let (size, wider) = (Size::new(2, 2).unwrap(), Size::new(3, 2).unwrap());
        scene.commit(vec![(0, at(0, 0)), (1, at(0, 0))]).unwrap();
        assert_eq!(scene.lone_tile(size), None);
        scene.commit(vec![(0, at(1, 0))]).unwrap();
        assert_eq!(scene.lone_tile(size), None);
        scene.commit(vec![(0, at(0, 0))]).unwrap();
        assert_eq!((scene.lone_tile(size), scene.lone_tile(wider)), (Some(&[W; 16][..]), None));
        scene.put(0, tile(1)).unwrap();
        scene.commit(vec![(0, at(0, 0))]).unwrap();
        assert_eq!(scene.lone_tile(size), None);
    }

    #[test]
    fn later_tiles_cover_earlier_ones() {
        let mut scene = Scene::default();
        scene.put(0, tile(1)).unwrap();
        scene.put(1, tile(5)).unwrap();
        scene.commit(vec![(1, at(1, 0)), (0, at(0, 0))]).unwrap();
        assert_eq!(reds(&scene), [1, 2, 6, 3, 4, 8]);
    }

    #[test]
    fn a_tile_shows_only_from_the_next_commit() {
        let mut scene = Scene::default();
        for (first, before) in [(1, W), (5, 1)] {
            scene.put(0, tile(first)).unwrap();
            assert_eq!(reds(&scene)[0], before);
            scene.commit(vec![(0, at(0, 0))]).unwrap();
            assert_eq!(reds(&scene)[0], first);
        }
    }

    #[test]
    fn a_commit_empties_the_slots_that_it_leaves_out() {
        let mut scene = Scene::default();
        scene.put(0, tile(1)).unwrap();
        scene.commit(vec![]).unwrap();
        assert_eq!(scene.commit(vec![(0, at(0, 0))]), Err(Fault::EmptySlot));
    }

    #[test]
    fn shown_and_staged_pixels_share_one_bound() {
        let mut scene = Scene::default();
        (0..8).for_each(|slot| scene.put(slot, blank(2048)).unwrap());
        scene.commit((0..8).map(|slot| (slot, at(0, 0))).collect()).unwrap();
        (0..8).chain([7]).for_each(|slot| scene.put(slot, blank(2048)).unwrap());
        assert_eq!(scene.put(8, blank(1)), Err(Fault::Overrun));
    }

    #[test]
    fn tiny_tiles_are_bounded_in_number() {
        let mut scene = Scene::default();
        (0..=W).for_each(|slot| scene.put(slot, blank(1)).unwrap());
        scene.commit((0..=W).map(|slot| (slot, at(0, 0))).collect()).unwrap();
        let more = (0..=W).take_while(|&slot| scene.put(slot, blank(1)).is_ok()).count();
        assert_eq!(256 + more, MAX_TILES);
    }

    #[test]
    fn repeating_a_slot_buys_no_unbounded_work() {
        let mut scene = Scene::default();
        scene.put(0, blank(2048)).unwrap();
        assert_eq!(scene.commit(vec![(0, at(0, 0)); 16]), Ok(()));
        assert_eq!(scene.commit(vec![(0, at(0, 0)); 17]), Err(Fault::Overrun));
    }
}
