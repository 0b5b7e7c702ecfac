//! Namespaces and the empty root. Each may be unavailable, and then says why.

use std::io;

use nix::errno::Errno;
use nix::sched::{CloneFlags, unshare};
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::{chdir, chroot};

use crate::sys::process::SingleThreaded;

/// No ID is mapped into it, so the process has no identity there to gain privileges with.
pub(super) fn enter_user_namespace() -> Result<(), String> {
    // Two steps, because Ubuntu grants the namespace and then withholds its capabilities.
    unshare(CloneFlags::CLONE_NEWUSER)
        .and_then(|()| unshare(CloneFlags::CLONE_NEWIPC | CloneFlags::CLONE_NEWUTS))
        .map_err(|errno| {
            format!(
                "unshare failed ({}); a container's seccomp profile, an AppArmor rule or the sysctl \
                 user.max_user_namespaces forbids it",
                errno.desc()
            )
        })
}

pub(super) fn leave_network() -> Result<(), String> {
    unshare(CloneFlags::CLONE_NEWNET)
        .map_err(|errno| needs_user_namespace("unshare", &errno.into()))
}

/// Makes the root a directory that is empty, and in which nothing can ever be created.
///
/// A helper that shares this process's root moves it into the helper's own `/proc` entry, and exits.
pub(super) fn empty_root(alone: &SingleThreaded) -> Result<(), String> {
    in_helper(alone, CloneFlags::CLONE_FS, || chroot("/proc/self/fdinfo").and_then(|()| chdir("/")))
        .map_err(|error| needs_user_namespace("chroot", &error))
}

pub(super) fn try_pid_namespace(alone: &SingleThreaded) -> Result<(), String> {
    in_helper(alone, CloneFlags::CLONE_NEWPID, || Ok(()))
        .map_err(|error| needs_user_namespace("clone", &error))
}

fn in_helper(
    alone: &SingleThreaded,
    flags: CloneFlags,
    act: fn() -> nix::Result<()>,
) -> io::Result<()> {
    let ((), helper) = alone.fork(flags, (), |()| act().map_or_else(|errno| errno as i32, |()| 0));
    match waitpid(helper?, None)? {
        WaitStatus::Exited(_, 0) => Ok(()),
        WaitStatus::Exited(_, errno) => Err(Errno::from_raw(errno).into()),
        other => Err(io::Error::other(format!("{other:?}"))),
    }
}

fn needs_user_namespace(call: &str, error: &io::Error) -> String {
    format!("{call} failed ({error}); it needs a user namespace")
}
