//! Tells a child from the program itself, and remembers which roles a child could run.

use std::ffi::OsStr;

use parking_lot::Mutex;

use crate::process::{AnyRole, SpawnError};
use crate::sandbox::Policy;
use crate::sys::process::Alone;

/// A child's `argv[0]`. It is no secret: the child's authority is the socket on its stdin.
pub(super) const CHILD_NAME: &str = "ipc-core-role";

struct Dispatched {
    name: &'static str,
    policy: fn() -> Policy,
    threads: u64,
}

static DISPATCHED: Mutex<Vec<Dispatched>> = Mutex::new(Vec::new());

pub(crate) fn run(roles: &[&dyn AnyRole]) {
    if is_child() {
        super::entry::run(roles);
    }
    let threads = Alone::check().ok().and_then(Result::err).unwrap_or(1);
    DISPATCHED.lock().extend(roles.iter().map(|role| Dispatched {
        name: role.name(),
        policy: role.declared_policy(),
        threads,
    }));
}

fn is_child() -> bool {
    std::env::args_os().next().as_deref() == Some(OsStr::new(CHILD_NAME))
}

/// Fails unless executing a program would run `role`, rather than that program's own `main`.
pub(super) fn check(role: &'static str, is_other_program: bool) -> Result<(), SpawnError> {
    // A child that got this far missed its dispatch, and must not spawn in turn.
    if is_other_program && !is_child() {
        return Ok(());
    }
    match DISPATCHED.lock().iter().find(|dispatched| dispatched.name == role) {
        Some(Dispatched { threads: 1, .. }) => Ok(()),
        Some(dispatched) => Err(SpawnError::ThreadsBeforeDispatch(dispatched.threads)),
        None => Err(SpawnError::NotDispatched(role)),
    }
}

pub(crate) fn policies() -> impl Iterator<Item = Policy> {
    let policies: Vec<_> = DISPATCHED.lock().iter().map(|dispatched| dispatched.policy).collect();
    policies.into_iter().map(|policy| policy())
}
