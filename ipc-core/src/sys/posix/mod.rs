//! What Linux and macOS do alike.

#[cfg(feature = "multi-process")]
#[expect(unsafe_code)]
pub(super) mod descriptors;
#[expect(unsafe_code)]
mod mapping;
#[cfg(feature = "multi-process")]
pub(crate) mod tree;

use std::fs::{File, OpenOptions};
use std::os::unix::fs::OpenOptionsExt;

use nix::libc;

use super::{Access, Kind};

impl Kind {
    pub(super) fn of_mode(mode: libc::mode_t) -> Self {
        match mode & libc::S_IFMT {
            libc::S_IFREG => Self::File,
            libc::S_IFDIR => Self::Directory,
            libc::S_IFIFO => Self::Pipe,
            libc::S_IFSOCK => Self::Socket,
            libc::S_IFCHR => Self::CharacterDevice,
            libc::S_IFBLK => Self::BlockDevice,
            _ => Self::Other,
        }
    }
}

impl Access {
    /// From the result of `F_GETFL`.
    pub(super) fn of_flags(flags: libc::c_int) -> Option<Self> {
        #[cfg(target_os = "linux")]
        if flags & libc::O_PATH != 0 {
            return None;
        }
        match flags & (libc::O_WRONLY | libc::O_RDWR) {
            libc::O_RDONLY => Some(Self::Read),
            libc::O_WRONLY => Some(Self::Write),
            libc::O_RDWR => Some(Self::ReadWrite),
            _ => None,
        }
    }
}

/// Before it could be refused, a FIFO would otherwise block, and a terminal could become the
/// controlling one. Files ignore both flags.
pub(crate) fn options() -> OpenOptions {
    let mut options = File::options();
    options.custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY);
    options
}

pub(crate) fn signal_name(number: i32) -> Option<&'static str> {
    nix::sys::signal::Signal::try_from(number).ok().map(|signal| signal.as_str())
}
