//! Seccomp's user notifications, through which audit mode sees a call and lets it go on.

use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::{io, mem};

use nix::errno::Errno;
use nix::libc;
use seccompiler::BpfProgramRef;

/// Installs `program`, and returns the descriptor on which its notifications arrive.
pub(crate) fn install_with_listener(program: BpfProgramRef<'_>) -> io::Result<OwnedFd> {
    let length = u16::try_from(program.len()).map_err(io::Error::other)?;
    let program = libc::sock_fprog { len: length, filter: program.as_ptr().cast_mut().cast() };
    // SAFETY: seccompiler's instructions have the kernel's layout, and the kernel only reads them.
    let listener = Errno::result(unsafe {
        libc::syscall(
            libc::SYS_seccomp,
            libc::SECCOMP_SET_MODE_FILTER,
            libc::SECCOMP_FILTER_FLAG_NEW_LISTENER,
            &raw const program,
        )
    })?;
    // SAFETY: the descriptor is new, so nothing else owns it.
    Ok(unsafe { OwnedFd::from_raw_fd(listener as RawFd) })
}

/// Waits for one call, shows its number and arguments to `observe`, and then lets it run.
pub(crate) fn pass_one(
    listener: BorrowedFd<'_>,
    observe: impl FnOnce(i32, [u64; 6]),
) -> Result<(), Errno> {
    // SAFETY: the structure is integers alone, and the kernel wants it zeroed.
    let mut call: libc::seccomp_notif = unsafe { mem::zeroed() };
    // SAFETY: this request writes one `seccomp_notif`.
    Errno::result(unsafe {
        libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &raw mut call)
    })?;
    observe(call.data.nr, call.data.args);
    let flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32;
    let mut verdict = libc::seccomp_notif_resp { id: call.id, val: 0, error: 0, flags };
    // SAFETY: this request reads one `seccomp_notif_resp`.
    Errno::result(unsafe {
        libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &raw mut verdict)
    })
    .map(drop)
}
