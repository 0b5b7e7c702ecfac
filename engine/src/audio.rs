//! Mixes the embedder's sound in an audio process. The samples travel through shared-memory rings,
//! and the broker's loop never handles them.

use std::io::{self, Write};
use std::time::Duration;

use contracts::mixing::broker::{FinishOutcome, Playing};
use contracts::{MixError, Sink};
use ipc_core::capability::ring;
use ipc_core::process::Child;

use crate::error::EXIT_GRACE;
use crate::{Engine, Error};

/// How long a track may keep the mix waiting before it is ended, as for any other ring.
const TRACK_TIMEOUT: Duration = Duration::from_secs(5);

impl Engine {
    /// Starts an audio process that writes its mix to a file or a pipe.
    ///
    /// # Errors
    ///
    /// [`Error::Spawn`] if the process does not start, [`Error::Crashed`] or [`Error::Link`] if it
    /// fails before it has the sink, and [`Error::ShutDown`] if the engine has shut down.
    pub fn open_mixer(&self, sink: impl Into<Sink>) -> Result<Mixer, Error> {
        let (child, silent) = self.services().spawn_mixer()?;
        let process = MixerProcess { child, engine: self.clone() };
        let link = silent.start(sink.into(), TRACK_TIMEOUT);
        Ok(Mixer { link: link.map_err(|error| process.explain(error))?, process })
    }
}

/// Sums [`Track`]s into a [`Sink`]. All are raw 48 kHz stereo, in signed 16-bit little-endian samples.
///
/// The mixer has no clock: the mix advances only as far as every open track has been written. So
/// write each track from its own thread, or write a little of each in turn. A track that keeps the
/// others waiting for 5 s is ended. If nobody reads the sink, every call blocks, as a write to the
/// sink would.
///
/// ```no_run
/// # fn beep(engine: &engine::Engine, samples: &[u8]) -> Result<(), engine::Error> {
/// use std::io::Write;
///
/// let mixer = engine.open_mixer(engine::Sink::create("mix.pcm")?)?;
/// let mut track = mixer.play()?;
/// track.write_all(samples)?;
/// track.finish()?;
/// mixer.finish()
/// # }
/// ```
#[derive(Debug)]
#[must_use = "dropping a mixer discards what it has not yet written; call `finish`"]
pub struct Mixer {
    link: Playing,
    process: MixerProcess,
}

/// An audio process. It keeps its engine running, as a tab does.
#[derive(Debug)]
struct MixerProcess {
    child: Child,
    engine: Engine,
}

impl MixerProcess {
    fn explain(&self, error: ipc_core::Error) -> Error {
        match self.engine.services().check_open() {
            Ok(()) => Error::from_link(error, &self.child),
            Err(shut_down) => shut_down,
        }
    }
}

/// A mixer that is blocked on its sink never sees its link close.
impl Drop for MixerProcess {
    fn drop(&mut self) {
        self.child.kill_after(EXIT_GRACE);
    }
}

impl Mixer {
    /// Opens a track, of which there may be 64 at once.
    ///
    /// The track starts at the position of the slowest open track, or at the end of the mix if none
    /// is open. Tracks that are opened before any is written therefore start together.
    ///
    /// # Errors
    ///
    /// - [`Error::Io`] that wraps a [`MixError`], if 64 tracks are open or a write to the sink has
    ///   failed.
    /// - [`Error::Crashed`] or [`Error::Link`] if the audio process has failed.
    /// - [`Error::ShutDown`] if the engine has shut down.
    pub fn play(&self) -> Result<Track, Error> {
        let (writer, reader) = ring::pair()?;
        let answer = self.link.play(reader).wait();
        answer.map_err(|error| self.process.explain(error))??;
        Ok(Track(writer.open()?))
    }

    /// Waits until every track has ended and the whole mix has been written to the sink.
    ///
    /// # Errors
    ///
    /// - [`Error::Io`] that wraps [`MixError::Sink`], if a write to the sink failed.
    /// - [`Error::Crashed`] or [`Error::Link`] if the audio process has failed.
    /// - [`Error::ShutDown`] if the engine has shut down.
    pub fn finish(self) -> Result<(), Error> {
        let answer = self.link.finish().and_then(|draining| draining.wait());
        let FinishOutcome::Done(outcome, _) =
            answer.map_err(|error| self.process.explain(error))?;
        Ok(outcome?)
    }
}

/// One stream of a [`Mixer`]. A write waits while the track is 256 KiB or so ahead of the mix.
#[derive(Debug)]
pub struct Track(ring::Writer);

impl Track {
    /// Ends the track, as dropping it does.
    ///
    /// # Errors
    ///
    /// Fails if the mixer had already ended the track: the track kept the others waiting too long,
    /// a write to the sink failed, or the audio process is gone.
    pub fn finish(mut self) -> io::Result<()> {
        self.0.keep_alive()?;
        self.0.finish();
        Ok(())
    }
}

impl Write for Track {
    fn write(&mut self, samples: &[u8]) -> io::Result<usize> {
        self.0.write(samples)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

impl From<MixError> for Error {
    fn from(error: MixError) -> Self {
        io::Error::other(error).into()
    }
}
