//! Text that can be selected and searched. krilla embeds the glyphs that are used.

use std::collections::HashMap;

use anyrender::recording::GlyphRunCommand;
use krilla::geom::Point;
use krilla::surface::Surface;
use krilla::text::{Font, GlyphId, KrillaGlyph, Tag};
use peniko::kurbo::Affine;
use peniko::{FontData, Style};
use skrifa::{FontRef, MetadataProvider};

use super::paints;
use crate::mends::is_copy;
use crate::print::transcript::{FaceId, Transcript, face_id};

/// Halvings of an axis's range, which find a value as exactly as a font stores one.
const HALVINGS: usize = 20;

/// Fonts that may fail to embed. Each has the whole PDF written again.
const MAX_FAILURES: usize = 4;

pub(super) struct Fonts {
    transcript: Transcript,
    /// By face, and by the place on its axes of variation.
    instances: HashMap<(FaceId, Vec<i16>), Option<Font>>,
    /// Those that cannot be embedded. Their glyphs are drawn as shapes.
    outlined: Vec<Font>,
}

impl Fonts {
    pub(super) fn new(transcript: Transcript) -> Self {
        Self { transcript, instances: HashMap::new(), outlined: Vec::new() }
    }

    /// Draws a font as shapes from now on. Gives `false` if too many have failed to try again.
    pub(super) fn give_up(&mut self, font: Font) -> bool {
        self.outlined.push(font);
        self.outlined.len() <= MAX_FAILURES
    }

    /// Whether some text was drawn as shapes, or not at all.
    pub(super) fn has_failed(&self) -> bool {
        !self.outlined.is_empty() || self.instances.values().any(Option::is_none)
    }

    pub(super) fn draw(
        &mut self,
        surface: &mut Surface<'_>,
        run: &GlyphRunCommand,
        to_sheet: Affine,
    ) {
        let key = (face_id(&run.font_data), run.normalized_coords.clone());
        let font = self
            .instances
            .entry(key)
            .or_insert_with(|| instance(&run.font_data, &run.normalized_coords));
        let (spelling, size) = (self.transcript.spell(run), run.font_size);
        let shown = run.glyphs.iter().zip(spelling.parts).filter(|(_, part)| !part.is_empty());
        let shown = Vec::from_iter(shown);
        let (Some(font), Some(&(first, _))) = (font.clone(), shown.first()) else { return };
        let glyphs = shown.iter().enumerate().map(|(index, (glyph, part))| {
            let advance = shown.get(index + 1).map_or(0.0, |(next, _)| next.x - glyph.x) / size;
            let rise = (first.y - glyph.y) / size;
            KrillaGlyph::new(GlyphId::new(glyph.id), advance, 0.0, rise, 0.0, part.clone(), None)
        });

        // The only transform of single glyphs is a slant, which is the same for the whole baseline.
        let slant = run.glyph_transform.unwrap_or_default();
        let own = Affine::translate((f64::from(first.x), f64::from(first.y))) * slant;
        surface.push_transform(&paints::transform(to_sheet * run.transform * own));
        match &run.style {
            Style::Fill(rule) => paints::set_fill(surface, &run.brush, own.inverse(), *rule),
            Style::Stroke(line) => paints::set_stroke(surface, &run.brush, own.inverse(), line),
        }
        let (start, glyphs) = (Point::from_xy(0.0, 0.0), Vec::from_iter(glyphs));
        let is_outlined = is_copy(run) || self.outlined.contains(&font);
        surface.draw_glyphs(start, &glyphs, font, &spelling.text, size, is_outlined);
        surface.pop();
    }
}

/// krilla takes the axes' values as CSS has them, and layout has left only the normalised ones.
fn instance(face: &FontData, normalised: &[i16]) -> Option<Font> {
    let axes = FontRef::from_index(face.data.data(), face.index).ok()?.axes();
    let values = axes.iter().zip(normalised).map(|(axis, &wanted)| {
        let (mut low, mut high) = (axis.min_value(), axis.max_value());
        for _ in 0..HALVINGS {
            let middle = low.midpoint(high);
            let found = axes.location([(axis.tag(), middle)]).coords()[axis.index()].to_bits();
            *(if found < wanted { &mut low } else { &mut high }) = middle;
        }
        (Tag::new(&axis.tag().to_be_bytes()), high)
    });
    let (bytes, _) = face.data.clone().into_raw_parts();
    Font::new_variable(bytes.into(), face.index, &Vec::from_iter(values))
}
