//! Makes a DOM of a document's bytes, whatever they are.
//!
//! The renderer and its scripts both use this crate, so all markup passes the same [`guard`] before
//! it reaches Blitz.

#![forbid(unsafe_code)]

mod canvas;
pub mod charset;
mod content;
mod fragment;
pub mod guard;
mod marks;
mod media;
mod parse;
mod sink;

pub use self::canvas::canvas_size;
pub use self::content::Content;
pub use self::fragment::parse_fragment;
pub use self::marks::{is_mark, mark};
pub use self::media::matches_media;
pub use self::parse::{Parsed, Source, parse};
