//! Byte streams between processes: what arrives, and each way that a stream can end.

use std::io::{self, ErrorKind, Read, Write};
use std::thread;
use std::time::{Duration, Instant};

use ipc_core::capability::ring::{self, ReadEnd, Reader, WriteEnd, Writer};
use ipc_core::process::{Child, Exit};
use ipc_core::sandbox::Syscall;
use ipc_core::{LinkSet, Message, Pending, Protocol, Role};

use crate::harness::*;

/// Bytes in a long stream: hundreds of laps of the smallest window, and not a whole number.
pub(crate) const LONG: usize = (1 << 20) + 17;

/// Bytes in a stream that fits any window.
pub(crate) const SHORT: usize = 1000;

#[derive(Message)]
pub(crate) enum Ending {
    Finish,
    Abort(String),
    Drop,
    /// Keeps the stream open, and does nothing.
    Linger,
}

#[derive(Protocol)]
pub(crate) enum Stream {
    /// Writes this many bytes of [`stream`].
    #[call]
    Produce(WriteEnd, usize, Ending),
    /// Answers with all that it read.
    #[call(reply = Vec<u8>)]
    Consume(ReadEnd),
    /// Opens the end, and reads nothing.
    #[call]
    Ignore(ReadEnd),
    /// Hands both ends back, and dies if it maps anything.
    #[call(reply = (WriteEnd, ReadEnd))]
    Forward(WriteEnd, ReadEnd),
    #[call]
    ForbidMapping,
}

pub(crate) static STREAMER: Role<stream::Server> =
    Role::new("streamer", |mut link: stream::Server| {
        use stream::server::InOpen;
        let (mut writers, mut readers) = (Vec::new(), Vec::new());
        loop {
            match link.recv()? {
                InOpen::Produce(end, length, ending, reply) => {
                    let mut writer = patient_writer(end);
                    write_in_pieces(&mut writer, &stream(length))?;
                    match ending {
                        Ending::Finish => writer.finish(),
                        Ending::Abort(reason) => writer.abort(reason),
                        Ending::Drop => drop(writer),
                        Ending::Linger => writers.push(writer),
                    }
                    reply.send(())?;
                }
                InOpen::Consume(end, reply) => {
                    let (bytes, outcome) = read_in_pieces(&mut patient_reader(end));
                    outcome?;
                    reply.send(bytes)?;
                }
                InOpen::Ignore(end, reply) => {
                    readers.push(end.open()?);
                    reply.send(())?;
                }
                InOpen::Forward(write_end, read_end, reply) => reply.send((write_end, read_end))?,
                InOpen::ForbidMapping(reply) => {
                    forbid(&[Syscall::mmap]);
                    reply.send(())?;
                }
            }
        }
    })
    .policy(may_add_a_filter);

pub(crate) fn stream(length: usize) -> Vec<u8> {
    noise(length as u64, length)
}

pub(crate) fn patient_writer(end: WriteEnd) -> Writer {
    let mut writer = end.open().unwrap();
    writer.set_stall_timeout(Some(GUARD));
    writer
}

pub(crate) fn patient_reader(end: ReadEnd) -> Reader {
    let mut reader = end.open().unwrap();
    reader.set_stall_timeout(Some(GUARD));
    reader
}

pub(crate) fn local_pair() -> (Writer, Reader) {
    let (write_end, read_end) = ring::pair_with_window(WINDOW).unwrap();
    (patient_writer(write_end), patient_reader(read_end))
}

/// From one byte to several windows, with small sizes as likely as large ones.
fn piece(random: &mut fastrand::Rng) -> usize {
    let scale = random.u32(..=14);
    random.usize(1..=1 << scale)
}

fn write_in_pieces(writer: &mut Writer, mut bytes: &[u8]) -> io::Result<()> {
    let mut random = fastrand::Rng::with_seed(4);
    while !bytes.is_empty() {
        writer.write_all(bytes.split_off(..piece(&mut random).min(bytes.len())).unwrap())?;
    }
    Ok(())
}

/// All the bytes that came, and how the stream ended.
pub(crate) fn read_in_pieces(reader: &mut Reader) -> (Vec<u8>, io::Result<()>) {
    let (mut random, mut bytes) = (fastrand::Rng::with_seed(5), Vec::new());
    loop {
        let mut buffer = vec![0; piece(&mut random)];
        match reader.read(&mut buffer) {
            Ok(length @ 1..) => bytes.extend_from_slice(&buffer[..length]),
            ended => return (bytes, ended.map(drop)),
        }
    }
}

/// The child, its answer for when it has written all, and the reader.
pub(crate) fn remote_writer(length: usize, ending: Ending) -> (Child, Pending<()>, Reader) {
    let (write_end, read_end) = ring::pair_with_window(WINDOW).unwrap();
    let (child, streamer) = STREAMER.spawn().unwrap();
    (child, streamer.produce(write_end, length, ending), patient_reader(read_end))
}

/// A child that holds the reader for as long as its link is kept, and the writer.
pub(crate) fn idle_remote_reader() -> ((Child, stream::Client), Writer) {
    let (write_end, read_end) = ring::pair_with_window(WINDOW).unwrap();
    let (child, streamer) = STREAMER.spawn().unwrap();
    streamer.ignore(read_end).wait().unwrap();
    ((child, streamer), patient_writer(write_end))
}

#[track_caller]
pub(crate) fn kind<T: std::fmt::Debug>(outcome: io::Result<T>) -> ErrorKind {
    outcome.unwrap_err().kind()
}

#[test]
fn every_byte_passes_between_two_children_by_way_of_a_broker_that_maps_nothing() {
    let [(child, broker), (_one, producer), (_other, consumer)] =
        [(); 3].map(|()| STREAMER.spawn().unwrap());
    broker.forbid_mapping().wait().unwrap();
    for (window, length) in [(WINDOW, 0), (WINDOW, WINDOW), (WINDOW, LONG), (256 << 10, LONG)] {
        let (write_end, read_end) = ring::pair_with_window(window).unwrap();
        let (write_end, read_end) = broker.forward(write_end, read_end).wait().unwrap();
        let _written = producer.produce(write_end, length, Ending::Finish);
        assert!(consumer.consume(read_end).wait().unwrap() == stream(length), "{window}, {length}");
    }
    // The control: this broker does die when it opens an end.
    assert!(broker.ignore(ring::pair().unwrap().1).wait().is_err());
    assert!(matches!(child.wait(), Exit::Blocked(_)));
}

#[test]
fn a_writer_waits_at_a_full_window_until_the_reader_takes_some() {
    let (_child, written, mut reader) = remote_writer(WINDOW + 1, Ending::Finish);
    let Err(ipc_core::TryError::Again(written, _)) = written.wait_timeout(5 * BRIEF) else {
        panic!("more than a window was written")
    };
    reader.read_exact(&mut [0]).unwrap();
    written.wait_timeout(GUARD).unwrap();
    assert_eq!(read_in_pieces(&mut reader).0, stream(WINDOW + 1)[1..]);
}

#[test]
fn each_ending_comes_after_all_the_bytes_and_is_repeated() {
    let abort = |reason: &str| Ending::Abort(reason.into());
    for (ending, expected) in [
        (Ending::Finish, None),
        (abort("the origin hung up"), Some((ErrorKind::ConnectionAborted, "the origin hung up"))),
        (
            Ending::Drop,
            Some((ErrorKind::UnexpectedEof, "the stream was cut off: its writer went away")),
        ),
    ] {
        let (_child, written, mut reader) = remote_writer(SHORT, ending);
        written.wait().unwrap();
        let (bytes, first) = read_in_pieces(&mut reader);
        assert_eq!(bytes, stream(SHORT));
        for outcome in [first, reader.read(&mut [0]).map(|length| assert_eq!(length, 0))] {
            let error = outcome.err().map(|error| (error.kind(), error.to_string()));
            assert_eq!(error, expected.map(|(kind, reason)| (kind, reason.to_owned())));
        }
    }
}

#[test]
fn a_reason_is_cut_at_a_character_and_cannot_control_a_terminal() {
    let reason_for = |reason: &str| {
        let (writer, mut reader) = local_pair();
        writer.abort(reason);
        reader.read(&mut [0]).unwrap_err().to_string()
    };
    assert_eq!(reason_for(&"€".repeat(200)), "€".repeat(512 / 3));
    let shown = reason_for("\x1b[2Jgone");
    assert!(shown.ends_with("gone") && !shown.contains('\x1b'), "{shown:?}");
}

#[test]
fn a_reader_notices_a_killed_writer_without_waiting_for_a_stall() {
    let (child, _written, mut reader) = remote_writer(SHORT, Ending::Linger);
    reader.read_exact(&mut [0; SHORT]).unwrap();
    let reading = thread::spawn(move || reader.read(&mut [0]));
    child.kill();
    assert_eq!(kind(reading.join().unwrap()), ErrorKind::UnexpectedEof);
}

#[test]
fn a_writer_notices_a_killed_reader_without_waiting_for_a_stall() {
    let ((child, _link), mut writer) = idle_remote_reader();
    writer.write_all(&[0; WINDOW]).unwrap();
    let writing = thread::spawn(move || writer.write(&[0]));
    child.kill();
    assert_eq!(kind(writing.join().unwrap()), ErrorKind::BrokenPipe);

    let ((child, _link), mut writer) = idle_remote_reader();
    writer.keep_alive().unwrap();
    child.kill();
    // A sibling between its fork and its exec can hold the dead reader's socket for a moment.
    let started = Instant::now();
    while writer.keep_alive().is_ok() {
        assert!(started.elapsed() < GUARD, "`keep_alive` never noticed");
        thread::yield_now();
    }
}

#[test]
fn a_stall_ends_only_its_own_stream() {
    let (_child, streamer) = STREAMER.spawn().unwrap();
    let [(idle, stalled), (busy, healthy)] = [(); 2].map(|()| ring::pair().unwrap());
    streamer.produce(idle, 0, Ending::Linger).wait().unwrap();
    let _written = streamer.produce(busy, LONG, Ending::Finish);

    let mut stalled = stalled.open().unwrap();
    stalled.set_stall_timeout(Some(BRIEF));
    assert_eq!(kind(stalled.read(&mut [0])), ErrorKind::TimedOut);

    let (bytes, outcome) = read_in_pieces(&mut patient_reader(healthy));
    assert!(outcome.is_ok() && bytes == stream(LONG));
}

#[test]
fn a_stream_that_lost_bytes_to_a_stall_cannot_be_finished() {
    let (mut writer, mut reader) = local_pair();
    writer.set_stall_timeout(Some(BRIEF));
    assert_eq!(kind(writer.write_all(&[0; WINDOW + 1])), ErrorKind::TimedOut);
    writer.finish();
    let (bytes, outcome) = read_in_pieces(&mut reader);
    assert_eq!((bytes.len(), kind(outcome)), (WINDOW, ErrorKind::UnexpectedEof));
}

#[test]
fn a_writer_that_keeps_the_stream_alive_has_not_stalled() {
    let (mut writer, mut reader) = local_pair();
    // Any two looks are then a whole timeout apart, without the test depending on a clock.
    reader.set_stall_timeout(Some(Duration::ZERO));
    for _ in 0..10 {
        writer.keep_alive().unwrap();
        assert_eq!(reader.try_read(&mut [0]).unwrap(), None);
    }
    assert_eq!(kind(reader.try_read(&mut [0])), ErrorKind::TimedOut);
    assert_eq!(kind(writer.keep_alive()), ErrorKind::BrokenPipe);
}

#[test]
fn a_new_stall_timeout_applies_to_a_wait_in_progress() {
    let (_writer, mut reader) = local_pair();
    reader.set_stall_timeout(Some(Duration::ZERO));
    assert_eq!(reader.try_read(&mut [0]).unwrap(), None);
    reader.set_stall_timeout(None);
    assert_eq!(reader.try_read(&mut [0]).unwrap(), None);
}

#[test]
fn a_link_set_reports_a_reader_until_its_stream_ends() {
    let (_child, _written, mut reader) = remote_writer(LONG, Ending::Finish);
    let mut set = LinkSet::new().unwrap();
    set.insert_reader((), &reader).unwrap();
    let (mut bytes, mut buffer) = (Vec::new(), [0; 700]);
    loop {
        match reader.try_read(&mut buffer).unwrap() {
            None => set.wait_timeout(GUARD).unwrap().expect("a wake-up was lost"),
            Some(0) => break,
            Some(length) => bytes.extend_from_slice(&buffer[..length]),
        }
    }
    assert!(bytes == stream(LONG));
}
