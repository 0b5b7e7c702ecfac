//! Roles as processes on macOS and Windows, each behind a bridge.
//!
//! The parent's side is `prepare`, `watch`, `budget` and `output`. The child's is `confine`.

mod budget;
mod confine;
pub(super) mod doctor;
mod output;
mod prepare;
mod watch;

use std::ffi::OsString;

pub(super) use confine::{
    Frames, PANIC_STATUS, Surroundings, Task, count_threads, is_for_registered_role,
    report_failure, report_panic, run, was_invoked_as,
};
pub(super) use prepare::{exec_role, take_over};
pub(super) use watch::SideChannels;

use crate::sandbox::{Layer, Layers, LockdownError};
pub(super) use crate::sys::os::{exit, is_privileged};

/// Seatbelt cannot be entered twice, and Windows confines a process only as it starts.
pub(super) fn lock_down(
    _writable: Vec<OsString>,
    check: impl FnOnce(&Layers) -> Result<(), LockdownError>,
) -> Result<Layers, LockdownError> {
    let mut layers = Layers::default();
    layers.record(Layer::Lockdown, Err("only Linux can confine a process that spawns roles"));
    check(&layers).map(|()| layers)
}
