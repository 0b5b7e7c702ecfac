//! All that the command does differently on Unix and on Windows.
//!
//! | Name | Job |
//! |---|---|
//! | `os_string` | reads a name from the bytes of a list or an argument |
//! | `stdout`, `write_now` | reach the standard streams past std's buffers |
//! | `identify` | says which file a standard stream is |
//! | `is_replaceable`, `link`, `stand_in`, `check_written` | put a finished file in its place |

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

pub(crate) use system::*;

/// On Windows, only a file that has a path can be identified.
#[cfg(windows)]
pub(crate) fn identify<S>(_stream: S) -> Option<(std::fs::Metadata, file_id::FileId)> {
    None
}
