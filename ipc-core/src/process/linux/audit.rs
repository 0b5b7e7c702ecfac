//! Audit mode: lists the calls that a policy would block, and lets them run.

use std::io::{self, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;
use std::thread;

use nix::errno::Errno;
use nix::libc;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use parking_lot::Mutex;

use super::report;
use crate::sandbox::{Syscall, remedy};
use crate::sys::seccomp::pass_one;

/// Starts a thread that serves `listener` until the child is gone.
pub(in crate::process) fn listen(
    role: &'static str,
    listener: OwnedFd,
    seen: Arc<Mutex<Vec<Syscall>>>,
) -> io::Result<()> {
    let observe = move |number, arguments| {
        let Some(syscall) =
            report::syscall(number).filter(|_| !is_served_anyway(number, arguments))
        else {
            return;
        };
        let mut seen = seen.lock();
        if !seen.contains(&syscall) {
            seen.push(syscall);
            // A full stderr must not hold up whoever asks for the list.
            drop(seen);
            let _ = writeln!(
                io::stderr(),
                "audit: `{role}` needs {syscall} ({number}); see {}",
                remedy(syscall)
            );
        }
    };
    thread::Builder::new().name("audit".into()).spawn(move || {
        loop {
            let mut watched = [PollFd::new(listener.as_fd(), PollFlags::POLLIN)];
            let served =
                poll(&mut watched, PollTimeout::NONE).and_then(|_| match watched[0].all() {
                    Some(true) => pass_one(listener.as_fd(), &observe),
                    _ => Err(Errno::EPIPE),
                });
            // ENOENT is a call that a signal interrupted.
            if !matches!(served, Ok(()) | Err(Errno::EINTR | Errno::ENOENT)) {
                return;
            }
        }
    })?;
    Ok(())
}

/// A confined child's SIGSYS handler serves `File::metadata` and blocks signals, under any policy.
fn is_served_anyway(number: i32, arguments: [u64; 6]) -> bool {
    let flags = match libc::c_long::from(number) {
        libc::SYS_newfstatat => arguments[3],
        libc::SYS_statx => arguments[2],
        libc::SYS_rt_sigprocmask => return true,
        _ => return false,
    };
    flags as i32 & libc::AT_EMPTY_PATH != 0
}
