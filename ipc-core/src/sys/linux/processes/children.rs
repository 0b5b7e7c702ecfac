//! Signalling children and learning how they ended.

use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::time::Duration;
use std::{io, mem, ptr};

use nix::errno::Errno;
use nix::libc;
use nix::sys::signal::{self, Signal};
use nix::sys::wait::{Id, WaitPidFlag, WaitStatus, waitid};
use nix::unistd::Pid;

pub(crate) fn are_ignored() -> bool {
    super::crash::handler_of(libc::SIGCHLD) == Ok(libc::SIG_IGN)
}

/// A handle on a child that has just been started. If there can be none, the child is killed and
/// reaped, since nothing else could do that later.
pub(crate) fn take_charge_of(child: Pid) -> io::Result<OwnedFd> {
    pidfd_open(child).inspect_err(|_| {
        // Only the ID of a child that has not been reaped is sure to mean that child.
        let flags = WaitPidFlag::WEXITED | WaitPidFlag::WNOHANG | WaitPidFlag::WNOWAIT;
        if waitid(Id::Pid(child), flags).is_ok() {
            let _ = signal::kill(child, Signal::SIGKILL);
            reap(child, true);
        }
    })
}

pub(crate) fn pidfd_open(pid: Pid) -> io::Result<OwnedFd> {
    // SAFETY: the call takes only integers.
    let opened = Errno::result(unsafe { libc::syscall(libc::SYS_pidfd_open, pid.as_raw(), 0) });
    let number = opened.map_err(|errno| match errno {
        Errno::ENOSYS | Errno::EPERM => io::Error::new(
            io::ErrorKind::Unsupported,
            format!(
                "this host refuses `pidfd_open` ({errno}), without which a child cannot be \
                 watched; it needs Linux 5.4, and gVisor and some seccomp profiles lack it"
            ),
        ),
        other => other.into(),
    })?;
    // SAFETY: the descriptor is new, so nothing else owns it.
    Ok(unsafe { OwnedFd::from_raw_fd(number as RawFd) })
}

/// Does nothing to a process that has already ended.
pub(crate) fn kill(pidfd: BorrowedFd<'_>, signal: Signal) {
    // SAFETY: the call accepts a null `siginfo_t`.
    unsafe {
        libc::syscall(
            libc::SYS_pidfd_send_signal,
            pidfd.as_raw_fd(),
            signal as libc::c_int,
            ptr::null::<libc::siginfo_t>(),
            0,
        )
    };
}

/// Lets a child go on if a signal has stopped it.
pub(crate) fn resume(pidfd: BorrowedFd<'_>) {
    let flags = WaitPidFlag::WSTOPPED | WaitPidFlag::WNOHANG | WaitPidFlag::WNOWAIT;
    if matches!(waitid(Id::PIDFd(pidfd), flags), Ok(WaitStatus::Stopped(..))) {
        kill(pidfd, Signal::SIGCONT);
    }
}

/// How a process ended, by the kernel's account.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Status {
    Exited(i32),
    Signalled(i32),
}

/// What a reaped child used, with the children that it had reaped.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Totals {
    pub processor_time: Duration,
    /// In bytes. After an exec, it is at least the peak of the process that started the child.
    pub peak_memory: u64,
}

/// Reaps a child if it has ended. It fails unless `pidfd` is a child of this process that nobody has
/// reaped.
pub(crate) fn status(pidfd: BorrowedFd<'_>) -> io::Result<Option<(Status, Totals)>> {
    let options = libc::WEXITED | libc::WNOHANG;
    // SAFETY: both structures are valid as zeroes, and `waitid` fills in the fields read here or, if
    // the child still runs, leaves the pid at zero. Only the raw call takes the second structure.
    let (pid, code, number, used) = unsafe {
        let (mut info, mut used): (libc::siginfo_t, libc::rusage) = mem::zeroed();
        Errno::result(libc::syscall(
            libc::SYS_waitid,
            libc::P_PIDFD,
            pidfd.as_raw_fd(),
            &raw mut info,
            options,
            &raw mut used,
        ))?;
        (info.si_pid(), info.si_code, info.si_status(), used)
    };
    let how = if code == libc::CLD_EXITED { Status::Exited } else { Status::Signalled };
    let time = |it: libc::timeval| Duration::new(it.tv_sec as u64, it.tv_usec as u32 * 1000);
    let totals = Totals {
        processor_time: time(used.ru_utime) + time(used.ru_stime),
        peak_memory: (used.ru_maxrss as u64) << 10,
    };
    Ok((pid != 0).then(|| (how(number), totals)))
}

impl Status {
    fn of_wait(status: libc::c_int) -> Self {
        if libc::WIFEXITED(status) {
            Self::Exited(libc::WEXITSTATUS(status))
        } else {
            Self::Signalled(libc::WTERMSIG(status))
        }
    }
}

/// The status of a process that something else reaps, which Linux keeps from 6.15 on.
///
/// `None` means that it has not been reaped quite yet.
pub(crate) fn status_of_reaped(pidfd: BorrowedFd<'_>) -> io::Result<Option<Status>> {
    // SAFETY: the structure is integers alone, and the request is for one of its size.
    let info = unsafe {
        let mut info: libc::pidfd_info = mem::zeroed();
        info.mask = libc::PIDFD_INFO_EXIT.into();
        Errno::result(libc::ioctl(pidfd.as_raw_fd(), libc::PIDFD_GET_INFO, &raw mut info))?;
        info
    };
    Ok((info.mask & u64::from(libc::PIDFD_INFO_EXIT) != 0).then(|| Status::of_wait(info.exit_code)))
}

/// Reaps one child, chosen as by `waitpid`. Unlike nix's `waitpid`, it can report a death by a
/// real-time signal.
pub(crate) fn reap(which: Pid, may_block: bool) -> Option<(Pid, Status)> {
    let (mut status, options) = (0, if may_block { 0 } else { libc::WNOHANG });
    // SAFETY: the call writes one integer.
    let pid = unsafe { libc::waitpid(which.as_raw(), &raw mut status, options) };
    (pid > 0).then(|| (Pid::from_raw(pid), Status::of_wait(status)))
}
