//! Reaches the memory and the files of a child's thread that waits in a system call.
//!
//! The child's other threads may change its memory and descriptors meanwhile. So whoever acts on
//! what is read here makes the call itself, and never lets it continue in the child.

use std::ffi::OsStr;
use std::io::{IoSlice, IoSliceMut};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use nix::errno::Errno;
use nix::fcntl::{OFlag, open};
use nix::libc;
use nix::sys::stat::Mode;
use nix::sys::uio::{RemoteIoVec, process_vm_readv, process_vm_writev};

use crate::sandbox::Syscall;
use crate::sandbox::linux::{Attempt, Inspect};
use crate::sys::seccomp::Caller;
use crate::sys::syscall_numbered;

/// No page is smaller, and no path is longer.
const SPAN: usize = libc::PATH_MAX as usize;

impl Caller<'_> {
    /// `None` for a call that this library does not know.
    pub(super) fn syscall(&self) -> Option<Syscall> {
        syscall_numbered(self.number)
    }

    pub(super) fn attempt(&self) -> Option<Attempt> {
        Some(Attempt::new(self.syscall()?, self.arguments, self))
    }

    /// The path of one of the thread's files in `/proc`.
    pub(super) fn file(&self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.thread).into()
    }

    /// The link in `/proc` to what a descriptor names. `AT_FDCWD` names the working directory.
    pub(super) fn link_to(&self, descriptor: i32) -> PathBuf {
        match descriptor {
            libc::AT_FDCWD => self.file("cwd"),
            _ => self.file(&format!("fd/{descriptor}")),
        }
    }

    /// A handle on that file, which can neither read nor write it.
    pub(super) fn held_file(&self, descriptor: i32) -> Result<OwnedFd, Errno> {
        match open(&self.link_to(descriptor), OFlag::O_PATH | OFlag::O_CLOEXEC, Mode::empty()) {
            Err(Errno::ENOENT) => Err(Errno::EBADF),
            file => self.confirm(file?),
        }
    }

    /// Up to `length` bytes, and no more than a page, as far as they are mapped.
    fn read_some(&self, address: u64, length: usize) -> Result<Vec<u8>, Errno> {
        let (start, length) = (address as usize, length.min(SPAN));
        // The kernel reads each range whole, or not at all.
        let first = length.min(SPAN - start % SPAN);
        let ranges = [(start, first), (start.wrapping_add(first), length - first)];
        let mut bytes = vec![0; length];
        let ranges = ranges.map(|(base, len)| RemoteIoVec { base, len });
        let read = process_vm_readv(self.thread, &mut [IoSliceMut::new(&mut bytes)], &ranges)?;
        bytes.truncate(read);
        self.confirm(bytes)
    }

    pub(super) fn read(&self, address: u64, length: usize) -> Result<Vec<u8>, Errno> {
        let bytes = self.read_some(address, length)?;
        if bytes.len() == length { Ok(bytes) } else { Err(Errno::EFAULT) }
    }

    /// The C string at `address`.
    pub(super) fn path_at(&self, address: u64) -> Result<PathBuf, Errno> {
        let bytes = self.read_some(address, SPAN)?;
        match bytes.iter().position(|&byte| byte == 0) {
            Some(end) => Ok(OsStr::from_bytes(&bytes[..end]).into()),
            None if bytes.len() == SPAN => Err(Errno::ENAMETOOLONG),
            None => Err(Errno::EFAULT),
        }
    }

    pub(super) fn write(&self, address: u64, bytes: &[u8]) -> Result<(), Errno> {
        let range = [RemoteIoVec { base: address as usize, len: bytes.len() }];
        let written =
            process_vm_writev(self.confirm(self.thread)?, &[IoSlice::new(bytes)], &range)?;
        if written == bytes.len() { Ok(()) } else { Err(Errno::EFAULT) }
    }
}

impl Inspect for Caller<'_> {
    fn bytes_at(&self, address: u64) -> Vec<u8> {
        self.read_some(address, SPAN).unwrap_or_default()
    }

    fn path_of(&self, descriptor: i32) -> Option<PathBuf> {
        self.link_to(descriptor).read_link().ok().filter(|path| path.is_absolute() && path.exists())
    }
}
