//! What a role may do ([`Policy`]), and the layers that hold it to that ([`Layers`]).
//!
//! A policy is data. The library applies it in the child, before the role's first line runs.

mod denial;
mod layers;
#[cfg(feature = "multi-process")]
pub(crate) mod linux;
pub(crate) mod policy;
pub(crate) mod right;

pub use denial::Denial;
pub use layers::{Layer, Layers};
#[cfg(feature = "multi-process")]
#[doc(hidden)]
pub use linux::filter::__instructions;
pub use policy::Policy;

#[cfg(feature = "multi-process")]
pub use crate::process::linux::doctor;
#[cfg(feature = "multi-process")]
pub use crate::process::linux::lockdown::{Lockdown, LockdownError};
/// A system call of this architecture, such as `Syscall::getuid`.
pub use crate::sys::Syscall;
