//! Sound, from the embedder's tracks through a real audio process to its sink.

use std::io::{self, Read, Write};
use std::path::Path;

use engine::{Config, Engine, Error, Sink};

use crate::support::{eventually, process_id};

fn engine() -> Engine {
    engine::start(Config::default()).unwrap().0
}

fn bytes(samples: &[i16]) -> Vec<u8> {
    samples.iter().flat_map(|sample| sample.to_le_bytes()).collect()
}

#[test]
fn each_mixer_sums_its_own_tracks_into_a_file_or_a_pipe() {
    let engine = engine();
    let file = tempfile::NamedTempFile::new().unwrap();
    let (mut speaker, pipe) = io::pipe().unwrap();
    let mixers = [Sink::create(&file).unwrap(), pipe.into()].map(|sink| engine.open_mixer(sink));
    for (mixer, level) in mixers.into_iter().zip([10, 20]) {
        let mixer = mixer.unwrap();
        let (mut long, mut short) = (mixer.play().unwrap(), mixer.play().unwrap());
        long.write_all(&bytes(&[1, 2, 3, 4])).unwrap();
        short.write_all(&bytes(&[level, i16::MAX])).unwrap();
        long.finish().unwrap();
        short.finish().unwrap();
        mixer.finish().unwrap();
    }
    let mut heard = Vec::new();
    speaker.read_to_end(&mut heard).unwrap();
    assert_eq!(std::fs::read(file).unwrap(), bytes(&[11, i16::MAX, 3, 4]));
    assert_eq!(heard, bytes(&[21, i16::MAX, 3, 4]));
}

#[test]
fn a_sink_that_nobody_reads_fails_the_track_and_the_mixer() {
    let engine = engine();
    let mixer = engine.open_mixer(io::pipe().unwrap().1).unwrap();
    let mut track = mixer.play().unwrap();
    assert!(track.write_all(&vec![0; 1 << 20]).is_err());
    assert!(track.finish().is_err());
    let error = mixer.finish().unwrap_err().to_string();
    assert!(error.starts_with("cannot write the mix: Broken pipe"), "{error}");
}

#[test]
fn a_mixer_is_among_the_processes_and_ends_with_the_engine() {
    let engine = engine();
    let (_speaker, pipe) = io::pipe().unwrap();
    let mixer = engine.open_mixer(pipe).unwrap();
    let id = process_id(&engine, "audio").expect("the mixer is listed");
    engine.shut_down();
    assert!(!Path::new(&format!("/proc/{id}")).exists(), "{id} is alive or a zombie");
    assert!(matches!(mixer.play(), Err(Error::ShutDown)));
}

#[test]
fn no_mixer_starts_after_the_engine_has_shut_down() {
    let engine = engine();
    engine.shut_down();
    assert!(matches!(engine.open_mixer(io::pipe().unwrap().1), Err(Error::ShutDown)));
}

#[test]
fn a_mixer_works_after_the_last_handle_on_its_engine_is_dropped() {
    let (mut speaker, pipe) = io::pipe().unwrap();
    let mixer = engine().open_mixer(pipe).unwrap();
    mixer.play().unwrap().write_all(&bytes(&[1, 2])).unwrap();
    mixer.finish().unwrap();
    let mut heard = Vec::new();
    speaker.read_to_end(&mut heard).unwrap();
    assert_eq!(heard, bytes(&[1, 2]));
}

#[test]
fn a_dropped_mixer_ends_even_while_its_sink_is_full() {
    let engine = engine();
    let (_speaker, pipe) = io::pipe().unwrap();
    let mixer = engine.open_mixer(pipe).unwrap();
    let mut track = mixer.play().unwrap();
    // More than the ring holds, so the mixer has read more than the pipe holds.
    track.write_all(&vec![0; 321 << 10]).unwrap();
    drop(mixer);
    eventually("the mixer ends", || process_id(&engine, "audio").is_none().then_some(()));
}
