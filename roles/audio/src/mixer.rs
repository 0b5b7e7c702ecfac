//! Sums streams in step: a frame is written once every open stream has given its part of it.
//!
//! So the mix depends on what the streams hold, and never on when it arrived.

use std::io::{self, Write};

use contracts::{MixError, Mixing};
use ipc_core::LinkSet;
use ipc_core::capability::ring::Reader;

/// Bytes in a frame: one sample for the left, and one for the right.
const FRAME: usize = 2 * size_of::<i16>();

/// Bytes that are mixed at once, a third of a second.
const BLOCK: usize = 64 << 10;

/// Blocks in one turn. That is more than a ring holds, so a turn catches up with all earlier writes.
const TURN: usize = 8;

pub(crate) struct Mixer {
    /// The sink, or the error that a write to it gave. After an error there are no streams.
    sink: Result<Box<dyn Write>, MixError>,
    streams: Vec<Stream>,
}

struct Stream {
    /// `None` once it has ended, for whatever reason. What it gave before that is still mixed.
    ring: Option<Reader>,
    unmixed: Vec<u8>,
    is_watched: bool,
}

impl Stream {
    fn fill(&mut self, buffer: &mut [u8; BLOCK]) {
        while let Some(ring) = &mut self.ring
            && self.unmixed.len() < BLOCK
        {
            match ring.try_read(&mut buffer[self.unmixed.len()..]) {
                Ok(None) => break,
                Ok(Some(0)) | Err(_) => self.ring = None,
                Ok(Some(read)) => self.unmixed.extend(&buffer[self.unmixed.len()..][..read]),
            }
        }
    }

    fn frames(&self) -> usize {
        self.unmixed.len() / FRAME
    }
}

impl Mixer {
    pub(crate) fn new(sink: Box<dyn Write>) -> Self {
        Self { sink: Ok(sink), streams: Vec::new() }
    }

    pub(crate) fn add(&mut self, ring: Reader) -> Result<(), MixError> {
        self.status()?;
        if self.streams.len() == Mixing::MAX_STREAMS {
            tracing::info!(limit = Mixing::MAX_STREAMS, "refused a stream over the limit");
            return Err(MixError::Full);
        }
        self.streams.push(Stream { ring: Some(ring), unmixed: Vec::new(), is_watched: false });
        Ok(())
    }

    pub(crate) fn status(&self) -> Result<(), MixError> {
        self.sink.as_ref().map(drop).map_err(MixError::clone)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.streams.is_empty()
    }

    /// Whether any stream has sound that is not mixed yet.
    pub(crate) fn has_backlog(&self) -> bool {
        self.streams.iter().any(|stream| stream.frames() > 0)
    }

    /// Keeps in `set` only the streams that have room in their buffers. A stream that is ahead is
    /// not read, so `set` would report it as ready for ever.
    pub(crate) fn watch_those_with_room(&mut self, set: &mut LinkSet<()>) -> io::Result<()> {
        for Stream { ring, unmixed, is_watched } in &mut self.streams {
            let has_room = unmixed.len() < BLOCK;
            match (ring, std::mem::replace(is_watched, has_room), has_room) {
                (Some(ring), false, true) => set.insert_reader((), ring)?,
                (Some(ring), true, false) => drop(set.remove_reader(ring)),
                _ => {}
            }
        }
        Ok(())
    }

    /// Ends the streams that the mix is waiting for.
    pub(crate) fn drop_laggards(&mut self) {
        let count = self.streams.extract_if(.., |stream| stream.frames() == 0).count();
        tracing::warn!(count, "dropped streams that kept the mix waiting");
    }

    /// Mixes up to `TURN` blocks, and returns whether it mixed anything or saw a stream end. If so,
    /// there may be more to do.
    pub(crate) fn advance(&mut self) -> bool {
        let streams = self.streams.len();
        (0..TURN).take_while(|_| self.mix_block()).count() > 0 || self.streams.len() < streams
    }

    fn mix_block(&mut self) -> bool {
        let mut buffer = [0; BLOCK];
        self.streams.iter_mut().for_each(|stream| stream.fill(&mut buffer));
        self.streams.retain(|stream| stream.ring.is_some() || stream.frames() > 0);
        let open = self.streams.iter().filter(|stream| stream.ring.is_some());
        let longest = self.streams.iter().map(Stream::frames).max();
        let Some(frames @ 1..) = open.map(Stream::frames).min().or(longest) else { return false };

        // Clipping only the total keeps the order of the streams from mattering.
        let mut sums = vec![0; frames * FRAME / size_of::<i16>()];
        for stream in &mut self.streams {
            let bytes = stream.frames().min(frames) * FRAME;
            for (sum, sample) in sums.iter_mut().zip(stream.unmixed[..bytes].as_chunks().0) {
                *sum += i32::from(i16::from_le_bytes(*sample));
            }
            stream.unmixed.drain(..bytes);
        }
        for (sample, sum) in buffer.as_chunks_mut().0.iter_mut().zip(sums) {
            *sample = (sum.clamp(i16::MIN.into(), i16::MAX.into()) as i16).to_le_bytes();
        }
        if let Ok(sink) = &mut self.sink
            && let Err(error) = sink.write_all(&buffer[..frames * FRAME])
        {
            self.sink = Err(MixError::Sink(error.to_string().into()));
            self.streams.clear();
        }
        true
    }
}
