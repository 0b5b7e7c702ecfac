//! For a build in which roles are processes: what lets sockets, files and memory reach them.
//!
//! `os` is the small part that differs between Unix and Windows. Both give the same names.

mod object;
#[cfg_attr(unix, path = "../../unix/mod.rs")]
#[cfg_attr(windows, path = "../../windows/mod.rs")]
pub(crate) mod os;
mod proxy;
pub(super) mod shared;

use std::hash::{BuildHasher, RandomState};

#[cfg(test)]
pub(crate) use object::MAX_HELD;
pub(crate) use object::{Budget, Parcel};
pub(super) use object::{Charge, adopt};
pub(in crate::sys) use os::{exit, image::constructors_around};
pub(crate) use os::{file, signal_name, tree};
pub(crate) use proxy::{News, Proxy};

#[cfg(test)]
pub(crate) use super::inbox::MAX_WRITES;
pub(crate) use super::inbox::{Load, MAX_BYTES, Write};

/// Whether the peer can read a write as soon as it has returned. The fast path needs that.
pub(crate) const WRITES_ARRIVE_AT_ONCE: bool = false;

/// How a process ended, by the system's account.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Status {
    Exited(i32),
    /// Of this signal, or of the exception that C on Windows maps to it.
    Crashed(i32),
    /// By this signal. [`os::Process::kill`] gives 9 on Windows too.
    Signalled(i32),
}

/// Sixteen characters that nobody can guess, for a name that others can see.
fn random_name() -> String {
    format!("{:016x}", RandomState::new().hash_one(()))
}
