//! Works out where the characters of a `<text>` go, in the faces that will draw them.

use std::ops::Range;
use std::rc::Rc;

use contracts::{Family, FontStyle, Generic, SvgFont};
use peniko::kurbo::{Point, Rect, Vec2};
use svgtypes::{FontFamily, LengthListParser, parse_font_families};

use super::element::{Axis, Element};
use crate::fonts::{Font, Fonts};

/// The elements whose text is drawn.
pub(super) const HOLDERS: [&str; 4] = ["a", "text", "textPath", "tspan"];

/// The attributes that place each character.
const POSITIONS: [(&str, Axis); 4] =
    [("x", Axis::X), ("y", Axis::Y), ("dx", Axis::X), ("dy", Axis::Y)];

/// A text node's content after `text-transform`. A line break is a space, which the decoder would drop.
pub(super) fn shown(parent: &Element<'_>, text: &str) -> String {
    let text = text.replace(char::is_control, " ");
    match parent.inherited("text-transform") {
        Some("uppercase") => text.to_uppercase(),
        Some("lowercase") => text.to_lowercase(),
        Some("capitalize") => text.split_inclusive(' ').flat_map(capitalized).collect(),
        _ => text,
    }
}

fn capitalized(word: &str) -> impl Iterator<Item = char> {
    word.chars().take(1).flat_map(char::to_uppercase).chain(word.chars().skip(1))
}

pub(super) fn keeps_spaces(text: &Element<'_>) -> bool {
    text.inherited("space") == Some("preserve")
        || text.get("white-space-collapse") == Some("preserve")
}

pub(super) fn language<'a>(element: &'a Element<'_>) -> &'a str {
    element.style.as_ref().map_or("", |it| &it.get_font()._x_lang.0)
}

struct Character<'a> {
    value: char,
    holder: Rc<Element<'a>>,
    /// As in [`POSITIONS`].
    position: [Option<f64>; 4],
}

/// The characters that an element has of its `<text>`.
pub(super) struct Characters<'a> {
    all: Vec<Character<'a>>,
    own: Range<usize>,
    /// The nodes that they were gathered from.
    nodes: usize,
}

impl<'a> Characters<'a> {
    /// `None` if it is no text, and in none.
    pub(super) fn of(element: &Rc<Element<'a>>) -> Option<Self> {
        let mut around = std::iter::successors(Some(element), |it| it.parent.as_ref());
        let text = around.find(|it| it.tag == "text")?;
        let (mut this, keeps) = (Self { all: Vec::new(), own: 0..0, nodes: 0 }, keeps_spaces(text));
        this.gather(text, element, keeps);
        this.all.pop_if(|last| last.value == ' ' && !keeps);
        this.own = this.own.start.min(this.all.len())..this.own.end.min(this.all.len());
        Some(this)
    }

    fn gather(&mut self, holder: &Rc<Element<'a>>, subject: &Element<'a>, keeps_spaces: bool) {
        let start = self.all.len();
        self.nodes += holder.node.children.len();
        for &id in &holder.node.children {
            if let Some(text) = holder.node.with(id).text_data() {
                for value in shown(holder, &text.content).chars() {
                    if keeps_spaces
                        || value != ' '
                        || self.all.last().is_some_and(|it| it.value != ' ')
                    {
                        self.all.push(Character {
                            value,
                            holder: holder.clone(),
                            position: [None; 4],
                        });
                    }
                }
            } else if let Some(child) =
                holder.child(id).filter(|it| HOLDERS.contains(&it.tag) && it.is_displayed())
            {
                self.gather(&child, subject, keeps_spaces);
            }
        }
        // What an inner element has placed stays there.
        for (index, (name, axis)) in POSITIONS.into_iter().enumerate() {
            let lengths =
                LengthListParser::from(holder.get(name).unwrap_or_default()).map_while(Result::ok);
            for (character, length) in self.all[start..].iter_mut().zip(lengths) {
                character.position[index].get_or_insert(holder.resolve(length, axis));
            }
        }
        if holder.node.id == subject.node.id {
            self.own = start..self.all.len();
        }
    }

    /// The nodes and characters of the whole `<text>`.
    pub(super) fn size(&self) -> usize {
        self.nodes + self.all.len()
    }

    /// In UTF-16 units, as scripts count.
    pub(super) fn count(&self) -> usize {
        self.all[self.own.clone()].iter().map(|it| it.value.len_utf16()).sum()
    }

    /// The advance of those of its characters that begin in this range of UTF-16 units.
    pub(super) fn length(&self, units: Range<usize>, fonts: &mut Fonts) -> f64 {
        let own = &self.all[self.own.clone()];
        let starts = own
            .iter()
            .scan(0, |start, it| Some(std::mem::replace(start, *start + it.value.len_utf16())));
        let before = |unit| starts.clone().take_while(|&start| start < unit).count();
        let part = own.get(before(units.start)..before(units.end)).unwrap_or_default();
        runs(part).map(|run| advance(run, fonts)).sum()
    }

    /// Whether any is placed in a way that [`bounds`](Self::bounds) does not follow.
    pub(super) fn is_bent(&self) -> bool {
        let bends = |it: &Element<'_>| {
            it.tag == "textPath"
                || ["rotate", "textLength", "writing-mode"]
                    .iter()
                    .any(|name| it.get(name).is_some())
        };
        runs(&self.all).any(|run| run[0].holder.lineage().any(bends))
    }

    /// The box around the cells of its glyphs. `None` if it has none.
    pub(super) fn bounds(&self, fonts: &mut Fonts) -> Option<Rect> {
        let (mut pen, mut index, mut bounds) = (Point::ZERO, 0, None::<Rect>);
        // Each absolute position starts a chunk, which is anchored on its own.
        for chunk in self.all.chunk_by(|_, next| next.position[0].or(next.position[1]).is_none()) {
            let (mut start, mut own) = (None, None::<Rect>);
            for run in runs(chunk) {
                let [x, y, dx, dy] = run[0].position;
                pen = Point::new(
                    x.unwrap_or(pen.x) + dx.unwrap_or(0.0),
                    y.unwrap_or(pen.y) + dy.unwrap_or(0.0),
                );
                let (left, (top, bottom)) = (pen.x, extent(&run[0].holder, fonts));
                start.get_or_insert(left);
                pen.x += advance(run, fonts);
                if self.own.contains(&index) {
                    let cell = Rect::new(left, pen.y + top, pen.x, pen.y + bottom);
                    own = Some(own.map_or(cell, |it| it.union(cell)));
                }
                index += run.len();
            }
            let share = match chunk[0].holder.inherited("text-anchor") {
                Some("middle") => 0.5,
                Some("end") => 1.0,
                _ => 0.0,
            };
            let shift = Vec2::new(share * (start.unwrap_or(pen.x) - pen.x), 0.0);
            bounds = bounds.into_iter().chain(own.map(|it| it + shift)).reduce(|a, b| a.union(b));
        }
        bounds
    }
}

/// The stretches that are shaped as one. None is empty.
fn runs<'a, 'b>(characters: &'b [Character<'a>]) -> impl Iterator<Item = &'b [Character<'a>]> {
    characters
        .chunk_by(|one, next| Rc::ptr_eq(&one.holder, &next.holder) && next.position == [None; 4])
}

fn advance(run: &[Character<'_>], fonts: &mut Fonts) -> f64 {
    let (holder, text) = (&run[0].holder, String::from_iter(run.iter().map(|it| it.value)));
    let spacing = |name| {
        holder
            .lineage()
            .find(|it| it.get(name).is_some())
            .and_then(|it| it.length(name, Axis::X))
            .unwrap_or(0.0)
    };
    f64::from(fonts.shape(&font(holder), holder.font_size as f32, &text).full_width())
        + spacing("letter-spacing") * run.len() as f64
        + spacing("word-spacing") * text.matches(' ').count() as f64
}

/// How far below the pen the cells of an element's glyphs begin and end.
fn extent(holder: &Element<'_>, fonts: &mut Fonts) -> (f64, f64) {
    let layout = fonts.shape(&font(holder), holder.font_size as f32, " ");
    let Some(metrics) = layout.lines().flat_map(|it| it.runs()).map(|it| *it.font_metrics()).next()
    else {
        return (0.0, 0.0);
    };
    // Chromium rounds them.
    let (ascent, descent) = (f64::from(metrics.ascent.round()), f64::from(metrics.descent.round()));
    let own = holder.get("alignment-baseline").filter(|it| !matches!(*it, "auto" | "baseline"));
    let baseline = match own.or_else(|| holder.inherited("dominant-baseline")) {
        Some("before-edge" | "text-before-edge") => ascent,
        Some("hanging") => ascent * 0.8,
        Some("mathematical") => ascent / 2.0,
        Some("central") => (ascent - descent) / 2.0,
        Some("middle") => f64::from(metrics.x_height.unwrap_or_default()) / 2.0,
        Some("after-edge" | "ideographic" | "text-after-edge") => -descent,
        _ => 0.0,
    };
    (baseline - ascent, baseline + descent)
}

fn font(holder: &Element<'_>) -> Font {
    let families = parse_font_families(holder.inherited("font-family").unwrap_or_default());
    let families = families.unwrap_or_default().into_iter().map(|family| {
        Family::Generic(match family {
            FontFamily::Serif => Generic::Serif,
            FontFamily::SansSerif => Generic::SansSerif,
            FontFamily::Monospace => Generic::Monospace,
            FontFamily::Cursive => Generic::Cursive,
            FontFamily::Fantasy => Generic::Fantasy,
            FontFamily::Named(name) if name == "system-ui" => Generic::SystemUi,
            FontFamily::Named(name) => return Family::Named(name),
        })
    });
    let weight = match holder.inherited("font-weight") {
        Some("bold" | "bolder") => 700,
        Some("lighter") => 100,
        other => other.and_then(|it| it.parse().ok()).unwrap_or(400),
    };
    let is_italic = matches!(holder.inherited("font-style"), Some("italic" | "oblique"));
    Font::of_svg(
        &SvgFont { families: families.collect(), style: FontStyle { weight, is_italic } },
        language(holder),
    )
}
