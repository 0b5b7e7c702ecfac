//! What a role may do ([`Policy`]), and the layers that hold it to that ([`Layers`]).
//!
//! A policy is data. The library applies it in the child, before the role's first line runs.

mod denial;
#[cfg(feature = "multi-process")]
pub(crate) mod environment;
mod layers;
#[cfg(linux_processes)]
pub(crate) mod linux;
pub(crate) mod policy;
#[cfg(portable_processes)]
pub(crate) mod portable;
pub(crate) mod right;

pub use denial::Denial;
pub use layers::{Layer, Layers, accept_unproved};
#[cfg(linux_processes)]
use linux as platform;
#[cfg(linux_processes)]
#[doc(hidden)]
pub use linux::filter::__instructions;
pub use policy::Policy;
#[cfg(portable_processes)]
use portable as platform;

#[cfg(feature = "multi-process")]
pub use crate::process::launching::doctor;
#[cfg(feature = "multi-process")]
pub use crate::process::lockdown::{Lockdown, LockdownError};
/// A system call of this architecture, such as `Syscall::getuid`. Only Linux has any, so code for
/// several systems parses a name: `"getuid".parse()` fails where there is no such call.
pub use crate::sys::Syscall;
