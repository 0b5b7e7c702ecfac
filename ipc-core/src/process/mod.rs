//! Roles, and the processes or threads that run them.
//!
//! A [`Role`] is written once, against its endpoint. A [`Spawner`] decides how it runs, and gives
//! a [`Child`] with which to watch and stop it. A [`Pool`] does both for work that comes as jobs.
//! On Linux, a [`Command`] runs an existing program under a policy.

pub(crate) mod declaring;
pub(crate) mod launching;
#[cfg(feature = "multi-process")]
pub(crate) mod lockdown;
#[cfg(feature = "multi-process")]
#[cfg_attr(linux_backend, path = "linux/mod.rs")]
#[cfg_attr(not(linux_backend), path = "portable/mod.rs")]
pub(crate) mod platform;
pub(crate) mod pooling;
#[cfg(linux_processes)]
mod programs;
mod watching;

pub use declaring::dispatch::dispatch;
pub use declaring::role::{AnyRole, Outcome, Role};
use declaring::warm_up::EncodedValue;
pub use declaring::warm_up::WarmUpValue;
pub use launching::error::SpawnError;
pub use launching::spawner::Spawner;
pub use pooling::calls::call::Call;
pub use pooling::calls::function::{Caller, Function};
pub use pooling::pool::Pool;
#[cfg(linux_processes)]
pub use programs::{Command, Output, Running, Stdio};
pub use watching::child::Child;
pub use watching::exit::{Exit, Signal};
pub use watching::failure::Failure;
pub use watching::supervisor::{RestartLimit, Supervisor};
pub use watching::usage::Usage;
