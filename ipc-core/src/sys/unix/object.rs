//! Turns std's files, pipes and sockets into descriptors, and checks them on the way back.

use std::any::Any;
use std::fs::File;
use std::io::{self, PipeReader, PipeWriter};
use std::net::{TcpListener, TcpStream, UdpSocket};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::net::{UnixListener, UnixStream};

use nix::sys::socket::AddressFamily::{self, Inet, Inet6, Unix};
use nix::sys::socket::{SockType, SockaddrLike, SockaddrStorage, getsockname, getsockopt, sockopt};

use super::file::expect;
use crate::sys::{Access, Kind};

pub(in crate::sys::platform) trait Adopt: Sized {
    /// `None` if the descriptor is something else.
    fn adopt(descriptor: OwnedFd) -> io::Result<Option<Self>>;
}

/// macOS does not say whether a socket listens, so a listener can pass for a stream.
fn is_socket(socket: &OwnedFd, families: &[AddressFamily], kind: SockType) -> bool {
    let family =
        getsockname::<SockaddrStorage>(socket.as_raw_fd()).ok().and_then(|name| name.family());
    family.is_some_and(|family| families.contains(&family))
        && getsockopt(socket, sockopt::SockType) == Ok(kind)
}

macro_rules! objects {
    ($($type:ty: |$descriptor:pat_param| $is_one:expr;)*) => {
        $(impl Adopt for $type {
            fn adopt(descriptor: OwnedFd) -> io::Result<Option<Self>> {
                let $descriptor = &descriptor;
                Ok($is_one.then(|| descriptor.into()))
            }
        })*

        /// The descriptor of one of the types that can be adopted.
        pub(in crate::sys::platform) fn borrow(object: &dyn Any) -> io::Result<BorrowedFd<'_>> {
            $(if let Some(object) = object.downcast_ref::<$type>() {
                return Ok(object.as_fd());
            })*
            Err(io::ErrorKind::Unsupported.into())
        }
    };
}

objects! {
    OwnedFd: |_| true;
    // Any descriptor will do as a `File`, until `expect` has looked at it.
    File: |_| true;
    PipeReader: |pipe| expect(pipe, Kind::Pipe, Access::Read).is_ok();
    PipeWriter: |pipe| expect(pipe, Kind::Pipe, Access::Write).is_ok();
    TcpStream: |socket| is_socket(socket, &[Inet, Inet6], SockType::Stream);
    TcpListener: |socket| is_socket(socket, &[Inet, Inet6], SockType::Stream);
    UdpSocket: |socket| is_socket(socket, &[Inet, Inet6], SockType::Datagram);
    UnixStream: |socket| is_socket(socket, &[Unix], SockType::Stream);
    UnixListener: |socket| is_socket(socket, &[Unix], SockType::Stream);
}
