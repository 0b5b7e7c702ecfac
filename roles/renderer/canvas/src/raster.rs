//! Rasterises marks.

use std::rc::Rc;

use glifo::FontEmbolden;
use vello_cpu::filter_effects::{EdgeMode, Filter, FilterPrimitive};
use vello_cpu::kurbo::{Affine, Diagonal2, Rect, Stroke};
use vello_cpu::peniko::{BlendMode, Color, Fill, ImageQuality, ImageSampler};
use vello_cpu::{Image, ImageSource, Pixmap, RenderContext, Resources};

use crate::clip::Clip;
use crate::figure::{Figure, stroke_outline};
use crate::image::Region;
use crate::mark::{Mark, Shadow};
use crate::paint::Brush;
use crate::path::outline_of;
use crate::text::{Line, Run};

/// By how much of its size the outline of a face grows to make it bold.
const EMBOLDENING: f64 = 1.0 / 48.0;

/// Gives a region of a canvas after `marks` are drawn on `backdrop`, which is that region before.
pub(crate) fn paint(marks: &[Mark], region: Region, backdrop: Option<Pixmap>) -> Pixmap {
    let resources = &mut Resources::new();
    let mut scene = Scene::new(region, resources);
    if let Some(backdrop) = backdrop {
        scene.place(backdrop, region);
    }
    for marks in marks.chunk_by(|one, next| Rc::ptr_eq(&one.clip, &next.clip)) {
        scene.clipped(&marks[0].clip, |scene| marks.iter().for_each(|mark| scene.mark(mark)));
    }
    scene.finish()
}

struct Scene<'a> {
    context: RenderContext,
    resources: &'a mut Resources,
    /// The part of the canvas that it shows.
    bounds: Rect,
    /// Takes the canvas's pixels to its own.
    view: Affine,
}

impl<'a> Scene<'a> {
    fn new(region: Region, resources: &'a mut Resources) -> Self {
        let (context, bounds) = (RenderContext::new(region.size.0, region.size.1), region.rect());
        Self { context, resources, bounds, view: Affine::translate(-bounds.origin().to_vec2()) }
    }

    fn finish(mut self) -> Pixmap {
        let mut pixmap = Pixmap::new(self.context.width(), self.context.height());
        self.context.flush();
        self.context.render(&mut pixmap, self.resources);
        pixmap
    }

    /// Draws pixels as they are.
    fn place(&mut self, pixmap: Pixmap, region: Region) {
        let sampler = ImageSampler::new().with_quality(ImageQuality::Low);
        self.context.set_paint(Image { image: ImageSource::Pixmap(pixmap.into()), sampler });
        self.context.set_paint_transform(Affine::translate(region.rect().origin().to_vec2()));
        self.context.set_transform(self.view);
        self.context.fill_rect(&region.rect());
    }

    fn clipped(&mut self, clip: &Clip, draw: impl FnOnce(&mut Self)) {
        self.context.set_transform(self.view);
        self.context.push_clip_rect(&clip.bounds);
        for each in &clip.paths {
            self.context.set_fill_rule(each.rule);
            self.context.push_clip_path(&each.path);
        }
        draw(self);
        for _ in 0..=clip.paths.len() {
            self.context.pop_clip();
        }
    }

    fn mark(&mut self, mark: &Mark) {
        if let Some(shadow) = mark.shadow {
            let area = shadow.around(mark.figure.bounds()).intersect(mark.clip.bounds);
            if !area.is_zero_area() {
                let region = Region::around(area);
                let pixmap = Scene::new(region, self.resources).shadow(mark, shadow);
                self.blended(mark, |scene| scene.place(pixmap, region));
            }
        }
        self.blended(mark, |scene| scene.figure(&mark.figure, &mark.brush));
    }

    /// A shadow is made apart, since the clip applies to it and not to the figure that casts it.
    fn shadow(mut self, mark: &Mark, Shadow { color, blur, offset }: Shadow) -> Pixmap {
        self.context.push_filter_layer(Filter::from_primitive(FilterPrimitive::DropShadowOnly {
            dx: 0.0,
            dy: 0.0,
            std_deviation: blur as f32 / 2.0,
            color,
            edge_mode: EdgeMode::None,
        }));
        self.view = self.view.pre_translate(offset);
        self.bounds = (self.bounds - offset).inflate(2.0 * blur, 2.0 * blur);
        self.figure(&mark.figure, &mark.brush);
        self.context.pop_layer();
        self.finish()
    }

    fn blended(&mut self, mark: &Mark, draw: impl FnOnce(&mut Self)) {
        if mark.blend == BlendMode::default() {
            return draw(self);
        }
        // Only a layer's own outline brings the clip to bear on its blending.
        let area = outline_of(mark.area().expand());
        self.context.set_transform(self.view);
        self.context.push_layer(Some(&area), Some(mark.blend), None, None, None);
        draw(self);
        self.context.pop_layer();
    }

    fn figure(&mut self, figure: &Figure, brush: &Brush) {
        let band = self.band(brush);
        if let Some(band) = band {
            self.context.set_transform(self.view * brush.transform);
            self.context.push_clip_rect(&band);
        }
        self.context.set_transform(self.view);
        self.context.set_paint(brush.paint.clone());
        self.context.set_paint_transform(brush.transform);
        self.context.set_fill_rule(Fill::NonZero);
        match figure {
            Figure::Fill(path, rule) => {
                self.context.set_fill_rule(*rule);
                match figure.as_rect() {
                    Some(rect) => self.context.fill_rect(&rect.intersect(self.bounds)),
                    None => self.context.fill_path(path),
                }
            }
            Figure::Stroke(path, stroke, transform) => {
                self.context.fill_path(&stroke_outline(path, stroke, *transform));
            }
            Figure::Text(line, stroke, transform) => {
                self.context.set_transform(self.view * *transform);
                self.text(line, stroke.as_ref(), brush, transform.inverse() * brush.transform);
            }
        }
        if band.is_some() {
            self.context.pop_clip();
        }
    }

    /// What a pattern covers, in its image's pixels, unless that is everything.
    fn band(&self, brush: &Brush) -> Option<Rect> {
        let pixmap = &brush.image.as_ref().filter(|_| brush.ends != (false, false))?.pixmap;
        let shown = brush.transform.inverse().transform_rect_bbox(self.bounds);
        let mut band = shown;
        if brush.ends.0 {
            (band.x0, band.x1) = (0.0, pixmap.width().into());
        }
        if brush.ends.1 {
            (band.y0, band.y1) = (0.0, pixmap.height().into());
        }
        Some(band.intersect(shown)).filter(Rect::is_finite)
    }

    /// `to_line` takes the brush's paint to the line's own pixels.
    fn text(&mut self, line: &Line, stroke: Option<&Stroke>, brush: &Brush, to_line: Affine) {
        for run in &line.runs {
            if run.is_colored {
                // The rasteriser moves such a glyph's image with the paint, and ignores its opacity.
                let color = brush.color().unwrap_or(Color::BLACK);
                self.context.set_paint(color.with_alpha(1.0));
                self.context.reset_paint_transform();
                self.context.push_opacity_layer(color.components[3]);
                self.glyphs(run, line.size(), stroke);
                self.context.pop_layer();
            } else {
                self.context.set_paint(brush.paint.clone());
                self.context.set_paint_transform(to_line);
                self.glyphs(run, line.size(), stroke);
            }
        }
    }

    fn glyphs(&mut self, run: &Run, size: f64, stroke: Option<&Stroke>) {
        if let Some(stroke) = stroke {
            self.context.set_stroke(stroke.clone());
        }
        let growth = if run.is_emboldened { size * EMBOLDENING } else { 0.0 };
        let builder = (self.context.glyph_run(self.resources, &run.font))
            .font_size(size as f32)
            .hint(false)
            .normalized_coords(&run.coordinates)
            .font_embolden(FontEmbolden::new(Diagonal2::new(growth, growth)))
            .glyph_transform(Affine::skew(-run.slant, 0.0));
        let glyphs = run.glyphs.iter().copied();
        // A glyph that its font cannot draw is left out, as in the page's own text.
        let _ = match stroke {
            Some(_) => builder.stroke_glyphs(glyphs),
            None => builder.fill_glyphs(glyphs),
        };
    }
}
