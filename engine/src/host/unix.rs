//! Linux and macOS.

use std::fs::{DirBuilder, File, OpenOptions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt as _};
use std::path::Path;

use cap_std::fs::OpenOptionsExt as _;
use nix::libc::{O_NOCTTY, O_NONBLOCK};

/// Opening a FIFO would otherwise wait for a writer.
pub(super) fn without_waiting() -> cap_std::fs::OpenOptions {
    cap_std::fs::OpenOptions::new().read(true).custom_flags(O_NONBLOCK | O_NOCTTY).clone()
}

pub(crate) fn private_directory() -> DirBuilder {
    let mut builder = DirBuilder::new();
    builder.mode(0o700);
    builder
}

pub(crate) fn private_file() -> OpenOptions {
    File::options().mode(0o600).clone()
}

pub(crate) fn open_lock(directory: &Path) -> io::Result<File> {
    File::open(directory)
}

/// Makes a new name in the directory of this lock outlast a power cut.
pub(crate) fn sync_names(lock: &File) -> io::Result<()> {
    lock.sync_all()
}
