//! Seccomp's user notifications, through which a parent sees a call and decides its fate.

use std::mem;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};

use nix::errno::Errno;
use nix::libc;
use nix::unistd::Pid;
use seccompiler::BpfProgramRef;

/// Installs `program`, and returns the descriptor on which its notifications arrive.
pub(crate) fn install_with_listener(program: BpfProgramRef<'_>) -> Result<OwnedFd, Errno> {
    let length = u16::try_from(program.len()).map_err(|_| Errno::E2BIG)?;
    let program = libc::sock_fprog { len: length, filter: program.as_ptr().cast_mut().cast() };
    let install = |more: libc::c_ulong| {
        let (mode, flags) = (libc::SECCOMP_SET_MODE_FILTER, libc::SECCOMP_FILTER_FLAG_NEW_LISTENER);
        // SAFETY: seccompiler's instructions have the kernel's layout, and the kernel only reads them.
        Errno::result(unsafe {
            libc::syscall(libc::SYS_seccomp, mode, flags | more, &raw const program)
        })
    };
    // With this flag, from Linux 5.19, no signal interrupts a call that is already being made for it.
    let listener = match install(libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV) {
        Err(Errno::EINVAL) => install(0),
        installed => installed,
    }?;
    // SAFETY: the descriptor is new, so nothing else owns it.
    Ok(unsafe { OwnedFd::from_raw_fd(listener as RawFd) })
}

/// Has the kernel hand the caller's processor to whoever answers, and back. It can from Linux 6.6.
pub(crate) fn prefer_quick_answers(listener: BorrowedFd<'_>) {
    const SYNCHRONOUS_WAKE_UP: libc::c_ulong = 1;
    let request = libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS;
    // SAFETY: this request takes an integer.
    unsafe { libc::ioctl(listener.as_raw_fd(), request, SYNCHRONOUS_WAKE_UP) };
}

/// A child's thread that waits in a system call for its filter's listener to answer.
pub(crate) struct Caller<'a> {
    listener: BorrowedFd<'a>,
    id: u64,
    pub thread: Pid,
    pub number: i32,
    pub arguments: [u64; 6],
}

#[derive(Debug)]
pub(crate) enum Response {
    /// The call runs. Its pointers may have changed meanwhile, so this can enforce nothing about them.
    Continue,
    /// The call does not run, and returns this.
    Return(usize),
    Fail(Errno),
    /// The call does not run, and returns a copy of this descriptor.
    Give {
        file: OwnedFd,
        is_closed_on_exec: bool,
    },
}

impl<'a> Caller<'a> {
    /// Takes the call that `listener` has ready. `None` if a signal has interrupted it since.
    pub(crate) fn next(listener: BorrowedFd<'a>) -> Result<Option<Self>, Errno> {
        // SAFETY: the structure is integers alone, and the kernel wants it zeroed.
        let mut call: libc::seccomp_notif = unsafe { mem::zeroed() };
        let request = libc::SECCOMP_IOCTL_NOTIF_RECV;
        // SAFETY: this request writes one `seccomp_notif`.
        match Errno::result(unsafe { libc::ioctl(listener.as_raw_fd(), request, &raw mut call) }) {
            Err(Errno::EINTR | Errno::ENOENT) => return Ok(None),
            received => received?,
        };
        let libc::seccomp_notif { id, pid, data, .. } = call;
        let thread = Pid::from_raw(pid.cast_signed());
        Ok(Some(Self { listener, id, thread, number: data.nr, arguments: data.args }))
    }

    /// Passes on what was found by the thread's ID, unless the thread has stopped waiting, so that
    /// the ID may now be another's.
    pub(crate) fn confirm<T>(&self, found: T) -> Result<T, Errno> {
        let (listener, request) = (self.listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ID_VALID);
        // SAFETY: this request reads one integer.
        let is_waiting = unsafe { libc::ioctl(listener, request, &raw const self.id) == 0 };
        if is_waiting { Ok(found) } else { Err(Errno::ESRCH) }
    }

    /// It does nothing if the thread has stopped waiting.
    pub(crate) fn answer(self, response: Response) {
        let (listener, id) = (self.listener.as_raw_fd(), self.id);
        let (val, error, flags) = match response {
            Response::Continue => (0, 0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Response::Return(value) => (value as i64, 0, 0),
            Response::Fail(errno) => (0, -(errno as i32), 0),
            Response::Give { file, is_closed_on_exec } => {
                let gift = libc::seccomp_notif_addfd {
                    id,
                    flags: libc::SECCOMP_ADDFD_FLAG_SEND as u32,
                    srcfd: file.as_raw_fd().cast_unsigned(),
                    newfd: 0,
                    newfd_flags: if is_closed_on_exec {
                        libc::O_CLOEXEC.cast_unsigned()
                    } else {
                        0
                    },
                };
                let request = libc::SECCOMP_IOCTL_NOTIF_ADDFD;
                // SAFETY: this request reads one `seccomp_notif_addfd`.
                match unsafe { libc::ioctl(listener, request, &raw const gift) } {
                    0.. => return,
                    _ => (0, -Errno::last_raw(), 0),
                }
            }
        };
        let mut response = libc::seccomp_notif_resp { id, val, error, flags };
        // SAFETY: this request reads one `seccomp_notif_resp`.
        unsafe { libc::ioctl(listener, libc::SECCOMP_IOCTL_NOTIF_SEND, &raw mut response) };
    }
}
