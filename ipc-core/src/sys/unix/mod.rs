//! What a bridge needs from macOS, nearly all of which is plain Unix.
//!
//! It also builds on Linux, but only for tests: there is no sandbox there, and a peer can shrink
//! shared memory. `host` holds what differs between the two.

pub(crate) mod file;
#[cfg_attr(target_os = "macos", path = "darwin.rs")]
#[cfg_attr(not(target_os = "macos"), path = "linux.rs")]
#[expect(unsafe_code)]
pub(crate) mod host;
pub(crate) mod memory;
mod object;
#[expect(unsafe_code)]
mod pipe;
#[expect(unsafe_code)]
mod process;

pub(crate) use host as image;
pub(crate) use host::LOADER_VARIABLES;
pub(crate) use memory::name_prefix as shared_memory_prefix;
pub(in crate::sys::platform) use object::{Adopt, borrow};
pub(crate) use pipe::Pipe;
pub(crate) use process::{
    OPEN_MAX, Process, Walls, become_child, exit, is_privileged, remove_variable, with_full_stack,
};

pub(crate) use crate::sys::posix::{signal_name, tree};

pub(crate) type Owned = std::os::fd::OwnedFd;
pub(super) type Borrowed<'a> = std::os::fd::BorrowedFd<'a>;

/// The bytes that a child has filled. One that has ended has none.
pub(crate) fn memory_to_watch(process: &Process) -> Option<u64> {
    Some(host::memory(process.id()).unwrap_or_default())
}
