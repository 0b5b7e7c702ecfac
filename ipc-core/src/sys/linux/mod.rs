//! The backend for Linux. Only the modules marked here have `unsafe` code.

mod clock;
#[expect(unsafe_code)]
pub(crate) mod descriptor;
pub(crate) mod file;
#[expect(unsafe_code)]
mod fork;
#[expect(unsafe_code)]
pub(crate) mod memory;
mod poller;
#[cfg(feature = "multi-process")]
#[expect(unsafe_code)]
mod processes;
#[expect(unsafe_code)]
mod receive;
#[cfg(feature = "tokio")]
#[expect(unsafe_code)]
mod registration;
mod socket;
mod stream;
mod wait;

pub(crate) use std::os::fd::AsFd;

pub(crate) use clock::ProcessorClock;
pub(crate) use fork::generation;
pub(crate) use poller::Poller;
#[cfg(feature = "multi-process")]
pub(crate) use processes::*;
#[cfg(feature = "tokio")]
pub(crate) use registration::{Registration, until_readable};
pub(crate) use socket::Socket;
pub use syscalls::Sysno as Syscall;
pub(crate) use wait::{Alarm, Tick, is_ready, sleep};

pub(crate) use super::posix::signal_name;

pub(crate) type Handle = std::os::fd::OwnedFd;

/// Whether the peer can read a write as soon as it has returned. The fast path needs that.
pub(crate) const WRITES_ARRIVE_AT_ONCE: bool = true;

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
