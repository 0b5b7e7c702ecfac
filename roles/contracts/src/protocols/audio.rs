//! The link that a mixer serves. All sound is 48 kHz stereo, in signed 16-bit little-endian samples.

use std::io::{self, PipeWriter};
use std::path::Path;
use std::time::Duration;

use ipc_core::capability::{WriteFile, ring};
use ipc_core::{Message, Protocol, Untrusted};

use super::MAX_TEXT;

/// One mix, from its sink's arrival to its last sample.
#[derive(Protocol)]
#[protocol(Broker, Audio, states(Silent = Broker, Playing = Broker))]
pub enum Mixing {
    /// Hands over the sink.
    #[step(Silent => Playing)]
    Start {
        /// Where the mix goes.
        sink: Sink,
        /// A stream that keeps the mix waiting for this long is ended.
        patience: Duration,
    },
    /// Adds a stream. It starts at the position of the slowest open stream, or else at the end of
    /// the mix.
    #[call(Playing, reply = Result<(), MixError>, max_reply = MAX_TEXT)]
    Play(ring::ReadEnd),
    /// No more streams will come. It is answered once every stream has ended, and the sink has all of the mix or
    /// has failed.
    #[call(Playing, max_reply = MAX_TEXT, outcomes(Done(Result<(), MixError>) => End))]
    Finish,
}

impl Mixing {
    /// Streams that one mixer holds at once. Each takes a descriptor and a ring.
    pub const MAX_STREAMS: usize = 64;
}

/// Where a mix goes, as raw samples.
#[derive(Debug, Message)]
pub enum Sink {
    /// A file, which is written as fast as the streams are.
    File(WriteFile),
    /// A pipe, whose reader sets the pace.
    Pipe(PipeWriter),
}

impl Sink {
    /// Creates a file, or empties an existing one.
    ///
    /// # Errors
    ///
    /// Fails if the file cannot be opened for writing.
    pub fn create(path: impl AsRef<Path>) -> io::Result<Self> {
        WriteFile::create(path).map(Self::File)
    }
}

impl From<WriteFile> for Sink {
    fn from(file: WriteFile) -> Self {
        Self::File(file)
    }
}

impl From<PipeWriter> for Sink {
    fn from(pipe: PipeWriter) -> Self {
        Self::Pipe(pipe)
    }
}

/// Why a mixer refused a stream, or lost sound.
#[derive(Debug, Clone, PartialEq, Eq, Message, thiserror::Error)]
#[non_exhaustive]
pub enum MixError {
    /// It has all the streams that it can hold.
    #[error("a mixer holds {} streams at most; finish one first", Mixing::MAX_STREAMS)]
    Full,
    /// A write to the sink failed for this reason, which ended every stream.
    #[error("cannot write the mix: {0}")]
    Sink(Untrusted),
}
