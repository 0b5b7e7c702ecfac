//! The date algorithm of RFC 6265 section 5.1.1, which takes far more than HTTP's date formats.

use std::ops::RangeInclusive;

use super::Time;

const MONTHS: [&[u8]; 12] = [
    b"jan", b"feb", b"mar", b"apr", b"may", b"jun", b"jul", b"aug", b"sep", b"oct", b"nov", b"dec",
];

/// A date before the epoch gives the epoch.
pub(super) fn parse(text: &[u8]) -> Option<Time> {
    let (mut time, mut day, mut month, mut year) = (None, None, None, None);
    for token in text.split(|&byte| is_delimiter(byte)) {
        let _ = fill(&mut time, time_of_day(token))
            || fill(&mut day, number(token, 1..=2).map(|(day, _)| day))
            || fill(&mut month, month_index(token))
            || fill(&mut year, number(token, 2..=4).map(|(year, _)| year));
    }
    let ([hour, minute, second], day, month) = (time?, day?, month?);
    let year = match year? {
        year @ 0..70 => year + 2000,
        year @ 70..100 => year + 1900,
        year => year,
    };
    let february = 28 + leap_years_through(year) - leap_years_through(year - 1);
    let lengths = [31, february, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
    let is_real = (1..=lengths[month]).contains(&day) && hour < 24 && minute < 60 && second < 60;

    let leap_days = leap_years_through(year - 1) - leap_years_through(1969);
    let days = (year - 1970) * 365 + leap_days + lengths[..month].iter().sum::<i64>() + day - 1;
    let seconds = ((days * 24 + hour) * 60 + minute) * 60 + second;
    (is_real && year > 1600).then(|| seconds.try_into().unwrap_or(0))
}

fn is_delimiter(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t') || (byte.is_ascii_punctuation() && byte != b':')
}

/// Says whether `slot` was empty and took a value.
fn fill<T>(slot: &mut Option<T>, value: Option<T>) -> bool {
    slot.is_none() && value.map(|value| slot.insert(value)).is_some()
}

/// The number that starts `token`, if it has that many digits, and what follows it.
fn number(token: &[u8], digits: RangeInclusive<usize>) -> Option<(i64, &[u8])> {
    let (number, rest) = token.split_at(token.iter().take_while(|b| b.is_ascii_digit()).count());
    let value = || number.iter().fold(0, |value, digit| value * 10 + i64::from(digit - b'0'));
    digits.contains(&number.len()).then(|| (value(), rest))
}

fn time_of_day(token: &[u8]) -> Option<[i64; 3]> {
    let (hour, rest) = number(token, 1..=2)?;
    let (minute, rest) = number(rest.strip_prefix(b":")?, 1..=2)?;
    let (second, _) = number(rest.strip_prefix(b":")?, 1..=2)?;
    Some([hour, minute, second])
}

fn month_index(token: &[u8]) -> Option<usize> {
    let start = token.get(..3)?;
    MONTHS.iter().position(|month| month.eq_ignore_ascii_case(start))
}

fn leap_years_through(year: i64) -> i64 {
    year / 4 - year / 100 + year / 400
}
