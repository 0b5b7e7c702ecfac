//! Which digits of a number are shown.

use fixed_decimal::{Decimal, RoundingIncrement, SignedRoundingMode, UnsignedRoundingMode};
use serde::Deserialize;

use crate::Error;

/// The options that `NumberFormat` and `PluralRules` share.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Digits {
    minimum_integer_digits: u8,
    #[serde(default)]
    minimum_fraction_digits: u8,
    #[serde(default)]
    maximum_fraction_digits: u8,
    #[serde(default)]
    minimum_significant_digits: u8,
    maximum_significant_digits: Option<u8>,
    rounding_increment: u16,
    rounding_mode: Mode,
    rounding_priority: Priority,
    trailing_zero_display: TrailingZeros,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Mode {
    Ceil,
    Floor,
    Expand,
    Trunc,
    HalfCeil,
    HalfFloor,
    HalfExpand,
    HalfTrunc,
    HalfEven,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Priority {
    Auto,
    MorePrecision,
    LessPrecision,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
enum TrailingZeros {
    Auto,
    StripIfInteger,
}

/// The most powers of ten that a number may reach either side of 1. A double needs 324, and what is
/// added to this must stay within an `i16`.
const MAX_MAGNITUDE: i16 = 10_000;

/// Reads a number as JavaScript writes it.
pub(crate) fn parse(number: &str) -> Result<Decimal, Error> {
    let is_in_range = |value: &Decimal| {
        let magnitudes = value.magnitude_range();
        -MAX_MAGNITUDE < *magnitudes.start() && *magnitudes.end() < MAX_MAGNITUDE
    };
    number
        .replacen("e+", "e", 1)
        .parse()
        .ok()
        .filter(is_in_range)
        .ok_or_else(|| Error::invalid("number", number))
}

impl Digits {
    /// Rounds `value`, and pads it with zeros.
    pub(crate) fn apply(&self, mut value: Decimal) -> Decimal {
        let last_fraction = -i16::from(self.maximum_fraction_digits);
        let last_significant = self
            .maximum_significant_digits
            .map(|count| position_of_significant(&value, count))
            .filter(|&position| match self.rounding_priority {
                Priority::Auto => true,
                Priority::MorePrecision => position <= last_fraction,
                Priority::LessPrecision => position > last_fraction,
            });
        let (shift, increment) = self.increment();
        let position = last_significant.unwrap_or(last_fraction + shift);
        value.round_with_mode_and_increment(position, self.rounding_mode.into(), increment);
        value.trim_start();
        value.trim_end();

        let last_shown = match last_significant {
            Some(_) => position_of_significant(&value, self.minimum_significant_digits),
            None => -i16::from(self.minimum_fraction_digits),
        };
        value.pad_end(last_shown);
        if self.trailing_zero_display == TrailingZeros::StripIfInteger {
            value.trim_end_if_integer();
        }
        value.pad_start(self.minimum_integer_digits.into());
        value
    }

    /// The increment as a power of ten and a factor.
    fn increment(&self) -> (i16, RoundingIncrement) {
        let (mut shift, mut factor) = (0, self.rounding_increment);
        while factor >= 10 && factor % 10 == 0 {
            (shift, factor) = (shift + 1, factor / 10);
        }
        let increment = match factor {
            2 => RoundingIncrement::MultiplesOf2,
            5 => RoundingIncrement::MultiplesOf5,
            25 => RoundingIncrement::MultiplesOf25,
            _ => RoundingIncrement::MultiplesOf1,
        };
        (shift, increment)
    }
}

/// The power of ten of the last of `count` significant digits.
fn position_of_significant(value: &Decimal, count: u8) -> i16 {
    value.nonzero_magnitude_start() - i16::from(count) + 1
}

impl From<Mode> for SignedRoundingMode {
    fn from(mode: Mode) -> Self {
        match mode {
            Mode::Ceil => Self::Ceil,
            Mode::Floor => Self::Floor,
            Mode::HalfCeil => Self::HalfCeil,
            Mode::HalfFloor => Self::HalfFloor,
            Mode::Expand => Self::Unsigned(UnsignedRoundingMode::Expand),
            Mode::Trunc => Self::Unsigned(UnsignedRoundingMode::Trunc),
            Mode::HalfExpand => Self::Unsigned(UnsignedRoundingMode::HalfExpand),
            Mode::HalfTrunc => Self::Unsigned(UnsignedRoundingMode::HalfTrunc),
            Mode::HalfEven => Self::Unsigned(UnsignedRoundingMode::HalfEven),
        }
    }
}
