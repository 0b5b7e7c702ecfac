//! Measures a sandbox's scratch space.

use std::ffi::CStr;
use std::fs;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use nix::dir::Dir;
use nix::errno::Errno;
use nix::fcntl::{AtFlags, OFlag, open, openat};
use nix::libc;
use nix::sys::stat::{Mode, fstat, fstatat};
use nix::sys::statfs::fstatfs;

use super::processes::Process;
use super::set_mode;
use crate::sandbox::linux::FILE_COST;

/// Each level takes a descriptor while it is measured. What lies deeper counts as too much.
const MAX_DEPTH: usize = 128;

const DIRECTORY: OFlag = OFlag::O_DIRECTORY.union(OFlag::O_NOFOLLOW).union(OFlag::O_CLOEXEC);

pub(super) fn size_of_mount(root: &OwnedFd) -> u64 {
    fstatfs(root).map_or(0, |it| {
        (it.blocks() - it.blocks_free()) * it.block_size() as u64
            + (it.files() - it.files_free()) * FILE_COST
    })
}

/// It stops counting once it is past `most`.
pub(super) fn size_of_directory(root: &Path, processes: &[Process], most: u64) -> u64 {
    let Ok(directory) = open(root, DIRECTORY | OFlag::O_PATH, Mode::empty()) else { return 0 };
    let mut size = removed_but_open(root, processes);
    add_up(directory.as_fd(), c".", MAX_DEPTH, most, &mut size);
    size
}

fn add_up(parent: BorrowedFd<'_>, name: &CStr, depth: usize, most: u64, size: &mut u64) {
    let Ok(mut directory) = list(parent, name) else { return };
    let names = directory.iter().flatten().map(|entry| entry.file_name().to_owned());
    let names = names.filter(|name| ![c".", c".."].contains(&&**name));
    let names: Vec<_> = names.take((most / FILE_COST + 1) as usize).collect();
    for name in names {
        let found = fstatat(&directory, &*name, AtFlags::AT_SYMLINK_NOFOLLOW);
        if let Err(Errno::EACCES) = found {
            return *size = u64::MAX;
        }
        let Ok(file) = found else { continue };
        let is_directory = file.st_mode & libc::S_IFMT == libc::S_IFDIR;
        // A file with several names is met under each.
        let share = if is_directory { 1 } else { file.st_nlink.max(1) as i64 };
        *size = size.saturating_add(FILE_COST + (file.st_blocks * 512 / share).cast_unsigned());
        match depth.checked_sub(1) {
            _ if *size > most => return,
            _ if !is_directory => {}
            Some(depth) => add_up(directory.as_fd(), &name, depth, most, size),
            None => return *size = u64::MAX,
        }
    }
}

/// Opens a directory. If its mode forbids looking into it, that is changed for good.
fn list(parent: BorrowedFd<'_>, name: &CStr) -> Result<Dir, Errno> {
    let handle = openat(parent, name, DIRECTORY | OFlag::O_PATH, Mode::empty())?;
    let mode = Mode::from_bits_truncate(fstat(&handle)?.st_mode);
    let needed = Mode::S_IRUSR | Mode::S_IXUSR;
    if !mode.contains(needed) {
        set_mode(&handle, mode | needed)?;
    }
    Dir::openat(&handle, c".", DIRECTORY, Mode::empty())
}

/// Temporary files often have no name.
fn removed_but_open(root: &Path, processes: &[Process]) -> u64 {
    let held = processes.iter().filter_map(|it| fs::read_dir(format!("/proc/{}/fd", it.task)).ok());
    let held = held.flatten().flatten().map(|entry| entry.path());
    let files = held.filter(|link| link.read_link().is_ok_and(|name| name.starts_with(root)));
    let files = files.filter_map(|link| link.metadata().ok()).filter(|file| file.nlink() == 0);
    let sizes: std::collections::BTreeMap<_, _> =
        files.map(|file| (file.ino(), file.blocks() * 512)).collect();
    sizes.values().sum()
}
