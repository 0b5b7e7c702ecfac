//! A canvas with its drawing state: what `CanvasRenderingContext2D` stands for.

use std::rc::Rc;

use vello_cpu::Pixmap;
use vello_cpu::kurbo::{Affine, BezPath, Cap, Join, Point, Rect, Stroke, Vec2};
use vello_cpu::peniko::{BlendMode, Color, Compose, Fill, ImageAlphaType};

use crate::budget::{Budget, Charge, Limit};
use crate::clip::Clip;
use crate::figure::{Figure, MAX_COORDINATE, scales};
use crate::image::{self, Image, Region};
use crate::mark::{Mark, Shadow};
use crate::paint::{Brush, Paint, Smoothing, sampler};
use crate::path::{Path, Segment, outline_of};
use crate::surface::Surface;
use crate::text::{Line, TextStyle};

/// The page may not read the canvas, since an image that it may not read was drawn on it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("the canvas shows an image from another origin")]
pub struct Tainted;

/// Whether a shape is filled, and by which rule, or stroked.
#[derive(Debug, Clone, Copy)]
pub enum Ink {
    /// Its inside is painted.
    Fill(Fill),
    /// Its outline is painted.
    Stroke,
}

/// The state that a page sets, saves and restores.
#[derive(Debug, Clone)]
pub struct Style {
    /// Takes what is drawn to the canvas's pixels.
    pub transform: Affine,
    /// What fills are painted with.
    pub fill: Paint,
    /// What strokes are painted with.
    pub stroke: Paint,
    /// The width, joins, caps and dashes of strokes.
    pub line: Stroke,
    /// The opacity of all that is drawn.
    pub alpha: f32,
    /// How it is put together with what is there.
    pub blend: BlendMode,
    /// The shadow that it casts.
    pub shadow: Shadow,
    /// How images are scaled.
    pub smoothing: Smoothing,
    /// How text is shaped and placed.
    pub text: TextStyle,
    clip: Rc<Clip>,
}

impl Style {
    fn new(bounds: Rect, budget: &Budget) -> Self {
        Self {
            transform: Affine::IDENTITY,
            fill: Paint::Color(Color::BLACK),
            stroke: Paint::Color(Color::BLACK),
            line: Stroke::new(1.0)
                .with_caps(Cap::Butt)
                .with_join(Join::Miter)
                .with_miter_limit(10.0),
            alpha: 1.0,
            blend: BlendMode::default(),
            shadow: Shadow { color: Color::TRANSPARENT, blur: 0.0, offset: Vec2::ZERO },
            smoothing: Smoothing { is_enabled: true, is_thorough: false },
            text: TextStyle::default(),
            clip: Clip::to(bounds, budget).into(),
        }
    }

    /// Whether the transform leaves anything with an area.
    fn can_draw(&self) -> bool {
        self.transform.is_finite() && self.transform.inverse().is_finite()
    }

    fn brush(&self, ink: Ink) -> Brush {
        let paint = if let Ink::Stroke = ink { &self.stroke } else { &self.fill };
        Brush::of(paint, self.transform, self.alpha, self.smoothing)
    }

    /// A filled rectangle. Pages fill huge ones to cover everything, so those are cut down.
    fn rect(&self, rect: Rect) -> Figure {
        let figure = Figure::Fill(self.transform * outline_of(rect), Fill::NonZero);
        let world = Rect::ZERO.inflate(MAX_COORDINATE, MAX_COORDINATE);
        match figure.as_rect() {
            Some(rect) => Figure::Fill(outline_of(rect.intersect(world)), Fill::NonZero),
            None => figure,
        }
    }
}

/// A canvas and its 2D context. A method that takes an optional path uses the current one without it.
#[derive(Debug)]
pub struct Canvas {
    /// The present state.
    pub style: Style,
    saved: Vec<(Style, Charge)>,
    /// The current path, in the canvas's pixels.
    path: Path,
    surface: Surface,
    is_tainted: bool,
    budget: Budget,
}

impl Canvas {
    /// A blank canvas of this width and height. It has no pixels until they are needed.
    pub fn new(size: (u32, u32), is_opaque: bool, budget: &Budget) -> Self {
        let surface = Surface::new(size, is_opaque, budget);
        Self {
            style: Style::new(surface.bounds(), budget),
            saved: Vec::new(),
            path: Path::new(budget),
            surface,
            is_tainted: false,
            budget: budget.clone(),
        }
    }

    /// Its width and height.
    pub fn size(&self) -> (u32, u32) {
        self.surface.size()
    }

    /// Makes it as new, in this size. A taint stays.
    pub fn reset(&mut self, size: (u32, u32)) {
        self.surface.reset(size);
        (self.style, self.saved) = (Style::new(self.surface.bounds(), &self.budget), Vec::new());
        self.begin_path();
    }

    /// Keeps a copy of the state.
    pub fn save(&mut self) -> Result<(), Limit> {
        let bytes = 2 * size_of::<Style>() + size_of_val(&self.style.line.dash_pattern[..]);
        self.saved.push((self.style.clone(), self.budget.charge(bytes)?));
        Ok(())
    }

    /// Goes back to the last state that was saved, if there is one.
    pub fn restore(&mut self) {
        if let Some((style, _)) = self.saved.pop() {
            self.style = style;
        }
    }

    /// Empties the current path.
    pub fn begin_path(&mut self) {
        self.path = Path::new(&self.budget);
    }

    /// Adds to the current path.
    pub fn trace(&mut self, segment: Segment) -> Result<(), Limit> {
        if self.style.can_draw() { self.path.add(segment, self.style.transform) } else { Ok(()) }
    }

    fn figure(&self, path: Option<&Path>, ink: Ink) -> Figure {
        let Style { transform, line, .. } = &self.style;
        let outline = |of_given, of_current| match path {
            _ if !self.style.can_draw() => BezPath::new(),
            Some(path) => path.outline(of_given),
            None => self.path.outline(of_current),
        };
        match ink {
            Ink::Fill(rule) => Figure::Fill(outline(*transform, Affine::IDENTITY), rule),
            Ink::Stroke => {
                let outline = outline(Affine::IDENTITY, transform.inverse());
                Figure::Stroke(outline, line.clone(), *transform)
            }
        }
    }

    fn mark(&mut self, figure: Figure, brush: Brush) -> Result<(), Limit> {
        self.is_tainted |= brush.image.as_ref().is_some_and(|image| image.is_tainted);
        if !self.style.can_draw() {
            return Ok(());
        }
        let Style { blend, shadow, ref clip, .. } = self.style;
        let shadow = Some(shadow).filter(Shadow::is_visible);
        self.surface.draw(Mark { figure, brush, blend, shadow, clip: clip.clone() })
    }

    /// Fills or strokes a path.
    pub fn draw_path(&mut self, path: Option<&Path>, ink: Ink) -> Result<(), Limit> {
        self.mark(self.figure(path, ink), self.style.brush(ink))
    }

    /// Fills or strokes a rectangle.
    pub fn draw_rect(&mut self, rect: Rect, ink: Ink) -> Result<(), Limit> {
        let figure = match ink {
            Ink::Fill(_) => self.style.rect(rect),
            Ink::Stroke => {
                Figure::Stroke(outline_of(rect), self.style.line.clone(), self.style.transform)
            }
        };
        self.mark(figure, self.style.brush(ink))
    }

    /// Makes a rectangle clear.
    pub fn clear_rect(&mut self, rect: Rect) -> Result<(), Limit> {
        if !self.style.can_draw() {
            return Ok(());
        }
        self.surface.draw(Mark {
            figure: self.style.rect(rect),
            brush: Brush::solid(Color::BLACK),
            blend: Compose::DestOut.into(),
            shadow: None,
            clip: self.style.clip.clone(),
        })
    }

    /// Fills or strokes text with its anchor at `place`, squeezed to be no wider than `room`.
    pub fn draw_text(
        &mut self,
        line: Line,
        place: Point,
        room: f64,
        ink: Ink,
    ) -> Result<(), Limit> {
        self.is_tainted |= line.is_tainted;
        let squeeze = Affine::scale_non_uniform((room / line.width.abs()).min(1.0), 1.0);
        let placement = squeeze.pre_translate(line.offset).then_translate(place.to_vec2());
        let [a, b, c, d, x, y] = (self.style.transform * placement).as_coeffs();
        // A level baseline goes on a whole pixel, which keeps small text sharp.
        let transform = Affine::new([a, b, c, d, x, if b == 0.0 { y.round() } else { y }]);
        let stroke = matches!(ink, Ink::Stroke).then(|| self.style.line.clone());
        self.mark(Figure::Text(line, stroke, transform), self.style.brush(ink))
    }

    /// Draws the part `from` of an image in the rectangle `to`.
    pub fn draw_image(&mut self, mut image: Image, from: Rect, to: Rect) -> Result<(), Limit> {
        let (from, to) = (from.abs(), to.abs());
        let shown = from.intersect(image.size.to_rect());
        if shown.is_zero_area() || to.is_zero_area() {
            return Ok(());
        }
        let fit = Affine::scale_non_uniform(to.width() / from.width(), to.height() / from.height())
            .pre_translate(-from.origin().to_vec2())
            .then_translate(to.origin().to_vec2());
        let Style { transform, alpha, smoothing, .. } = self.style;
        let excess = scales(transform * fit * image.stretch()).0.recip() as u16;
        if smoothing.is_enabled && smoothing.is_thorough && excess > 1 {
            image = image.reduced(excess)?;
        }
        let brush = Brush::image(image, transform * fit, sampler(alpha, smoothing));
        self.mark(self.style.rect(fit.transform_rect_bbox(shown)), brush)
    }

    /// Keeps all later drawing inside a path as well.
    pub fn clip(&mut self, path: Option<&Path>, rule: Fill) -> Result<(), Limit> {
        let figure = self.figure(path, Ink::Fill(rule));
        self.style.clip = self.style.clip.within(figure, &self.budget)?.into();
        Ok(())
    }

    /// Whether a fill or a stroke of a path would cover a point, given in the canvas's pixels.
    pub fn covers(&self, path: Option<&Path>, ink: Ink, point: Point) -> Result<bool, Limit> {
        let figure = self.figure(path, ink);
        Ok(self.style.can_draw() && figure.work(Rect::ZERO).map(|_| figure.contains(point))?)
    }

    /// What it shows now, to be drawn elsewhere. `None` if its width or height is 0.
    pub fn snapshot(&mut self) -> Result<Option<Image>, Limit> {
        let mut pixels = self.surface.pixels()?.cloned();
        pixels.iter_mut().for_each(|pixels| pixels.is_tainted = self.is_tainted);
        Ok(pixels)
    }

    /// Replaces a region with RGBA that is not premultiplied. Any other number of bytes than the
    /// region has changes nothing.
    pub fn put(&mut self, region: Region, rgba: &[u8]) -> Result<(), Limit> {
        if rgba.len() != region.bytes() || rgba.is_empty() {
            return Ok(());
        }
        self.surface.put(image::premultiplied(rgba, region.size), region.origin)
    }

    /// All of its pixels, as RGBA that is not premultiplied, unless it is blank. They are for the
    /// picture, and never for the page.
    pub fn present(&mut self) -> Result<Option<Vec<u8>>, Limit> {
        if self.surface.is_blank() {
            return Ok(None);
        }
        Ok(self.surface.pixels()?.map(|pixels| straight(Pixmap::clone(&pixels.pixmap))))
    }

    /// What the page can read its pixels through.
    pub fn reader(&mut self) -> Result<Reader<'_>, Tainted> {
        if self.is_tainted { Err(Tainted) } else { Ok(Reader(self)) }
    }
}

/// A canvas that is not tainted.
#[derive(Debug)]
pub struct Reader<'a>(&'a mut Canvas);

impl Reader<'_> {
    /// A region as RGBA that is not premultiplied. It is clear outside the canvas.
    pub fn region(self, region: Region) -> Result<Vec<u8>, Limit> {
        let _charge = self.0.budget.charge(region.bytes())?;
        if !self.0.surface.is_blank()
            && let Some(pixels) = self.0.surface.pixels()?
        {
            return Ok(straight(region.cut_from(&pixels.pixmap)));
        }
        Ok(vec![0; region.bytes()])
    }

    /// The canvas as a PNG file. `None` if its width or height is 0.
    pub fn png(self) -> Result<Option<Vec<u8>>, Limit> {
        let (width, height) = self.0.size();
        let Some(pixels) = self.0.surface.pixels()? else { return Ok(None) };
        let (rgba, mut file) = (straight(Pixmap::clone(&pixels.pixmap)), Vec::new());
        let mut encoder = png::Encoder::new(&mut file, width, height);
        encoder.set_color(png::ColorType::Rgba);
        // Any better compression would take seconds on the largest canvas.
        encoder.set_compression(png::Compression::Fast);
        let written = encoder.write_header().and_then(|mut writer| writer.write_image_data(&rgba));
        Ok(written.ok().map(|()| file))
    }
}

fn straight(pixmap: Pixmap) -> Vec<u8> {
    pixmap.take_rgba8(ImageAlphaType::Alpha)
}
