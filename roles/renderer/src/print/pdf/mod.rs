//! Writes sheets as a PDF, with krilla.

mod images;
mod paints;
mod text;

use std::iter::successors;
use std::rc::Rc;

use contracts::{Paper, Printout};
use krilla::action::LinkAction;
use krilla::annotation::{self, Annotation, LinkAnnotation};
use krilla::destination::XyzDestination;
use krilla::error::KrillaError;
use krilla::metadata::Metadata;
use krilla::num::NormalizedF32;
use krilla::page::PageSettings;
use krilla::surface::Surface;
use krilla::{Document, SerializeSettings, geom};
use peniko::Fill;
use peniko::kurbo::{Affine, Point, Rect, Shape};

use self::images::Images;
use self::text::Fonts;
use super::links::Target;
use super::marks::{Ink, Layer};
use super::sheets::{Placement, Sheet, sheet_at};
use super::transcript::Transcript;
use crate::gaps::Gaps;
use crate::mends::OPAQUE;

/// Points in a CSS pixel.
pub(crate) const POINTS: f64 = 0.75;

/// Why there is no PDF.
#[derive(Debug, thiserror::Error)]
pub(crate) enum PdfError {
    #[error("its PDF would be over the limit of {} MiB", Printout::MAX_BYTES >> 20)]
    TooLarge,
    #[error("its PDF cannot be written: {0:?}")]
    Other(KrillaError),
}

/// What a PDF says of itself.
pub(crate) struct About {
    pub(crate) paper: Paper,
    pub(crate) title: String,
    pub(crate) language: String,
}

pub(crate) fn write(
    sheets: &[Sheet],
    about: &About,
    transcript: Transcript,
    gaps: &mut Gaps,
) -> Result<Vec<u8>, PdfError> {
    let whole = Rect::new(0.0, 0.0, about.paper.width().into(), about.paper.height().into());
    let mut writer = Writer { fonts: Fonts::new(transcript), images: Images::default(), whole };
    // Only at the end does krilla find that it cannot embed a font.
    let outcome = loop {
        match writer.document(sheets, about).finish() {
            Err(KrillaError::Font(font, _)) if writer.fonts.give_up(font.clone()) => {}
            outcome => break outcome,
        }
    };
    if writer.fonts.has_failed() {
        gaps.add("a font that cannot be embedded in a PDF");
    }
    let bytes = outcome.map_err(PdfError::Other)?;
    if bytes.len() <= Printout::MAX_BYTES { Ok(bytes) } else { Err(PdfError::TooLarge) }
}

fn link(Placement { mark, transform, window }: &Placement, sheets: &[Sheet]) -> Option<Annotation> {
    let Ink::Link(target) = &mark.ink else { return None };
    let target = match target {
        Target::Url(url) => annotation::Target::Action(LinkAction::new(url.to_string()).into()),
        &Target::Place(y) => {
            let (place, last) = (Point::new(0.0, y), sheets.len() - 1);
            let index = sheet_at(sheets, place).min(last);
            let place = sheets[index].transform(0.0).then_scale(POINTS) * place;
            let place = geom::Point::from_xy(place.x as f32, place.y as f32);
            annotation::Target::Destination(XyzDestination::new(index, place).into())
        }
    };
    let area = window.map_or(mark.area, |it| it.intersect(mark.area));
    let Rect { x0, y0, x1, y1 } = transform.then_scale(POINTS).transform_rect_bbox(area);
    let area = geom::Rect::from_ltrb(x0 as f32, y0 as f32, x1 as f32, y1 as f32)?;
    Some(Annotation::new_link(LinkAnnotation::new(area, target), None))
}

struct Writer {
    fonts: Fonts,
    images: Images,
    /// A sheet, in points.
    whole: Rect,
}

/// A layer that is in force on a sheet.
struct Open<'a> {
    layer: &'a Rc<Layer>,
    transform: Affine,
}

impl Writer {
    fn document(&mut self, sheets: &[Sheet], About { paper, title, language }: &About) -> Document {
        let settings = SerializeSettings { enable_tagging: false, ..SerializeSettings::default() };
        let (mut document, mut metadata) = (Document::new_with(settings), Metadata::new());
        if !title.is_empty() {
            metadata = metadata.title(title.clone());
        }
        if !language.is_empty() {
            metadata = metadata.language(language.clone());
        }
        document.set_metadata(metadata.producer("Bulkhead".into()));
        for sheet in sheets {
            let size = PageSettings::from_wh(paper.width(), paper.height());
            let mut page = document.start_page_with(size.expect("a paper's sides are positive"));
            self.draw_sheet(&mut page.surface(), sheet);
            for link in sheet.placements.iter().filter_map(|it| link(it, sheets)) {
                page.add_annotation(link);
            }
        }
        document
    }

    /// Every transform is worked out here, so that krilla's `f32` holds only places on the sheet.
    fn draw_sheet(&mut self, surface: &mut Surface<'_>, sheet: &Sheet) {
        let mut open = Vec::<Open<'_>>::new();
        for Placement { mark, transform, window } in &sheet.placements {
            let transform = transform.then_scale(POINTS);
            let mut layers =
                Vec::from_iter(successors(mark.layer.as_ref(), |it| it.outer.as_ref()));
            layers.reverse();
            let is_open = |(open, layer): &(&Open<'_>, &&Rc<Layer>)| {
                Rc::ptr_eq(open.layer, layer) && open.transform == transform
            };
            let shared = open.iter().zip(&layers).take_while(is_open).count();
            open.drain(shared..).rev().for_each(|it| leave(surface, it.layer));
            for &layer in &layers[shared..] {
                enter(surface, layer, transform);
                open.push(Open { layer, transform });
            }
            if let Some(window) = window {
                paints::clip(surface, &(transform * window.to_path(0.0)), Fill::NonZero);
            }
            let shown = window.map_or(mark.area, |it| it.intersect(mark.area));
            let shown = transform.transform_rect_bbox(shown).intersect(self.whole);
            self.draw(surface, &mark.ink, transform, shown);
            if window.is_some() {
                surface.pop();
            }
        }
        open.into_iter().rev().for_each(|it| leave(surface, it.layer));
    }

    fn draw(&mut self, surface: &mut Surface<'_>, ink: &Ink, transform: Affine, shown: Rect) {
        match ink {
            Ink::Fill(fill) => paints::fill(surface, fill, transform),
            Ink::Stroke(line) => paints::stroke(surface, line, transform),
            Ink::Text(run) => self.fonts.draw(surface, run, transform),
            Ink::Image(fill, is_jpeg) => self.images.draw(surface, fill, *is_jpeg, transform),
            Ink::Effect(commands) => images::rasterise(surface, commands, transform, shown),
            Ink::Link(_) => {}
        }
    }
}

fn enter(surface: &mut Surface<'_>, layer: &Layer, transform: Affine) {
    paints::clip(surface, &(transform * &layer.clip), layer.rule);
    if layer.opacity < OPAQUE {
        surface.push_opacity(NormalizedF32::new(layer.opacity).unwrap_or(NormalizedF32::ZERO));
    }
}

fn leave(surface: &mut Surface<'_>, layer: &Layer) {
    if layer.opacity < OPAQUE {
        surface.pop();
    }
    surface.pop();
}
