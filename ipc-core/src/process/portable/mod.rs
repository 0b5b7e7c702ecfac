//! Roles as processes on macOS and Windows, each behind a bridge.
//!
//! The parent's side is `prepare`, `watch` and `output`. The child's is `confine`.

mod absent;
mod confine;
pub(super) mod doctor;
mod output;
mod prepare;
mod processor_time;
mod watch;

pub(super) use absent::{Auditor, Forks, Zygote, count_threads, take_over};
pub(super) use confine::{
    PANIC_STATUS, Surroundings, Task, is_for_registered_role, report_failure, report_panic, run,
    was_invoked_as,
};
pub(super) use prepare::exec_role;
pub(super) use watch::SideChannels;

pub(super) use crate::sys::os::{exit, is_privileged};
