//! Roles as Linux processes.
//!
//! The parent's side is `start`, `zygote` and `reaper`. The child's is `constructor` and `entry`.

mod audit;
mod backtrace;
mod cgroup;
pub(crate) mod constructor;
pub mod doctor;
mod entry;
pub(crate) mod lockdown;
mod oom;
mod output;
mod program;
mod reaper;
mod relay;
mod report;
mod start;
mod zygote;

pub(super) use audit::listen as listen_to_audit;
pub(super) use entry::{Surroundings, count_threads, flush_own_output, run_and_exit};
pub(super) use output::Output;
pub(super) use start::exec_role;
pub(super) use zygote::Zygote;

pub(super) use crate::sys::constructor::is_privileged;
