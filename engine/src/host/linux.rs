//! Tells stored files from the kernel's own.

use std::fs::File;
use std::io::{self, ErrorKind};

use cap_std::fs::{OpenOptions, OpenOptionsExt};
use nix::libc::O_PATH;
use nix::sys::statfs::fstatfs;

use super::{Open, open_regular, regular};

/// The filesystems that store files and may report no size: tmpfs, ramfs, overlayfs, FUSE and 9p.
const SIZELESS: [u32; 5] = [0x0102_1994, 0x8584_58f6, 0x794c_7630, 0x6573_5546, 0x0102_1997];

/// The firmware's variables, which do report a size.
const EFIVARFS: u32 = 0xde5e_81e4;

pub(crate) fn open_stored(open: Open<'_>) -> io::Result<File> {
    // Merely opening a device can act on it, as it starts a watchdog. `O_PATH` only looks.
    stored(regular(open(OpenOptions::new().read(true).custom_flags(O_PATH))?)?)?;
    // The path may lead elsewhere by now.
    stored(open_regular(open)?)
}

/// The files of `/proc`, `/sys` and their like pass for regular ones, and hold such secrets as this
/// process's arguments. There are dozens of those filesystems, known by their having no size.
fn stored(file: File) -> io::Result<File> {
    let filesystem = fstatfs(&file)?;
    let kind = filesystem.filesystem_type().0 as u32;
    if kind == EFIVARFS || (filesystem.blocks() == 0 && !SIZELESS.contains(&kind)) {
        let reason = "it is part of the kernel's state, and not a stored file";
        return Err(io::Error::new(ErrorKind::PermissionDenied, reason));
    }
    Ok(file)
}
