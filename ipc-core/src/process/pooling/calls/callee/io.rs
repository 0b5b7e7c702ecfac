//! Stands in the child for a reader or a writer that is in the caller.

use std::io::{self, BufRead, Read, Seek, SeekFrom, Write};
use std::sync::atomic::Ordering;
use std::task::Poll;
use std::time::{Duration, Instant};

use super::super::operation::{
    MAX_POLL_TIMEOUT, MIN_POLL_TIMEOUT, Operation, Outcome, Request, WINDOW_START, max_chunk,
};
use super::callback::Callback;
use crate::Message;
use crate::wire::{DecodeError, Decoder};

/// The fewest bytes that a `write` offers, if it has as many.
const MIN_OFFER: usize = 4 << 10;

/// It has every I/O trait, and the function sees those that its signature names.
#[derive(Debug)]
pub struct IoProxy {
    callback: Callback,
    /// The caller has a `BufRead`, so bytes can be looked at ahead of their use.
    is_buffered: bool,
    /// A copy of what the caller's buffer starts with.
    shown: Vec<u8>,
    /// How much of that has been used.
    used: usize,
    /// How much more may be consumed. That outlasts the copy, which a write could make wrong.
    consumable: usize,
    /// Bytes that the next `write` offers. It follows what the writer takes, since the rest is sent again.
    offer: usize,
    /// Since when an async operation has been pending.
    pending_since: Option<Instant>,
    #[cfg(feature = "tokio")]
    seeking: Option<SeekFrom>,
}

impl IoProxy {
    /// `is_buffered` says that the caller has a `BufRead`.
    pub fn new(callback: Callback, is_buffered: bool) -> Self {
        Self {
            callback,
            is_buffered,
            shown: Vec::new(),
            used: 0,
            consumable: 0,
            offer: usize::MAX,
            pending_since: None,
            #[cfg(feature = "tokio")]
            seeking: None,
        }
    }

    fn max_chunk(&self) -> usize {
        max_chunk(self.callback.0.parent.link())
    }

    /// Has the caller do one operation. `take` gets the bytes that it gives, and says how many it took.
    ///
    /// This blocks the thread, so an operation that is not ready comes back pending, at first soon and then
    /// ever later. The function's other futures and its timers get their turns in between.
    fn ask(
        &mut self,
        operation: Operation,
        bytes: &[u8],
        take: impl FnOnce(&[u8]) -> usize,
    ) -> Poll<io::Result<u64>> {
        let waited = self.pending_since.map_or(Duration::ZERO, |since| since.elapsed());
        let (consumed, timeout) =
            (self.callback.take_consumed(), (waited / 2).clamp(MIN_POLL_TIMEOUT, MAX_POLL_TIMEOUT));
        self.shown.clear();
        (self.used, self.consumable) =
            (0, if operation.keeps_what_is_shown() { self.consumable } else { 0 });
        let window = &self.callback.0.parent.window;
        let take = |input: &mut Decoder<'_>| Ok::<_, DecodeError>(take(input.rest()) as u64);
        let outcome = self.callback.try_call(
            |out| out.compact(&Request { consumed, operation, timeout }).map(|()| out.raw(bytes)),
            |input| {
                Ok(Poll::Ready(match input.compact()? {
                    Outcome::Done(number) => Ok(number),
                    Outcome::Bytes => Ok(take(input)?),
                    Outcome::BytesInWindow => Ok(input.in_arena(&mut window.lock(), |input| {
                        input.raw(WINDOW_START).and_then(|_| take(input))
                    })?),
                    Outcome::Failed => Err(io::Error::decode(input)?),
                    Outcome::Pending => return Ok(Poll::Pending),
                }))
            },
        )?;
        self.pending_since =
            outcome.is_pending().then(|| self.pending_since.unwrap_or_else(Instant::now));
        outcome
    }

    fn ask_plainly(&mut self, operation: Operation) -> Poll<io::Result<u64>> {
        self.ask(operation, &[], |_| 0)
    }

    fn try_read(&mut self, buffer: &mut [u8]) -> Poll<io::Result<usize>> {
        let is_small = !buffer.is_empty() && buffer.len() < self.max_chunk() / 8;
        if self.used < self.shown.len() || (self.is_buffered && is_small) {
            let count = self.try_fill().map(|shown| shown?.read(buffer));
            return count.map_ok(|count| {
                self.consume(count);
                count
            });
        }
        let operation = Operation::Read(buffer.len().min(self.max_chunk()));
        let count = self.ask(operation, &[], |mut bytes| bytes.read(buffer).unwrap_or(0));
        count.map_ok(|count| count as usize)
    }

    fn try_fill(&mut self) -> Poll<io::Result<&[u8]>> {
        if self.used >= self.shown.len() {
            let mut shown = std::mem::take(&mut self.shown);
            let filled = self.ask(Operation::Fill, &[], |bytes| {
                bytes.clone_into(&mut shown);
                bytes.len()
            });
            std::task::ready!(filled)?;
            (self.consumable, self.shown) = (shown.len(), shown);
        }
        Poll::Ready(Ok(&self.shown[self.used..]))
    }

    fn try_write(&mut self, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let offered = &bytes[..bytes.len().min(self.offer).min(self.max_chunk())];
        self.ask(Operation::Write, offered, |_| 0).map_ok(|count| {
            self.offer = MIN_OFFER.max(2 * count as usize);
            count as usize
        })
    }
}

/// A blocking reader or writer is never pending.
fn ready<T>(outcome: Poll<io::Result<T>>) -> io::Result<T> {
    match outcome {
        Poll::Ready(outcome) => outcome,
        Poll::Pending => Err(io::ErrorKind::WouldBlock.into()),
    }
}

impl Read for IoProxy {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        ready(self.try_read(buffer))
    }
}

impl BufRead for IoProxy {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        ready(self.try_fill())
    }

    fn consume(&mut self, amount: usize) {
        let amount = amount.min(self.consumable);
        (self.used, self.consumable) = (self.used + amount, self.consumable - amount);
        self.callback.0.consumed.fetch_add(amount, Ordering::Relaxed);
    }
}

impl Write for IoProxy {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        ready(self.try_write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        ready(self.ask_plainly(Operation::Flush)).map(drop)
    }
}

impl Seek for IoProxy {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        ready(self.ask_plainly(Operation::Seek(to)))
    }

    fn stream_position(&mut self) -> io::Result<u64> {
        ready(self.ask_plainly(Operation::Position))
    }
}

impl Drop for IoProxy {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.callback.tell_consumed();
        }
    }
}

impl Callback {
    fn take_consumed(&self) -> usize {
        self.0.consumed.swap(0, Ordering::Relaxed)
    }

    /// Leaves the caller's reader just after the last byte that was used.
    pub(super) fn tell_consumed(&self) {
        let (consumed, operation) = (self.take_consumed(), Operation::Consume);
        if consumed > 0 {
            let request = Request { consumed, operation, timeout: Duration::ZERO };
            let _ = self.try_call(|out| out.compact(&request), |input| input.compact::<Outcome>());
        }
    }
}

#[cfg(feature = "tokio")]
mod with_tokio {
    use std::pin::Pin;
    use std::task::Context;

    use tokio::io::{AsyncBufRead, AsyncRead, AsyncSeek, AsyncWrite, ReadBuf};

    use super::*;

    /// The caller cannot wake this task, so it asks to be polled again.
    fn again<T>(outcome: Poll<T>, task: &Context<'_>) -> Poll<T> {
        if outcome.is_pending() {
            task.waker().wake_by_ref();
        }
        outcome
    }

    impl AsyncRead for IoProxy {
        fn poll_read(
            self: Pin<&mut Self>,
            task: &mut Context<'_>,
            buffer: &mut ReadBuf<'_>,
        ) -> Poll<io::Result<()>> {
            let room = buffer.initialize_unfilled_to(buffer.remaining().min(self.max_chunk()));
            again(self.get_mut().try_read(room), task).map_ok(|count| buffer.advance(count))
        }
    }

    impl AsyncBufRead for IoProxy {
        fn poll_fill_buf(self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<io::Result<&[u8]>> {
            again(self.get_mut().try_fill(), task)
        }

        fn consume(self: Pin<&mut Self>, amount: usize) {
            BufRead::consume(self.get_mut(), amount);
        }
    }

    impl AsyncWrite for IoProxy {
        fn poll_write(
            self: Pin<&mut Self>,
            task: &mut Context<'_>,
            bytes: &[u8],
        ) -> Poll<io::Result<usize>> {
            again(self.get_mut().try_write(bytes), task)
        }

        fn poll_flush(self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<io::Result<()>> {
            again(self.get_mut().ask_plainly(Operation::Flush), task).map_ok(drop)
        }

        fn poll_shutdown(self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<io::Result<()>> {
            again(self.get_mut().ask_plainly(Operation::Shutdown), task).map_ok(drop)
        }
    }

    impl AsyncSeek for IoProxy {
        fn start_seek(self: Pin<&mut Self>, to: SeekFrom) -> io::Result<()> {
            self.get_mut().seeking = Some(to);
            Ok(())
        }

        fn poll_complete(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<u64>> {
            let this = self.get_mut();
            let operation = this.seeking.take().map_or(Operation::Position, Operation::Seek);
            this.ask_plainly(operation)
        }
    }
}
