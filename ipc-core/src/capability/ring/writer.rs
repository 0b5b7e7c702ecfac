//! The writing end of a ring.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};
use std::sync::atomic::Ordering;
use std::time::Duration;

use super::waiting::{Half, Waiting};
use super::{ABORTED, FINISHED, REASON_AT, REASON_BYTES, WriteEnd};
use crate::sys::Deadline;
use crate::transport::lane::Producer;

/// Writes a stream: [`Write`], and tokio's `AsyncWrite` with the `tokio` feature.
///
/// A write waits while the window is full. End the stream with [`finish`](Self::finish), or with
/// `AsyncWrite`'s shutdown: if the writer is only dropped, the reader gets an error. An async write that
/// is dropped has written no bytes.
#[derive(Debug)]
#[must_use = "the reader sees a truncated stream unless `finish` is called"]
pub struct Writer {
    producer: Producer,
    waiting: Waiting,
}

impl WriteEnd {
    /// Maps the ring. The writer stays in this process.
    ///
    /// # Errors
    /// If the process has no room for the mapping.
    pub fn open(self) -> io::Result<Writer> {
        let (lane, waiting) = self.0.open()?;
        Ok(Writer { producer: Producer::new(lane), waiting })
    }
}

impl Writer {
    /// Sets how long a write waits for a reader that takes nothing. The default, `None`, is for ever.
    pub fn set_stall_timeout(&mut self, timeout: Option<Duration>) {
        self.waiting.set_timeout(timeout);
    }

    /// Tells the reader that this side is alive and waiting for its own input, so that a reader
    /// with a stall timeout goes on waiting. Call it more often than that timeout.
    ///
    /// # Errors
    /// If the reader has gone, or the stream has failed.
    pub fn keep_alive(&mut self) -> io::Result<()> {
        self.producer.lane.control().pulse.word.fetch_add(1, Ordering::Relaxed);
        self.waiting.take_wake_ups();
        self.check()
    }

    /// Completes when the reader has gone. Dropping the future changes nothing.
    #[cfg(feature = "tokio")]
    pub async fn closed(&mut self) {
        while !self.waiting.has_peer_left {
            if self.waiting.take_wake_ups() {
                tokio::task::yield_now().await;
            } else if std::future::poll_fn(|context| self.waiting.poll_socket(context))
                .await
                .is_err()
            {
                return;
            }
        }
    }

    /// Ends the stream. The reader gets all that was written, and then the end.
    pub fn finish(mut self) {
        self.end(FINISHED);
    }

    /// Fails the stream. The reader gets all that was written, and then `reason`, up to 512 bytes.
    pub fn abort(mut self, reason: impl Display) {
        let reason = reason.to_string();
        self.producer
            .lane
            .memory
            .copy_in(REASON_AT, &reason.as_bytes()[..reason.floor_char_boundary(REASON_BYTES)]);
        self.end(ABORTED);
    }

    fn end(&mut self, how: u64) {
        // A stream that lost bytes to a failed write must not look complete.
        if self.waiting.check().is_ok() {
            self.producer.lane.control().ending.word.store(how, Ordering::Release);
            self.waiting.fail(ErrorKind::BrokenPipe, "the stream has ended");
        }
    }

    #[inline]
    fn check(&mut self) -> io::Result<()> {
        self.waiting.check()?;
        if self.waiting.has_peer_left {
            return Err(self.waiting.fail(ErrorKind::BrokenPipe, "the stream's reader went away"));
        }
        Ok(())
    }

    /// `None` means wait.
    #[inline]
    fn try_write(&mut self, bytes: &[u8]) -> io::Result<Option<usize>> {
        self.check()?;
        let written = self.producer.write(bytes, &self.waiting.socket);
        let written =
            written.map_err(|corrupt| self.waiting.fail(ErrorKind::InvalidData, corrupt))?;
        if written == 0 && !bytes.is_empty() {
            return Ok(None);
        }
        self.waiting.note_progress();
        Ok(Some(written))
    }
}

impl Half for Producer {
    #[inline]
    fn has_news(&self) -> bool {
        self.has_news()
    }

    fn may_sleep(&self) -> bool {
        self.may_sleep()
    }

    /// A reader has no source to wait for.
    fn pulse(&self) -> u64 {
        0
    }
}

impl Write for Writer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        loop {
            if let Some(written) = self.try_write(bytes)? {
                return Ok(written);
            }
            self.waiting.block(&self.producer, Deadline::NEVER)?;
        }
    }

    /// Written bytes are already the reader's to take.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(feature = "tokio")]
mod task {
    use std::io;
    use std::pin::Pin;
    use std::task::{Context, Poll, ready};

    use super::{FINISHED, Writer};

    impl tokio::io::AsyncWrite for Writer {
        fn poll_write(
            self: Pin<&mut Self>,
            context: &mut Context<'_>,
            bytes: &[u8],
        ) -> Poll<io::Result<usize>> {
            // Without this, a reader that keeps the window empty would starve the other tasks.
            let turn = ready!(tokio::task::coop::poll_proceed(context));
            let this = self.get_mut();
            match this.try_write(bytes)? {
                Some(written) => {
                    turn.made_progress();
                    Poll::Ready(Ok(written))
                }
                None => this.waiting.suspend(&this.producer, context),
            }
        }

        fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
            Poll::Ready(Ok(()))
        }

        fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
            self.get_mut().end(FINISHED);
            Poll::Ready(Ok(()))
        }
    }
}
