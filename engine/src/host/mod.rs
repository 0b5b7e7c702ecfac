//! All that the broker does differently on Linux, macOS and Windows, which is to open files.
//!
//! | Name | Job |
//! |---|---|
//! | `open_stored` | opens a file for a local page, and fails unless it is a stored one |
//! | `private_directory`, `private_file` | make what only this user can open, or on Windows whoever can open its parent |
//! | `open_lock`, `sync_names` | stand for a whole directory |

#[cfg(target_os = "linux")]
mod linux;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use std::fs::File;
use std::io::{self, ErrorKind};

#[cfg(target_os = "linux")]
pub(crate) use linux::open_stored;
#[cfg(not(target_os = "linux"))]
pub(crate) use open_regular as open_stored;
pub(crate) use system::{open_lock, private_directory, private_file, sync_names};

/// Opens one path with the options that it is given.
pub(crate) type Open<'a> = &'a dyn Fn(&cap_std::fs::OpenOptions) -> io::Result<File>;

pub(crate) fn open_regular(open: Open<'_>) -> io::Result<File> {
    regular(open(&system::without_waiting())?)
}

fn regular(file: File) -> io::Result<File> {
    if !file.metadata()?.is_file() {
        return Err(io::Error::new(ErrorKind::InvalidInput, "it is not a regular file"));
    }
    Ok(file)
}
