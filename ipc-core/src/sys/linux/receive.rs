//! `recvmsg` that owns every descriptor the kernel installs, also when the list was cut short.

use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::{mem, ptr};

use nix::errno::Errno;
use nix::libc;

use crate::sys::MAX_DESCRIPTORS;

/// A control message that also installs a descriptor. A peer that once held this end of the
/// socket can have turned it on. Nobody sent that descriptor, so it is closed.
const SCM_PIDFD: libc::c_int = 4;

/// Room for more descriptors than a frame may have, so that a peer that sent too many can be told
/// apart from this process having no free descriptors.
const CONTROL_WORDS: usize = MAX_DESCRIPTORS / 2 + 16;

pub(super) struct Received {
    pub bytes: usize,
    /// The kernel closed some of the descriptors instead of installing them.
    pub is_truncated: bool,
}

/// Never blocks. The descriptors are close-on-exec.
pub(super) fn receive(
    socket: BorrowedFd<'_>,
    buffer: &mut [u8],
    mut keep: impl FnMut(OwnedFd),
) -> Result<Received, Errno> {
    let mut control = [0u64; CONTROL_WORDS];
    let mut data = libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: buffer.len() };
    // SAFETY: a `msghdr` is integers and raw pointers, for which zero is valid.
    let mut message: libc::msghdr = unsafe { mem::zeroed() };
    message.msg_iov = &raw mut data;
    message.msg_iovlen = 1;
    message.msg_control = control.as_mut_ptr().cast();
    message.msg_controllen = size_of_val(&control) as _;

    let flags = libc::MSG_DONTWAIT | libc::MSG_CMSG_CLOEXEC;
    // SAFETY: `message` points at `buffer` and `control` with their true lengths.
    let bytes =
        Errno::result(unsafe { libc::recvmsg(socket.as_raw_fd(), &raw mut message, flags) })?;

    // SAFETY: the kernel wrote well-formed, aligned control messages and their total length, and
    // the `CMSG_` macros stay within that. Each descriptor in them is new, so nothing else owns it.
    unsafe {
        let mut header = libc::CMSG_FIRSTHDR(&raw const message);
        while !header.is_null() {
            let libc::cmsghdr { cmsg_len, cmsg_level, cmsg_type, .. } = *header;
            if cmsg_level == libc::SOL_SOCKET && matches!(cmsg_type, libc::SCM_RIGHTS | SCM_PIDFD) {
                let length: usize = cmsg_len as _;
                let count = length.saturating_sub(libc::CMSG_LEN(0) as usize) / size_of::<RawFd>();
                let first = libc::CMSG_DATA(header).cast::<RawFd>();
                let numbers = (0..count).map(|index| ptr::read_unaligned(first.add(index)));
                // In place of a pidfd, the kernel may put a negative error number.
                for number in numbers.filter(|&number| number >= 0) {
                    let descriptor = OwnedFd::from_raw_fd(number);
                    if cmsg_type == libc::SCM_RIGHTS {
                        keep(descriptor);
                    }
                }
            }
            header = libc::CMSG_NXTHDR(&raw const message, header);
        }
    }
    Ok(Received {
        bytes: bytes.unsigned_abs(),
        is_truncated: message.msg_flags & libc::MSG_CTRUNC != 0,
    })
}
