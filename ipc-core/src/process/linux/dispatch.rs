//! Tells a child from the program itself, and how a child would find each role.
//!
//! A child with registered roles alone starts in a constructor, because a variable says so. Any
//! other starts in `dispatch`, because of its name.

use std::env;
use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

use super::bootstrap::RoleName;
use super::entry;
use crate::process::registry::{self, Registration};
use crate::process::{AnyRole, SpawnError};
use crate::sandbox::Policy;
use crate::sandbox::linux::report::FAILURE_STATUS;
use crate::sys::constructor::{LaterConstructors, is_privileged};
use crate::sys::module::Module;
use crate::sys::process::{Alone, exit};

/// A child's `argv[0]`. It is no secret: the child's authority is the socket on its stdin.
pub(super) const CHILD_NAME: &str = "ipc-core-role";

/// Set for a child that starts in a constructor: to the path of the shared library that holds its
/// roles, or to nothing for the executable. Each may have a copy of this crate.
pub(super) const MODULE_VARIABLE: &str = "IPC_CORE_ROLES_IN";

struct Dispatched {
    name: &'static str,
    policy: fn() -> Policy,
    threads: u64,
}

static DISPATCHED: Mutex<Vec<Dispatched>> = Mutex::new(Vec::new());

/// This process is a child, and has begun to act as one.
static HAS_STARTED: AtomicBool = AtomicBool::new(false);

pub(super) fn has_started() -> bool {
    HAS_STARTED.load(Ordering::Relaxed)
}

/// `true` for the first caller alone. A later one is a constructor that the first is running.
fn start() -> bool {
    !HAS_STARTED.swap(true, Ordering::Relaxed)
}

pub(crate) fn run(roles: &[&dyn AnyRole]) {
    if is_child() && start() {
        exit(entry::run(roles));
    }
    let threads = Alone::check().ok().and_then(Result::err).unwrap_or(1);
    DISPATCHED.lock().extend(roles.iter().map(|role| Dispatched {
        name: role.name(),
        policy: role.declared_policy(),
        threads,
    }));
}

/// The constructor of a registered role.
pub fn register(registration: &'static Registration, later: LaterConstructors<'_>) {
    registration.add();
    if env::var_os(MODULE_VARIABLE).is_some_and(is_own_module) && start() {
        run_before_main(&[], later);
    }
}

/// The constructor of `test_roles!`.
pub fn dispatch_before_main(roles: &[&dyn AnyRole], later: LaterConstructors<'_>) {
    if is_child() && start() {
        run_before_main(roles, later);
    }
    crate::dispatch(roles);
}

fn is_own_module(path: OsString) -> bool {
    Module::own().is_some_and(|module| module.library.unwrap_or_default() == path)
}

fn run_before_main(roles: &[&dyn AnyRole], later: LaterConstructors<'_>) -> ! {
    let refuse = |reason| {
        let _ = writeln!(io::stderr(), "{reason}; run its roles with `Spawner::executable`");
        FAILURE_STATUS
    };
    // Anyone can start a setuid program with that variable, and would then give it orders.
    if is_privileged() && roles.is_empty() {
        exit(refuse("a setuid or setcap program runs no registered role"));
    }
    later.finish(|has_found_them| match has_found_them {
        true => entry::run(roles),
        false => refuse("the program's other constructors cannot be found"),
    })
}

fn is_child() -> bool {
    env::args_os().next().as_deref() == Some(OsStr::new(CHILD_NAME))
}

/// How a child finds `role`. It fails if executing a program would run that program's own `main`.
pub(super) fn name_of(role: &dyn AnyRole, is_other_program: bool) -> Result<RoleName, SpawnError> {
    let name = role.name();
    if has_started() {
        return Err(SpawnError::Nested(name));
    }
    let registered = registry::name_of(role);
    // A child that got this far missed its dispatch, and must not spawn in turn.
    if registered.is_none() && (!is_other_program || is_child()) {
        match DISPATCHED.lock().iter().find(|dispatched| dispatched.name == name) {
            Some(Dispatched { threads: 1, .. }) => {}
            Some(dispatched) => return Err(SpawnError::ThreadsBeforeDispatch(dispatched.threads)),
            None => return Err(SpawnError::NotDispatched(name)),
        }
    }
    Ok(RoleName { name: name.to_owned(), registered })
}

/// Finds, in a child, the role that its parent named.
pub(super) fn find<'a>(
    dispatched: &[&'a dyn AnyRole],
    RoleName { name, registered }: &RoleName,
) -> Result<&'a dyn AnyRole, String> {
    let found = registered.as_ref().filter(|_| !is_privileged()).and_then(registry::find);
    let listed = || dispatched.iter().copied().find(|role| role.name() == name);
    found.or_else(listed).ok_or_else(|| match registered {
        Some(_) => format!("the executable does not register the role `{name}` with these types"),
        None => format!(
            "the executable does not list the role `{name}` in its first call of \
             `ipc_core::dispatch`; a library crate should use `ipc_core::register!`"
        ),
    })
}

/// The policies of all the roles that this program could spawn.
pub(crate) fn policies() -> impl Iterator<Item = Policy> {
    let mut policies: Vec<_> = DISPATCHED.lock().iter().map(|role| role.policy).collect();
    policies.extend(registry::all().map(|registration| registration.role.declared_policy()));
    policies.into_iter().map(|policy| policy())
}
