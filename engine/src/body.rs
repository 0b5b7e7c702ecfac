//! The bytes of the embedder's requests and responses. Large ones go by ring, in constant memory.

use std::io::{self, Cursor, ErrorKind, Read};
use std::time::{Duration, Instant};
use std::{fmt, thread};

use contracts::{FetchError, INLINE_LIMIT, NetBody};
use ipc_core::LinkSet;
use ipc_core::capability::{ReadFile, ring};
use ipc_core::process::Child;

use crate::Error;
use crate::error::EXIT_GRACE;

/// What a request uploads.
///
/// A redirect with status 307 or 308 asks for it again. That works for a file and for up to 64 KiB
/// of bytes, and is otherwise an error.
#[non_exhaustive]
pub enum Upload {
    /// These bytes.
    Bytes(Vec<u8>),
    /// A whole file, which net reads itself.
    File(ReadFile),
    /// Everything that this reader yields. It is read on a thread of its own.
    Reader(Box<dyn Read + Send>),
}

impl Upload {
    pub(crate) fn start(self) -> io::Result<contracts::Body> {
        let mut source = match self {
            Self::Bytes(bytes) if bytes.len() <= INLINE_LIMIT => {
                return Ok(contracts::Body::Inline(bytes));
            }
            Self::File(file) => return Ok(contracts::Body::File(file)),
            Self::Bytes(bytes) => Box::new(Cursor::new(bytes)),
            Self::Reader(reader) => reader,
        };
        let (write_end, read_end) = ring::pair()?;
        let mut writer = write_end.open()?;
        thread::Builder::new().name("upload".into()).spawn(move || {
            match io::copy(&mut source, &mut writer) {
                Ok(_) => writer.finish(),
                Err(error) => writer.abort(format!("cannot read the upload: {error}")),
            }
        })?;
        Ok(contracts::Body::Stream(read_end))
    }
}

impl fmt::Debug for Upload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Upload").finish_non_exhaustive()
    }
}

/// A response's bytes. A read fails if they were cut short, or if the request's time has run out.
///
/// Dropping it cancels the rest.
#[derive(Debug)]
pub struct Body(Delivery);

#[derive(Debug)]
enum Delivery {
    Inline(Cursor<Vec<u8>>),
    Stream(Box<Stream>),
}

#[derive(Debug)]
struct Stream {
    reader: ring::Reader,
    /// Waits for data with a deadline. A blocking read could wait for ever, because net's
    /// keep-alives reset the ring's own timeout.
    ready: LinkSet<()>,
    net: Child,
    started: Instant,
    timeout: Duration,
}

impl Body {
    pub(crate) fn open(
        body: NetBody,
        net: Child,
        started: Instant,
        timeout: Duration,
    ) -> Result<Self, Error> {
        match body {
            NetBody::Inline(bytes) => Ok(Self(Delivery::Inline(Cursor::new(bytes)))),
            NetBody::Stream(end) => {
                let (reader, mut ready) = (end.open()?, LinkSet::new()?);
                ready.insert_reader((), &reader)?;
                Ok(Self(Delivery::Stream(Stream { reader, ready, net, started, timeout }.into())))
            }
        }
    }
}

impl Read for Body {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match &mut self.0 {
            Delivery::Inline(bytes) => bytes.read(buffer),
            Delivery::Stream(stream) => stream.read(buffer),
        }
    }
}

impl Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let time_left = self.time_left()?;
            match self.reader.try_read(buffer) {
                Ok(Some(length)) => return Ok(length),
                Ok(None) => self.ready.wait_timeout(time_left)?,
                // Net ends the stream at the deadline too, but can give its reason only as text.
                Err(error) => return self.time_left().and_then(|_| Err(self.explain(error))),
            };
        }
    }

    fn time_left(&self) -> io::Result<Duration> {
        let timed_out = || io::Error::new(ErrorKind::TimedOut, FetchError::TimedOut(self.timeout));
        self.timeout.checked_sub(self.started.elapsed()).ok_or_else(timed_out)
    }

    fn explain(&self, error: io::Error) -> io::Error {
        let exit = (error.kind() == ErrorKind::UnexpectedEof)
            .then(|| self.net.wait_timeout(EXIT_GRACE))
            .flatten();
        exit.map_or(error, |exit| {
            let cause = Error::Crashed(self.net.name(), exit);
            io::Error::new(ErrorKind::UnexpectedEof, format!("the body was cut short: {cause}"))
        })
    }
}
