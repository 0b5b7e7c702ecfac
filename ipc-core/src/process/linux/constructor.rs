//! Starts a child's role before `main`.

use std::env;
use std::ffi::OsString;
use std::io::{self, Write};

use super::entry;
use super::report::FAILURE_STATUS;
use crate::process::AnyRole;
use crate::process::launch::dispatch::{is_child, start};
use crate::process::registry::Registration;
use crate::sys::constructor::{LaterConstructors, is_privileged};
use crate::sys::module::Module;
use crate::sys::process::exit;

/// Set for a child that starts in a constructor: to the path of the shared library that holds its
/// roles, or to nothing for the executable. Each may have a copy of this crate.
pub(super) const MODULE_VARIABLE: &str = "IPC_CORE_ROLES_IN";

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
