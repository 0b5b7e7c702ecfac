//! Makes a DOM of a document's bytes, whatever they are.

pub(crate) mod charset;
mod content;
pub(crate) mod guard;
mod parse;
mod sink;

pub(crate) use self::content::{Content, essence};
pub(crate) use self::parse::{Source, parse};
