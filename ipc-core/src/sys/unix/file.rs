//! Checks a file's kind and access mode with the kernel.

use std::io;
use std::os::fd::AsFd;

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, fcntl};
use nix::sys::stat::fstat;
use nix::unistd::{Whence, lseek};

pub(crate) use crate::sys::posix::options;
use crate::sys::{Access, Kind};

/// Checks that `descriptor` is of that kind, and open for exactly that access.
///
/// # Errors
/// `InvalidInput`, which names what was expected and what was found.
pub fn expect(descriptor: impl AsFd, kind: Kind, access: Access) -> io::Result<()> {
    kind.require(kind_of(&descriptor)?)?;
    access.require(kind, access_of(&descriptor)?)
}

pub(crate) fn kind_of(descriptor: impl AsFd) -> io::Result<Kind> {
    match fstat(&descriptor) {
        Ok(status) => Ok(Kind::of_mode(status.st_mode)),
        // Seatbelt refuses that for a file that is open only for writing. The rule that allows it
        // would also tell which of the user's files exist.
        Err(Errno::EPERM) if is_written_like_a_file(&descriptor) => Ok(Kind::File),
        Err(error) => Err(error.into()),
    }
}

/// No directory is open for writing, and no pipe or socket has a position. `/dev/null` passes.
fn is_written_like_a_file(descriptor: impl AsFd) -> bool {
    matches!(access_of(&descriptor), Ok(Some(Access::Write)))
        && lseek(descriptor, 0, Whence::SeekCur).is_ok()
}

/// `None` stands for neither reading nor writing.
pub(crate) fn access_of(descriptor: impl AsFd) -> io::Result<Option<Access>> {
    Ok(Access::of_flags(fcntl(descriptor, FcntlArg::F_GETFL)?))
}
