//! std's sockets and pipes as capabilities.

use std::io::{self, PipeReader, PipeWriter};
use std::net::{TcpListener, TcpStream, UdpSocket};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::{UnixListener, UnixStream};

use nix::libc::{self, c_int};

use super::descriptor::socket_option;
use crate::capability::inspect::refusal;
use crate::capability::{Access, Kind, expect};
use crate::wire::{DecodeError, Decoder, EncodeError, Encoder, Message};

struct Socket {
    description: &'static str,
    families: &'static [c_int],
    kind: c_int,
    protocol: c_int,
    is_listening: bool,
}

const INTERNET: &[c_int] = &[libc::AF_INET, libc::AF_INET6];

const TCP: Socket = Socket {
    description: "a TCP stream",
    families: INTERNET,
    kind: libc::SOCK_STREAM,
    protocol: libc::IPPROTO_TCP,
    is_listening: false,
};
const UDP: Socket = Socket {
    description: "a UDP socket",
    kind: libc::SOCK_DGRAM,
    protocol: libc::IPPROTO_UDP,
    ..TCP
};
const UNIX: Socket =
    Socket { description: "a Unix stream", families: &[libc::AF_UNIX], protocol: 0, ..TCP };

impl Socket {
    const fn listening(self, description: &'static str) -> Self {
        Self { description, is_listening: true, ..self }
    }

    fn check(&self, socket: &OwnedFd) -> io::Result<()> {
        expect(socket, Kind::Socket, Access::ReadWrite)?;
        let option = |name| socket_option(socket.as_fd(), name);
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
        impl Message for $type {
            fn encode(self, out: &mut Encoder) -> Result<(), EncodeError> {
                out.descriptor(self)
            }

            fn decode(input: &mut Decoder<'_>) -> Result<Self, DecodeError> {
                let $descriptor = input.descriptor()?;
                $check?;
                Ok($descriptor.into())
            }
        }
    )*};
}

checked! {
    TcpStream: |socket| TCP.check(&socket);
    TcpListener: |socket| TCP.listening("a TCP listener").check(&socket);
    UdpSocket: |socket| UDP.check(&socket);
    UnixStream: |socket| UNIX.check(&socket);
    UnixListener: |socket| UNIX.listening("a Unix listener").check(&socket);
    PipeReader: |pipe| expect(&pipe, Kind::Pipe, Access::Read);
    PipeWriter: |pipe| expect(&pipe, Kind::Pipe, Access::Write);
}
