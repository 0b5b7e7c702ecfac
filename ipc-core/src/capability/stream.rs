//! std's sockets and pipes as capabilities.

use std::io::{PipeReader, PipeWriter};
use std::net::{TcpListener, TcpStream, UdpSocket};

use crate::sys::FromHandle;
use crate::wire::{DecodeError, Decoder, EncodeError, Encoder, Message};

macro_rules! capabilities {
    ($($type:ty),*) => {$(
        impl Message for $type {
            fn encode(self, out: &mut Encoder) -> Result<(), EncodeError> {
                out.descriptor(self)
            }

            fn decode(input: &mut Decoder<'_>) -> Result<Self, DecodeError> {
                Ok(Self::from_handle(input.descriptor()?)?)
            }
        }
    )*};
}

capabilities!(TcpStream, TcpListener, UdpSocket, PipeReader, PipeWriter);
#[cfg(unix)]
capabilities!(std::os::unix::net::UnixStream, std::os::unix::net::UnixListener);
