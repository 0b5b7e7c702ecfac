//! Images, and the effects that a PDF can have only as pixels.

use std::collections::HashMap;
use std::sync::Arc;

use anyrender::recording::{FillCommand, RenderCommand};
use anyrender::{ImageRenderer, Paint, PaintScene, Scene};
use anyrender_vello_cpu::VelloCpuImageRenderer;
use image::ExtendedColorType;
use image::codecs::jpeg::JpegEncoder;
use krilla::geom::Size;
use krilla::image::{BitsPerComponent, CustomImage, Image, ImageColorspace};
use krilla::num::NormalizedF32;
use krilla::paint::{self, Pattern};
use krilla::surface::Surface;
use peniko::kurbo::{Affine, Rect};
use peniko::{Extend, ImageData, ImageQuality};

use super::{POINTS, paints};
use crate::paint::unpremultiply;

/// Out of 100, for what was a JPEG before. The page's own bytes never go into a PDF, where they
/// would meet its reader's decoder.
const JPEG_QUALITY: u8 = 90;

/// An effect's pixels for each CSS pixel.
const EFFECT_DENSITY: f64 = 2.0;

/// The most pixels of one effect on one sheet, and the most in one of its sides.
const MAX_EFFECT_AREA: f64 = (4 << 20) as f64;
const MAX_EFFECT_SIDE: f64 = 8192.0;

/// Each image once, by its pixels' id and whether it is smoothed.
#[derive(Default)]
pub(super) struct Images(HashMap<(u64, bool), Option<Image>>);

impl Images {
    pub(super) fn draw(
        &mut self,
        surface: &mut Surface<'_>,
        fill: &FillCommand,
        is_jpeg: bool,
        to_sheet: Affine,
    ) {
        let Paint::Image(brush) = &fill.brush else { return };
        let (pixels, is_smooth) = (&brush.image, brush.sampler.quality != ImageQuality::Low);
        let image = self.0.entry((pixels.data.id(), is_smooth)).or_insert_with(|| {
            let planes = Planes::of(pixels.data.data(), (pixels.width, pixels.height));
            if is_jpeg {
                planes.to_jpeg(is_smooth)
            } else {
                Image::from_custom(planes, is_smooth).ok()
            }
        });
        let (Some(image), Some(size)) = (image.clone(), size_of(pixels)) else { return };
        let to_sheet = to_sheet * fill.transform;
        let (shape, to_sheet) =
            (to_sheet * &fill.shape, to_sheet * fill.brush_transform.unwrap_or_default());
        if [brush.sampler.x_extend, brush.sampler.y_extend] == [Extend::Pad; 2] {
            paints::clip(surface, &shape, fill.fill);
            put(surface, image, size, to_sheet);
            surface.pop();
        } else if let Some(path) = paints::path(&shape) {
            let mut tile = surface.stream_builder();
            tile.surface().draw_image(image, size);
            let (stream, transform) = (tile.finish(), paints::transform(to_sheet));
            let paint =
                Pattern { stream, transform, width: size.width(), height: size.height() }.into();
            surface.set_stroke(None);
            surface.set_fill(Some(paint::Fill {
                paint,
                opacity: NormalizedF32::ONE,
                rule: paints::rule(fill.fill),
            }));
            surface.draw_path(&path);
        }
    }
}

fn size_of(pixels: &ImageData) -> Option<Size> {
    Size::from_wh(pixels.width as f32, pixels.height as f32)
}

fn put(surface: &mut Surface<'_>, image: Image, size: Size, to_sheet: Affine) {
    surface.push_transform(&paints::transform(to_sheet));
    surface.draw_image(image, size);
    surface.pop();
}

/// Paints the part of an effect that is `shown` on the sheet, in points.
pub(super) fn rasterise(
    surface: &mut Surface<'_>,
    commands: &[RenderCommand],
    to_sheet: Affine,
    shown: Rect,
) {
    // A soft shadow has no detail to lose.
    let blur = match commands {
        [RenderCommand::BoxShadow(shadow)] => shadow.std_dev.clamp(1.0, 4.0),
        _ => 1.0,
    };
    let most = f64::min(
        (MAX_EFFECT_AREA / shown.area()).sqrt(),
        MAX_EFFECT_SIDE / shown.size().max_side(),
    );
    let density = (EFFECT_DENSITY / POINTS / blur).min(most);
    let (width, height) =
        ((shown.width() * density).ceil() as u32, (shown.height() * density).ceil() as u32);
    let Some(size) = Size::from_wh(width as f32, height as f32) else { return };
    let to_pixels = Affine::translate(-shown.origin().to_vec2()).then_scale(density);
    let drawing = Scene { commands: commands.to_vec(), ..Scene::default() };
    let mut pixels = Vec::new();
    VelloCpuImageRenderer::new(width, height)
        .render_to_vec(|scene| scene.append_scene(drawing, to_pixels * to_sheet), &mut pixels);
    pixels.as_chunks_mut().0.iter_mut().for_each(unpremultiply);
    if let [RenderCommand::BoxShadow(shadow)] = commands {
        // One colour throughout takes no room, and leaves no dark rim where a reader smooths it.
        let colour = shadow.brush.to_rgba8().to_u8_array();
        pixels
            .as_chunks_mut::<4>()
            .0
            .iter_mut()
            .for_each(|it| it[..3].copy_from_slice(&colour[..3]));
    }
    if let Ok(image) = Image::from_custom(Planes::of(&pixels, (width, height)), true) {
        put(surface, image, size, to_pixels.inverse());
    }
}

/// Pixels with their opacity apart, if any is not opaque.
#[derive(Clone, Hash)]
struct Planes {
    colours: Arc<[u8]>,
    opacity: Option<Arc<[u8]>>,
    size: (u32, u32),
}

impl Planes {
    fn of(rgba: &[u8], size: (u32, u32)) -> Self {
        let pixels = rgba.as_chunks::<4>().0;
        let colours =
            Vec::from_iter(pixels.iter().map(|&[red, green, blue, _]| [red, green, blue]));
        let is_opaque = pixels.iter().all(|it| it[3] == u8::MAX);
        let opacity = (!is_opaque).then(|| pixels.iter().map(|it| it[3]).collect());
        Self { colours: colours.as_flattened().into(), opacity, size }
    }

    fn to_jpeg(&self, is_smooth: bool) -> Option<Image> {
        let (mut bytes, (width, height)) = (Vec::new(), self.size);
        let mut encoder = JpegEncoder::new_with_quality(&mut bytes, JPEG_QUALITY);
        encoder.encode(&self.colours, width, height, ExtendedColorType::Rgb8).ok()?;
        Image::from_jpeg(bytes.into(), is_smooth).ok()
    }
}

impl CustomImage for Planes {
    fn color_channel(&self) -> &[u8] {
        &self.colours
    }

    fn alpha_channel(&self) -> Option<&[u8]> {
        self.opacity.as_deref()
    }

    fn bits_per_component(&self) -> BitsPerComponent {
        BitsPerComponent::Eight
    }

    fn size(&self) -> (u32, u32) {
        self.size
    }

    fn icc_profile(&self) -> Option<&[u8]> {
        None
    }

    fn color_space(&self) -> ImageColorspace {
        ImageColorspace::Rgb
    }
}
