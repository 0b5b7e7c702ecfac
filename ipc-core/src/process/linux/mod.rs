//! Roles as Linux processes.
//!
//! The parent's side is `launch`, `zygote` and `keeper`. The child's is `dispatch` and `entry`.
//! They talk through the protocols in `bootstrap`.

mod audit;
pub(crate) mod backtrace;
mod bootstrap;
mod cgroup;
pub(crate) mod dispatch;
mod entry;
mod keeper;
mod launch;
pub(crate) mod oom;
mod output;
mod program;
mod relay;
mod zygote;

pub(super) use entry::flush_own_output;
pub(super) use launch::exec_role;
pub(super) use output::Output;
pub(super) use zygote::Zygote;
