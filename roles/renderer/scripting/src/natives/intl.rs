//! The locale data behind `Intl` and `Date`.
//!
//! Each call is given its locale and its options, as JSON. So a page's formatters hold no memory
//! outside its heap.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use intl::locales::{self, parse};
use intl::phrases::{List as ListOptions, Plurals, RelativeTime};
use intl::text::{self, Collation, Granularity, Segment};
use intl::{Part, Zone, dates, numbers};
use rquickjs::convert::List;
use rquickjs::{Array, Object};
use serde::de::DeserializeOwned;

use super::{Refusal, Text, define};
use crate::page::Page;

/// Bytes of options. Parsed, they take more room than their text, and outside the script's heap.
const MAX_OPTIONS: usize = 4 << 10;

/// Items in a list to format. Each takes room outside the script's heap.
const MAX_ITEMS: usize = 1 << 16;

/// Bytes in those items together, which may all be one string.
const MAX_LIST: usize = 16 << 20;

/// The zones that a page has used, by name in lower case. The names that are valid bound their number.
#[derive(Debug, Default)]
pub(crate) struct Zones(RefCell<HashMap<String, Rc<Zone>>>);

impl Zones {
    fn get(&self, name: &str) -> Result<Rc<Zone>, intl::Error> {
        let (key, mut known) = (name.to_ascii_lowercase(), self.0.borrow_mut());
        if let Some(zone) = known.get(&key) {
            return Ok(zone.clone());
        }
        Ok(known.entry(key).insert_entry(Zone::new(name)?.into()).get().clone())
    }
}

impl From<intl::Error> for Refusal {
    fn from(error: intl::Error) -> Self {
        Self::Range(error.to_string())
    }
}

pub(super) fn define<'js>(native: &Object<'js>, page: &Rc<Page>) -> rquickjs::Result<()> {
    define!(native, ctx, page, {
        fn locale() {
            page.locale.to_string()
        }
        fn canonicalLocale(tag: Text) {
            locales::canonicalize(parse(&tag)?).to_string()
        }
        fn maximizeLocale(tag: Text) {
            locales::maximize(parse(&tag)?).to_string()
        }
        fn minimizeLocale(tag: Text) {
            locales::minimize(parse(&tag)?).to_string()
        }
        fn isRightToLeft(tag: Text) {
            locales::is_right_to_left(&parse(&tag)?)
        }
        fn week(tag: Text) {
            List(locales::week(&parse(&tag)?)?)
        }

        fn timeZone() {
            page.time_zone.to_string()
        }
        fn canonicalZone(zone: Text) {
            page.zones.get(&zone)?.name().to_owned()
        }
        fn zoneOffset(zone: Text, time: f64) {
            page.zones.get(&zone)?.offset_at(time as i64)
        }
        fn zoneOffsetAtLocal(zone: Text, local: f64) {
            page.zones.get(&zone)?.offset_at_local(local as i64)
        }
        fn zoneName(tag: Text, field: Text, zone: Text, time: f64) {
            dates::zone_name(&parse(&tag)?, &field, &*page.zones.get(&zone)?, time as i64)?
        }
        fn dateName(tag: Text, field: Text, local: f64) {
            dates::name(&parse(&tag)?, &field, local as i64)?
        }

        fn formatNumber(tag: Text, options: Text, number: Text) {
            pairs(numbers::format(&parse(&tag)?, &read(&options)?, &number)?)
        }
        fn transcribeNumber(tag: Text, number: Text) {
            numbers::transcribe(&parse(&tag)?, &number)?
        }
        fn numberingSystem(tag: Text) {
            numbers::numbering_system(&parse(&tag)?)?
        }
        fn currencyDigits(code: Text) {
            numbers::currency_digits(&code)?
        }

        fn selectPlural(tag: Text, options: Text, number: Text) {
            read::<Plurals>(&options)?.select(&parse(&tag)?, &number)?
        }
        fn pluralCategories(tag: Text, options: Text) {
            read::<Plurals>(&options)?.categories(&parse(&tag)?)?
        }
        fn formatRelativeTime(tag: Text, options: Text, number: Text) {
            pairs(read::<RelativeTime>(&options)?.format(&parse(&tag)?, &number)?)
        }
        fn formatList(tag: Text, options: Text, items: Array<'js>) {
            let (options, items) = (read::<ListOptions>(&options)?, list_items(&items)?);
            pairs(options.format(&parse(&tag)?, items.iter().map(|item| &**item))?)
        }

        fn compareText(tag: Text, options: Text, left: Text, right: Text) {
            read::<Collation>(&options)?.compare(&parse(&tag)?, &left, &right)? as i8
        }
        fn segmentText(granularity: Text, whole: Text) {
            let (units, segments) =
                (Vec::from_iter(whole.encode_utf16()), Array::new(ctx.clone())?);
            let split = read::<Granularity>(&granularity)?.split(&units);
            for (index, Segment { end, is_word }) in split.enumerate() {
                segments.set(index, List((end, is_word)))?;
            }
            segments
        }
        fn upperCase(tag: Text, whole: Text) {
            text::upper_case(&parse(&tag)?, &whole)
        }
        fn lowerCase(tag: Text, whole: Text) {
            text::lower_case(&parse(&tag)?, &whole)
        }
    });
    Ok(())
}

fn read<T: DeserializeOwned>(options: &str) -> Result<T, Refusal> {
    if options.len() > MAX_OPTIONS {
        return Err(Refusal::Range("the options are too long".into()));
    }
    serde_json::from_str(options).map_err(|error| Refusal::Range(error.to_string()))
}

fn list_items(items: &Array<'_>) -> Result<Vec<Text>, Refusal> {
    let (mut texts, mut bytes) = (Vec::new(), 0);
    for item in items.iter::<Text>() {
        let item = item?;
        bytes += item.len();
        if texts.len() == MAX_ITEMS || bytes > MAX_LIST {
            return Err(Refusal::Range("the list is too long".into()));
        }
        texts.push(item);
    }
    Ok(texts)
}

fn pairs(parts: Vec<Part>) -> Vec<List<(&'static str, String)>> {
    parts.into_iter().map(|Part { kind, text }| List((kind, text))).collect()
}
