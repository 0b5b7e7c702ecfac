//! Mixes the embedder's sound in an audio process. The samples travel by ring, past the broker.

use std::io::{self, Write};
use std::time::Duration;

use contracts::mixing::broker::{InDraining, Playing};
use contracts::{MixError, Sink};
use ipc_core::capability::ring;
use ipc_core::process::Child;

use crate::error::EXIT_GRACE;
use crate::{Engine, Error};

/// How long a track may keep the mix waiting before it is ended, as for any other ring.
const TRACK_TIMEOUT: Duration = Duration::from_secs(5);

impl Engine {
    /// Starts an audio process that writes its mix to a file or a pipe.
    pub fn open_mixer(&self, sink: impl Into<Sink>) -> Result<Mixer, Error> {
        let (child, silent) = self.services().spawn_mixer()?;
        let process = MixerProcess { child, engine: self.clone() };
        let link = silent.start(sink.into(), TRACK_TIMEOUT);
        Ok(Mixer { link: link.map_err(|error| process.explain(error))?, process })
    }
}

/// Sums [`Track`]s into a [`Sink`]. All are raw 48 kHz stereo, in signed 16-bit little-endian samples.
///
/// It keeps no time: the mix moves on when every open track has been written that far. So write
/// tracks from a thread each, or a little of each in turn. A track that keeps the rest waiting for
/// 5 s is ended. A sink that is not read blocks every call, as it would block a write.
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
    /// It starts where the slowest open track has got to, or else at the end of the mix. Tracks
    /// that are opened before any is written therefore start together.
    pub fn play(&self) -> Result<Track, Error> {
        let (writer, reader) = ring::pair()?;
        let answer = self.link.play(reader).wait();
        answer.map_err(|error| self.process.explain(error))??;
        let mut writer = writer.open()?;
        // The mixer ends a laggard, and the tracks that it kept waiting must outlast it.
        writer.set_stall_timeout(None);
        Ok(Track(writer))
    }

    /// Waits until every track has ended and the sink has all of the mix, or says why it has not.
    pub fn finish(self) -> Result<(), Error> {
        let answer = self.link.finish().and_then(|draining| draining.recv());
        let InDraining::Finished(outcome, _) =
            answer.map_err(|error| self.process.explain(error))?;
        Ok(outcome?)
    }
}

/// One stream of a [`Mixer`]. A write waits while the track is 256 KiB or so ahead of the mix.
#[derive(Debug)]
pub struct Track(ring::Writer);

impl Track {
    /// Ends the track, as dropping it does, and fails if the mixer had already ended it.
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
