//! `Intl.PluralRules`, `Intl.RelativeTimeFormat` and `Intl.ListFormat`.

use icu_experimental::relativetime::options::Numeric as IcuNumeric;
use icu_experimental::relativetime::{RelativeTimeFormatter, RelativeTimeFormatterOptions};
use icu_list::ListFormatter;
use icu_list::options::{ListFormatterOptions, ListLength};
use icu_plurals::{PluralCategory, PluralRules};
use serde::Deserialize;

use crate::digits::{self, Digits};
use crate::parts::Parts;
use crate::{Error, Locale, Part};

/// The options of a `PluralRules`.
#[derive(Debug, Deserialize)]
pub struct Plurals {
    r#type: PluralKind,
    #[serde(flatten)]
    digits: Digits,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
enum PluralKind {
    Cardinal,
    Ordinal,
}

impl Plurals {
    /// The category of a finite number, such as `one`.
    pub fn select(&self, locale: &Locale, number: &str) -> Result<&'static str, Error> {
        let value = self.digits.apply(digits::parse(number)?);
        Ok(name(self.rules(locale)?.category_for(&value)))
    }

    /// The categories that the locale has.
    pub fn categories(&self, locale: &Locale) -> Result<Vec<&'static str>, Error> {
        Ok(self.rules(locale)?.categories().map(name).collect())
    }

    fn rules(&self, locale: &Locale) -> Result<PluralRules, Error> {
        Ok(match self.r#type {
            PluralKind::Cardinal => PluralRules::try_new_cardinal(locale.into())?,
            PluralKind::Ordinal => PluralRules::try_new_ordinal(locale.into())?,
        })
    }
}

fn name(category: PluralCategory) -> &'static str {
    match category {
        PluralCategory::Zero => "zero",
        PluralCategory::One => "one",
        PluralCategory::Two => "two",
        PluralCategory::Few => "few",
        PluralCategory::Many => "many",
        PluralCategory::Other => "other",
    }
}

/// The options of a `RelativeTimeFormat`, and a unit. The style is always long: the data of each
/// style has 4,000 pointers, which every process must relocate as it starts.
#[derive(Debug, Deserialize)]
pub struct RelativeTime {
    numeric: Numeric,
    unit: Unit,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Numeric {
    Always,
    Auto,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Unit {
    Second,
    Minute,
    Hour,
    Day,
    Week,
    Month,
    Quarter,
    Year,
}

impl RelativeTime {
    /// Formats a finite number of units from now.
    pub fn format(&self, locale: &Locale, number: &str) -> Result<Vec<Part>, Error> {
        let new = match self.unit {
            Unit::Second => RelativeTimeFormatter::try_new_long_second,
            Unit::Minute => RelativeTimeFormatter::try_new_long_minute,
            Unit::Hour => RelativeTimeFormatter::try_new_long_hour,
            Unit::Day => RelativeTimeFormatter::try_new_long_day,
            Unit::Week => RelativeTimeFormatter::try_new_long_week,
            Unit::Month => RelativeTimeFormatter::try_new_long_month,
            Unit::Quarter => RelativeTimeFormatter::try_new_long_quarter,
            Unit::Year => RelativeTimeFormatter::try_new_long_year,
        };
        let mut value = digits::parse(number)?.rounded(-3);
        value.trim_end();
        let numeric = match self.numeric {
            Numeric::Always => IcuNumeric::Always,
            // Then -0 is "today" too.
            Numeric::Auto if value.is_zero() => {
                value = 0.into();
                IcuNumeric::Auto
            }
            Numeric::Auto => IcuNumeric::Auto,
        };
        let options = RelativeTimeFormatterOptions::default().with_numeric(numeric);
        Ok(Parts::of(&new(locale.into(), options)?.format(value)))
    }
}

/// The options of a `ListFormat`.
#[derive(Debug, Deserialize)]
pub struct List {
    r#type: ListKind,
    style: Width,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
enum ListKind {
    Conjunction,
    Disjunction,
    Unit,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Width {
    Long,
    Short,
    Narrow,
}

impl List {
    /// Joins `items`.
    pub fn format<'a>(
        &self,
        locale: &Locale,
        items: impl Iterator<Item = &'a str> + Clone,
    ) -> Result<Vec<Part>, Error> {
        let new = match self.r#type {
            ListKind::Conjunction => ListFormatter::try_new_and,
            ListKind::Disjunction => ListFormatter::try_new_or,
            ListKind::Unit => ListFormatter::try_new_unit,
        };
        let length = match self.style {
            Width::Long => ListLength::Wide,
            Width::Short => ListLength::Short,
            Width::Narrow => ListLength::Narrow,
        };
        let formatter = new(locale.into(), ListFormatterOptions::default().with_length(length))?;
        Ok(Parts::of(&formatter.format(items)))
    }
}
