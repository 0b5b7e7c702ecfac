//! An SVG as shapes and glyphs, for a page that is printed.
//!
//! A list is [`Step`]s end to end, which the broker passes on as sealed bytes. Writing and reading
//! make the same checks, so a decoder finds out in time that it must give pixels instead.

use serde::{Deserialize, Serialize};

/// Bytes in a list: about 450,000 lines or 160,000 curves.
pub const MAX_BYTES: usize = 4 << 20;

/// Groups that are open at once. Each may take a layer of pixels in whatever shows it.
const MAX_DEPTH: u32 = 64;

/// The largest number. A product of three is still finite as an `f32`.
const MAX_NUMBER: f32 = 1e9;

/// How far from the picture anything may be drawn, in sides of the picture.
const MAX_REACH: f32 = 1e5;

/// Dashes and gaps along all the strokes of a list. A few bytes can ask for any number of them.
const MAX_DASHES: f32 = 1e6;

/// Colours in a gradient, or lengths in a pattern of dashes.
const MAX_ENTRIES: usize = 1024;

/// The least size of text, in its own units.
const MIN_FONT_SIZE: f32 = 1e-3;

/// x and y.
pub type Point = [f32; 2];

/// As in SVG's `matrix()`.
pub type Matrix = [f32; 6];

/// sRGB and alpha, not premultiplied.
pub type Rgba = [u8; 4];

/// One entry of a list. Segments build a path, and the next step that needs a path uses it up. The
/// matrix of a step maps into the picture, which is the square from (0, 0) to (1, 1).
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Step {
    /// Begins a subpath.
    Move(Point),
    /// A straight segment.
    Line(Point),
    /// A quadratic segment.
    Quad([Point; 2]),
    /// A cubic segment.
    Cubic([Point; 3]),
    /// Closes the subpath.
    Close,
    /// Fills the path.
    Fill(Matrix, Rule, Paint),
    /// Strokes the path.
    Stroke(Matrix, Pen, Paint),
    /// Opens a group that is clipped to the path, and has this opacity.
    Push(Matrix, Rule, f32),
    /// Closes a group.
    Pop,
    /// Draws text. The matrix maps from the face's units, with y downwards.
    Text(Matrix, GlyphRun),
    /// Stands for the decoder's pixels, in a list that has only transparent text besides.
    Pixels,
}

/// `fill-rule`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Rule {
    /// `nonzero`.
    NonZero,
    /// `evenodd`.
    EvenOdd,
}

/// What a path is filled or stroked with.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Paint {
    /// One colour.
    Solid(Rgba),
    /// A gradient.
    Gradient(Gradient),
}

/// A linear or a radial gradient.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Gradient {
    /// Maps into the coordinates of the path.
    pub matrix: Matrix,
    /// Where it starts and ends.
    pub ends: [Point; 2],
    /// The radii of the circles around those points, if it is radial.
    pub radii: Option<[f32; 2]>,
    /// What lies beyond its ends.
    pub spread: Spread,
    /// In order, from 0 to 1.
    pub stops: Vec<(f32, Rgba)>,
}

/// `spreadMethod`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Spread {
    /// `pad`.
    Pad,
    /// `reflect`.
    Reflect,
    /// `repeat`.
    Repeat,
}

/// The shape of a stroke.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Pen {
    /// `stroke-width`.
    pub width: f32,
    /// `stroke-linecap`.
    pub cap: Cap,
    /// `stroke-linejoin`.
    pub join: Join,
    /// `stroke-miterlimit`.
    pub miter_limit: f32,
    /// `stroke-dasharray`, which is empty for a solid line.
    pub dashes: Vec<f32>,
    /// `stroke-dashoffset`, within one period of the dashes.
    pub dash_offset: f32,
}

/// `stroke-linecap`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Cap {
    /// `butt`.
    Butt,
    /// `round`.
    Round,
    /// `square`.
    Square,
}

/// `stroke-linejoin`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Join {
    /// `bevel`.
    Bevel,
    /// `miter`.
    Miter,
    /// `round`.
    Round,
}

/// Neighbouring glyphs of one face.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct GlyphRun {
    /// An index into [`SvgFonts::faces`](crate::SvgFonts::faces), which the renderer checks.
    pub face: u8,
    /// `font-size`.
    pub size: f32,
    /// The tags of variation axes with their values. The last for an axis counts.
    pub variations: Vec<([u8; 4], f32)>,
    /// What they are filled with.
    pub colour: Rgba,
    /// At least one.
    pub glyphs: Vec<Glyph>,
}

/// One glyph of a run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Glyph {
    /// Its number in the face, which the renderer checks.
    pub id: u32,
    /// Its origin, in the face's units.
    pub place: Point,
    /// The text of its cluster, or nothing if another glyph of the cluster has that.
    pub text: String,
}

/// Makes a list.
#[derive(Debug, Default)]
pub struct Writer {
    bytes: Vec<u8>,
    checker: Checker,
}

impl Writer {
    /// Adds a step, or gives `None` and leaves it out if it is unsound or over a limit.
    pub fn push(&mut self, step: &Step) -> Option<()> {
        self.checker.check(step)?;
        let bytes = postcard::to_extend(step, Vec::new()).ok()?;
        (self.bytes.len() + bytes.len() <= MAX_BYTES).then(|| self.bytes.extend(bytes))
    }

    /// The list.
    pub fn finish(self) -> Vec<u8> {
        self.bytes
    }
}

/// Checks and visits one step at a time. Gives `None` if the list is unsound or `visit` does, and
/// the steps so far must then be thrown away.
pub fn read(mut list: &[u8], mut visit: impl FnMut(Step) -> Option<()>) -> Option<()> {
    require(list.len() <= MAX_BYTES)?;
    let mut checker = Checker::default();
    while !list.is_empty() {
        let step;
        (step, list) = postcard::take_from_bytes(list).ok()?;
        checker.check(&step)?;
        visit(step)?;
    }
    require(checker.depth == 0)
}

#[derive(Debug, Default)]
struct Checker {
    depth: u32,
    dashes: f32,
    path: Option<Extent>,
    /// The first and the last point of the subpath, while it is open.
    subpath: Option<[Point; 2]>,
}

/// How large a path is, in its own units.
#[derive(Debug, Default)]
struct Extent {
    /// Its largest coordinate.
    reach: f32,
    /// Its length through its control points, which is no less than its own.
    length: f32,
    subpaths: f32,
}

impl Checker {
    fn check(&mut self, step: &Step) -> Option<()> {
        match step {
            Step::Move(to) => {
                self.path.get_or_insert_default().subpaths += 1.0;
                self.subpath = Some([*to; 2]);
                self.extend(&[*to])
            }
            Step::Line(to) => self.extend(&[*to]),
            Step::Quad(points) => self.extend(points),
            Step::Cubic(points) => self.extend(points),
            Step::Close => {
                self.extend(&[self.subpath?[0]])?;
                self.subpath.take().map(drop)
            }
            Step::Fill(matrix, _, paint) => {
                check_place(matrix, self.take_path()?.reach).and(paint.check())
            }
            Step::Stroke(matrix, pen, paint) => {
                let path = self.take_path()?;
                self.dashes += pen.dashes_along(&path)?;
                require(self.dashes <= MAX_DASHES)?;
                check_place(matrix, path.reach + pen.width).and(paint.check())
            }
            Step::Push(matrix, _, opacity) => {
                self.depth += 1;
                require(self.depth <= MAX_DEPTH && (0.0..=1.0).contains(opacity))?;
                check_place(matrix, self.take_path()?.reach)
            }
            Step::Pop => self.depth.checked_sub(1).map(|depth| self.depth = depth),
            Step::Text(matrix, run) => run.check(matrix),
            Step::Pixels => Some(()),
        }
    }

    fn extend(&mut self, points: &[Point]) -> Option<()> {
        let (path, [_, last]) = self.path.as_mut().zip(self.subpath.as_mut())?;
        path.reach = path.reach.max(largest(points.as_flattened())?);
        for &[x, y] in points {
            path.length += (x - last[0]).hypot(y - last[1]);
            *last = [x, y];
        }
        Some(())
    }

    fn take_path(&mut self) -> Option<Extent> {
        self.subpath = None;
        self.path.take()
    }
}

impl Paint {
    fn check(&self) -> Option<()> {
        let Self::Gradient(Gradient { matrix, ends, radii, stops, .. }) = self else {
            return Some(());
        };
        let (radii, offsets) = (radii.unwrap_or_default(), stops.iter().map(|(offset, _)| *offset));
        check_matrix(matrix).and(largest(ends.as_flattened())).and(check_lengths(&radii))?;
        require(ends[0] != ends[1] || radii[0] != radii[1])?;
        require((2..=MAX_ENTRIES).contains(&stops.len()))?;
        require([0.0].into_iter().chain(offsets).chain([1.0]).is_sorted())
    }
}

impl Pen {
    /// At most how many dashes and gaps it makes. `None` if it is unsound.
    fn dashes_along(&self, path: &Extent) -> Option<f32> {
        let Self { width, miter_limit, ref dashes, dash_offset, .. } = *self;
        let period = dashes.iter().sum::<f32>();
        check_lengths(&[width, miter_limit, dash_offset]).and(check_lengths(dashes))?;
        require(width > 0.0 && miter_limit >= 1.0 && dash_offset <= period)?;
        if dashes.is_empty() {
            return Some(0.0);
        }
        require(dashes.len() <= MAX_ENTRIES && period > 0.0)?;
        // The pattern starts again with each subpath.
        Some((path.length / period + path.subpaths) * dashes.len() as f32)
    }
}

impl GlyphRun {
    fn check(&self, matrix: &Matrix) -> Option<()> {
        require((MIN_FONT_SIZE..=MAX_NUMBER).contains(&self.size) && !self.glyphs.is_empty())?;
        require(self.variations.iter().all(|(_, value)| value.is_finite()))?;
        // An outline's coordinates have 16 bits.
        let reach = |glyph: &Glyph| Some(largest(&glyph.place)? + f32::from(i16::MAX));
        self.glyphs.iter().try_for_each(|glyph| check_place(matrix, reach(glyph)?))
    }
}

/// Checks that what lies within `reach` of the origin is drawn near enough to the picture.
fn check_place(matrix: &Matrix, reach: f32) -> Option<()> {
    check_matrix(matrix)?;
    require(largest(&matrix[..4])? * reach + largest(&matrix[4..])? <= MAX_REACH)
}

fn check_matrix(matrix @ [a, b, c, d, ..]: &Matrix) -> Option<()> {
    largest(matrix).and(require((a * d - b * c).is_normal()))
}

fn check_lengths(lengths: &[f32]) -> Option<()> {
    require(lengths.iter().all(|it| (0.0..=MAX_NUMBER).contains(it)))
}

/// The largest magnitude, if all are within the limit.
fn largest(numbers: &[f32]) -> Option<f32> {
    let mut magnitudes = numbers.iter().map(|it| it.abs());
    magnitudes.try_fold(0.0, |largest, it| (it <= MAX_NUMBER).then(|| it.max(largest)))
}

fn require(is_met: bool) -> Option<()> {
    is_met.then_some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    const IDENTITY: Matrix = [1.0, 0.0, 0.0, 1.0, 0.0, 0.0];
    const BLACK: Paint = Paint::Solid([0, 0, 0, 255]);

    /// Reads steps that no [`Writer`] has checked.
    fn is_read(steps: &[Step]) -> bool {
        let bytes = steps.iter().flat_map(|it| postcard::to_extend(it, Vec::new()).unwrap());
        read(&Vec::from_iter(bytes), |_| Some(())).is_some()
    }

    fn line(x: f32, step: Step) -> Vec<Step> {
        vec![Step::Move([0.0; 2]), Step::Line([x, 1.0]), step]
    }

    fn fill(matrix: Matrix) -> Step {
        Step::Fill(matrix, Rule::NonZero, BLACK)
    }

    #[test]
    fn groups_must_balance_within_a_depth() {
        let push = line(1.0, Step::Push(IDENTITY, Rule::NonZero, 0.5));
        let nested = |pushes, pops| {
            is_read(&[vec![push.clone(); pushes].concat(), vec![Step::Pop; pops]].concat())
        };
        assert_eq!([nested(64, 64), nested(65, 65)], [true, false]);
        assert!(!nested(2, 1) && !nested(1, 2));
    }

    #[test]
    fn a_segment_needs_an_open_subpath_and_a_fill_needs_a_path() {
        let start = Step::Move([0.0; 2]);
        assert!(is_read(&[start.clone(), Step::Close, fill(IDENTITY)]));
        assert!(!is_read(&[Step::Line([0.0; 2])]));
        assert!(!is_read(&[start.clone(), Step::Close, Step::Close]));
        assert!(!is_read(&[start, fill(IDENTITY), fill(IDENTITY)]));
    }

    #[test]
    fn numbers_must_be_finite_and_shapes_near_the_picture() {
        for (number, is_sound) in [(9.0, true), (1e6, false), (f32::NAN, false), (f32::MIN, false)]
        {
            assert_eq!(is_read(&line(number, fill(IDENTITY))), is_sound);
            assert_eq!(is_read(&line(1.0, fill([1.0, 0.0, 0.0, 1.0, number, 0.0]))), is_sound);
        }
        assert!(!is_read(&line(1.0, fill([1.0; 6]))));
    }

    #[test]
    fn dashes_are_counted_over_all_the_strokes() {
        let dashed = |dashes: &[f32], dash_offset, strokes| {
            let (cap, join, dashes) = (Cap::Butt, Join::Miter, dashes.into());
            let pen = Pen { width: 1.0, cap, join, miter_limit: 4.0, dashes, dash_offset };
            is_read(&vec![line(1000.0, Step::Stroke(IDENTITY, pen, BLACK)); strokes].concat())
        };
        assert_eq!([9, 11].map(|strokes| dashed(&[0.01; 2], 0.0, strokes)), [true, false]);
        assert!(!dashed(&[0.0; 2], 0.0, 1) && !dashed(&[2.0, -1.0], 0.0, 1));
        assert!(!dashed(&[1.0; 2], 1e9, 1) && !dashed(&[1.0; 2000], 0.0, 1));
    }

    #[test]
    fn a_gradient_needs_stops_in_order() {
        let is_sound = |offsets: &[f32]| {
            let (ends, stops) = ([[0.0; 2], [1.0; 2]], offsets.iter().map(|&it| (it, [0; 4])));
            let (matrix, spread, stops) = (IDENTITY, Spread::Pad, stops.collect());
            let paint = Paint::Gradient(Gradient { matrix, ends, radii: None, spread, stops });
            is_read(&line(1.0, Step::Fill(IDENTITY, Rule::NonZero, paint)))
        };
        assert!(is_sound(&[0.0, 0.5, 0.5]));
        for offsets in [&[][..], &[0.5, 0.2], &[0.0, 2.0], &[0.0, f32::NAN], &[0.0; 2000]] {
            assert!(!is_sound(offsets), "{offsets:?}");
        }
    }

    #[test]
    fn a_list_over_the_limit_is_not_looked_at() {
        assert_eq!(read(&vec![0; MAX_BYTES + 1], |_| panic!()), None);
    }
}
