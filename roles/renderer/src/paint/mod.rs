//! Paints tiles of a page that is laid out.
//!
//! Blitz's drawing is recorded first, so that the stand-ins for images can be swapped for pixels.

mod bitmap;
mod cells;
mod vector;

use std::cell::RefCell;
use std::io;

use anyrender::recording::{FillCommand, RenderCommand};
use anyrender::{ImageRenderer, Paint, PaintScene};
use anyrender_vello_cpu::VelloCpuImageRenderer;
use blitz_dom::BaseDocument;
use contracts::{Point, Size};
use ipc_core::capability::{Tile, TileMut};
use peniko::kurbo::{Affine, Rect, Shape, Vec2};
use peniko::{Color, Extend, Fill};

pub(crate) use self::bitmap::Bitmap;
pub(crate) use self::cells::{Cell, Tiling};
pub(crate) use self::vector::Vector;
use crate::gaps::Gaps;
use crate::mends::{InsideFilter, Recording, apply_colour_filters, extent};
use crate::page::Pictures;

/// Pixels around a tile in which to look for what is drawn into it. Blitz skips a box that lies
/// outside, even if its shadow or its outline does not.
pub(crate) const MARGIN: u32 = 256;

/// The gap of a recording that was cut short.
pub(crate) const TOO_MANY_LAYERS: &str = "more clips and effects than can be drawn at once";

/// What one frame shows.
pub(crate) struct PaintRequest<'a> {
    pub(crate) document: &'a RefCell<BaseDocument>,
    pub(crate) pictures: &'a mut Pictures,
    pub(crate) gaps: &'a mut Gaps,
    pub(crate) size: Size,
    pub(crate) scroll: Point,
    /// Where in the viewport the frame begins, in CSS pixels.
    pub(crate) corner: Vec2,
    /// The frame's pixels for each CSS pixel.
    pub(crate) scale: f64,
    pub(crate) is_transparent: bool,
    pub(crate) cut: Tiling,
    /// The whole frame's drawing, once it is recorded for [`Tiling::Pinned`].
    pub(crate) recording: Option<Recording>,
}

impl PaintRequest<'_> {
    pub(crate) fn cells(&self) -> Vec<Cell> {
        self.cut.cells(self.size, self.scroll)
    }

    /// Draws the area of the page that begins at `origin`.
    fn record(&self, origin: Vec2, width: u32, height: u32) -> Recording {
        record_from(&mut self.document.borrow_mut(), origin, width, height, self.scale)
    }

    /// A drawing that covers `cell`, and the transform from that drawing to the cell's pixels.
    fn drawing(&mut self, cell: &Cell) -> (Recording, Affine) {
        let vector = |point: Point| Vec2::new(point.x.into(), point.y.into());
        if self.cut == Tiling::Pinned {
            let whole = self.recording.take().unwrap_or_else(|| {
                let size = Vec2::new(self.size.width().into(), self.size.height().into());
                let end = (self.corner + size / self.scale).ceil();
                self.record(vector(self.scroll), end.x as u32, end.y as u32)
            });
            let to_frame = Affine::translate(-self.corner).then_scale(self.scale);
            let to_cell = to_frame.then_translate(-vector(cell.place_in_frame(self.scroll)));
            return (self.recording.insert(whole).clone(), to_cell);
        }
        let margin = Vec2::splat(MARGIN.into());
        let (width, height) = (cell.size.width() + 2 * MARGIN, cell.size.height() + 2 * MARGIN);
        (self.record(vector(cell.origin) - margin, width, height), Affine::translate(-margin))
    }
}

/// Draws the area of a document that begins at `origin`, wherever it is scrolled to.
pub(crate) fn record_from(
    document: &mut BaseDocument,
    origin: Vec2,
    width: u32,
    height: u32,
    scale: f64,
) -> Recording {
    let scroll = document.viewport_scroll();
    document.set_viewport_scroll(blitz_dom::Point { x: origin.x, y: origin.y });
    let recording = crate::mends::record(document, width, height, scale);
    document.set_viewport_scroll(scroll);
    recording
}

/// Keeps its glyphs and images from one tile to the next.
#[derive(Default)]
pub(crate) struct Painter(Option<VelloCpuImageRenderer>);

impl Painter {
    pub(crate) fn paint(&mut self, shot: &mut PaintRequest<'_>, cell: &Cell) -> io::Result<Tile> {
        let (width, height) = (cell.size.width(), cell.size.height());
        let area = Rect::new(0.0, 0.0, width.into(), height.into());
        let (mut drawing, to_cell) = shot.drawing(cell);
        let visible = to_cell.inverse().transform_rect_bbox(area);
        // Blitz draws every line of a block, however long it is.
        let mut filter = InsideFilter::default();
        drawing.scene.commands.retain_mut(|command| {
            filter.pass(command);
            (filter.is_open() || extent(command).is_none_or(|it| it.overlaps(visible)))
                && match command {
                    RenderCommand::Fill(fill) => {
                        put_pixels(fill, shot.scale, shot.pictures).is_some()
                    }
                    _ => true,
                }
        });
        apply_colour_filters(&mut drawing);
        if drawing.is_cut_short {
            shot.gaps.add(TOO_MANY_LAYERS);
        }

        let renderer = match &mut self.0 {
            Some(renderer) => {
                renderer.resize(width, height);
                renderer
            }
            none => none.insert(VelloCpuImageRenderer::new(width, height)),
        };
        let mut tile = TileMut::new(cell.size);
        renderer.render(
            |scene| {
                if !shot.is_transparent {
                    scene.fill(Fill::NonZero, Affine::IDENTITY, Color::WHITE, None, &area);
                }
                scene.append_scene(drawing.scene, to_cell);
            },
            tile.pixels_mut(),
        );
        if shot.is_transparent {
            tile.pixels_mut().as_chunks_mut().0.iter_mut().for_each(unpremultiply);
        }
        tile.seal()
    }
}

pub(crate) fn unpremultiply([colours @ .., alpha]: &mut [u8; 4]) {
    for colour in colours {
        let straight = (u32::from(*colour) * 255).checked_div(u32::from(*alpha));
        *colour = straight.unwrap_or(0).min(255) as u8;
    }
}

/// Swaps a stand-in for its picture's pixels, and gives `None` if there are none.
pub(crate) fn put_pixels(
    fill: &mut FillCommand,
    scale: f64,
    pictures: &mut Pictures,
) -> Option<()> {
    let Paint::Image(brush) = &mut fill.brush else { return Some(()) };
    let (width, height) = (f64::from(brush.image.width), f64::from(brush.image.height));
    let [a, b, c, d, ..] = fill.transform.then_scale(scale).as_coeffs();
    let shown = (width * a.hypot(b), height * c.hypot(d));
    brush.image = pictures.bitmap(brush.image.data.data())?.fitted_to(shown);
    let stretch = (width / f64::from(brush.image.width), height / f64::from(brush.image.height));
    fill.brush_transform = Some(Affine::scale_non_uniform(stretch.0, stretch.1));
    // Blitz always repeats, which smears each edge of a lone image into the opposite one.
    let area = fill.shape.bounding_box();
    if area.width() <= width {
        brush.sampler.x_extend = Extend::Pad;
    }
    if area.height() <= height {
        brush.sampler.y_extend = Extend::Pad;
    }
    Some(())
}
