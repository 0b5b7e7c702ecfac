//! The backend for Linux. The modules marked here hold all of the library's `unsafe`.

#[cfg(feature = "multi-process")]
pub(crate) mod arguments;
#[cfg(feature = "multi-process")]
#[expect(unsafe_code)]
pub(crate) mod children;
mod clock;
#[cfg(feature = "multi-process")]
#[expect(unsafe_code)]
pub(crate) mod constructor;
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
#[expect(unsafe_code)]
pub(crate) mod memory;
#[cfg(feature = "multi-process")]
#[expect(unsafe_code)]
pub(crate) mod module;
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
mod stream;
#[expect(unsafe_code)]
mod unread;
mod wait;

pub(crate) use std::os::fd::AsFd;

pub(crate) use clock::ProcessorClock;
pub(crate) use fork::generation;
pub(crate) use poller::Poller;
#[cfg(feature = "tokio")]
pub(crate) use registration::{Registration, until_readable};
pub(crate) use socket::Socket;
pub use syscalls::Sysno as Syscall;
pub(crate) use wait::{Alarm, Tick, is_ready, sleep};

pub(crate) type Handle = std::os::fd::OwnedFd;

pub(crate) fn syscall_numbered(number: i32) -> Option<Syscall> {
    Syscall::new(usize::try_from(number).ok()?)
}

pub(crate) fn signal_name(number: i32) -> Option<&'static str> {
    nix::sys::signal::Signal::try_from(number).ok().map(|signal| signal.as_str())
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
