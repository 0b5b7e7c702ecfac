//! What a role may do ([`Policy`]), and the layers that hold it to that ([`Layers`]).
//!
//! A policy is data. The library applies it in the child, before the role's first line runs.

mod layers;
#[cfg(feature = "multi-process")]
pub(crate) mod linux;
mod policy;

pub use layers::{Layer, Layers};
#[cfg(feature = "multi-process")]
#[doc(hidden)]
pub use linux::filter::__instructions;
pub use policy::Policy;
pub(crate) use policy::remedy;

#[cfg(feature = "multi-process")]
pub use crate::process::linux::doctor;
#[cfg(feature = "multi-process")]
pub use crate::process::linux::lockdown::{Lockdown, LockdownError};
/// A system call of this architecture, such as `Syscall::getcwd`.
pub use crate::sys::Syscall;
