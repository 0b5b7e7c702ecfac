//! Language tags, for `Intl.Locale` and for choosing a locale.

use icu_calendar::week::WeekInformation;
use icu_locale::{LocaleCanonicalizer, LocaleDirectionality, LocaleExpander};

use crate::{Error, Locale};

/// Bytes in a tag. Parsing one sorts its subtags as they come, which is quadratic.
const MAX_TAG: usize = 256;

/// Reads a BCP 47 tag.
pub fn parse(tag: &str) -> Result<Locale, Error> {
    let locale = (tag.len() <= MAX_TAG).then(|| tag.parse().ok());
    locale.flatten().ok_or_else(|| Error::invalid("language tag", tag))
}

/// Replaces outdated subtags.
pub fn canonicalize(mut locale: Locale) -> Locale {
    LocaleCanonicalizer::new_common().canonicalize(&mut locale);
    locale
}

/// Adds the likely script and region.
pub fn maximize(mut locale: Locale) -> Locale {
    LocaleExpander::new_extended().maximize(&mut locale.id);
    locale
}

/// Removes what [`maximize`] would add.
pub fn minimize(mut locale: Locale) -> Locale {
    LocaleExpander::new_extended().minimize(&mut locale.id);
    locale
}

/// Whether the locale's script runs from right to left.
pub fn is_right_to_left(locale: &Locale) -> bool {
    LocaleDirectionality::new_common().is_right_to_left(&locale.id)
}

/// The first day of the week, and the days of the weekend. Monday is 1.
pub fn week(locale: &Locale) -> Result<(u8, Vec<u8>), Error> {
    let week = WeekInformation::try_new(locale.into())?;
    let mut weekend: Vec<_> = week.weekend().map(|day| day as u8).collect();
    weekend.sort_unstable();
    Ok((week.first_weekday as u8, weekend))
}
