//! All that the command does differently on Unix and on Windows.
//!
//! | Name | Job |
//! |---|---|
//! | `os_string` | reads a name from the bytes of a list or an argument |
//! | `stdout`, `write_now` | reach the standard streams past std's buffers |
//! | `identify`, `identify_path` | say which file a standard stream or a path is |
//! | `is_replaceable`, `link`, `stand_in`, `check_written` | put a finished file in its place |

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

pub(crate) use system::*;
