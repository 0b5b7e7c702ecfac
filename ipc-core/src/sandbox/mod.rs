//! What a role may do ([`Policy`]), and the layers that hold it to that ([`Layers`]).
//!
//! A policy is data. The library applies it in the child, before the role's first line runs.

mod denial;
#[cfg(feature = "multi-process")]
pub(crate) mod environment;
mod layers;
#[cfg(all(feature = "multi-process", target_os = "linux", not(ipc_core_portable)))]
pub(crate) mod linux;
pub(crate) mod policy;
#[cfg(all(feature = "multi-process", any(not(target_os = "linux"), ipc_core_portable)))]
pub(crate) mod portable;
pub(crate) mod right;

pub use denial::Denial;
pub use layers::{Layer, Layers, accept_unproved};
#[cfg(all(feature = "multi-process", target_os = "linux", not(ipc_core_portable)))]
use linux as platform;
#[cfg(all(feature = "multi-process", target_os = "linux", not(ipc_core_portable)))]
#[doc(hidden)]
pub use linux::filter::__instructions;
pub use policy::Policy;
#[cfg(all(feature = "multi-process", any(not(target_os = "linux"), ipc_core_portable)))]
use portable as platform;

#[cfg(feature = "multi-process")]
pub use crate::process::launch::doctor;
#[cfg(all(feature = "multi-process", target_os = "linux", not(ipc_core_portable)))]
pub use crate::process::platform::lockdown::{Lockdown, LockdownError};
/// A system call of this architecture, such as `Syscall::getuid`.
pub use crate::sys::Syscall;
