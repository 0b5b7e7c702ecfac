//! Checks a descriptor's kind and access mode with the kernel.

use std::io;
use std::os::fd::AsFd;

use nix::fcntl::{FcntlArg, fcntl};
use nix::libc;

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
    kind.require(Kind::of_mode(fstat(descriptor.as_fd())?.st_mode))?;
    let flags = fcntl(&descriptor, FcntlArg::F_GETFL)?;
    access.require(kind, Access::of_flags(flags).filter(|_| flags & libc::O_PATH == 0))
}
