//! Turns a page that is laid out into a PDF.
//!
//! Blitz lays a page out as one column. [`flow`] reads where that column may break, [`breaks`] cuts
//! it into slices, and [`dealing`] puts the [`marks`] of its drawing on the [`sheets`] that show them.
//! No break clips a line of text: each belongs to the one slice that has its middle.

pub(crate) mod boxes;
pub(crate) mod breaks;
pub(crate) mod dealing;
pub(crate) mod flow;
pub(crate) mod links;
pub(crate) mod losses;
pub(crate) mod marks;
pub(crate) mod pdf;
pub(crate) mod sheets;
pub(crate) mod transcript;

/// How far two edges may be apart and count as one, in CSS pixels. Layout rounds to whole pixels.
const SLACK: f64 = 1.0;
