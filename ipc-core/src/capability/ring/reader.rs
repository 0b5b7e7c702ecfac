//! The reading end of a ring. Each byte is copied out once, so the writer cannot change it later.

use std::io::{self, ErrorKind, Read};
use std::sync::atomic::Ordering;
use std::time::Duration;

use super::waiting::{Half, Waiting};
use super::{ABORTED, FINISHED, OPEN, REASON_AT, REASON_BYTES, ReadEnd};
use crate::sys::Deadline;
use crate::transport::lane::Consumer;
use crate::{LinkSet, Untrusted};

/// Looks that one `try_read` takes. Only a flood of wake-ups needs more than three, and it leaves
/// the socket readable.
const RETRIES: usize = 64;

/// Reads a stream: [`Read`], and tokio's `AsyncRead` with the `tokio` feature.
///
/// It reports the end of the stream only if the writer [finished](super::Writer::finish) it. An async
/// read that is dropped has taken no bytes.
#[derive(Debug)]
pub struct Reader {
    consumer: Consumer,
    waiting: Waiting,
    is_finished: bool,
}

impl ReadEnd {
    /// Maps the ring. The reader stays in this process.
    ///
    /// # Errors
    /// If the process has no room for the mapping.
    pub fn open(self) -> io::Result<Reader> {
        let (lane, waiting) = self.0.open()?;
        Ok(Reader { consumer: Consumer::new(lane), waiting, is_finished: false })
    }
}

impl Reader {
    /// Sets how long a read waits for a writer that shows no sign of life. The default, `None`,
    /// is for ever.
    pub fn set_stall_timeout(&mut self, timeout: Option<Duration>) {
        self.waiting.set_timeout(timeout);
    }

    /// Reads without blocking, and gives `None` if no byte is waiting.
    ///
    /// After `None`, a [`LinkSet`](crate::LinkSet) that holds this reader reports when to try again.
    ///
    /// # Errors
    /// If the stream has failed, in one of the ways that [the module](super) lists.
    pub fn try_read(&mut self, buffer: &mut [u8]) -> io::Result<Option<usize>> {
        for _ in 0..RETRIES {
            let read = self.read_now(buffer)?;
            if read.is_some() || self.waiting.arm(&self.consumer)?.is_some() {
                return Ok(read);
            }
        }
        Ok(None)
    }

    /// Reads, or gives `None` if no byte comes within `timeout`. The stream can then be read again.
    ///
    /// # Errors
    /// As for [`try_read`](Self::try_read).
    pub fn read_timeout(
        &mut self,
        buffer: &mut [u8],
        timeout: Duration,
    ) -> io::Result<Option<usize>> {
        let deadline = Deadline::after(timeout);
        loop {
            match self.read_now(buffer)? {
                None if !deadline.has_passed() => self.waiting.block(&self.consumer, deadline)?,
                None => return self.try_read(buffer),
                read => return Ok(read),
            }
        }
    }

    /// `None` means wait.
    #[inline]
    fn read_now(&mut self, buffer: &mut [u8]) -> io::Result<Option<usize>> {
        self.waiting.check()?;
        if self.is_finished || buffer.is_empty() {
            return Ok(Some(0));
        }
        // The ending is read first: the bytes that came before it are then sure to be seen.
        let ending = ending(&self.consumer);
        let read = self.consumer.read(buffer, &self.waiting.socket);
        match (read.map_err(|corrupt| self.waiting.fail(ErrorKind::InvalidData, corrupt))?, ending)
        {
            (0, FINISHED) => {
                self.is_finished = true;
                Ok(Some(0))
            }
            (0, OPEN) if !self.waiting.has_peer_left => Ok(None),
            (0, OPEN) => Err(self
                .waiting
                .fail(ErrorKind::UnexpectedEof, "the stream was cut off: its writer went away")),
            (0, ABORTED) => Err(self.waiting.fail(ErrorKind::ConnectionAborted, self.reason())),
            (0, _) => Err(self
                .waiting
                .fail(ErrorKind::InvalidData, "the peer corrupted the ring's state")),
            (bytes, _) => {
                self.waiting.note_progress();
                Ok(Some(bytes))
            }
        }
    }

    fn reason(&self) -> Untrusted {
        let mut reason = [0; REASON_BYTES];
        self.consumer.lane.memory.copy_out(REASON_AT, &mut reason);
        reason.split(|&byte| byte == 0).next().unwrap_or_default().into()
    }
}

impl<K: Clone + Send + Sync + 'static> LinkSet<K> {
    /// Reports `key` now, and whenever the stream may have news.
    ///
    /// Answer each report with [`try_read`](Reader::try_read) until it gives `None`, the end or an
    /// error. The last report can come after the reader has been dropped.
    ///
    /// # Errors
    /// If the reader is already in this set.
    pub fn insert_reader(&mut self, key: K, reader: &Reader) -> io::Result<()> {
        self.insert_socket(key, reader.waiting.socket.clone())
    }

    /// Stops watching the stream, and says whether it was watched. One more report may still come.
    pub fn remove_reader(&mut self, reader: &Reader) -> bool {
        self.remove_socket(&reader.waiting.socket)
    }
}

#[inline]
fn ending(consumer: &Consumer) -> u64 {
    consumer.lane.control().ending.word.load(Ordering::Acquire)
}

impl Half for Consumer {
    #[inline]
    fn has_news(&self) -> bool {
        self.has_news() || ending(self) != OPEN
    }

    fn may_sleep(&self) -> bool {
        self.may_sleep()
    }

    fn pulse(&self) -> u64 {
        self.lane.control().pulse.word.load(Ordering::Relaxed)
    }
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            if let Some(bytes) = self.read_now(buffer)? {
                return Ok(bytes);
            }
            self.waiting.block(&self.consumer, Deadline::NEVER)?;
        }
    }
}

#[cfg(feature = "tokio")]
impl tokio::io::AsyncRead for Reader {
    fn poll_read(
        self: std::pin::Pin<&mut Self>,
        context: &mut std::task::Context<'_>,
        buffer: &mut tokio::io::ReadBuf<'_>,
    ) -> std::task::Poll<io::Result<()>> {
        // Without this, a writer that keeps the window filled would starve the other tasks.
        let turn = std::task::ready!(tokio::task::coop::poll_proceed(context));
        let this = self.get_mut();
        let wanted = buffer.remaining().min(this.consumer.lane.window);
        match this.read_now(buffer.initialize_unfilled_to(wanted))? {
            Some(bytes) => {
                turn.made_progress();
                buffer.advance(bytes);
                Ok(()).into()
            }
            None => this.waiting.suspend(&this.consumer, context),
        }
    }
}
