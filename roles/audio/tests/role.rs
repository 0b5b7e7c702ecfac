//! A real mixer in its sandbox, with the test as the broker and as each stream's writer.

use std::io::{self, ErrorKind, Read, Write};
use std::time::Duration;
use std::{fs, thread};

use contracts::mixing::broker::{FinishOutcome, Playing};
use contracts::{MixError, Mixing, Sink};
use ipc_core::capability::ring::{self, Writer};
use ipc_core::process::{Child, Exit, Spawner};
use tempfile::NamedTempFile;

ipc_core::register!(audio::ROLE);

const FOREVER: Duration = Duration::MAX;

/// Frames that overflow a ring several times.
const LONG: usize = 300_000;

struct Mixer {
    child: Child,
    link: Playing,
}

impl Mixer {
    fn start(spawner: &Spawner, sink: Sink, patience: Duration) -> Self {
        let (child, silent) = spawner.spawn(&audio::ROLE).unwrap();
        Self { child, link: silent.start(sink, patience).unwrap() }
    }

    fn open(&self) -> Result<Writer, MixError> {
        let (writer, reader) = ring::pair().unwrap();
        self.link.play(reader).wait().unwrap().map(|()| writer.open().unwrap())
    }

    fn play(&self, levels: &[i16]) -> Writer {
        let mut stream = self.open().unwrap();
        stream.write_all(&frames(levels)).unwrap();
        stream
    }

    fn finish(self) -> Result<(), MixError> {
        let FinishOutcome::Done(outcome, _) = self.link.finish().unwrap().wait().unwrap();
        assert_eq!(self.child.wait(), Exit::Success);
        outcome
    }
}

/// A frame for each level, with the same on both sides.
fn frames(levels: &[i16]) -> Vec<u8> {
    levels.iter().flat_map(|level| [level.to_le_bytes(); 2]).flatten().collect()
}

/// What a file holds after `act`, whose result lives until the mix has finished.
fn mix<T>(patience: Duration, act: impl FnOnce(&Mixer) -> T) -> Vec<u8> {
    let file = NamedTempFile::new().unwrap();
    let mixer = Mixer::start(&Spawner::processes(), Sink::create(&file).unwrap(), patience);
    let _kept = act(&mixer);
    mixer.finish().unwrap();
    fs::read(file).unwrap()
}

#[test]
fn streams_are_summed_and_only_the_total_is_clipped() {
    let mixed = mix(FOREVER, |mixer| {
        let parts: [&[i16]; 3] =
            [&[1, 30_000, -30_000, 30_000, 9], &[2, 30_000, -30_000, 30_000], &[3, 0, 0, -30_000]];
        let streams = parts.map(|_| mixer.open().unwrap());
        for (mut stream, part) in streams.into_iter().zip(parts) {
            stream.write_all(&frames(part)).unwrap();
            stream.finish();
        }
    });
    assert_eq!(mixed, frames(&[6, i16::MAX, i16::MIN, 30_000, 9]));
}

#[test]
fn a_stream_starts_where_the_slowest_open_one_is_or_else_at_the_end() {
    let mixed = mix(FOREVER, |mixer| {
        let mut first = mixer.play(&[1; LONG]);
        mixer.play(&[10, 10]).finish();
        mixer.play(&[100]).finish();
        first.write_all(&frames(&[1])).unwrap();
        first.finish();
        mixer.play(&[7]).finish();
    });
    assert!(mixed == [frames(&[1; LONG]), frames(&[111, 10, 7])].concat());
}

#[test]
fn long_streams_stay_aligned_however_they_are_cut_in_a_process_and_on_a_thread() {
    let ramp = |gain| frames(&(0..LONG).map(|at| (at % 999) as i16 * gain).collect::<Vec<_>>());
    for spawner in [Spawner::processes(), Spawner::unsandboxed()] {
        let (mut speaker, sink) = io::pipe().unwrap();
        let mixer = Mixer::start(&spawner, sink.into(), FOREVER);
        let streams = [(1, 333), (2, 100_001)].map(|part| (mixer.open().unwrap(), part));
        let mut mixed = Vec::new();
        thread::scope(|scope| {
            for (mut stream, (gain, cut)) in streams {
                scope.spawn(move || {
                    ramp(gain).chunks(cut).for_each(|chunk| stream.write_all(chunk).unwrap());
                    stream.finish();
                });
            }
            scope.spawn(|| mixer.finish().unwrap());
            speaker.read_to_end(&mut mixed).unwrap();
        });
        assert!(mixed == ramp(3));
    }
}

#[test]
fn a_stream_that_breaks_off_in_mid_frame_ends_alone() {
    for end in [drop::<Writer>, |stream: Writer| stream.abort("no more")] {
        let mixed = mix(FOREVER, |mixer| {
            let mut broken = mixer.open().unwrap();
            mixer.play(&[1, 2, 3]).finish();
            broken.write_all(&frames(&[10, 10])[..7]).unwrap();
            end(broken);
            mixer.play(&[4]).finish();
        });
        assert_eq!(mixed, frames(&[11, 2, 3, 4]));
    }
}

#[test]
fn a_stalled_stream_ends_alone_and_its_writer_is_told() {
    let mixed = mix(Duration::from_millis(50), |mixer| {
        let mut stalled = mixer.open().unwrap();
        mixer.play(&[1; LONG]).finish();
        assert_eq!(stalled.keep_alive().unwrap_err().kind(), ErrorKind::BrokenPipe);
    });
    assert!(mixed == frames(&[1; LONG]));
}

#[test]
fn a_stream_that_holds_nothing_up_may_idle_until_the_finish() {
    let mixed = mix(Duration::ZERO, |mixer| {
        let mut idle = mixer.play(&[1]);
        // Each answer shows that the mixer has seen the stream run dry.
        (0..2).for_each(|_| mixer.open().unwrap().finish());
        idle.write_all(&frames(&[2])).unwrap();
        idle
    });
    assert_eq!(mixed, frames(&[1, 2]));
}

#[test]
fn a_full_mixer_refuses_a_stream_until_one_ends() {
    mix(FOREVER, |mixer| {
        let mut streams: Vec<_> = (0..Mixing::MAX_STREAMS).map(|_| mixer.play(&[])).collect();
        assert_eq!(mixer.open().err(), Some(MixError::Full));
        streams.pop().unwrap().finish();
        assert!(mixer.open().is_ok());
    });
}

#[test]
fn a_sink_that_fails_ends_the_streams_and_is_reported() {
    let (_, sink) = io::pipe().unwrap();
    let mixer = Mixer::start(&Spawner::processes(), sink.into(), FOREVER);
    let written = mixer.open().unwrap().write_all(&frames(&[1; LONG]));
    assert_eq!(written.unwrap_err().kind(), ErrorKind::BrokenPipe);
    assert!(matches!(mixer.open(), Err(MixError::Sink(_))));
    assert!(mixer.finish().unwrap_err().to_string().contains("Broken pipe"));
}

#[test]
fn a_mixer_exits_when_its_link_closes_even_while_it_waits_to_finish() {
    let (_speaker, sink) = io::pipe().unwrap();
    let mixer = Mixer::start(&Spawner::processes(), sink.into(), FOREVER);
    let _open = mixer.play(&[]);
    drop(mixer.link.finish().unwrap());
    assert_eq!(mixer.child.wait(), Exit::Success);
}
