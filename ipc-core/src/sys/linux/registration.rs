//! Lets a task wait for a socket, through tokio's reactor.

use std::io;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::task::{Context, Poll};

use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use super::Socket;

/// Edge-triggered: each event is reported once, so the caller must then read or write until that
/// would block.
#[derive(Debug)]
pub(crate) struct Registration(AsyncFd<Arc<Socket>>);

impl Registration {
    /// Registers with the current runtime.
    pub(crate) fn new(socket: &Arc<Socket>) -> io::Result<Self> {
        // SAFETY: a `Socket` owns one descriptor for life, and the registration keeps it alive.
        Ok(Self(unsafe { AsyncFd::register(socket.clone()) }?))
    }

    pub(crate) fn poll_readable(&self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.0.poll_read_ready(context).map_ok(|mut guard| guard.clear_ready())
    }

    pub(crate) fn poll_writable(&self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.0.poll_write_ready(context).map_ok(|mut guard| guard.clear_ready())
    }
}

/// Completes when `descriptor` is readable.
pub(crate) async fn until_readable(descriptor: OwnedFd) -> io::Result<()> {
    // SAFETY: the registration owns the descriptor.
    let registration = unsafe { AsyncFd::register_with_interest(descriptor, Interest::READABLE) }?;
    registration.readable().await.map(drop)
}
