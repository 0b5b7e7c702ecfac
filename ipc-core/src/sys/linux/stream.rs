//! Checks with the kernel that a descriptor is one of std's sockets or pipes.

use std::io::{self, PipeReader, PipeWriter};
use std::net::{TcpListener, TcpStream, UdpSocket};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::{UnixListener, UnixStream};

use nix::libc::{self, c_int};

use super::descriptor::socket_option;
use crate::sys::access::refusal;
use crate::sys::file::expect;
use crate::sys::{Access, FromHandle, Kind};

struct SocketKind {
    description: &'static str,
    families: &'static [c_int],
    kind: c_int,
    protocol: c_int,
    is_listening: bool,
}

const INTERNET: &[c_int] = &[libc::AF_INET, libc::AF_INET6];

const TCP: SocketKind = SocketKind {
    description: "a TCP stream",
    families: INTERNET,
    kind: libc::SOCK_STREAM,
    protocol: libc::IPPROTO_TCP,
    is_listening: false,
};
const UDP: SocketKind = SocketKind {
    description: "a UDP socket",
    kind: libc::SOCK_DGRAM,
    protocol: libc::IPPROTO_UDP,
    ..TCP
};
const UNIX: SocketKind =
    SocketKind { description: "a Unix stream", families: &[libc::AF_UNIX], protocol: 0, ..TCP };

impl SocketKind {
    const fn listening(self, description: &'static str) -> Self {
        Self { description, is_listening: true, ..self }
    }

    fn check(&self, socket: &OwnedFd) -> io::Result<()> {
        expect(socket, Kind::Socket, Access::ReadWrite)?;
        let option = |name| socket_option::<c_int>(socket.as_fd(), name);
        if self.families.contains(&option(libc::SO_DOMAIN)?)
            && option(libc::SO_TYPE)? == self.kind
            && option(libc::SO_PROTOCOL)? == self.protocol
            && (option(libc::SO_ACCEPTCONN)? != 0) == self.is_listening
        {
            return Ok(());
        }
        Err(refusal(format!(
            "expected {}, but the descriptor is another kind of socket",
            self.description
        )))
    }
}

macro_rules! checked {
    ($($type:ty: |$descriptor:ident| $check:expr;)*) => {$(
        impl FromHandle for $type {
            fn from_handle($descriptor: OwnedFd) -> io::Result<Self> {
                $check.map(|()| $descriptor.into())
            }
        }
    )*};
}

checked! {
    // Its holder checks the kind together with the access.
    std::fs::File: |file| io::Result::Ok(());
    TcpStream: |socket| TCP.check(&socket);
    TcpListener: |socket| TCP.listening("a TCP listener").check(&socket);
    UdpSocket: |socket| UDP.check(&socket);
    UnixStream: |socket| UNIX.check(&socket);
    UnixListener: |socket| UNIX.listening("a Unix listener").check(&socket);
    PipeReader: |pipe| expect(&pipe, Kind::Pipe, Access::Read);
    PipeWriter: |pipe| expect(&pipe, Kind::Pipe, Access::Write);
}
