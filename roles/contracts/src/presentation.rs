//! How the embedder wants a page's picture made.

use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Locale, Paper, Size, TimeZone};

/// A picture's pixels for each CSS pixel, from 0.1 to 8. The default is 1.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "f32")]
pub struct Scale(f32);

/// A value that is not a number in [`Scale`]'s range.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("expected a number from 0.1 to 8, such as 2")]
#[non_exhaustive]
pub struct BadScale;

impl Scale {
    /// As a number.
    pub const fn get(self) -> f32 {
        self.0
    }
}

/// The pixels in a picture's side of this many CSS pixels, whatever [`Size`]'s limits are.
pub fn scaled_side(side: u32, scale: Scale) -> u32 {
    ((side as f32 * scale.0).round() as u32).max(1)
}

/// The size of a picture of this many CSS pixels, cut off at [`Size`]'s limits.
pub fn scaled(size: Size, scale: Scale) -> Size {
    let row = Size::new(scaled_side(size.width(), scale).min(Size::MAX_SIDE), 1);
    row.expect("one row is within the limits").grown_to(scaled_side(size.height(), scale))
}

impl Default for Scale {
    fn default() -> Self {
        Self(1.0)
    }
}

impl TryFrom<f32> for Scale {
    type Error = BadScale;

    fn try_from(factor: f32) -> Result<Self, BadScale> {
        (0.1..=8.0).contains(&factor).then_some(Self(factor)).ok_or(BadScale)
    }
}

impl FromStr for Scale {
    type Err = BadScale;

    fn from_str(text: &str) -> Result<Self, BadScale> {
        text.parse::<f32>().map_err(|_| BadScale)?.try_into()
    }
}

/// The options that only the renderer acts on. A page in a tab uses the defaults, except for
/// `is_dark`, `css`, `locale` and `time_zone`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Presentation {
    /// The picture's pixels for each CSS pixel.
    pub scale: Scale,
    /// Whether `prefers-color-scheme` is `dark`.
    pub is_dark: bool,
    /// Style sheets that apply after the page's own, in order.
    pub css: Vec<String>,
    /// The language that scripts take for the user's.
    pub locale: Locale,
    /// The zone of scripts' local time.
    pub time_zone: TimeZone,
    /// Whether nothing is drawn behind the page, in place of white.
    pub is_transparent: bool,
    /// The picture is of the first element that this matches.
    pub selector: Option<String>,
    /// The size of a PDF's sheets, in place of the one that the page asks for.
    pub paper: Option<Paper>,
    /// Timers go on firing until an element matches this.
    pub wait_for: Option<String>,
    /// How much longer than usual timers fire.
    pub delay: Duration,
}

impl Presentation {
    /// The most bytes of CSS and selectors in all. Every renderer of the page gets a copy.
    pub const MAX_TEXT: usize = 16 << 20;

    /// Whether its text is over [`MAX_TEXT`](Self::MAX_TEXT).
    pub fn is_too_large(&self) -> bool {
        let texts = self.css.iter().chain(&self.selector).chain(&self.wait_for);
        // Each is sent with its length.
        texts.map(|text| text.len() + size_of::<u64>()).sum::<usize>() > Self::MAX_TEXT
    }
}
