//! The locale data behind JavaScript's `Intl` and `Date`, from ICU4X and the IANA time zone database.
//!
//! The data is compiled in, so nothing here reads a file or asks the machine for its settings.
//! Options come as `resolvedOptions()` gives them, but from a page: any value is safe.
//!
//! The linker keeps the data of each ICU4X constructor that is called. That is why there is only
//! the Gregorian calendar, and no name of a unit or a currency.

#![forbid(unsafe_code)]

pub mod dates;
mod digits;
pub mod locales;
pub mod numbers;
mod parts;
pub mod phrases;
pub mod text;
mod zones;

pub use icu_locale::Locale;
pub use parts::Part;
pub use zones::Zone;

/// Why something cannot be formatted.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A value is malformed or out of range.
    #[error("invalid {what}: {value}")]
    Invalid {
        /// What it should have been, such as "time zone".
        what: &'static str,
        /// The value.
        value: String,
    },
    /// ICU4X has no data for a request.
    #[error("no locale data: {0}")]
    Data(#[from] icu_provider::DataError),
    /// ICU4X has no names for a field of a date.
    #[error("no locale data: {0}")]
    Names(#[from] icu_datetime::pattern::PatternLoadError),
}

impl Error {
    fn invalid(what: &'static str, value: impl ToString) -> Self {
        Self::Invalid { what, value: value.to_string() }
    }
}
