//! Starts a child's role before `main`.

use std::env;

use super::entry;
use crate::process::AnyRole;
use crate::process::launch::child::refuse;
use crate::process::launch::dispatch::{is_child, start};
use crate::process::registry::Registration;
use crate::sys::constructor::LaterConstructors;
use crate::sys::os;

/// The argument of a child whose role is registered. Any other waits for `dispatch`.
pub(super) const REGISTERED: &str = "--registered";
pub(super) const DISPATCHED: &str = "--dispatched";

/// The constructor of a registered role.
pub fn register(registration: &'static Registration, later: LaterConstructors<'_>) {
    registration.add();
    let is_wanted = is_child() && env::args_os().nth(1).is_some_and(|entry| entry == REGISTERED);
    // A dynamic library can have its own copy of this crate, with other roles.
    if is_wanted && os::image::is_in_executable() && start() {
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

fn run_before_main(roles: &[&dyn AnyRole], later: LaterConstructors<'_>) -> ! {
    // Anyone can start a setuid program with that argument, and would then give it orders.
    if os::is_privileged() && roles.is_empty() {
        os::exit(refuse("a setuid program runs no registered role"));
    }
    later.finish(|has_found_them| match has_found_them {
        true => entry::run(roles),
        false => refuse("the program's other constructors cannot be found"),
    })
}
