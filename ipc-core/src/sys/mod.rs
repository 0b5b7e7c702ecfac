//! The platform seam: what the rest of the library needs from an operating system.
//!
//! Each backend gives the same names, and the choice is made here, when compiling.
//!
//! | Name | Job | `linux` | `portable` |
//! |---|---|---|---|
//! | `Handle` | what travels beside bytes | a descriptor | a pointer |
//! | `Socket` | bytes and handles, both ways | a Unix socket | two queues |
//! | `Alarm`, `sleep` | waiting for one socket | eventfd, `poll` | a condition variable |
//! | `Poller` | waiting for many | epoll | wakers |
//! | `Registration` | waiting in a task | tokio's reactor | wakers |
//! | `memory` | sealed and shared bytes | memfds | the heap, and the system's shared memory |
//! | `file` | checking a file | `fstat`, `fcntl` | the system's calls, or std |
//! | `ProcessorClock` | a thread's processor time | its CPU clock | no values |
//! | `Syscall` | naming a system call | its number | no values |
//!
//! With the `multi-process` feature, `portable` reaches other processes through `transport::bridge`,
//! which stands on `unix` or `windows`. It carries all queues between a parent and a child over one pipe, so
//! the parent always knows which process a handle comes from, which Windows needs in order to copy it.
//!
//! `--cfg ipc_core_portable` picks `portable` on Linux too. That is for tests alone: it has no sandbox
//! there, and a peer can crash its reader by shrinking shared memory.

mod access;
#[cfg(feature = "multi-process")]
mod append_only;
#[expect(unsafe_code)]
pub(crate) mod cast;
#[cfg(feature = "multi-process")]
#[expect(unsafe_code)]
pub(crate) mod constructor;
mod control;
mod deadline;
mod identity;
mod io;
#[expect(unsafe_code)]
pub(crate) mod path;
mod per_process;
#[cfg_attr(linux_backend, path = "linux/mod.rs")]
#[cfg_attr(not(linux_backend), path = "portable/mod.rs")]
mod platform;
mod positioned;
#[cfg(any(all(unix, feature = "multi-process"), linux_backend))]
mod posix;
#[cfg_attr(target_arch = "x86_64", expect(unsafe_code))]
mod prefetch;
#[cfg(any(feature = "multi-process", linux_backend))]
#[expect(unsafe_code)]
mod volatile;

pub use access::{Access, Kind};
#[cfg(feature = "multi-process")]
pub(crate) use append_only::AppendOnly;
pub(crate) use control::{Control, HEAD, LINE};
pub(crate) use deadline::Deadline;
pub(crate) use identity::FileIdentity;
pub(crate) use io::{
    Descriptor, Flow, FromHandle, Interest, MAX_DESCRIPTORS, Ready, SocketError, WRITE_OVERHEAD,
};
pub(crate) use per_process::{Maker, PerProcess};
pub use platform::Syscall;
pub(crate) use platform::*;
pub use positioned::FileAt;
pub(crate) use prefetch::prefetch_for_write;

/// How many descriptors this process may have open. Where links take none, there is no limit.
pub(crate) fn descriptor_limit() -> usize {
    #[cfg(any(all(unix, feature = "multi-process"), linux_backend))]
    if let Ok((soft, _)) =
        nix::sys::resource::getrlimit(nix::sys::resource::Resource::RLIMIT_NOFILE)
    {
        return soft.try_into().unwrap_or(usize::MAX);
    }
    usize::MAX
}

/// Writes out what C code has printed and its library still buffers.
#[cfg(feature = "multi-process")]
#[expect(unsafe_code)]
pub(crate) fn flush_c_streams() {
    unsafe extern "C" {
        fn fflush(stream: *mut std::ffi::c_void) -> std::ffi::c_int;
    }
    // SAFETY: a null stream stands for all of them, and each is locked while it is flushed.
    unsafe { fflush(std::ptr::null_mut()) };
}
