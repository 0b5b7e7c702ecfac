//! Turns the display list of an SVG into a scene, for a page that is printed.
//!
//! Reading a list checks all of it but its faces and glyphs, which are checked here.

use std::collections::BTreeMap;
use std::mem::take;

use anyrender::recording::{GlyphRunCommand, RenderCommand};
use anyrender::{Glyph, Paint, PaintScene, Scene};
use contracts::display_list::{self as list, GlyphRun, Matrix, Rgba, Step};
use peniko::kurbo::{Affine, BezPath, Cap, Join, Point, Rect, Stroke, Vec2};
use peniko::{Color, ColorStop, Extend, Fill, FontData, Gradient, InterpolationAlphaSpace, Mix};
use skrifa::raw::TableProvider;
use skrifa::{FontRef, MetadataProvider, Tag};

/// Bytes of text that one glyph stands for. The longest emoji has 35.
const MAX_GLYPH_TEXT: usize = 64;

/// A picture as shapes and glyphs.
pub(crate) struct Vector {
    /// Draws into the square from (0, 0) to (1, 1), and nowhere else.
    pub(crate) scene: Scene,
    /// The text that a glyph of a font stands for, where the SVG shows it.
    pub(crate) texts: Vec<(FontData, u32, String)>,
    /// If not, `scene` has only transparent text, and the picture's bitmap must be drawn too.
    pub(crate) is_whole: bool,
}

impl Vector {
    /// `faces` are those that were lent to its decoder. Gives `None` if the list is unsound.
    pub(crate) fn read(list: &[u8], faces: &[FontData]) -> Option<Self> {
        let mut reader = Reader { faces, ..Reader::default() };
        let picture = Rect::new(0.0, 0.0, 1.0, 1.0);
        reader.scene.push_clip_layer(Fill::NonZero, Affine::IDENTITY, &picture);
        list::read(list, |step| reader.step(step))?;
        reader.scene.pop_layer();
        let texts = reader.texts.into_iter();
        let texts = texts.map(|((face, id), text)| (faces[usize::from(face)].clone(), id, text));
        Some(Self { scene: reader.scene, texts: texts.collect(), is_whole: !reader.needs_pixels })
    }
}

#[derive(Default)]
struct Reader<'a> {
    faces: &'a [FontData],
    scene: Scene,
    path: BezPath,
    /// By face and glyph.
    texts: BTreeMap<(u8, u32), String>,
    needs_pixels: bool,
}

impl Reader<'_> {
    fn step(&mut self, step: Step) -> Option<()> {
        let Self { scene, path, .. } = self;
        match step {
            Step::Move(to) => path.move_to(point(to)),
            Step::Line(to) => path.line_to(point(to)),
            Step::Quad([a, to]) => path.quad_to(point(a), point(to)),
            Step::Cubic([a, b, to]) => path.curve_to(point(a), point(b), point(to)),
            Step::Close => path.close_path(),
            Step::Fill(matrix, rule, paint) => {
                let (brush, placed) = brush(paint);
                scene.fill(fill(rule), affine(matrix), &brush, placed, &take(path));
            }
            Step::Stroke(matrix, pen, paint) => {
                let (brush, placed) = brush(paint);
                scene.stroke(&stroke(pen), affine(matrix), &brush, placed, &take(path));
            }
            Step::Push(matrix, rule, 1.0) => {
                scene.push_clip_layer(fill(rule), affine(matrix), &take(path));
            }
            Step::Push(matrix, rule, opacity) => {
                let (transform, clip) = (affine(matrix), take(path));
                scene.push_layer(fill(rule), Mix::Normal, opacity, transform, &clip, None, None);
            }
            Step::Pop => scene.pop_layer(),
            Step::Text(matrix, run) => self.text(matrix, run)?,
            Step::Pixels => self.needs_pixels = true,
        }
        Some(())
    }

    fn text(&mut self, matrix: Matrix, run: GlyphRun) -> Option<()> {
        let data = self.faces.get(usize::from(run.face))?;
        let font = FontRef::from_index(data.data.data(), data.index).ok()?;
        let (units, count) = (font.head().ok()?.units_per_em(), font.maxp().ok()?.num_glyphs());
        if units == 0 || run.glyphs.iter().any(|glyph| glyph.id >= count.into()) {
            return None;
        }
        let (scale, characters) = (run.size / f32::from(units), font.charmap());
        let glyphs = run.glyphs.iter();
        let glyphs =
            glyphs.map(|it| Glyph { id: it.id, x: it.place[0] * scale, y: it.place[1] * scale });
        let axes = run.variations.iter().map(|(tag, value)| (Tag::new(tag), *value));
        let location = font.axes().location(axes);
        self.scene.commands.push(RenderCommand::GlyphRun(GlyphRunCommand {
            font_data: data.clone(),
            font_size: run.size,
            hint: false,
            normalized_coords: location.coords().iter().map(|it| it.to_bits()).collect(),
            embolden: Vec2::ZERO,
            style: Fill::NonZero.into(),
            brush: Paint::Solid(colour(run.colour)),
            brush_alpha: 1.0,
            transform: affine(matrix).pre_scale(f64::from(scale).recip()),
            glyph_transform: None,
            glyphs: glyphs.collect(),
        }));
        for list::Glyph { id, text, .. } in run.glyphs {
            if id != 0 && (1..=MAX_GLYPH_TEXT).contains(&text.len()) {
                // A mark comes with its letter's text too, and invisible characters are drawn with
                // the glyph of a space.
                let own =
                    text.chars().chain([' ']).find(|&it| characters.map(it) == Some(id.into()));
                self.texts.entry((run.face, id)).or_insert(own.map_or(text, String::from));
            }
        }
        Some(())
    }
}

/// With the brush's transform.
fn brush(paint: list::Paint) -> (Paint, Option<Affine>) {
    let list::Gradient { matrix, ends, radii, spread, stops } = match paint {
        list::Paint::Solid(rgba) => return (Paint::Solid(colour(rgba)), None),
        list::Paint::Gradient(gradient) => gradient,
    };
    let [start, end] = ends.map(point);
    let mut gradient = match radii {
        Some([first, last]) => Gradient::new_two_point_radial(start, first, end, last),
        None => Gradient::new_linear(start, end),
    };
    gradient.extend = match spread {
        list::Spread::Pad => Extend::Pad,
        list::Spread::Reflect => Extend::Reflect,
        list::Spread::Repeat => Extend::Repeat,
    };
    gradient.interpolation_alpha_space = InterpolationAlphaSpace::Unpremultiplied;
    gradient.stops.extend(stops.into_iter().map(|(at, rgba)| ColorStop::from((at, colour(rgba)))));
    (Paint::Gradient(gradient), Some(affine(matrix)))
}

fn stroke(pen: list::Pen) -> Stroke {
    Stroke::new(pen.width.into())
        .with_caps(match pen.cap {
            list::Cap::Butt => Cap::Butt,
            list::Cap::Round => Cap::Round,
            list::Cap::Square => Cap::Square,
        })
        .with_join(match pen.join {
            list::Join::Bevel => Join::Bevel,
            list::Join::Miter => Join::Miter,
            list::Join::Round => Join::Round,
        })
        .with_miter_limit(pen.miter_limit.into())
        .with_dashes(pen.dash_offset.into(), pen.dashes.into_iter().map(f64::from))
}

fn fill(rule: list::Rule) -> Fill {
    match rule {
        list::Rule::NonZero => Fill::NonZero,
        list::Rule::EvenOdd => Fill::EvenOdd,
    }
}

fn colour([red, green, blue, alpha]: Rgba) -> Color {
    Color::from_rgba8(red, green, blue, alpha)
}

fn point([x, y]: list::Point) -> Point {
    Point::new(x.into(), y.into())
}

fn affine(matrix: Matrix) -> Affine {
    Affine::new(matrix.map(f64::from))
}

#[cfg(test)]
mod tests;
