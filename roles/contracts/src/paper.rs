//! The size of a printed sheet.

use std::ops::RangeInclusive;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// Points in a millimetre.
const MM: f32 = 72.0 / 25.4;

/// A side in points. PDF readers open no larger sheet.
const SIDES: RangeInclusive<f32> = 10.0 * MM..=14_400.0;

/// The sizes that CSS has names for, in points.
const NAMED: [(&str, f32, f32); 10] = [
    ("a3", 297.0 * MM, 420.0 * MM),
    ("a4", 210.0 * MM, 297.0 * MM),
    ("a5", 148.0 * MM, 210.0 * MM),
    ("b4", 250.0 * MM, 353.0 * MM),
    ("b5", 176.0 * MM, 250.0 * MM),
    ("jis-b4", 257.0 * MM, 364.0 * MM),
    ("jis-b5", 182.0 * MM, 257.0 * MM),
    ("ledger", 792.0, 1224.0),
    ("legal", 612.0, 1008.0),
    ("letter", 612.0, 792.0),
];

/// Points in each absolute unit of CSS.
const UNITS: [(&str, f32); 7] = [
    ("cm", 10.0 * MM),
    ("in", 72.0),
    ("mm", MM),
    ("pc", 12.0),
    ("pt", 1.0),
    ("px", 0.75),
    ("q", MM / 4.0),
];

/// The size of a PDF's sheets. It parses from what CSS takes as an `@page` rule's `size`, such as
/// `letter`, `A5 landscape` or `80mm 200mm`. The default is A4.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "(f32, f32)", into = "(f32, f32)")]
pub struct Paper {
    width: f32,
    height: f32,
}

/// Text that is not a [`Paper`], or a size outside its limits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error(
    "expected A4, letter, 'A5 landscape' or the like, or two lengths from 10mm to 200in, such as '80mm 200mm'"
)]
#[non_exhaustive]
pub struct BadPaper;

impl Paper {
    /// In points, of which an inch has 72.
    pub const fn width(self) -> f32 {
        self.width
    }

    /// In points.
    pub const fn height(self) -> f32 {
        self.height
    }

    /// The paper that a `size` of CSS gives where this one is the default: `landscape` alone only
    /// turns it.
    ///
    /// # Errors
    ///
    /// [`BadPaper`] if `size` is not valid, or is outside the limits.
    pub fn with_size(self, size: &str) -> Result<Self, BadPaper> {
        let size = size.to_ascii_lowercase();
        match Vec::from_iter(size.split_ascii_whitespace())[..] {
            ["auto"] => Ok(self),
            [way @ ("portrait" | "landscape")] => Ok(self.turned(way)),
            [name, way @ ("portrait" | "landscape")] | [way @ ("portrait" | "landscape"), name] => {
                Ok(Self::named(name)?.turned(way))
            }
            [one] => Self::named(one).or_else(|_| (length(one)?, length(one)?).try_into()),
            [width, height] => (length(width)?, length(height)?).try_into(),
            _ => Err(BadPaper),
        }
    }

    fn named(name: &str) -> Result<Self, BadPaper> {
        let &(_, width, height) = NAMED.iter().find(|it| it.0 == name).ok_or(BadPaper)?;
        Ok(Self { width, height })
    }

    fn turned(self, way: &str) -> Self {
        let is_right = (self.width > self.height) == (way == "landscape");
        if is_right { self } else { Self { width: self.height, height: self.width } }
    }
}

fn length(text: &str) -> Result<f32, BadPaper> {
    let points = |&(unit, points): &(&str, f32)| {
        Some(text.strip_suffix(unit)?.parse::<f32>().ok()? * points)
    };
    UNITS.iter().find_map(points).ok_or(BadPaper)
}

impl Default for Paper {
    fn default() -> Self {
        Self::named("a4").expect("it is in the table")
    }
}

impl FromStr for Paper {
    type Err = BadPaper;

    fn from_str(text: &str) -> Result<Self, BadPaper> {
        Self::default().with_size(text)
    }
}

/// From a width and a height in points.
impl TryFrom<(f32, f32)> for Paper {
    type Error = BadPaper;

    fn try_from((width, height): (f32, f32)) -> Result<Self, BadPaper> {
        let fits = SIDES.contains(&width) && SIDES.contains(&height);
        fits.then_some(Self { width, height }).ok_or(BadPaper)
    }
}

impl From<Paper> for (f32, f32) {
    fn from(paper: Paper) -> Self {
        (paper.width, paper.height)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_paper_is_written_as_in_css() {
        let points =
            |text: &str| text.parse().map(|it: Paper| [it.width, it.height].map(f32::round));
        assert_eq!(points("A4"), Ok([595.0, 842.0]));
        assert_eq!(points(" landscape  Letter"), Ok([792.0, 612.0]));
        assert_eq!(points("landscape"), Ok([842.0, 595.0]));
        assert_eq!(points("4in 10CM"), Ok([288.0, 283.0]));
        assert_eq!(points("400px"), Ok([300.0, 300.0]));
        for bad in ["", "a9", "4 6", "1mm", "201in 4in", "NaNin", "4in landscape", "a4 a5"] {
            assert_eq!(points(bad), Err(BadPaper), "{bad}");
        }
    }
}
