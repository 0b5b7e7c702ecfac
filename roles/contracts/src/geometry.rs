//! Sizes and places, in CSS pixels.

use std::fmt;
use std::str::FromStr;

use ipc_core::capability::TileSize;
use serde::{Deserialize, Serialize};

/// The size of a viewport or a picture. It parses from `WxH`, and the default is 1280x800.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "(u32, u32)", into = "(u32, u32)")]
pub struct Size {
    width: u32,
    height: u32,
}

/// A width and a height that are outside [`Size`]'s limits, or text that is not `WxH`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error(
    "expected a size such as 1280x800, with sides of 1 to {} pixels and at most {} pixels in all",
    Size::MAX_SIDE,
    Size::MAX_AREA
)]
#[non_exhaustive]
pub struct BadSize;

impl Size {
    /// The longest side. Many programs cannot open a picture with a longer one.
    pub const MAX_SIDE: u32 = 32_767;

    /// The most pixels, which take 128 MiB.
    pub const MAX_AREA: u32 = 1 << 25;

    /// Makes a size.
    ///
    /// # Errors
    ///
    /// [`BadSize`] if a side is 0 or over [`MAX_SIDE`](Self::MAX_SIDE), or the area is over
    /// [`MAX_AREA`](Self::MAX_AREA).
    pub const fn new(width: u32, height: u32) -> Result<Self, BadSize> {
        match (width, height) {
            (1..=Self::MAX_SIDE, 1..=Self::MAX_SIDE) if width * height <= Self::MAX_AREA => {
                Ok(Self { width, height })
            }
            _ => Err(BadSize),
        }
    }

    /// In pixels.
    pub const fn width(self) -> u32 {
        self.width
    }

    /// In pixels.
    pub const fn height(self) -> u32 {
        self.height
    }

    /// The bytes of this many RGBA pixels.
    pub const fn bytes(self) -> usize {
        self.width as usize * self.height as usize * TileSize::PIXEL
    }

    /// Grows downwards to `height`, as far as the limits allow.
    #[must_use]
    pub fn grown_to(self, height: u32) -> Self {
        let tallest = Self::MAX_SIDE.min(Self::MAX_AREA / self.width);
        Self { height: height.clamp(self.height, tallest), ..self }
    }
}

impl Default for Size {
    fn default() -> Self {
        Self { width: 1280, height: 800 }
    }
}

impl TryFrom<(u32, u32)> for Size {
    type Error = BadSize;

    fn try_from((width, height): (u32, u32)) -> Result<Self, BadSize> {
        Self::new(width, height)
    }
}

impl From<Size> for (u32, u32) {
    fn from(size: Size) -> Self {
        (size.width, size.height)
    }
}

impl FromStr for Size {
    type Err = BadSize;

    fn from_str(text: &str) -> Result<Self, BadSize> {
        let (width, height) = text.split_once(['x', 'X']).ok_or(BadSize)?;
        width.parse().ok().zip(height.parse().ok()).ok_or(BadSize)?.try_into()
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}", self.width, self.height)
    }
}

/// A place, or a distance: `x` to the right and `y` downwards.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Point {
    /// To the right.
    pub x: i32,
    /// Downwards.
    pub y: i32,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_size_is_bounded_by_side_and_by_area() {
        assert_eq!("3840X2160".parse(), Size::new(3840, 2160));
        for text in ["0x1", "32768x1", "8192x8192", "4294967295x4294967295", "1x", "1", "-1x1"] {
            assert_eq!(text.parse::<Size>(), Err(BadSize), "{text}");
        }
    }

    #[test]
    fn growing_never_shrinks_and_stops_at_the_limits() {
        let grown = |width, height| Size::new(width, 800).unwrap().grown_to(height).height();
        assert_eq!([grown(1280, 10), grown(1280, 5000)], [800, 5000]);
        assert_eq!([grown(10, u32::MAX), grown(4096, u32::MAX)], [Size::MAX_SIDE, 8192]);
    }
}
