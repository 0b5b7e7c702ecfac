//! Roles as Linux processes.
//!
//! The parent's side is `launch`, `zygote` and `keeper`. The child's is `dispatch` and `entry`.
//! They talk through the protocols in `bootstrap`.

mod audit;
mod bootstrap;
mod cgroup;
pub(crate) mod dispatch;
mod entry;
mod keeper;
mod launch;
pub(crate) mod oom;
mod relay;
mod zygote;

pub(super) use launch::exec_role;
pub(super) use zygote::Zygote;
