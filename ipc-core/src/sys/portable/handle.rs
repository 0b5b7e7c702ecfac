//! What travels beside a frame's bytes. It keeps its Rust type, so it cannot pass for another.

use std::any::Any;
use std::fs::File;
use std::io::{self, PipeReader, PipeWriter};
use std::net::{TcpListener, TcpStream, UdpSocket};
use std::sync::Arc;

use crate::sys::FromHandle;
use crate::sys::access::refusal;

/// Stands in for a descriptor. Make one with `From`, and take it apart with `TryFrom`.
#[derive(Debug)]
pub struct Handle(pub(super) Arc<dyn Any + Send + Sync>);

impl Handle {
    /// As with a descriptor, the object lasts until both are dropped.
    pub(crate) fn duplicate(&self) -> Self {
        Self(self.0.clone())
    }

    pub(super) fn downcast<T: Any + Send + Sync>(self, description: &str) -> io::Result<Arc<T>> {
        self.0.downcast().map_err(|_| wrong_kind(description))
    }
}

pub(super) fn wrong_kind(description: &str) -> io::Error {
    refusal(format!("expected {description}, but the descriptor is something else"))
}

macro_rules! convertible {
    ($($type:ty: $description:literal,)*) => {$(
        impl From<$type> for Handle {
            fn from(object: $type) -> Self {
                Self(Arc::new(object))
            }
        }

        impl TryFrom<Handle> for $type {
            type Error = io::Error;

            fn try_from(handle: Handle) -> io::Result<Self> {
                match handle.0.downcast::<Self>() {
                    // The sender may not have dropped its duplicate yet.
                    Ok(own) => Arc::try_unwrap(own).or_else(|shared| shared.try_clone()),
                    Err(other) => super::reach::adopt(Handle(other), $description),
                }
            }
        }

        impl FromHandle for $type {
            fn from_handle(handle: Handle) -> io::Result<Self> {
                handle.try_into()
            }
        }
    )*};
}

convertible! {
    File: "a file",
    TcpStream: "a TCP stream",
    TcpListener: "a TCP listener",
    UdpSocket: "a UDP socket",
    PipeReader: "a pipe open for reading",
    PipeWriter: "a pipe open for writing",
}

#[cfg(unix)]
convertible! {
    std::os::unix::net::UnixStream: "a Unix stream",
    std::os::unix::net::UnixListener: "a Unix listener",
}
