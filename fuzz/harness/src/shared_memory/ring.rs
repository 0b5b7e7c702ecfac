//! Each end of a ring, against the cursor that it should be keeping for itself.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use ipc_core::capability::ring;

use super::{Arrived, Bare, ENDING, HEAD, Lane, MAX_OPERATIONS, READ, WRITTEN, recast};
use crate::Reached;
use crate::input::Input;

/// Bytes in the smallest window.
const WINDOW: u64 = 4096;

/// The value of the ending word once the writer has finished.
const FINISHED: u64 = 1;

/// Bytes to move for each unit of an input's byte. It is odd, so that copies straddle the end.
const STRIDE: usize = 5;

/// Bytes with a period that shares no factor with the window, so that a wrong offset shows.
static PATTERN: [u8; WINDOW as usize] = {
    let (mut bytes, mut at) = ([0; _], 0);
    while at < bytes.len() {
        bytes[at] = (at % 251) as u8;
        at += 1;
    }
    bytes
};

pub(super) fn reader(mut input: Input<'_>) -> Reached {
    let (mut peer, Arrived::ReadEnd(end)) = Peer::of("ReadEnd") else { unreachable!() };
    let mut reader = end.open().unwrap();
    let (mut taken, mut published, mut offered) = (0, 0, 0);
    while let Some(wanted) = peer.play(&mut input, |lane, bytes| {
        published = (published + bytes).min(taken + WINDOW);
        lane.set(WRITTEN, published);
    }) {
        let lane = peer.lane();
        offered = offered.max(possible(lane.get(WRITTEN), taken + WINDOW));
        let mut bytes = vec![0; wanted];
        match reader.try_read(&mut bytes) {
            Ok(None) => assert!(peer.has_scribbled || taken == published, "bytes were missed"),
            Ok(Some(0)) => {
                assert_eq!((lane.get(ENDING), lane.get(WRITTEN)), (FINISHED, taken));
                return "finished";
            }
            Ok(Some(length)) => {
                assert!(bytes[..length] == lane.stream(taken, length), "the wrong bytes came");
                taken += length as u64;
                assert!(taken <= offered, "it read what was never written");
            }
            Err(error) => return peer.judge(&error, || reader.try_read(&mut bytes).err()),
        }
    }
    if taken > WINDOW { "wrapped" } else { "idle" }
}

pub(super) fn writer(mut input: Input<'_>) -> Reached {
    let (mut peer, Arrived::WriteEnd(end)) = Peer::of("WriteEnd") else { unreachable!() };
    let mut writer = end.open().unwrap();
    writer.set_stall_timeout(Some(Duration::ZERO));
    let (mut written, mut published, mut freed) = (0, 0, 0);
    while let Some(wanted) = peer.play(&mut input, |lane, bytes| {
        published = (published + bytes).min(written);
        lane.set(READ, published);
    }) {
        let lane = peer.lane();
        freed = freed.max(possible(lane.get(READ), written));
        match writer.write(&PATTERN[1..=wanted]) {
            Ok(length) => {
                assert!(
                    PATTERN[1..=length] == lane.stream(written, length),
                    "the wrong bytes went"
                );
                written += length as u64;
                assert_eq!(lane.get(WRITTEN), written);
                assert!(written <= freed + WINDOW, "it overwrote what was never read");
            }
            Err(error) => return peer.judge(&error, || writer.write(&[0]).err()),
        }
    }
    if written > WINDOW { "wrapped" } else { "idle" }
}

/// A cursor past its limit must count for nothing.
fn possible(cursor: u64, limit: u64) -> u64 {
    if cursor <= limit { cursor } else { 0 }
}

struct Peer {
    memory: File,
    socket: Option<UnixStream>,
    has_scribbled: bool,
    operations: usize,
}

impl Peer {
    /// With the other end, as the message of that name.
    fn of(name: &str) -> (Self, Arrived) {
        let (ours, theirs) = ring::pair_with_window(WINDOW as usize).unwrap();
        let Arrived::OfRing(_, Bare(memory), socket) = recast(ours, "OfRing") else {
            unreachable!()
        };
        memory.write_all_at(&PATTERN, HEAD).unwrap();
        let peer = Self { memory, socket: Some(socket), has_scribbled: false, operations: 0 };
        (peer, recast(theirs, name))
    }

    fn lane(&self) -> Lane<'_> {
        Lane { memory: &self.memory, start: 0, window: WINDOW }
    }

    /// Acts until it is the victim's turn, and says how many bytes that is to move.
    fn play(&mut self, input: &mut Input<'_>, mut advance: impl FnMut(Lane, u64)) -> Option<usize> {
        while self.operations < MAX_OPERATIONS {
            self.operations += 1;
            let operation = input.operation()? % 8;
            match operation {
                0 | 1 => return Some(1 + input.index() * STRIDE),
                2 | 3 => advance(self.lane(), (input.index() * STRIDE) as u64),
                4 => self.socket.iter().for_each(|mut socket| _ = socket.write(&[0])),
                5 => self.socket = None,
                6 => self.lane().scribble_on_window(input),
                _ => self.lane().scribble_on_control(input),
            }
            self.has_scribbled |= operation == 7;
        }
        None
    }

    /// An error needs its cause, and is final.
    fn judge(&self, error: &io::Error, again: impl FnOnce() -> Option<io::Error>) -> Reached {
        use ErrorKind::{BrokenPipe, ConnectionAborted, InvalidData, TimedOut, UnexpectedEof};
        assert!(!error.to_string().contains(char::is_control), "{error:?}");
        [WRITTEN, READ, ENDING].into_iter().for_each(|word| self.lane().set(word, 0));
        assert_eq!(again().map(|error| error.kind()), Some(error.kind()), "it recovered");
        match error.kind() {
            InvalidData | ConnectionAborted if self.has_scribbled => "corrupt ring",
            UnexpectedEof | BrokenPipe if self.socket.is_none() => "cut off",
            TimedOut => "stalled",
            _ => panic!("{error:?} had no cause"),
        }
    }
}
