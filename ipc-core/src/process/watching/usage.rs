//! What a child has used.

use std::time::Duration;

/// What a child has used, by the system's account. [`Child::usage`](crate::process::Child::usage)
/// gives it.
///
/// A figure is `None` where the system does not tell.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// The time that its threads have run, in the program and in the kernel.
    pub processor_time: Option<Duration>,
    /// The most bytes that it has had resident at once, with its code and the memory that it shares.
    pub peak_memory: Option<u64>,
}
