//! Checks a descriptor's kind and access mode with the kernel.

use std::fs::{File, OpenOptions};
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::OpenOptionsExt;

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::libc;

use super::descriptor::fstat;
use crate::sys::access::refusal;
use crate::sys::{Access, Kind};

/// Checks that `descriptor` is of that kind, and open for exactly that access.
///
/// More access than was asked for is refused too: a type that says "read" must not hand on the
/// right to write. It works under the baseline sandbox policy.
pub fn expect(descriptor: impl AsFd, kind: Kind, access: Access) -> io::Result<()> {
    let found_kind = match fstat(descriptor.as_fd())?.st_mode & libc::S_IFMT {
        libc::S_IFREG => Kind::File,
        libc::S_IFDIR => Kind::Directory,
        libc::S_IFIFO => Kind::Pipe,
        libc::S_IFSOCK => Kind::Socket,
        libc::S_IFCHR => Kind::CharacterDevice,
        libc::S_IFBLK => Kind::BlockDevice,
        _ => Kind::Other,
    };
    if found_kind != kind {
        return Err(refusal(format!("expected {kind}, but the descriptor is {found_kind}")));
    }
    let flags = OFlag::from_bits_retain(fcntl(&descriptor, FcntlArg::F_GETFL)?);
    let found = match flags & (OFlag::O_ACCMODE | OFlag::O_PATH) {
        OFlag::O_RDONLY => Access::Read,
        OFlag::O_WRONLY => Access::Write,
        OFlag::O_RDWR => Access::ReadWrite,
        _ => {
            return Err(refusal(format!(
                "expected {kind} open for {access}, but it is open for neither"
            )));
        }
    };
    if found != access {
        return Err(refusal(format!(
            "expected {kind} open for {access}, but it is open for {found}"
        )));
    }
    Ok(())
}

/// Any descriptor will do as a `File`, until [`expect`] has looked at it.
pub(crate) fn from_handle(handle: OwnedFd) -> io::Result<File> {
    Ok(handle.into())
}

/// Before it could be refused, a FIFO would otherwise block, and a terminal could become the
/// controlling one. Files ignore both flags.
pub(crate) fn options() -> OpenOptions {
    let mut options = File::options();
    options.custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY);
    options
}
