//! The backend for Linux. Only the modules marked here have `unsafe` code.

#[cfg(feature = "multi-process")]
#[expect(unsafe_code)]
pub(crate) mod apart;
#[cfg(feature = "multi-process")]
pub(crate) mod arguments;
#[cfg(feature = "multi-process")]
#[expect(unsafe_code)]
pub(crate) mod capabilities;
#[cfg(feature = "multi-process")]
#[expect(unsafe_code)]
pub(crate) mod children;
mod clock;
#[cfg(feature = "multi-process")]
#[expect(unsafe_code)]
pub(crate) mod crash;
#[expect(unsafe_code)]
pub(crate) mod descriptor;
#[cfg(feature = "multi-process")]
#[expect(unsafe_code)]
pub(crate) mod emulate;
pub(crate) mod file;
#[expect(unsafe_code)]
mod fork;
#[cfg(feature = "multi-process")]
#[expect(unsafe_code)]
pub(crate) mod host;
#[expect(unsafe_code)]
pub(crate) mod memory;
#[cfg(feature = "multi-process")]
#[expect(unsafe_code)]
pub(crate) mod module;
#[cfg(feature = "multi-process")]
#[expect(unsafe_code)]
pub(crate) mod namespace;
#[cfg(feature = "multi-process")]
#[expect(unsafe_code)]
pub(crate) mod on_behalf;
mod poller;
#[cfg(feature = "multi-process")]
#[expect(unsafe_code)]
pub(crate) mod probe;
#[cfg(feature = "multi-process")]
#[expect(unsafe_code)]
pub(crate) mod process;
#[expect(unsafe_code)]
mod receive;
#[cfg(feature = "tokio")]
#[expect(unsafe_code)]
mod registration;
#[cfg(feature = "multi-process")]
#[expect(unsafe_code)]
pub(crate) mod seccomp;
mod socket;
#[cfg(feature = "multi-process")]
#[expect(unsafe_code)]
pub(crate) mod spawn;
mod stream;
mod wait;

pub(crate) use std::os::fd::AsFd;

pub(crate) use clock::ProcessorClock;
pub(crate) use fork::generation;
pub(crate) use poller::Poller;
#[cfg(feature = "tokio")]
pub(crate) use registration::{Registration, until_readable};
#[cfg(feature = "multi-process")]
pub(crate) use socket::QUIETLY;
pub(crate) use socket::Socket;
pub use syscalls::Sysno as Syscall;
pub(crate) use wait::{Alarm, Tick, is_ready, sleep};
#[cfg(feature = "multi-process")]
pub(super) use {module::constructors_around, process::exit};

pub(crate) use super::posix::signal_name;
#[cfg(feature = "multi-process")]
pub(crate) use super::posix::tree;

pub(crate) type Handle = std::os::fd::OwnedFd;

/// Whether the peer can read a write as soon as it has returned. The fast path needs that.
pub(crate) const WRITES_ARRIVE_AT_ONCE: bool = true;

/// How many descriptors this process may have open.
pub(crate) fn descriptor_limit() -> usize {
    let limit = nix::sys::resource::getrlimit(nix::sys::resource::Resource::RLIMIT_NOFILE);
    limit.map_or(usize::MAX, |(soft, _)| soft.try_into().unwrap_or(usize::MAX))
}

pub(crate) fn syscall_numbered(number: i32) -> Option<Syscall> {
    Syscall::new(usize::try_from(number).ok()?)
}

/// Implements `AsFd` for an endpoint, or for any type through a field.
#[doc(hidden)]
#[macro_export]
macro_rules! __as_descriptor {
    ($endpoint:ident $(<$($parameter:ident),*>)?) => {
        impl $(<$($parameter: 'static),*>)? ::std::os::fd::AsFd for $endpoint $(<$($parameter),*>)? {
            fn as_fd(&self) -> ::std::os::fd::BorrowedFd<'_> {
                ::std::os::fd::AsFd::as_fd($crate::Endpoint::__link(self))
            }
        }
    };
    ($type:ident, self $(.$field:tt)+) => {
        impl ::std::os::fd::AsFd for $type {
            fn as_fd(&self) -> ::std::os::fd::BorrowedFd<'_> {
                ::std::os::fd::AsFd::as_fd(&self $(.$field)+)
            }
        }
    };
}
