//! Turns a page that is laid out into a PDF.
//!
//! Blitz lays a page out as one column. [`flow`] reads where that column may break, [`breaks`] cuts
//! it into slices, and [`sheets`] deals the [`marks`] of its drawing out to them. No box is moved, and
//! a line of text is never clipped or drawn twice: it belongs to the one slice that has its middle.

mod boxes;
pub(crate) mod breaks;
pub(crate) mod flow;
pub(crate) mod links;
pub(crate) mod marks;
pub(crate) mod pdf;
pub(crate) mod sheets;
pub(crate) mod transcript;

/// How far two edges may be apart and count as one, in CSS pixels. Layout rounds to whole pixels.
const SLACK: f64 = 1.0;
