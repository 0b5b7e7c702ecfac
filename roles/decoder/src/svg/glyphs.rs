//! Gathers the glyphs of a span into the runs of a display list.

use contracts::display_list::{Glyph, GlyphRun, Rgba, Step};
use resvg::tiny_skia::{Point, Transform};
use resvg::usvg::FontOpticalSizing;
use resvg::usvg::layout::{PositionedGlyph, Span};

use super::shapes::matrix;

/// Its index among the faces that were lent. `None` for the embedded face.
pub(super) fn face(glyph: &PositionedGlyph) -> Option<u8> {
    glyph.font.0.try_into().ok()
}

/// A run lasts while its glyphs have one face and are turned one way.
pub(super) fn runs(span: &Span, transform: Transform, colour: Rgba) -> impl Iterator<Item = Step> {
    let is_alike = |a: &PositionedGlyph, b: &PositionedGlyph| {
        a.font == b.font && linear(a.transform()) == linear(b.transform())
    };
    span.positioned_glyphs.chunk_by(is_alike).filter_map(move |glyphs| {
        let (face, size, start) = (face(&glyphs[0])?, glyphs[0].font_size(), glyphs[0].transform());
        let to_face = linear(start).invert()?;
        let glyphs = glyphs.iter().map(|glyph| {
            let own = glyph.transform();
            let mut place = Point::from_xy(own.tx - start.tx, own.ty - start.ty);
            to_face.map_point(&mut place);
            Glyph { id: glyph.id.0, place: [place.x, place.y], text: glyph.text.clone() }
        });
        let optical = (span.font_optical_sizing == FontOpticalSizing::Auto).then_some(*b"opsz");
        let set = span.variations.iter().map(|it| (it.tag, it.value));
        let variations = optical.map(|tag| (tag, size)).into_iter().chain(set).collect();
        let run = GlyphRun { face, size, variations, colour, glyphs: glyphs.collect() };
        Some(Step::Text(matrix(transform.pre_concat(start)), run))
    })
}

fn linear(transform: Transform) -> Transform {
    Transform { tx: 0.0, ty: 0.0, ..transform }
}
