//! One connection, as hyper reads and writes it.

use std::io::{self, ErrorKind, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll};

use hyper::rt::{Read, ReadBufCursor, Write};
use hyper_util::client::legacy::connect::{Connected, Connection};
use hyper_util::rt::TokioIo;
use tokio_util::either::Either;

use super::Transport;
use super::handshake::PlainOrTls;

/// Whether a connection has brought a response. Each response and error on it has a clone.
#[derive(Clone, Default)]
pub(crate) struct HasAnswered(Arc<AtomicBool>);

impl HasAnswered {
    pub(crate) fn set(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub(crate) fn get(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

pub(crate) struct Stream {
    inner: TokioIo<PlainOrTls<Transport>>,
    has_answered: HasAnswered,
    /// Whether a proxy reads the requests, which must then have whole URLs.
    is_forwarding: bool,
}

impl Stream {
    pub(super) fn new(inner: PlainOrTls<Transport>) -> Self {
        let inner = TokioIo::new(inner);
        Self { inner, has_answered: HasAnswered::default(), is_forwarding: false }
    }

    pub(super) fn forwarding(proxy: Transport) -> Self {
        Self { is_forwarding: true, ..Self::new(Either::Left(proxy)) }
    }

    fn inner(self: Pin<&mut Self>) -> Pin<&mut TokioIo<PlainOrTls<Transport>>> {
        Pin::new(&mut self.get_mut().inner)
    }
}

impl Connection for Stream {
    fn connected(&self) -> Connected {
        let connected = Connected::new().proxy(self.is_forwarding).extra(self.has_answered.clone());
        match self.inner.inner() {
            Either::Right(tls) if tls.get_ref().1.alpn_protocol() == Some(b"h2") => {
                connected.negotiated_h2()
            }
            _ => connected,
        }
    }
}

impl Read for Stream {
    /// Many servers close without TLS's `close_notify`. Browsers take that for the end, and leave it
    /// to HTTP to notice a body that is shorter than it was declared to be.
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: ReadBufCursor<'_>,
    ) -> Poll<io::Result<()>> {
        self.inner().poll_read(context, buffer).map(|read| match read {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => Ok(()),
            other => other,
        })
    }
}

impl Write for Stream {
    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.inner().poll_write(context, bytes)
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        parts: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.inner().poll_write_vectored(context, parts)
    }

    fn is_write_vectored(&self) -> bool {
        self.inner.is_write_vectored()
    }

    fn poll_flush(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.inner().poll_flush(context)
    }

    fn poll_shutdown(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.inner().poll_shutdown(context)
    }
}
