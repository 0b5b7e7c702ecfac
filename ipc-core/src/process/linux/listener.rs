//! Answers the system calls that a child's filter leaves to its parent: all that audit mode looks at,
//! and all that a program's policy does not allow.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::thread;

use nix::errno::Errno;
use nix::libc;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

use super::Auditor;
use crate::process::spawner::Confinement;
use crate::process::{Child, Exit};
use crate::sandbox::Syscall;
use crate::sandbox::linux::{Attempt, Inspect, Subject};
use crate::sys::seccomp::{Notification, Response, receive, respond};
use crate::sys::{emulate, syscall_numbered};

/// Serves a new child's seccomp listener on a thread, until the child is gone. It does nothing
/// unless the child is audited or is a program.
pub(in crate::process) fn serve_listener(
    child: &mut Child,
    listener: OwnedFd,
    confinement: Confinement,
) -> io::Result<()> {
    let Some(side) = child.side.clone() else { return Ok(()) };
    let Some(terms) = &side.terms else { return Ok(()) };
    let is_program = terms.subject == Subject::Program;
    side.keeps_a_program.store(is_program, Ordering::Relaxed);
    if confinement == Confinement::Audit {
        let (auditor, log) = Auditor::new(side.role, terms);
        child.audit = Some(Arc::new(auditor));
        return spawn(move || {
            serve(&listener, |call| Some(log.observe(call)));
            log.print_policy();
        });
    }
    if !is_program {
        return Ok(());
    }
    let (judge, liveness) = (terms.judge(), child.liveness().clone());
    spawn(move || {
        serve(&listener, |call| {
            let attempt = call.attempt();
            if attempt.as_ref().is_some_and(|attempt| judge.emulates(attempt.call)) {
                return Some(call.emulate());
            }
            // The call gets no answer, and so waits for the kill.
            let first = attempt.map(|attempt| side.blocked.get_or_init(|| attempt).call);
            liveness.kill(Exit::Blocked(first));
            None
        });
    })
}

fn spawn(work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    thread::Builder::new().name("system calls".into()).spawn(work).map(drop)
}

fn serve(listener: &OwnedFd, answer: impl Fn(&Suspended) -> Option<Response>) {
    let serve_one = || {
        let mut watched = [PollFd::new(listener.as_fd(), PollFlags::POLLIN)];
        poll(&mut watched, PollTimeout::NONE)?;
        if watched[0].all() != Some(true) {
            return Err(Errno::EPIPE);
        }
        let call = Suspended(receive(listener.as_fd())?);
        answer(&call).map_or(Ok(()), |response| respond(listener.as_fd(), &call.0, response))
    };
    // ENOENT is a call that a signal interrupted.
    while matches!(serve_one(), Ok(()) | Err(Errno::EINTR | Errno::ENOENT)) {}
}

/// A child's thread that is suspended in a system call. The child's other threads may change the
/// memory that is read here, so nothing that is read may decide what the kernel does for it.
pub(super) struct Suspended(Notification);

impl Suspended {
    fn file(&self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.0.thread).into()
    }

    /// `None` for a call that this library does not know.
    pub(super) fn attempt(&self) -> Option<Attempt> {
        Some(Attempt::new(syscall_numbered(self.0.number)?, self.0.arguments, self))
    }

    /// Answers `bind` or `fchmod` as a role's SIGSYS handler does. Neither call runs.
    pub(super) fn emulate(&self) -> Response {
        let [descriptor, argument, length, ..] = self.0.arguments;
        let (is_harmless, errno) = if self.0.number == Syscall::bind.id() {
            let address = self.bytes_at(argument);
            (
                address.get(..length as u32 as usize).is_some_and(emulate::is_any_address),
                Errno::EACCES,
            )
        } else {
            let file = self.file(&format!("fd/{}", descriptor as i32)).metadata().ok();
            (
                file.is_some_and(|file| emulate::is_as_good_as(file.mode(), argument as u32)),
                Errno::EPERM,
            )
        };
        Response::Return(if is_harmless { Ok(()) } else { Err(errno) })
    }
}

impl Inspect for Suspended {
    fn bytes_at(&self, address: u64) -> Vec<u8> {
        let mut bytes = vec![0; libc::PATH_MAX as usize];
        let read =
            File::open(self.file("mem")).and_then(|memory| memory.read_at(&mut bytes, address));
        bytes.truncate(read.unwrap_or(0));
        bytes
    }

    fn path_of(&self, descriptor: i32) -> Option<PathBuf> {
        let link = if descriptor == libc::AT_FDCWD { "cwd" } else { &format!("fd/{descriptor}") };
        self.file(link).read_link().ok().filter(|path| path.is_absolute() && path.exists())
    }
}
