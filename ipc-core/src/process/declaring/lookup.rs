//! Tells a child from the program itself, and how a child would find each role.
//!
//! A child with registered roles alone starts in a constructor, because a variable says so. Any
//! other starts in `dispatch`, because of its name.

use std::sync::atomic::{AtomicBool, Ordering};

use super::registry;
use crate::process::launching::bootstrap::RoleName;
use crate::process::launching::life;
use crate::process::{AnyRole, SpawnError, platform};
use crate::sys::AppendOnly;

/// A child's `argv[0]`. It is no secret: the child's authority is the socket on its stdin.
pub(in crate::process) const CHILD_NAME: &str = "ipc-core-role";

/// Each role that `dispatch` has listed, with how many threads were running the first time.
static DISPATCHED: AppendOnly<(&str, u64)> = AppendOnly::new();

/// This process is a child, and has begun to act as one.
static HAS_STARTED: AtomicBool = AtomicBool::new(false);

pub(in crate::process) fn has_started() -> bool {
    HAS_STARTED.load(Ordering::Relaxed)
}

/// `true` for the first caller alone. A later one is a constructor that the first is running.
pub(in crate::process) fn start() -> bool {
    !HAS_STARTED.swap(true, Ordering::Relaxed)
}

pub(crate) fn run(roles: &[&dyn AnyRole]) {
    if is_child() && start() {
        platform::exit(life::run(roles));
    }
    let threads = platform::count_threads();
    for role in roles.iter().filter(|role| threads_at_dispatch(role.name()).is_none()) {
        DISPATCHED.push((role.name(), threads));
    }
}

fn threads_at_dispatch(name: &str) -> Option<u64> {
    DISPATCHED.iter().find(|(listed, _)| *listed == name).map(|&(_, threads)| threads)
}

/// Whether a call of `dispatch` has listed a role by this name, or any role if it is a zygote's.
#[cfg(linux_backend)]
pub(in crate::process) fn has_dispatched(name: &str) -> bool {
    DISPATCHED.iter().any(|&(listed, _)| listed == name || name == "zygote")
}

pub(in crate::process) fn is_child() -> bool {
    platform::was_invoked_as(CHILD_NAME)
}

/// How a child finds `role`. It fails if executing a program would run that program's own `main`.
pub(in crate::process) fn name_of(
    role: &dyn AnyRole,
    is_other_program: bool,
) -> Result<RoleName, SpawnError> {
    let name = role.name();
    if has_started() {
        return Err(SpawnError::Nested(name));
    }
    let registered = registry::name_of(role);
    // A child that got this far missed its dispatch, and must not spawn in turn.
    if registered.is_none() && (!is_other_program || is_child()) {
        match threads_at_dispatch(name) {
            Some(1) => {}
            Some(threads) => return Err(SpawnError::ThreadsBeforeDispatch(threads)),
            None => return Err(SpawnError::NotDispatched(name)),
        }
    }
    Ok(RoleName { name: name.to_owned(), registered })
}

/// Finds, in a child, the role that its parent named.
pub(in crate::process) fn find<'a>(
    dispatched: &[&'a dyn AnyRole],
    RoleName { name, registered }: &RoleName,
) -> Result<&'a dyn AnyRole, String> {
    let found = registered.as_ref().filter(|_| !platform::is_privileged()).and_then(registry::find);
    let listed = || dispatched.iter().copied().find(|role| role.name() == name);
    found.or_else(listed).ok_or_else(|| match registered {
        Some(_) => format!("the executable does not register the role `{name}` with these types"),
        None => format!(
            "the executable does not list the role `{name}` in its first call of \
             `ipc_core::dispatch`; a library crate should use `ipc_core::register!`"
        ),
    })
}
