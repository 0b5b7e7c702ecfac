//! Tells before `main` what this process was started as, and runs it if that is a program's keeper.

use std::sync::atomic::{AtomicBool, Ordering};
use std::{env, io, ptr};

use nix::sys::signal::Signal;

use crate::process::declaring::lookup::start;
use crate::process::declaring::registry::Registration;
use crate::process::launching::life::{self, refuse};
use crate::sys::module::Module;
use crate::sys::process::{exit, is_privileged};
use crate::sys::{children, crash};

/// Set for a child that starts in a constructor: to the path of the shared library that is the last
/// to register roles, or to nothing for the executable. Libraries and the executable may share one
/// copy of this crate, or each have its own.
pub(super) const MODULE_VARIABLE: &str = "IPC_CORE_ROLES_IN";

/// The same for the keeper of a program, and the module that holds this crate.
pub(super) const KEEPER_VARIABLE: &str = "IPC_CORE_KEEPER_IN";

/// Whether whoever started this program left SIGCHLD ignored.
static INHERITS_IGNORED_CHILDREN: AtomicBool = AtomicBool::new(false);

/// This library's own constructor. It has the earliest priority that is not reserved for the C
/// library.
#[expect(unsafe_code, reason = "the macro names a section")]
mod own {
    crate::__before_main!(on linux in ".init_array.00101", |_later| super::start_up());
}

fn start_up() {
    INHERITS_IGNORED_CHILDREN.store(children::are_ignored(), Ordering::Relaxed);
    // A keeper runs none of the program's code, so it needs none of the other constructors.
    if is_named_in(KEEPER_VARIABLE, Module::own) && start() {
        exit(if is_privileged() {
            refuse("a setuid or setcap program runs no command")
        } else {
            life::run(&[])
        });
    }
}

/// Restores the default action for SIGCHLD if it was inherited as ignored, since the kernel then
/// discards exit statuses. If this program ignored it by its own choice, it stays ignored.
pub(super) fn heed_children() -> io::Result<()> {
    if INHERITS_IGNORED_CHILDREN.swap(false, Ordering::Relaxed) && children::are_ignored() {
        crash::restore_default(Signal::SIGCHLD)?;
    }
    Ok(())
}

pub(in crate::process) fn is_for_registered_role(registration: &Registration) -> bool {
    is_named_in(MODULE_VARIABLE, || Module::containing(ptr::from_ref(registration).addr()))
}

fn is_named_in(variable: &str, module: impl FnOnce() -> Option<Module>) -> bool {
    env::var_os(variable)
        .is_some_and(|path| module().is_some_and(|it| it.library.unwrap_or_default() == path))
}
