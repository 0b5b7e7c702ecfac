//! For a build in which roles are threads, and nothing leaves the process.

#![forbid(unsafe_code)]

pub(crate) mod file;
pub(super) mod shared;

use std::io;

use super::Handle;
use super::handle::wrong_kind;

/// Whether the peer can read a write as soon as it has returned. The fast path needs that.
pub(crate) const WRITES_ARRIVE_AT_ONCE: bool = true;

/// No role dies of a signal here.
pub(crate) fn signal_name(_: i32) -> Option<&'static str> {
    None
}

/// For a handle that was not made from a `T`. No other process can have sent it.
pub(super) fn adopt<T>(_: Handle, description: &str) -> io::Result<T> {
    Err(wrong_kind(description))
}
