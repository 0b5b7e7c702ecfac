//! Safe wrappers over the system calls that need `unsafe`. No other module may use it.

#![allow(unsafe_code)]

#[cfg(feature = "multi-process")]
pub(crate) mod crash;
pub(crate) mod descriptor;
pub(crate) mod memory;
#[cfg(feature = "multi-process")]
pub(crate) mod probe;
#[cfg(feature = "multi-process")]
pub(crate) mod process;
#[cfg(feature = "multi-process")]
pub(crate) mod seccomp;
pub(crate) mod socket;
