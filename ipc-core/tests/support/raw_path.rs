//! A legal path that is not UTF-8.

use std::ffi::OsString;
use std::path::PathBuf;

#[cfg(unix)]
pub(crate) fn raw_path() -> PathBuf {
    <OsString as std::os::unix::ffi::OsStringExt>::from_vec(b"caf\xe9.txt".into()).into()
}

#[cfg(windows)]
pub(crate) fn raw_path() -> PathBuf {
    <OsString as std::os::windows::ffi::OsStringExt>::from_wide(&[0xe9, 0xd800, 0x61]).into()
}
