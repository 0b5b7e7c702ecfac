//! Content that styles generate: `::before`, `::after` and the markers of lists.

pub(super) mod content;
pub(super) mod counters;
pub(crate) mod numerals;
pub(super) mod pseudos;
