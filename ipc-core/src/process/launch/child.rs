//! What a new child does in the same way on every platform.

use std::io::{self, Write};
use std::panic::{AssertUnwindSafe, PanicHookInfo, catch_unwind};

use crate::process::role::panic_message;
use crate::process::{AnyRole, EncodedValue};

/// The status of a role that returned an error.
pub(in crate::process) const FAILURE_STATUS: i32 = 1;

pub(in crate::process) fn warm_up(role: &dyn AnyRole, value: &EncodedValue) -> Result<(), String> {
    catch_unwind(AssertUnwindSafe(|| role.run_warm_up(value))).map_err(|panic| {
        format!("the warm-up of `{}` panicked: {}", role.name(), panic_message(&*panic))
    })?
}

pub(in crate::process) fn describe_panic(panic: &PanicHookInfo<'_>) -> String {
    let message = panic.payload_as_str().unwrap_or("a panic without a message");
    panic.location().map_or_else(|| message.to_owned(), |place| format!("{message} (at {place})"))
}

/// For a process that has a child's name, but no link to a parent. It gives the status to exit with.
pub(in crate::process) fn refuse_to_start(error: &io::Error) -> i32 {
    let _ =
        writeln!(io::stderr(), "this process can only be started by its parent program: {error}");
    FAILURE_STATUS
}

/// For a program that cannot run its roles before `main`. It gives the status to exit with.
pub(in crate::process) fn refuse(reason: &str) -> i32 {
    let _ = writeln!(io::stderr(), "{reason}; name another program with `Spawner::executable`");
    FAILURE_STATUS
}
