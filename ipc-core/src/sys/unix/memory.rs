//! POSIX shared memory. macOS lets an object's size be set only once, so no peer can shrink it.

use std::num::NonZeroUsize;
use std::os::fd::OwnedFd;
use std::{io, process};

use nix::fcntl::OFlag;
use nix::sys::mman::{shm_open, shm_unlink};
use nix::sys::stat::{Mode, fstat};
use nix::unistd::ftruncate;

use super::super::random_name;
use super::host::SHARED_MEMORY;
use crate::sys::Kind;

/// What the names of this process's objects start with. A whole name may have 31 bytes.
pub(crate) fn name_prefix() -> String {
    format!("/ipc.{}.", process::id())
}

pub(crate) fn create(length: NonZeroUsize) -> io::Result<OwnedFd> {
    let name = name_prefix() + &random_name();
    let flags = OFlag::O_CREAT | OFlag::O_EXCL | OFlag::O_RDWR;
    let memory = shm_open(name.as_str(), flags, Mode::S_IRUSR | Mode::S_IWUSR)?;
    shm_unlink(name.as_str())?;
    ftruncate(&memory, length.get().try_into().map_err(io::Error::other)?)?;
    Ok(memory)
}

/// `None` unless it is shared memory. A file could be cut short under its mapping.
pub(in super::super) fn size_of(object: &OwnedFd) -> Option<usize> {
    let status =
        fstat(object).ok().filter(|status| Kind::of_mode(status.st_mode) == SHARED_MEMORY)?;
    status.st_size.try_into().ok()
}
