//! Windows, where a new file has the access list of its directory.

use std::fs::{DirBuilder, File, OpenOptions};
use std::io;
use std::path::Path;

pub(super) fn without_waiting() -> cap_std::fs::OpenOptions {
    cap_std::fs::OpenOptions::new().read(true).clone()
}

pub(crate) fn private_directory() -> DirBuilder {
    DirBuilder::new()
}

pub(crate) fn private_file() -> OpenOptions {
    File::options()
}

/// A directory cannot be locked, so a file in it is.
pub(crate) fn open_lock(directory: &Path) -> io::Result<File> {
    File::options().write(true).create(true).truncate(false).open(directory.join("lock"))
}

/// Windows has no documented call for it.
pub(crate) fn sync_names(_lock: &File) -> io::Result<()> {
    Ok(())
}
