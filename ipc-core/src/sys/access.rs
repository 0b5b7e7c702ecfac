//! The kinds and access modes that a descriptor is checked against.

use std::{fmt, io};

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

pub(crate) fn refusal(reason: String) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, reason)
}

impl Kind {
    /// Fails unless `found` is this kind.
    pub(crate) fn require(self, found: Self) -> io::Result<()> {
        if found != self {
            return Err(refusal(format!("expected {self}, but the descriptor is {found}")));
        }
        Ok(())
    }
}

#[cfg(any(feature = "multi-process", linux_backend))]
impl Access {
    /// Fails unless `found` is this access. `None` stands for neither reading nor writing.
    pub(crate) fn require(self, kind: Kind, found: Option<Self>) -> io::Result<()> {
        let found = match found {
            Some(found) if found == self => return Ok(()),
            Some(found) => found.to_string(),
            None => "neither".to_owned(),
        };
        Err(refusal(format!("expected {kind} open for {self}, but it is open for {found}")))
    }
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
