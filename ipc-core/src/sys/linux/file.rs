//! Checks a descriptor's kind and access mode with the kernel.

use std::io;
use std::os::fd::AsFd;

use nix::fcntl::{FcntlArg, fcntl};

use super::descriptor::fstat;
pub(crate) use crate::sys::posix::options;
use crate::sys::{Access, Kind};

/// Checks that `descriptor` is of that kind, and open for exactly that access.
///
/// More access than was asked for is refused too: a type that says "read" must not hand on the
/// right to write. It works under the baseline sandbox policy.
///
/// # Errors
/// `InvalidInput`, which names what was expected and what was found.
pub fn expect(descriptor: impl AsFd, kind: Kind, access: Access) -> io::Result<()> {
    kind.require(kind_of(&descriptor)?)?;
    access.require(kind, access_of(&descriptor)?)
}

pub(crate) fn kind_of(descriptor: impl AsFd) -> io::Result<Kind> {
    Ok(Kind::of_mode(fstat(descriptor.as_fd())?.st_mode))
}

/// `None` stands for neither reading nor writing.
pub(crate) fn access_of(descriptor: impl AsFd) -> io::Result<Option<Access>> {
    Ok(Access::of_flags(fcntl(descriptor, FcntlArg::F_GETFL)?))
}
