//! The words in a date: the names of its era, month, weekday, time of day and zone.
//!
//! Their order is not chosen here. ICU4X has patterns only for three lengths of a whole date, and
//! `Intl.DateTimeFormat` sets the width of each field.

use icu_calendar::Gregorian;
use icu_datetime::fieldsets::enums::{CompositeDateTimeFieldSet, ZoneFieldSet};
use icu_datetime::pattern::{DateTimePattern, FixedCalendarDateTimeNames};
use icu_time::zone::{UtcOffset, ZoneNameTimestamp};
use icu_time::{DateTime, ZonedDateTime};
use writeable::TryWriteable;

use crate::{Error, Locale, Zone};

/// The most milliseconds from 1970 that a JavaScript date has, with a day for its zone.
const MAX_TIME: i64 = 100_000_001 * 86_400_000;

/// Letters in the widest field that is a name.
const MAX_WIDTH: usize = 5;

/// The text of a `field` such as `MMMM`, when a clock shows `local` milliseconds since 1970.
pub fn name(locale: &Locale, field: &str, local: i64) -> Result<String, Error> {
    let local = local.clamp(-MAX_TIME, MAX_TIME);
    let ZonedDateTime { date, time, .. } =
        ZonedDateTime::from_epoch_milliseconds_and_utc_offset(local, UtcOffset::zero());
    let moment = DateTime { date: date.to_calendar(Gregorian), time };
    let pattern = parse(field)?;
    let mut names =
        FixedCalendarDateTimeNames::<Gregorian, CompositeDateTimeFieldSet>::try_new(locale.into())?;
    text_of(&names.include_for_pattern(&pattern)?.format(&moment), field)
}

/// The text of the field `z`, `zzzz`, `O` or `OOOO`, at `time` milliseconds since 1970.
pub fn zone_name(locale: &Locale, field: &str, zone: &Zone, time: i64) -> Result<String, Error> {
    let mut names = FixedCalendarDateTimeNames::<Gregorian, ZoneFieldSet>::try_new(locale.into())?;
    // Loading by pattern would link the generic names and those of cities too.
    names.include_time_zone_essentials()?;
    match field {
        "z" => names.include_time_zone_specific_short_names()?,
        "zzzz" => names.include_time_zone_specific_long_names_with_fallback()?,
        _ => &mut names,
    };
    let offset = UtcOffset::try_from_seconds(zone.offset_at(time)).ok();
    let time = ZoneNameTimestamp::from_epoch_seconds(time.clamp(-MAX_TIME, MAX_TIME) / 1000);
    let zone = zone.id.with_offset(offset).with_zone_name_timestamp(time);
    let pattern = parse(field)?;
    text_of(&names.with_pattern_unchecked(&pattern).format(&zone), field)
}

fn text_of(formatted: &impl TryWriteable, field: &str) -> Result<String, Error> {
    formatted.try_write_to_string().map(String::from).map_err(|_| Error::invalid("field", field))
}

fn parse(field: &str) -> Result<DateTimePattern, Error> {
    let pattern = (field.len() <= MAX_WIDTH).then(|| field.parse().ok());
    pattern.flatten().ok_or_else(|| Error::invalid("field", field))
}
