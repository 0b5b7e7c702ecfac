//! `Intl.NumberFormat`: a number's digits in some notation, and the signs around them.

mod affixes;

use fixed_decimal::{Decimal, Sign};
use icu_decimal::options::GroupingStrategy;
use icu_decimal::provider::{Baked, DecimalSymbolsV1};
use icu_decimal::{CompactDecimalFormatter, DecimalFormatter};
use icu_provider::prelude::*;
use serde::Deserialize;

pub use self::affixes::currency_digits;
use self::affixes::{Piece, Style};
use crate::digits::{self, Digits};
use crate::parts::{LITERAL, Parts};
use crate::{Error, Locale, Part};

/// The options of a `NumberFormat`.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Options {
    #[serde(flatten)]
    style: Style,
    #[serde(flatten)]
    digits: Digits,
    #[serde(flatten)]
    notation: Notation,
    grouping: Grouping,
    sign_display: SignDisplay,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(tag = "notation", rename_all = "camelCase", rename_all_fields = "camelCase")]
enum Notation {
    Standard,
    Scientific,
    Engineering,
    Compact { compact_display: CompactDisplay },
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
enum CompactDisplay {
    Short,
    Long,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Grouping {
    Auto,
    Always,
    Min2,
    Never,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
enum SignDisplay {
    Auto,
    Never,
    Always,
    ExceptZero,
    Negative,
}

/// A number without its sign, and a value that has the sign and is zero if the number is.
type Unsigned = (Vec<Part>, Decimal);

/// Formats `number`, which is written as JavaScript writes it. The parts `nan` and
/// `exponentSeparator` are as in English, for ICU4X lacks them.
pub fn format(locale: &Locale, options: &Options, number: &str) -> Result<Vec<Part>, Error> {
    let symbol = |kind, text: &str| vec![Part { kind, text: text.into() }];
    let (body, value) = match number {
        "NaN" => (symbol("nan", "NaN"), 0.into()),
        "Infinity" => (symbol("infinity", "∞"), 1.into()),
        "-Infinity" => (symbol("infinity", "∞"), (-1).into()),
        _ => options.write_digits(locale, digits::parse(number)?)?,
    };
    let sign = value.with_sign_display(options.sign_display.into()).sign;

    let mut parts = Parts::default();
    for piece in options.style.pattern(locale, sign)? {
        match piece {
            Piece::Number => body.iter().for_each(|part| parts.push(part.kind, &part.text)),
            Piece::Sign => push_sign(&mut parts, locale, sign, "minusSign")?,
            Piece::Symbol(kind, text) => parts.push_symbol(kind, &text),
        }
    }
    Ok(parts.list)
}

/// The name of the locale's numbering system, such as `latn`.
pub fn numbering_system(locale: &Locale) -> Result<String, Error> {
    let symbols = load::<DecimalSymbolsV1>(&Baked, locale, DataMarkerAttributes::empty())?;
    Ok(symbols.get().numsys().into())
}

/// Writes a number in the locale's digits, with its zeros and without groups.
pub fn transcribe(locale: &Locale, number: &str) -> Result<String, Error> {
    let formatter = DecimalFormatter::try_new(locale.into(), GroupingStrategy::Never.into())?;
    Ok(formatter.format_to_string(&digits::parse(number)?))
}

impl Options {
    fn write_digits(&self, locale: &Locale, mut value: Decimal) -> Result<Unsigned, Error> {
        if matches!(self.style, Style::Percent) {
            value.multiply_pow10(2);
        }
        let grouping = self.grouping.into();
        let exponent_for: fn(i16) -> i16 = match self.notation {
            Notation::Standard => |_| 0,
            Notation::Scientific => |magnitude| magnitude,
            Notation::Engineering => |magnitude| magnitude.div_euclid(3) * 3,
            Notation::Compact { compact_display } => {
                return self.write_compact(&compact_display.formatter(locale, grouping)?, &value);
            }
        };
        let (value, exponent) = self.scale(&value, exponent_for);
        let formatter = DecimalFormatter::try_new(locale.into(), grouping.into())?;
        let mut parts = self.write_unsigned(&formatter, value.clone());
        if !matches!(self.notation, Notation::Standard) {
            parts.push("exponentSeparator", "E");
            push_sign(&mut parts, locale, Decimal::from(exponent).sign, "exponentMinusSign")?;
            parts.push("exponentInteger", &formatter.format_to_string(&exponent.abs().into()));
        }
        Ok((parts.list, value))
    }

    fn write_unsigned(&self, formatter: &DecimalFormatter, mut value: Decimal) -> Parts {
        value.set_sign(Sign::None);
        // Where a locale writes 1234 but 12.345, so does ICU4X with `Always`. A fifth digit makes it group.
        let needs_lead =
            matches!(self.grouping, Grouping::Always) && *value.magnitude_range().end() == 3;
        if needs_lead {
            value.pad_start(5);
        }
        let mut parts = Parts::default();
        parts.list = Parts::of(&formatter.format(&value));
        if needs_lead && let Some(first) = parts.list.first_mut() {
            first.text.remove(0);
        }
        parts
    }

    fn write_compact(
        &self,
        formatter: &CompactDecimalFormatter,
        value: &Decimal,
    ) -> Result<Unsigned, Error> {
        let exponent_for = |magnitude| formatter.compact_exponent_for_magnitude(magnitude).into();
        let (value, exponent) = self.scale(value, exponent_for);
        let unsigned = value.clone().with_sign(Sign::None);
        let formatted = u8::try_from(exponent)
            .ok()
            .and_then(|exponent| formatter.format_with_exponent(&unsigned, exponent).ok())
            .ok_or_else(|| Error::invalid("compact number", &value))?;
        let mut parts = Parts::default();
        for Part { kind, text } in Parts::of(&formatted) {
            match kind {
                LITERAL => parts.push_symbol("compact", &text),
                _ => parts.push(kind, &text),
            }
        }
        Ok((parts.list, value))
    }

    /// Splits `value` into a rounded number and a power of ten.
    fn scale(&self, value: &Decimal, exponent_for: impl Fn(i16) -> i16) -> (Decimal, i16) {
        let scaled = |exponent: i16| {
            let mut value = value.clone();
            value.multiply_pow10(-exponent);
            (self.digits.apply(value), exponent)
        };
        let magnitude = value.nonzero_magnitude_start();
        let (rounded, exponent) = scaled(exponent_for(magnitude));
        // Rounding 999,999 up makes it 1M, and not 1000K.
        if !rounded.is_zero() && rounded.nonzero_magnitude_start() + exponent > magnitude {
            return scaled(exponent_for(magnitude + 1));
        }
        (rounded, exponent)
    }
}

fn push_sign(
    parts: &mut Parts,
    locale: &Locale,
    sign: Sign,
    minus: &'static str,
) -> Result<(), Error> {
    let formatter = DecimalFormatter::try_new(locale.into(), Default::default())?;
    for Part { kind, text } in Parts::of(&formatter.format(&Decimal::from(1).with_sign(sign))) {
        match kind {
            "minusSign" => parts.push_symbol(minus, &text),
            "plusSign" => parts.push_symbol(kind, &text),
            _ => {}
        }
    }
    Ok(())
}

fn load<M: DataMarker>(
    provider: &impl DataProvider<M>,
    locale: &Locale,
    attributes: &DataMarkerAttributes,
) -> Result<DataPayload<M>, DataError> {
    let locale = M::make_locale(locale.into());
    let id = DataIdentifierBorrowed::for_marker_attributes_and_locale(attributes, &locale);
    // Most currencies have no symbol, which a debug build would otherwise print.
    let mut metadata = DataRequestMetadata::default();
    metadata.silent = true;
    Ok(provider.load(DataRequest { id, metadata })?.payload)
}

impl CompactDisplay {
    fn formatter(
        self,
        locale: &Locale,
        grouping: GroupingStrategy,
    ) -> Result<CompactDecimalFormatter, DataError> {
        match self {
            Self::Short => CompactDecimalFormatter::try_new_short(locale.into(), grouping.into()),
            Self::Long => CompactDecimalFormatter::try_new_long(locale.into(), grouping.into()),
        }
    }
}

impl From<Grouping> for GroupingStrategy {
    fn from(grouping: Grouping) -> Self {
        match grouping {
            Grouping::Auto => Self::Auto,
            Grouping::Always => Self::Always,
            Grouping::Min2 => Self::Min2,
            Grouping::Never => Self::Never,
        }
    }
}

impl From<SignDisplay> for fixed_decimal::SignDisplay {
    fn from(display: SignDisplay) -> Self {
        match display {
            SignDisplay::Auto => Self::Auto,
            SignDisplay::Never => Self::Never,
            SignDisplay::Always => Self::Always,
            SignDisplay::ExceptZero => Self::ExceptZero,
            SignDisplay::Negative => Self::Negative,
        }
    }
}
