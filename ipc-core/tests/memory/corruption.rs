//! A peer that writes what it likes into a ring, or into a link's shared memory.

use std::fs::File;
use std::io::{ErrorKind, Read, Write};
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::thread;

use ipc_core::capability::ring::{Reader, Writer};
use ipc_core::{Endpoint, Error};

use crate::harness::*;
use crate::ring::{kind, patient_reader, patient_writer, read_in_pieces};

/// The offsets of a ring's control words.
const WRITTEN: usize = 0;
const READ: usize = 128;
const ENDING: usize = 512;
const CONTROL_WORDS: [usize; 6] = [WRITTEN, READ, 256, 384, ENDING, 640];

/// Runs of each scribbling test, each with its own seed.
const SEEDS: u64 = 100;

/// The other end of a ring, with no library in the way.
struct Peer {
    memory: File,
    socket: UnixStream,
}

impl Peer {
    fn new() -> (Self, (usize, Bare, UnixStream)) {
        let (memory, (socket, theirs)) = (memfd(HEAD + WINDOW, FIXED), UnixStream::pair().unwrap());
        socket.set_nonblocking(true).unwrap();
        let end = (WINDOW, copy(&memory), theirs);
        (Self { memory, socket }, end)
    }

    fn of_a_reader() -> (Self, Reader) {
        let (peer, end) = Self::new();
        (peer, recast!(end => ReadEnd(end) => patient_reader(end)))
    }

    fn of_a_writer() -> (Self, Writer) {
        let (peer, end) = Self::new();
        (peer, recast!(end => WriteEnd(end) => patient_writer(end)))
    }

    fn wake(&self) {
        let _ = (&self.socket).write(&[0]);
    }
}

fn set(memory: &File, offset: usize, word: u64) {
    memory.write_all_at(&word.to_ne_bytes(), offset as u64).unwrap();
}

fn get(memory: &File, offset: usize) -> u64 {
    let mut word = [0; 8];
    memory.read_exact_at(&mut word, offset as u64).unwrap();
    u64::from_ne_bytes(word)
}

/// Damages the lane at `start`. Most new values are near the old, so that some pass the checks.
fn scribble(memory: &File, start: usize, window: usize, random: &mut fastrand::Rng) {
    let word = start + random.choice(CONTROL_WORDS).unwrap();
    let cursor = get(memory, start + READ);
    match random.u8(..40) {
        0 => set(memory, word, random.u64(..)),
        1 => set(memory, word, get(memory, word).wrapping_add_signed(random.i64(-2..=2))),
        2..6 => {
            let cursor = start + random.choice([WRITTEN, READ]).unwrap();
            set(memory, cursor, get(memory, cursor).wrapping_add(random.u64(..64)));
        }
        _ => {
            let ahead = cursor.wrapping_add(random.u64(..512)) as usize % (window - 8);
            set(memory, start + HEAD + ahead, random.u64(..) >> random.u32(..64));
        }
    }
}

#[test]
fn a_reader_refuses_a_cursor_that_the_writer_cannot_have_reached() {
    const TAKEN: u64 = 100;
    for cursor in [TAKEN - 1, 0, TAKEN + WINDOW as u64 + 1, 1 << 63, u64::MAX] {
        let (peer, mut reader) = Peer::of_a_reader();
        set(&peer.memory, WRITTEN, TAKEN);
        reader.read_exact(&mut [0; TAKEN as usize]).unwrap();
        set(&peer.memory, WRITTEN, cursor);
        assert_eq!(kind(reader.read(&mut [0])), ErrorKind::InvalidData, "at {cursor}");

        set(&peer.memory, WRITTEN, TAKEN + 1);
        assert_eq!(kind(reader.read(&mut [0])), ErrorKind::InvalidData, "it recovered");
    }
}

#[test]
fn a_writer_refuses_a_cursor_that_the_reader_cannot_have_reached() {
    const TAKEN: u64 = 100;
    for cursor in [TAKEN - 1, 0, TAKEN + WINDOW as u64 + 1, 1 << 63, u64::MAX] {
        let (peer, mut writer) = Peer::of_a_writer();
        writer.write_all(&[0; WINDOW]).unwrap();
        set(&peer.memory, READ, TAKEN);
        writer.write_all(&[0; TAKEN as usize]).unwrap();
        set(&peer.memory, READ, cursor);
        assert_eq!(kind(writer.write(&[0])), ErrorKind::InvalidData, "at {cursor}");
    }
}

#[test]
fn neither_end_reads_its_own_cursor_back() {
    let (peer, mut reader) = Peer::of_a_reader();
    peer.memory.write_all_at(b"abcd", HEAD as u64).unwrap();
    set(&peer.memory, WRITTEN, 4);
    for expected in [b"ab", b"cd"] {
        let mut bytes = [0; 2];
        set(&peer.memory, READ, 1);
        reader.read_exact(&mut bytes).unwrap();
        assert_eq!(&bytes, expected);
    }

    let (peer, mut writer) = Peer::of_a_writer();
    for bytes in [b"abcd", b"efgh"] {
        set(&peer.memory, WRITTEN, u64::MAX);
        writer.write_all(bytes).unwrap();
    }
    assert_eq!(
        (get(&peer.memory, WRITTEN), &get(&peer.memory, HEAD).to_ne_bytes()),
        (8, b"abcdefgh")
    );
}

#[test]
fn an_unknown_ending_is_corruption() {
    for ending in [3, 1 << 32 | 1, u64::MAX] {
        let (peer, mut reader) = Peer::of_a_reader();
        set(&peer.memory, ENDING, ending);
        assert_eq!(kind(reader.read(&mut [0])), ErrorKind::InvalidData, "for {ending}");
    }
}

#[test]
fn a_finished_stream_cannot_be_reopened() {
    let (peer, mut reader) = Peer::of_a_reader();
    set(&peer.memory, ENDING, 1);
    assert_eq!(reader.read(&mut [0]).unwrap(), 0);
    set(&peer.memory, ENDING, 0);
    set(&peer.memory, WRITTEN, 1);
    assert_eq!(reader.read(&mut [0]).unwrap(), 0);
}

#[test]
fn a_flood_of_wake_ups_is_no_progress() {
    let (peer, mut reader) = Peer::of_a_reader();
    reader.set_stall_timeout(Some(BRIEF));
    let reading = thread::spawn(move || reader.read(&mut [0]));
    while !reading.is_finished() {
        peer.wake();
    }
    assert_eq!(kind(reading.join().unwrap()), ErrorKind::TimedOut);
}

#[test]
fn a_copy_stays_as_it_was_read_while_the_writer_scribbles() {
    let (peer, mut reader) = Peer::of_a_reader();
    thread::scope(|scope| {
        let reading = scope.spawn(|| {
            let mut copies = Vec::new();
            for lap in 1..=SEEDS {
                set(&peer.memory, WRITTEN, lap * WINDOW as u64);
                let mut copy = vec![0; WINDOW];
                reader.read_exact(&mut copy).unwrap();
                copies.push((copy.clone(), copy));
            }
            copies
        });
        for byte in (1..=u8::MAX).cycle().take_while(|_| !reading.is_finished()) {
            peer.memory.write_all_at(&[byte; WINDOW], HEAD as u64).unwrap();
        }
        assert!(reading.join().unwrap().iter().all(|(then, now)| then == now));
    });
}

#[test]
fn scribbling_on_a_ring_ends_in_bytes_or_an_error() {
    use ErrorKind::{BrokenPipe, ConnectionAborted, InvalidData, UnexpectedEof};
    // The peer leaves after a while, so an end that is still waiting at `GUARD` has hung.
    let vandalise = |peer: Peer, seed| {
        let mut random = fastrand::Rng::with_seed(seed);
        for _ in 0..200 {
            scribble(&peer.memory, 0, WINDOW, &mut random);
            peer.wake();
        }
    };
    for seed in 0..SEEDS {
        let ((one, mut reader), (other, mut writer)) = (Peer::of_a_reader(), Peer::of_a_writer());
        thread::scope(|scope| {
            scope.spawn(|| vandalise(one, seed));
            let read = read_in_pieces(&mut reader).1.map_err(|error| error.kind());
            assert!(
                matches!(read, Ok(()) | Err(InvalidData | UnexpectedEof | ConnectionAborted)),
                "{read:?} for seed {seed}"
            );
            scope.spawn(|| vandalise(other, seed));
            let written = kind(std::io::copy(&mut std::io::repeat(0), &mut writer));
            assert!(matches!(written, InvalidData | BrokenPipe), "{written:?} for seed {seed}");
        });
    }
}

#[test]
fn a_corrupt_packet_or_cursor_on_a_link_is_a_violation() {
    for length in [0, (32 << 10) - 7, LANE as u64, (1 << 24) - 1] {
        let (client, mut server, memory) = exposed_link();
        client.say([0; 64]).unwrap();
        drop(server.recv().unwrap());
        let next = get(&memory, READ);
        set(&memory, HEAD + next as usize, packet_word(next, length));
        assert_violation(server.recv_timeout(GUARD), "a corrupt ring cursor", length);
    }

    let (client, _server, memory) = exposed_link();
    set(&memory, READ, 1);
    let overfill = (0..LANE).try_for_each(|_| client.say([0; 64]));
    assert_violation(overfill, "a corrupt ring cursor", "inside a line");

    let (client, _server, memory) = exposed_link();
    set(&memory, READ, u64::MAX);
    let overfill = (0..LANE).try_for_each(|_| client.say([0; 64]));
    assert_violation(overfill, "a corrupt ring cursor", "the reader's");
}

/// What starts a link's packet, at a place that counts bytes over all laps.
fn packet_word(place: u64, length: u64) -> u64 {
    (place / 64 + 1) << 24 | length
}

#[test]
fn a_payload_that_looks_like_the_next_laps_packets_is_never_taken_for_one() {
    /// Bytes of a packet before a message's body, and the place of its second line in that body.
    const AHEAD: usize = 8 + 28;
    const SECOND_LINE: usize = 64 - AHEAD;
    let window = (LANE - HEAD) as u64;

    let (client, mut server, memory) = exposed_link();
    client.say([0; 64]).unwrap();
    drop(server.recv().unwrap());
    while get(&memory, READ) < window {
        let mut bytes = [0; 64];
        let word = packet_word(get(&memory, READ) + 64 + window, 28);
        bytes[SECOND_LINE..][..8].copy_from_slice(&word.to_ne_bytes());
        client.say(bytes).unwrap();
        drop(server.recv().unwrap());
    }
    // A call fits one line, so this lap has a packet where each of those payloads is.
    for number in 0..window / 64 {
        let echo = client.echo(number);
        let Ok(chat::server::InOpen::Echo(heard, reply)) = server.recv() else {
            panic!("at {number}")
        };
        reply.send(heard).unwrap();
        assert_eq!(echo.wait().unwrap(), number);
    }
}

#[test]
fn scribbling_on_a_link_ends_in_messages_or_an_error() {
    let mut violations = 0;
    for seed in 0..SEEDS {
        let (client, mut server, memory) = exposed_link();
        client.set_nonblocking(true);
        server.set_nonblocking(true);
        let peer = thread::spawn(move || {
            let mut random = fastrand::Rng::with_seed(seed);
            for number in 0..100 {
                let _ = (client.say([1; 64]), client.echo(number).try_wait());
                scribble(&memory, random.usize(..2) * LANE, LANE - HEAD, &mut random);
            }
        });
        let error = loop {
            match server.recv_timeout(GUARD) {
                Ok(chat::server::InOpen::Echo(number, reply)) => drop(reply.send(number)),
                Ok(_) => {}
                Err(error) => break error,
            }
        };
        peer.join().unwrap();
        match error {
            Error::Violation(_) => violations += 1,
            Error::Closed | Error::CutShort | Error::Mismatch(_) => {}
            other => panic!("{other:?} for seed {seed}"),
        }
    }
    assert!(violations > 0, "the scribbling never reached the receiver");
}
