//! Foresees the error with which a call on a path will fail by itself, so that it earns no grant.
//!
//! A seccomp listener is asked before a call runs, and never learns its result. So this makes the
//! kernel's checks itself, as the child's user, and changes no file. It cannot foresee an error that
//! the files' state does not show, such as `ENOSPC`.

use std::fs::Metadata;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use nix::errno::Errno;
use nix::fcntl::{AT_FDCWD, AtFlags};
use nix::libc;
use nix::sys::statfs::{PROC_SUPER_MAGIC, SYSFS_MAGIC, statfs};
use nix::sys::statvfs::{FsFlags, statvfs};
use nix::unistd::{AccessFlags, faccessat, geteuid};

use crate::sandbox::Syscall;
use crate::sandbox::linux::attempt::{Attempt, Purpose};
use crate::sandbox::linux::file_calls::ACCESS_MODE;

/// The checks that the kernel makes before it asks Landlock, and those that fail with `EACCES` as
/// Landlock does. Their errors are the same with or without a grant of the path.
pub(super) fn before_landlock(attempt: &Attempt, purpose: Purpose) -> Result<(), Errno> {
    match (purpose, &attempt.paths[..]) {
        (Purpose::Look, [path]) => entry(path).map(drop),
        (Purpose::Run, [path]) if target(path)?.is_file() => permit(path, AccessFlags::X_OK),
        (Purpose::Run, [_]) => Err(Errno::EACCES),
        (Purpose::Open { flags }, [path]) => open(path, flags),
        (Purpose::Make, [path]) => create(path),
        (Purpose::Link, [old, new]) => entry(old).and_then(|_| create(new)),
        (Purpose::Change, [path]) if attempt.call == Syscall::truncate => {
            open(path, libc::O_WRONLY)
        }
        (Purpose::Change, [path]) => {
            let is_refused = !is_ours(&entry(path)?) && attempt.call.name().contains("chmod");
            if is_refused { Err(Errno::EPERM) } else { Ok(()) }
        }
        (Purpose::Remove, [path]) => remove(path),
        (Purpose::Remove, [from, to]) => rename(from, to, attempt.int(4).cast_unsigned()),
        _ => Ok(()),
    }
}

/// The checks that the kernel makes only once Landlock has agreed. Without a grant of the path, the
/// call fails with another error.
pub(super) fn after_landlock(attempt: &Attempt, purpose: Purpose) -> Result<(), Errno> {
    let is_exchange = attempt.int(4).cast_unsigned() & libc::RENAME_EXCHANGE != 0;
    let is_rmdir = attempt.call.name() == "rmdir"
        || (attempt.call == Syscall::unlinkat && attempt.int(2) & libc::AT_REMOVEDIR != 0);
    match (purpose, &attempt.paths[..]) {
        (Purpose::Make | Purpose::Remove, [path, ..]) if is_kernels(parent(path)) => {
            Err(Errno::EPERM)
        }
        (Purpose::Remove, [path]) => delete(path, is_rmdir),
        (Purpose::Remove, [from, to]) => {
            let moved = entry(from)?;
            check_sticky(from, &moved)?;
            let is_other = |old: Metadata| old.ino() != moved.ino();
            let replaces = !is_exchange && entry(to).is_ok_and(is_other);
            if replaces { delete(to, moved.is_dir()) } else { Ok(()) }
        }
        _ => Ok(()),
    }
}

fn open(path: &Path, flags: i32) -> Result<(), Errno> {
    let has = |flag| flags & flag == flag;
    if has(libc::O_CREAT) && (has(libc::O_EXCL) || entry(path).is_err()) {
        create(path)?;
        return if is_kernels(parent(path)) { Err(Errno::EACCES) } else { Ok(()) };
    }
    let file = match if has(libc::O_NOFOLLOW) { entry(path) } else { target(path) } {
        // It creates the file that a dangling link names.
        Err(Errno::ENOENT) if has(libc::O_CREAT) => return Ok(()),
        file => file?,
    };
    let mut access = AccessFlags::empty();
    access.set(AccessFlags::R_OK, flags & ACCESS_MODE != libc::O_WRONLY);
    access.set(AccessFlags::W_OK, flags & (ACCESS_MODE | libc::O_TRUNC) != 0);
    if has(libc::O_DIRECTORY) && !file.is_dir() {
        Err(Errno::ENOTDIR)
    } else if has(libc::O_PATH) {
        Ok(())
    } else if has(libc::O_TMPFILE) {
        change(path)
    } else if file.is_symlink() {
        Err(Errno::ELOOP)
    } else if file.is_dir() && (access.contains(AccessFlags::W_OK) || has(libc::O_CREAT)) {
        Err(Errno::EISDIR)
    } else {
        permit(path, access)
    }
}

fn create(path: &Path) -> Result<(), Errno> {
    let directory = parent(path);
    match entry(path) {
        Ok(_) => Err(Errno::EEXIST),
        // In `/proc`, looking up a name that is absent is itself the error.
        Err(Errno::ENOENT) if statfs(directory)?.filesystem_type() != PROC_SUPER_MAGIC => {
            change(directory)
        }
        Err(errno) => Err(errno),
    }
}

fn remove(path: &Path) -> Result<(), Errno> {
    match change(parent(path)) {
        Err(Errno::EROFS) => Err(Errno::EROFS),
        permitted => entry(path).and(permitted),
    }
}

fn rename(from: &Path, to: &Path, flags: u32) -> Result<(), Errno> {
    if target(parent(from))?.dev() != target(parent(to))?.dev() {
        return Err(Errno::EXDEV);
    }
    remove(from)?;
    match entry(to) {
        Ok(_) if flags & libc::RENAME_NOREPLACE != 0 => Err(Errno::EEXIST),
        Err(errno) if errno != Errno::ENOENT || flags & libc::RENAME_EXCHANGE != 0 => Err(errno),
        _ => change(parent(to)),
    }
}

/// Checks that the entry can be taken away by a call that expects a directory, or that does not.
fn delete(path: &Path, expects_directory: bool) -> Result<(), Errno> {
    let file = entry(path)?;
    check_sticky(path, &file)?;
    let is_full = || path.read_dir().is_ok_and(|mut names| names.next().is_some());
    match (expects_directory, file.is_dir()) {
        (false, true) => Err(Errno::EISDIR),
        (true, false) => Err(Errno::ENOTDIR),
        (true, true) if is_full() => Err(Errno::ENOTEMPTY),
        _ => Ok(()),
    }
}

/// In a directory such as `/tmp`, only its owner and a file's can take that file away.
fn check_sticky(path: &Path, file: &Metadata) -> Result<(), Errno> {
    let directory = target(parent(path))?;
    let is_guarded = directory.mode() & libc::S_ISVTX != 0 && !is_ours(&directory);
    if is_guarded && !is_ours(file) { Err(Errno::EPERM) } else { Ok(()) }
}

/// Checks that names can be added to a directory, and taken from it.
fn change(directory: &Path) -> Result<(), Errno> {
    if statvfs(directory)?.flags().contains(FsFlags::ST_RDONLY) {
        return Err(Errno::EROFS);
    }
    permit(directory, AccessFlags::W_OK | AccessFlags::X_OK)
}

fn permit(path: &Path, access: AccessFlags) -> Result<(), Errno> {
    faccessat(AT_FDCWD, path, access, AtFlags::AT_EACCESS)
}

/// Whether only the kernel changes the names in a directory, whatever its mode says.
fn is_kernels(directory: &Path) -> bool {
    statfs(directory)
        .is_ok_and(|it| [PROC_SUPER_MAGIC, SYSFS_MAGIC].contains(&it.filesystem_type()))
}

fn is_ours(file: &Metadata) -> bool {
    geteuid().is_root() || geteuid().as_raw() == file.uid()
}

fn parent(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

fn entry(path: &Path) -> Result<Metadata, Errno> {
    path.symlink_metadata().map_err(errno_of)
}

fn target(path: &Path) -> Result<Metadata, Errno> {
    path.metadata().map_err(errno_of)
}

fn errno_of(error: io::Error) -> Errno {
    error.raw_os_error().map_or(Errno::ENOENT, Errno::from_raw)
}
