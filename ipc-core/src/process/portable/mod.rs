//! Roles as processes on macOS and Windows, each behind a bridge.
//!
//! The parent's side is `prepare`, `watch` and `output`. The child's is `confine`.

mod confine;
pub(super) mod doctor;
mod output;
mod prepare;
mod processor_time;
mod watch;

pub(super) use confine::{
    Frames, PANIC_STATUS, Surroundings, Task, count_threads, is_for_registered_role,
    report_failure, report_panic, run, was_invoked_as,
};
pub(super) use prepare::{exec_role, take_over};
pub(super) use watch::SideChannels;

pub(super) use crate::sys::os::{exit, is_privileged};
