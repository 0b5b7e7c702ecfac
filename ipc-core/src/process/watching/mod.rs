//! A child that runs: its deadline, its output, its end, and what that means to a caller.

pub(super) mod backlog;
pub(super) mod child;
pub(super) mod debugger;
#[cfg(feature = "tracing")]
mod events;
pub(super) mod exit;
pub(super) mod failure;
#[cfg(feature = "multi-process")]
pub(super) mod lines;
pub(super) mod liveness;
#[cfg(feature = "multi-process")]
pub(super) mod logs;
pub(super) mod supervisor;
pub(super) mod timer;
pub(super) mod usage;

/// Bytes of memory a second that one core is taken to be able to fill, which is more than we have
/// measured. It sets how soon a child's memory is measured again.
#[cfg(feature = "multi-process")]
pub(super) const FILL_RATE: f64 = (8u64 << 30) as f64;
