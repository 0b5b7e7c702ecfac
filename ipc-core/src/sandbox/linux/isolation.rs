//! Namespaces and the empty root. A host may withhold each, and the layer is then missing.
//!
//! Running out of processes, memory or descriptors is different. It is temporary, so it fails the
//! spawn rather than leave one child with a weaker sandbox.

use std::{fs, io};

use nix::errno::Errno;
use nix::sched::{CloneFlags, unshare};
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::{chdir, chroot};

use crate::sys::namespace::Identity;
use crate::sys::process::SingleThreaded;

/// The inner error is why the layer is missing. The outer one is a shortage of resources.
type Outcome = io::Result<Result<(), String>>;

const FORBIDDEN: &str = "a container's seccomp profile, an AppArmor rule or the sysctl user.max_user_namespaces forbids it";

/// Tells why a child could not start in namespaces of its own.
pub(crate) fn explain_refusal(error: io::Error) -> io::Result<String> {
    outcome_of("unshare", Err(error), FORBIDDEN).map(|outcome| outcome.err().unwrap_or_default())
}

/// Enters namespaces in which this process has its own IDs, and can mount. A helper tries first,
/// since a process that gets halfway has lost its IDs.
pub(super) fn enter_mapped(alone: &SingleThreaded, identity: &Identity) -> Outcome {
    let enter = || identity.enter_read_only().and_then(|()| complete_mapped(identity));
    let tried = outcome_of("unshare", in_helper(alone, CloneFlags::empty(), enter), FORBIDDEN)?;
    if tried.is_ok() {
        enter()?;
    }
    Ok(tried)
}

/// Does what is left for a process that has entered those namespaces.
pub(super) fn complete_mapped(identity: &Identity) -> nix::Result<()> {
    if fs::read("/proc/self/uid_map").is_ok_and(|map| map.is_empty()) {
        identity.map()?;
    }
    unshare(CloneFlags::CLONE_NEWIPC | CloneFlags::CLONE_NEWUTS)
}

/// No user or group ID is mapped into the namespace, so the process has no identity there to gain
/// privileges with.
pub(super) fn enter_user_namespace() -> Outcome {
    // Two steps, because Ubuntu grants the namespace and then withholds its capabilities.
    let entered = unshare(CloneFlags::CLONE_NEWUSER)
        .and_then(|()| unshare(CloneFlags::CLONE_NEWIPC | CloneFlags::CLONE_NEWUTS));
    outcome_of("unshare", entered.map_err(Into::into), FORBIDDEN)
}

pub(super) const NEEDS_USER_NAMESPACE: &str = "it needs a user namespace";

/// Makes a namespace inside the user namespace. One for process IDs holds only later children.
pub(super) fn add_namespace(kind: CloneFlags) -> Outcome {
    outcome_of("unshare", unshare(kind).map_err(Into::into), NEEDS_USER_NAMESPACE)
}

/// Makes the root a directory that is empty, and in which nothing can ever be created.
///
/// A helper process that shares this process's root (`CLONE_FS`) calls `chroot` on its own
/// `/proc/self/fdinfo`, and exits. That directory is then empty for good.
pub(super) fn empty_root(alone: &SingleThreaded) -> Outcome {
    let enter = || chroot("/proc/self/fdinfo").and_then(|()| chdir("/"));
    outcome_of("chroot", in_helper(alone, CloneFlags::CLONE_FS, enter), NEEDS_USER_NAMESPACE)
}

pub(super) fn try_pid_namespace(alone: &SingleThreaded) -> Outcome {
    outcome_of("clone", in_helper(alone, CloneFlags::CLONE_NEWPID, || Ok(())), NEEDS_USER_NAMESPACE)
}

pub(super) fn in_helper(
    alone: &SingleThreaded,
    flags: CloneFlags,
    act: impl FnOnce() -> nix::Result<()>,
) -> io::Result<()> {
    let helper = alone.fork(flags, || act().map_or_else(|errno| errno as i32, |()| 0))?;
    match waitpid(helper, None)? {
        WaitStatus::Exited(_, 0) => Ok(()),
        WaitStatus::Exited(_, errno) => Err(Errno::from_raw(errno).into()),
        other => Err(io::Error::other(format!("{other:?}"))),
    }
}

/// Tells a missing layer from a shortage. `cause` is the likely reason for a host to refuse `call`.
fn outcome_of(call: &str, result: io::Result<()>, cause: &str) -> Outcome {
    let Err(error) = result else { return Ok(Ok(())) };
    let shortage = match error.raw_os_error().map(Errno::from_raw) {
        Some(Errno::EAGAIN) => "this user has too many processes; see `ulimit -u` and `pids.max`",
        Some(Errno::ENOMEM) => "the host is short of memory",
        Some(Errno::EMFILE | Errno::ENFILE) => "too many files are open",
        _ => return Ok(Err(format!("{call} failed ({error}); {cause}"))),
    };
    Err(io::Error::new(error.kind(), format!("the sandbox cannot be set up ({error}): {shortage}")))
}
