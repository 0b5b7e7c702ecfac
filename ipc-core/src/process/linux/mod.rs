//! Roles as Linux processes.
//!
//! The parent's side is `prepare`, `zygote`, `reaper` and `warden`. The child's is `confine`,
//! for a zygote `fork_server`, and for a command `keeper`.

mod audit;
mod backtrace;
mod before_main;
mod caller;
mod cgroup;
mod confine;
mod connections;
mod creation;
pub(super) mod debugger;
pub(super) mod doctor;
mod fork_requests;
mod fork_server;
mod forks;
mod keeper;
mod launcher;
mod lockdown;
mod oom;
mod prepare;
mod program;
mod reaper;
mod relay;
mod report;
mod side_channels;
mod task;
mod temp_dir;
mod warden;
mod zygote;

pub(super) use audit::Auditor;
pub(super) use backtrace::Frames;
pub(super) use before_main::is_for_registered_role;
pub(super) use confine::{Surroundings, count_threads, run};
pub(super) use forks::Forks;
pub(super) use keeper::{Invocation, account};
pub(super) use lockdown::lock_down;
pub(super) use prepare::{exec_program, exec_role, take_over};
pub(super) use report::{report_failure, report_panic};
pub(super) use side_channels::SideChannels;
pub(super) use task::Task;
pub(super) use zygote::Zygote;

pub(super) use crate::sys::process::is_privileged;
pub(super) use crate::sys::process::{PANIC_STATUS, exit, was_invoked_as};
