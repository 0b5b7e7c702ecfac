//! Does what a child asks of a reader or a writer that has stayed in its caller.
//!
//! The child gets only the operations that the function's signature names, each of a bounded size.

use std::future::poll_fn;
use std::io::{self, BufRead, Read, Seek, SeekFrom, Write};
use std::task::{Context, Poll, ready};

use super::super::MAX_SIZE;
use super::super::operation::{Operation, Outcome, Request, WINDOW_START, max_chunk};
use super::callbacks::Asked;
use super::conversation::Conversation;
use crate::Message;
use crate::process::Failure;
use crate::wire::arena::Arena;
use crate::wire::{DecodeError, EncodeError, Encoder};

/// Bytes from which a reader fills the window. Fewer are as quick to send in the frame.
const WINDOW_FROM: usize = 4 << 10;

/// Bytes that seeking may add to what a writer holds. A `Cursor` allocates all that is skipped.
const MAX_SKIPPED: u64 = MAX_SIZE as u64;

type Polled<T> = Poll<io::Result<T>>;
type Fill<T> = for<'a> fn(&'a mut T, &mut Context<'_>) -> Polled<&'a [u8]>;
type Finish<T> = fn(&mut T, &mut Context<'_>) -> Polled<()>;

/// A reader or a writer, with the operations that it allows. A blocking one is always ready.
#[expect(clippy::type_complexity, reason = "each is the signature of one operation")]
pub struct Io<T> {
    inner: T,
    read: Option<fn(&mut T, &mut Context<'_>, &mut [u8]) -> Polled<usize>>,
    buffer: Option<(Fill<T>, fn(&mut T, usize))>,
    /// With `flush` and `shutdown`.
    write: Option<(fn(&mut T, &mut Context<'_>, &[u8]) -> Polled<usize>, Finish<T>, Finish<T>)>,
    /// It takes the target out once the seek has started. With no target it gives the position.
    seek: Option<fn(&mut T, &mut Context<'_>, &mut Option<SeekFrom>) -> Polled<u64>>,
    /// Bytes that the child has been shown, and may consume.
    shown: usize,
    written: u64,
    /// Its length, once a seek has gone far enough for that to matter.
    length: Option<u64>,
    /// What a reader reads into. It may leave more there than it gives, as one that decrypts does.
    private: Vec<u8>,
}

#[expect(missing_docs, reason = "each allows the operations of one trait")]
impl<T> Io<T> {
    pub fn new(inner: T) -> Self {
        let (read, buffer, write, seek, private) = (None, None, None, None, Vec::new());
        Self { inner, read, buffer, write, seek, shown: 0, written: 0, length: None, private }
    }

    pub fn read(self) -> Self
    where
        T: Read,
    {
        Self { read: Some(|it, _, buffer| Poll::Ready(it.read(buffer))), ..self }
    }

    pub fn buf_read(self) -> Self
    where
        T: BufRead,
    {
        Self { buffer: Some((|it, _| Poll::Ready(it.fill_buf()), T::consume)), ..self.read() }
    }

    pub fn write(self) -> Self
    where
        T: Write,
    {
        let flush: Finish<T> = |it, _| Poll::Ready(it.flush());
        Self { write: Some((|it, _, bytes| Poll::Ready(it.write(bytes)), flush, flush)), ..self }
    }

    pub fn seek(self) -> Self
    where
        T: Seek,
    {
        let seek = |it: &mut T, _: &mut Context<'_>, to: &mut Option<SeekFrom>| {
            Poll::Ready(match to.take() {
                Some(to) => it.seek(to),
                None => it.stream_position(),
            })
        };
        Self { seek: Some(seek), ..self }
    }
}

#[cfg(feature = "tokio")]
mod with_tokio {
    use std::pin::Pin;

    use tokio::io::{AsyncBufRead, AsyncRead, AsyncSeek, AsyncWrite, ReadBuf};

    use super::*;

    #[expect(missing_docs, reason = "each allows the operations of one trait")]
    impl<T: Unpin> Io<T> {
        pub fn async_read(self) -> Self
        where
            T: AsyncRead,
        {
            let read = |it: &mut T, task: &mut Context<'_>, buffer: &mut [u8]| {
                let mut buffer = ReadBuf::new(buffer);
                Pin::new(it).poll_read(task, &mut buffer).map_ok(|()| buffer.filled().len())
            };
            Self { read: Some(read), ..self }
        }

        pub fn async_buf_read(self) -> Self
        where
            T: AsyncBufRead,
        {
            let fill: Fill<T> = |it, task| Pin::new(it).poll_fill_buf(task);
            Self {
                buffer: Some((fill, |it, count| Pin::new(it).consume(count))),
                ..self.async_read()
            }
        }

        pub fn async_write(self) -> Self
        where
            T: AsyncWrite,
        {
            let flush: Finish<T> = |it, task| Pin::new(it).poll_flush(task);
            let shut: Finish<T> = |it, task| Pin::new(it).poll_shutdown(task);
            Self {
                write: Some((|it, task, bytes| Pin::new(it).poll_write(task, bytes), flush, shut)),
                ..self
            }
        }

        pub fn async_seek(self) -> Self
        where
            T: AsyncSeek,
        {
            let seek = |it: &mut T, task: &mut Context<'_>, to: &mut Option<SeekFrom>| {
                if let Some(target) = *to {
                    // An operation that is under way must end first.
                    ready!(Pin::new(&mut *it).poll_complete(task))?;
                    *to = None;
                    Pin::new(&mut *it).start_seek(target)?;
                }
                Pin::new(it).poll_complete(task)
            };
            Self { seek: Some(seek), ..self }
        }
    }
}

impl<T> Io<T> {
    fn allows(
        &self,
        Request { consumed, operation, .. }: Request,
        bytes: &[u8],
        most: usize,
    ) -> bool {
        let is_allowed = match operation {
            Operation::Write => return consumed <= self.shown && self.write.is_some(),
            Operation::Read(count) => self.read.is_some() && count <= most,
            Operation::Fill | Operation::Consume => self.buffer.is_some(),
            Operation::Flush | Operation::Shutdown => self.write.is_some(),
            Operation::Seek(_) | Operation::Position => self.seek.is_some(),
        };
        is_allowed && consumed <= self.shown && bytes.is_empty()
    }

    /// Does an operation that it [allows](Self::allows). If that is pending, nothing has happened.
    fn poll(
        &mut self,
        task: &mut Context<'_>,
        operation: Operation,
        bytes: &[u8],
        output: &mut Output,
    ) -> Polled<Outcome> {
        let Self { inner, read, buffer, write, shown, written, private, .. } = self;
        Poll::Ready(Ok(match (operation, *read, *buffer, *write) {
            (Operation::Read(count), Some(read), ..) => {
                let room = aligned_room(private, count);
                let filled = ready!(read(inner, task, room))?;
                output.put(&room[..filled.min(count)])
            }
            (Operation::Fill, _, Some((fill, _)), _) => {
                let bytes = ready!(fill(inner, task))?;
                *shown = bytes.len().min(output.most);
                output.put(&bytes[..*shown])
            }
            (Operation::Write, .., Some((write, ..))) => {
                let count = ready!(write(inner, task, bytes))?.min(bytes.len()) as u64;
                *written += count;
                Outcome::Done(count)
            }
            (Operation::Flush, .., Some((_, finish, _)))
            | (Operation::Shutdown, .., Some((.., finish))) => {
                ready!(finish(inner, task))?;
                Outcome::Done(0)
            }
            _ => Outcome::Done(0),
        }))
    }

    async fn seek_within_bounds(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = self.seek_to(Some(to)).await?;
        let allowed = self.written.saturating_add(MAX_SKIPPED);
        if self.write.is_none() || position <= allowed.saturating_add(self.length.unwrap_or(0)) {
            return Ok(position);
        }
        let end = self.seek_to(Some(SeekFrom::End(0))).await?;
        if position > allowed.saturating_add(*self.length.get_or_insert(end)) {
            let problem =
                "a sandboxed function cannot skip more than 256 MiB of a writer; pass a `File`";
            return Err(io::Error::new(io::ErrorKind::InvalidInput, problem));
        }
        self.seek_to(Some(SeekFrom::Start(position))).await
    }

    async fn seek_to(&mut self, mut to: Option<SeekFrom>) -> io::Result<u64> {
        let seek = self.seek.ok_or(io::ErrorKind::NotSeekable)?;
        poll_fn(|task| seek(&mut self.inner, task, &mut to)).await
    }
}

/// `count` bytes of `buffer` that start a page. Two buffers that are allocated in turn are otherwise likely
/// to meet the slow case of [`WINDOW_START`].
fn aligned_room(buffer: &mut Vec<u8>, count: usize) -> &mut [u8] {
    const PAGE: usize = 4096;
    buffer.resize(buffer.len().max(count + PAGE), 0);
    let start = buffer.as_ptr().addr().wrapping_neg() % PAGE;
    &mut buffer[start..][..count]
}

/// Holds the bytes that a reader has given, until they are sent.
struct Output {
    window: Option<Box<Arena>>,
    in_frame: Vec<u8>,
    most: usize,
}

impl Output {
    fn put(&mut self, bytes: &[u8]) -> Outcome {
        let window = self.window.as_mut().filter(|_| bytes.len() >= WINDOW_FROM);
        if window.is_some_and(|window| window.replace(WINDOW_START, bytes).is_ok()) {
            return Outcome::BytesInWindow;
        }
        bytes.clone_into(&mut self.in_frame);
        Outcome::Bytes
    }

    fn write(
        &mut self,
        outcome: io::Result<Outcome>,
        out: &mut Encoder,
    ) -> Result<(), EncodeError> {
        out.compact(outcome.as_ref().unwrap_or(&Outcome::Failed))?;
        match (outcome, &mut self.window) {
            (Err(error), _) => return error.encode(out),
            (Ok(Outcome::BytesInWindow), Some(window)) => return window.lend(out),
            _ => out.raw(&self.in_frame),
        }
        Ok(())
    }
}

impl Conversation {
    /// Answers a callback to `io`.
    pub async fn answer_io<T>(&mut self, io: &mut Io<T>, mut asked: Asked) -> Result<(), Failure> {
        let most = max_chunk(self.seat().link());
        let (Request { consumed, operation, timeout }, bytes) =
            self.arguments(&mut asked, |input| {
                let (request, bytes) = (input.compact()?, input.rest());
                let is_allowed = io.allows(request, bytes, most);
                is_allowed.then_some((request, bytes)).ok_or_else(|| {
                    DecodeError::new("the reader or writer does not allow that operation")
                })
            })?;
        let memory = self.seat_mut().memory();
        let window = memory.map(|memory| memory.window.take().unwrap_or_default());
        let mut output = Output { window, in_frame: Vec::new(), most };
        io.shown = if operation.keeps_what_is_shown() { io.shown - consumed } else { 0 };
        let perform = async {
            if let Some((_, consume)) = io.buffer.filter(|_| consumed > 0) {
                consume(&mut io.inner, consumed);
            }
            match operation {
                Operation::Seek(to) => io.seek_within_bounds(to).await.map(Outcome::Done),
                Operation::Position => io.seek_to(None).await.map(Outcome::Done),
                _ => {
                    poll_within(timeout, |task| io.poll(task, operation, bytes, &mut output)).await
                }
            }
        };
        let outcome = self.run_async(perform).await?;
        self.resume(|out| output.write(outcome, out))?;
        if let Some(memory) = self.seat_mut().memory() {
            memory.window = output.window;
        }
        Ok(())
    }
}

/// Polls an operation until it is ready, or for as long as the child wants to wait.
#[cfg_attr(not(feature = "tokio"), expect(unused_variables))]
async fn poll_within(
    timeout: std::time::Duration,
    poll: impl FnMut(&mut Context<'_>) -> Polled<Outcome> + Unpin,
) -> io::Result<Outcome> {
    #[cfg(feature = "tokio")]
    {
        use super::super::operation::MAX_POLL_TIMEOUT;
        let deadline = crate::sys::Deadline::after(timeout.min(MAX_POLL_TIMEOUT));
        let outcome = crate::process::watching::timer::within(deadline, &mut poll_fn(poll)).await;
        outcome.unwrap_or(Ok(Outcome::Pending))
    }
    #[cfg(not(feature = "tokio"))]
    poll_fn(poll).await
}
