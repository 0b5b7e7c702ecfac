//! Seccomp's user notifications, through which a parent sees a call and decides its fate.

use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::{io, mem};

use nix::errno::Errno;
use nix::libc;
use nix::unistd::Pid;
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

/// A call whose thread waits for an answer.
pub(crate) struct Notification {
    id: u64,
    pub thread: Pid,
    pub number: i32,
    pub arguments: [u64; 6],
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Response {
    /// The call runs. Its pointers may have changed meanwhile, so this can enforce nothing.
    Continue,
    /// The call does not run, and returns zero or this error.
    Return(Result<(), Errno>),
}

/// Waits for one call.
pub(crate) fn receive(listener: BorrowedFd<'_>) -> Result<Notification, Errno> {
    // SAFETY: the structure is integers alone, and the kernel wants it zeroed.
    let mut call: libc::seccomp_notif = unsafe { mem::zeroed() };
    // SAFETY: this request writes one `seccomp_notif`.
    Errno::result(unsafe {
        libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &raw mut call)
    })?;
    let thread = Pid::from_raw(call.pid.cast_signed());
    Ok(Notification { id: call.id, thread, number: call.data.nr, arguments: call.data.args })
}

pub(crate) fn respond(
    listener: BorrowedFd<'_>,
    call: &Notification,
    response: Response,
) -> Result<(), Errno> {
    let (error, flags) = match response {
        Response::Continue => (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
        Response::Return(result) => (result.map_or_else(|errno| -(errno as i32), |()| 0), 0),
    };
    let mut response = libc::seccomp_notif_resp { id: call.id, val: 0, error, flags };
    // SAFETY: this request reads one `seccomp_notif_resp`.
    Errno::result(unsafe {
        libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &raw mut response)
    })
    .map(drop)
}
