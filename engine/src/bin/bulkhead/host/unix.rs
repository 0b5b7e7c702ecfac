//! Linux and macOS.

use std::ffi::OsString;
use std::fs::{self, File, Metadata};
use std::io;
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{MetadataExt, chown};
use std::path::Path;

use file_id::FileId;
pub(crate) use file_id::get_file_id as identify_path;
use nix::fcntl::{AT_FDCWD, AtFlags};
use nix::unistd::{self, AccessFlags, access, close, geteuid, linkat};

pub(crate) fn os_string(bytes: &[u8]) -> OsString {
    OsString::from_vec(bytes.to_vec())
}

pub(crate) fn stdout() -> io::Result<File> {
    io::stdout().as_fd().try_clone_to_owned().map(File::from)
}

pub(crate) fn identify(stream: impl AsFd) -> Option<(Metadata, FileId)> {
    let metadata = File::from(stream.as_fd().try_clone_to_owned().ok()?).metadata().ok()?;
    let id = FileId::new_inode(metadata.dev(), metadata.ino());
    Some((metadata, id))
}

pub(crate) fn write_now(stream: impl AsFd, bytes: &[u8]) -> io::Result<usize> {
    Ok(unistd::write(stream, bytes)?)
}

/// Whether another file can take the name of this regular one, which is in `directory`.
pub(crate) fn is_replaceable(file: &Metadata, directory: &Path) -> bool {
    let user = geteuid();
    file.nlink() == 1
        && (user.is_root() || user.as_raw() == file.uid())
        && directory.metadata().is_ok_and(|directory| directory.dev() == file.dev())
        && access(directory, AccessFlags::W_OK).is_ok()
}

/// Gives a name to a file that has none. Only Linux can, and not on NFS.
pub(crate) fn link(file: &File, name: &Path) -> io::Result<()> {
    let open = format!("/proc/self/fd/{}", file.as_raw_fd());
    Ok(linkat(AT_FDCWD, &*open, AT_FDCWD, name, AtFlags::AT_SYMLINK_FOLLOW)?)
}

/// Gives `draft` the owner and the mode of `old`, and says whether it may then take its name.
pub(crate) fn stand_in(draft: &Path, old: &Metadata) -> bool {
    // Not every file system has owners and modes, and the contents matter more.
    let _ = chown(draft, Some(old.uid()), Some(old.gid()));
    let _ = fs::set_permissions(draft, old.permissions());
    true
}

/// A network file system may report a failed write only when a descriptor is closed.
pub(crate) fn check_written(file: &File) -> io::Result<()> {
    Ok(close(file.try_clone()?)?)
}
