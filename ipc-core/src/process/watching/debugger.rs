//! Whether a debugger holds a child, which must then outlive its deadlines.
//!
//! A debugger counts for as long as it is attached, and not only while the child is stopped. The child
//! runs between two steps, and a debugger that stops this process too lets both go on together, with
//! the deadline long past.

use std::time::Duration;

/// How soon to look again whether the debugger has let go. No event tells that.
pub(in crate::process) const RECHECK: Duration = Duration::from_secs(1);

/// `process` is the ID of a child that has not been reaped.
#[cfg(linux_processes)]
pub(in crate::process) fn holds(process: Option<u32>) -> bool {
    process.is_some_and(crate::process::platform::debugger::is_attached_to)
}

#[cfg(not(linux_processes))]
pub(in crate::process) fn holds(_: Option<u32>) -> bool {
    false
}
