//! Asks the kernel whether a socket's peer has read all that was sent.

use std::os::fd::{AsRawFd, BorrowedFd};

use nix::libc::{self, SK_MEMINFO_WMEM_ALLOC, SO_MEMINFO, SOL_SOCKET, socklen_t};

/// Returns `true` also if the kernel does not report the count.
///
/// What a Unix socket has sent is charged to it until the peer reads that. `SIOCOUTQ` gives the same
/// number, but a sandbox allows no `ioctl`.
pub(super) fn is_all_read(socket: BorrowedFd<'_>) -> bool {
    const SENT: usize = SK_MEMINFO_WMEM_ALLOC as usize;
    let mut counts = [0u32; SENT + 1];
    let mut length = size_of_val(&counts) as socklen_t;
    let (socket, buffer) = (socket.as_raw_fd(), counts.as_mut_ptr().cast());
    // SAFETY: the kernel writes at most `length` bytes to the buffer, and any bytes are a `u32`.
    unsafe { libc::getsockopt(socket, SOL_SOCKET, SO_MEMINFO, buffer, &raw mut length) };
    counts[SENT] == 0
}
