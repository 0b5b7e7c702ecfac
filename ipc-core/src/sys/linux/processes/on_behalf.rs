//! The calls that it takes to act for a child, or to measure one, and that `nix` lacks.

use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};

use nix::errno::Errno;
use nix::libc;
use nix::unistd::Pid;

/// One of the kernel's structures about a file.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Facts {
    Stat,
    Statx { mask: u32 },
    Statfs,
}

/// Those facts about `file`, as the bytes that the kernel would give a child.
pub(crate) fn facts(file: BorrowedFd<'_>, kind: Facts) -> Result<Vec<u8>, Errno> {
    const STATX_SIZE: usize = 256;
    let size = match kind {
        Facts::Stat => size_of::<libc::stat>(),
        Facts::Statx { .. } => STATX_SIZE,
        Facts::Statfs => size_of::<libc::statfs>(),
    };
    let (file, mut bytes) = (file.as_raw_fd(), vec![0u8; size]);
    let (output, empty) = (bytes.as_mut_ptr(), c"".as_ptr());
    // SAFETY: on 64-bit Linux those are the sizes of what each call writes.
    Errno::result(unsafe {
        match kind {
            Facts::Stat => libc::syscall(libc::SYS_fstat, file, output),
            Facts::Statx { mask } => {
                libc::syscall(libc::SYS_statx, file, empty, libc::AT_EMPTY_PATH, mask, output)
            }
            Facts::Statfs => libc::syscall(libc::SYS_fstatfs, file, output),
        }
    })?;
    Ok(bytes)
}

/// `renameat2`, which `nix` has only for glibc.
pub(crate) fn rename(
    from: (BorrowedFd<'_>, &std::ffi::CStr),
    to: (BorrowedFd<'_>, &std::ffi::CStr),
    flags: u32,
) -> Result<(), Errno> {
    let [(old_place, old), (new_place, new)] =
        [from, to].map(|(directory, name)| (directory.as_raw_fd(), name.as_ptr()));
    // SAFETY: the names are C strings.
    Errno::result(unsafe {
        libc::syscall(libc::SYS_renameat2, old_place, old, new_place, new, flags)
    })
    .map(drop)
}

/// A copy of another process's descriptor.
pub(crate) fn copy_descriptor(process: BorrowedFd<'_>, number: RawFd) -> Result<OwnedFd, Errno> {
    // SAFETY: the call takes only integers. The descriptor is new, so nothing else owns it.
    unsafe {
        let copy = libc::syscall(libc::SYS_pidfd_getfd, process.as_raw_fd(), number, 0);
        Ok(OwnedFd::from_raw_fd(Errno::result(copy)? as RawFd))
    }
}

/// `bind`, to an address that is given as the bytes of a `sockaddr`.
pub(crate) fn bind(socket: BorrowedFd<'_>, address: &[u8]) -> Result<(), Errno> {
    // SAFETY: the kernel reads no more than the length that it is given.
    Errno::result(unsafe {
        libc::syscall(libc::SYS_bind, socket.as_raw_fd(), address.as_ptr(), address.len())
    })
    .map(drop)
}

/// Whether no other descriptor or mapping of `file` is left, in any process. It must be open for
/// reading only, and be closed at once if the answer is yes.
pub(crate) fn is_last_to_hold(file: BorrowedFd<'_>) -> bool {
    const F_SETSIG: libc::c_int = 10;
    // SAFETY: both calls take only integers.
    unsafe {
        // The kernel grants a lease only to a file's last holder. It signals that holder if the
        // file is opened again, and the default signal would end this process.
        libc::fcntl(file.as_raw_fd(), F_SETSIG, libc::SIGURG) == 0
            && libc::fcntl(file.as_raw_fd(), libc::F_SETLEASE, libc::F_WRLCK) == 0
    }
}

/// Whether two processes have one address space, as they do during a `vfork`.
pub(crate) fn share_memory(one: Pid, other: Pid) -> Result<bool, Errno> {
    const KCMP_VM: libc::c_int = 1;
    // SAFETY: the call takes only integers.
    let order =
        unsafe { libc::syscall(libc::SYS_kcmp, one.as_raw(), other.as_raw(), KCMP_VM, 0, 0) };
    Errno::result(order).map(|order| order == 0)
}
