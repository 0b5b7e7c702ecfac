//! Roles as Linux processes.
//!
//! The parent's side is `start`, `zygote` and `reaper`. The child's is `constructor` and `entry`,
//! and for a command `keeper`.

mod audit;
mod backtrace;
mod cgroup;
pub(crate) mod constructor;
pub(super) mod doctor;
mod entry;
mod forks;
mod keeper;
mod listener;
pub(crate) mod lockdown;
mod oom;
mod program;
mod reaper;
mod relay;
mod report;
mod side_channels;
mod start;
mod task;
mod temp_dir;
mod zygote;

pub(super) use audit::Auditor;
pub(super) use entry::{Surroundings, count_threads, flush_own_output, run_and_exit};
pub(super) use forks::Forks;
pub(super) use keeper::Invocation;
pub(super) use listener::serve_listener;
pub(super) use side_channels::SideChannels;
pub(super) use start::{exec_program, exec_role};
pub(super) use task::Task;
pub(super) use zygote::Zygote;

pub(super) use crate::sys::constructor::is_privileged;
pub(super) use crate::sys::process::was_invoked_as;
