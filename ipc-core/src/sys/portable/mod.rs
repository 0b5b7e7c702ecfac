//! The backend for any system with threads. Its sockets are queues in memory, in safe Rust.
//!
//! `reach` has all that depends on whether roles are processes: `bridged` if they are, and `local`
//! if nothing ever leaves this process.

#[cfg(all(feature = "multi-process", not(any(target_os = "linux", target_os = "macos", windows))))]
compile_error!(
    "ipc-core has a sandbox only on Linux, macOS and Windows, so its `multi-process` feature cannot \
     be built here; to run roles as threads WITH NO SANDBOX, depend on it with `default-features = false`"
);

mod handle;
mod inbox;
pub(crate) mod memory;
mod poller;
#[cfg_attr(feature = "multi-process", path = "bridged/mod.rs")]
#[cfg_attr(not(feature = "multi-process"), path = "local/mod.rs")]
mod reach;
mod socket;
mod syscall;
mod wait;

pub(crate) use handle::Handle;
pub(crate) use poller::Poller;
pub(crate) use reach::*;
pub(crate) use socket::Socket;
pub use syscall::Syscall;
pub(crate) use syscall::syscall_numbered;
#[cfg(feature = "tokio")]
pub(crate) use wait::Registration;
pub(crate) use wait::{Alarm, is_ready, sleep};

/// Asks nothing of an endpoint, which has no descriptor here.
pub trait AsFd {}

impl<T> AsFd for T {}

/// The time. Asking a socket costs no more here than reading a coarse clock would save.
pub(crate) type Tick = std::time::Instant;

/// std has no such clock.
#[derive(Debug, Clone, Copy)]
pub(crate) enum ProcessorClock {}

impl ProcessorClock {
    pub(crate) fn of_this_thread() -> Option<Self> {
        None
    }

    pub(crate) fn read(self) -> Option<std::time::Duration> {
        match self {}
    }
}

/// A number that is another in the child of a `fork`.
pub(crate) fn generation() -> u32 {
    std::process::id()
}

/// There is no descriptor to lend.
#[doc(hidden)]
#[macro_export]
macro_rules! __as_descriptor {
    ($($ignored:tt)*) => {};
}
