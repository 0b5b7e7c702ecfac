//! What stands around a number: its sign, a percent sign or a currency.
//!
//! ICU4X's own formatters for these round by themselves and mark no parts, so only their data is used.

use fixed_decimal::Sign;
use icu_experimental::dimension::currency::CurrencyType;
use icu_experimental::dimension::provider::currency::essentials::CurrencyEssentialsV1;
use icu_experimental::dimension::provider::currency::fractions::CurrencyFractionsV1;
use icu_experimental::dimension::provider::currency::symbols::{CurrencySymbol, CurrencySymbolsV1};
use icu_experimental::dimension::provider::percent::DecimalPercentV1;
use icu_experimental::provider::Baked;
use icu_pattern::{DoublePlaceholderKey, DoublePlaceholderPattern, PatternItem};
use icu_provider::prelude::*;
use serde::Deserialize;

use super::load;
use crate::parts::LITERAL;
use crate::{Error, Locale};

#[derive(Debug, Deserialize)]
#[serde(tag = "style", rename_all = "camelCase")]
pub(super) enum Style {
    Decimal,
    Percent,
    Currency(Currency),
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Currency {
    currency: String,
    currency_display: CurrencyDisplay,
    currency_sign: CurrencySign,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
enum CurrencyDisplay {
    Code,
    Symbol,
    NarrowSymbol,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
enum CurrencySign {
    Standard,
    Accounting,
}

/// A piece of a pattern.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Piece {
    Number,
    Sign,
    /// A kind of part, and its text.
    Symbol(&'static str, String),
}

/// How many digits of fraction a currency usually has.
pub fn currency_digits(code: &str) -> Result<u8, Error> {
    let fractions: DataResponse<CurrencyFractionsV1> = Baked.load(Default::default())?;
    Ok(fractions.payload.get().resolve(parse(code)?).digits)
}

fn parse(code: &str) -> Result<CurrencyType, Error> {
    CurrencyType::try_from_str(code).map_err(|_| Error::invalid("currency", code))
}

impl Style {
    pub(super) fn pattern(&self, locale: &Locale, sign: Sign) -> Result<Vec<Piece>, Error> {
        match self {
            Self::Decimal => Ok(vec![Piece::Sign, Piece::Number]),
            Self::Percent => percent_pattern(locale, sign),
            Self::Currency(currency) => currency.pattern(locale, sign),
        }
    }
}

fn percent_pattern(locale: &Locale, sign: Sign) -> Result<Vec<Piece>, Error> {
    let data = load::<DecimalPercentV1>(&Baked, locale, DataMarkerAttributes::empty())?;
    let percent = |text: &str| vec![Piece::Symbol("percentSign", text.into())];
    if sign != Sign::None {
        return Ok(pieces(&data.get().signed_pattern, &Piece::Sign, percent));
    }
    let pieces = data.get().unsigned_pattern.iter().flat_map(|item| match item {
        PatternItem::Literal(text) => percent(text),
        PatternItem::Placeholder(_) => vec![Piece::Number],
    });
    Ok(pieces.collect())
}

impl Currency {
    fn pattern(&self, locale: &Locale, sign: Sign) -> Result<Vec<Piece>, Error> {
        let symbol = self.symbol(locale)?;
        let (starts, ends) = (symbol.starts_with_letter(), symbol.ends_with_letter());
        let data = load::<CurrencyEssentialsV1>(&Baked, locale, DataMarkerAttributes::empty())?;
        let data = data.get();
        let (positive, negative) = match self.currency_sign {
            CurrencySign::Standard => {
                (data.get_positive(starts, ends), data.get_negative(starts, ends))
            }
            CurrencySign::Accounting => (
                data.get_positive_accounting(starts, ends),
                data.get_negative_accounting(starts, ends),
            ),
        };
        let symbol = Piece::Symbol("currency", symbol.as_str().into());
        let positive = pieces(positive, &symbol, split_at_minus);
        let negative = negative.map(|pattern| pieces(pattern, &symbol, split_at_minus));
        // A plus goes where the minus does, and in front if there are brackets in place of that.
        let mut pattern = match (sign, negative) {
            (Sign::None, _) => positive,
            (Sign::Negative, Some(negative)) => negative,
            (Sign::Positive, Some(negative)) if negative.contains(&Piece::Sign) => negative,
            _ => [vec![Piece::Sign], positive].concat(),
        };
        // A letter does not touch a digit, though some locales' patterns would have it so.
        let touching = pattern.windows(2).position(|pair| match pair {
            [before, Piece::Number] => ends && *before == symbol,
            [Piece::Number, after] => starts && *after == symbol,
            _ => false,
        });
        if let Some(index) = touching {
            pattern.insert(index + 1, Piece::Symbol(LITERAL, "\u{a0}".into()));
        }
        Ok(pattern)
    }

    fn symbol(&self, locale: &Locale) -> Result<CurrencySymbol<'static>, Error> {
        let currency = parse(&self.currency)?;
        let widths: &[_] = match self.currency_display {
            CurrencyDisplay::Code => &[],
            CurrencyDisplay::Symbol => &[CurrencySymbolsV1::SHORT],
            CurrencyDisplay::NarrowSymbol => &[CurrencySymbolsV1::NARROW, CurrencySymbolsV1::SHORT],
        };
        for &width in widths {
            let buffer = &mut Default::default();
            let attributes = CurrencySymbolsV1::make_attributes(currency, width, buffer);
            let symbol = load::<CurrencySymbolsV1>(&Baked, locale, attributes);
            if let Some(symbol) = symbol.allow_identifier_not_found()? {
                let symbol = symbol.get();
                let (starts, ends) = (symbol.starts_with_letter(), symbol.ends_with_letter());
                return Ok(CurrencySymbol::new(symbol.as_str(), starts, ends));
            }
        }
        Ok(CurrencySymbol::new(&currency.iso_code(), true, true))
    }
}

/// The pieces of a pattern whose placeholders are the number and `second`.
fn pieces(
    pattern: &DoublePlaceholderPattern,
    second: &Piece,
    literal: impl Fn(&str) -> Vec<Piece>,
) -> Vec<Piece> {
    let pieces = pattern.iter().flat_map(|item| match item {
        PatternItem::Literal(text) => literal(text),
        PatternItem::Placeholder(DoublePlaceholderKey::Place0) => vec![Piece::Number],
        PatternItem::Placeholder(DoublePlaceholderKey::Place1) => vec![second.clone()],
    });
    pieces.collect()
}

fn split_at_minus(text: &str) -> Vec<Piece> {
    let literal = |text: &str| Piece::Symbol(LITERAL, text.into());
    match text.split_once(['-', '−']) {
        // The sign brings its own mark of direction.
        Some((before, after)) => {
            vec![literal(before.trim_end_matches('\u{200e}')), Piece::Sign, literal(after)]
        }
        None => vec![literal(text)],
    }
}
