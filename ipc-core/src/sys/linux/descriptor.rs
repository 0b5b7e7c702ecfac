//! Asks the kernel what a descriptor is, with calls that take no path.
//!
//! glibc's `fstat` and Rust's `metadata` go through `newfstatat` and `statx`, which a sandbox
//! cannot allow.

use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, BorrowedFd};

use nix::errno::Errno;
use nix::libc;
use zerocopy::FromBytes;

pub(crate) fn fstat(descriptor: BorrowedFd<'_>) -> io::Result<libc::stat> {
    let mut status = MaybeUninit::<libc::stat>::zeroed();
    // SAFETY: on 64-bit Linux `libc::stat` is the kernel's structure, and `status` has room for it.
    Errno::result(unsafe {
        libc::syscall(libc::SYS_fstat, descriptor.as_raw_fd(), status.as_mut_ptr())
    })?;
    // SAFETY: it holds only integers, and was zeroed.
    Ok(unsafe { status.assume_init() })
}

/// An option at the level `SOL_SOCKET`.
pub(crate) fn socket_option<T: FromBytes>(
    socket: BorrowedFd<'_>,
    option: libc::c_int,
) -> io::Result<T> {
    let mut value = T::new_zeroed();
    let mut length = size_of_val(&value) as libc::socklen_t;
    // SAFETY: the kernel writes at most `length` bytes to `value`, and any bytes are a `T`.
    Errno::result(unsafe {
        libc::getsockopt(
            socket.as_raw_fd(),
            libc::SOL_SOCKET,
            option,
            (&raw mut value).cast(),
            &raw mut length,
        )
    })?;
    Ok(value)
}
