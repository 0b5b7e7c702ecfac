//! Checks a descriptor's kind and access mode with the kernel.

use std::os::fd::AsFd;
use std::{fmt, io};

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::libc;

use crate::sys::descriptor::fstat;

/// What a descriptor refers to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// A regular file, or a memfd.
    File,
    /// A directory.
    Directory,
    /// A pipe or FIFO.
    Pipe,
    /// A socket of any family.
    Socket,
    /// A character device.
    CharacterDevice,
    /// A block device.
    BlockDevice,
    /// Anything else, such as an eventfd.
    Other,
}

/// What a descriptor was opened for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Access {
    /// Reading alone.
    Read,
    /// Writing alone.
    Write,
    /// Reading and writing.
    ReadWrite,
}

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

pub(super) fn refusal(reason: String) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, reason)
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::File => "a regular file",
            Self::Directory => "a directory",
            Self::Pipe => "a pipe",
            Self::Socket => "a socket",
            Self::CharacterDevice => "a character device",
            Self::BlockDevice => "a block device",
            Self::Other => "a special file",
        })
    }
}

impl fmt::Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Read => "reading",
            Self::Write => "writing",
            Self::ReadWrite => "reading and writing",
        })
    }
}
