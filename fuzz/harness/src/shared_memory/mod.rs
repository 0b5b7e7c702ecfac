//! A ring's reader, its writer, and a link's fast path, while their peer scribbles on the memory.
//!
//! The peer takes turns with its victim, so that an input replays. The tests of `ipc-core` also
//! scribble from another thread.

mod link;
mod ring;

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;

use ipc_core::capability::ring::{ReadEnd, WriteEnd};
use ipc_core::testing::Forgery;
use ipc_core::wire::{DecodeError, Decoder, EncodeError, Encoder};
use ipc_core::{Message, Protocol, Unconnected};

use self::parts::server::InOpen as Arrived;
use crate::Reached;
use crate::input::Input;

/// Operations in an input, which is enough to go round a window many times.
const MAX_OPERATIONS: usize = 128;

/// Bytes ahead of a lane's window, and the offsets of the control words among them.
const HEAD: u64 = 4096;
const WRITTEN: u64 = 0;
const READ: u64 = 128;
const ENDING: u64 = 512;
const CONTROL_WORDS: [u64; 7] = [WRITTEN, READ, 256, 384, ENDING, 640, 768];

/// The first byte picks the victim, and the rest are operations.
pub fn shared_memory(input: &[u8]) -> Reached {
    let mut input = Input(input);
    match input.byte() % 3 {
        0 => ring::reader(input),
        1 => ring::writer(input),
        _ => link::both_sides(input),
    }
}

/// One direction of shared memory, with no library in the way.
struct Lane<'a> {
    memory: &'a File,
    start: u64,
    window: u64,
}

impl Lane<'_> {
    fn get(&self, word: u64) -> u64 {
        let mut bytes = [0; 8];
        self.memory.read_exact_at(&mut bytes, self.start + word).unwrap();
        u64::from_ne_bytes(bytes)
    }

    fn set(&self, word: u64, value: u64) {
        self.memory.write_all_at(&value.to_ne_bytes(), self.start + word).unwrap();
    }

    /// Sets a control word to anything, or to near an edge of what the checks allow.
    fn scribble_on_control(&self, input: &mut Input<'_>) {
        let word = CONTROL_WORDS[input.index() % CONTROL_WORDS.len()];
        let base = match input.byte() % 5 {
            0 => 0,
            1 => self.get(WRITTEN),
            2 => self.get(READ),
            3 => self.get(READ).wrapping_add(self.window),
            _ => u64::from_le_bytes(input.array()),
        };
        self.set(word, base.wrapping_add_signed(input.byte().cast_signed().into()));
    }

    /// Overwrites bytes that the reader is about to take.
    fn scribble_on_window(&self, input: &mut Input<'_>) {
        let at = self.get(READ).wrapping_add(input.byte().into()) % self.window;
        let bytes = input.bytes();
        let bytes = &bytes[..bytes.len().min((self.window - at) as usize)];
        self.memory.write_all_at(bytes, self.start + HEAD + at).unwrap();
    }

    /// Starts a packet of any length, in a line that a link's reader is about to come to.
    fn forge_packet(&self, input: &mut Input<'_>) {
        const LINE: u64 = 64;
        let line = (self.get(READ) / LINE).wrapping_add(u64::from(input.byte() % 4));
        let length = u64::from(u16::from_le_bytes(input.array())) << (input.byte() % 9);
        self.set(HEAD + line.wrapping_mul(LINE) % self.window, line.wrapping_add(1) << 24 | length);
    }

    /// The bytes of the stream from `cursor` on.
    fn stream(&self, cursor: u64, length: usize) -> Vec<u8> {
        let (mut bytes, at) = (vec![0; length], cursor % self.window);
        let (straight, wrapped) = bytes.split_at_mut(length.min((self.window - at) as usize));
        self.memory.read_exact_at(straight, self.start + HEAD + at).unwrap();
        self.memory.read_exact_at(wrapped, self.start + HEAD).unwrap();
        bytes
    }
}

/// A descriptor that nobody checks.
struct Bare(File);

impl Message for Bare {
    fn encode(self, out: &mut Encoder) -> Result<(), EncodeError> {
        out.descriptor(self.0)
    }

    fn decode(input: &mut Decoder<'_>) -> Result<Self, DecodeError> {
        Ok(Self(input.descriptor()?.into()))
    }
}

/// Each capability, and then the parts that it travels as.
#[derive(Protocol)]
enum Parts {
    #[step]
    ReadEnd(ReadEnd),
    #[step]
    WriteEnd(WriteEnd),
    #[step]
    Link(Unconnected<link::chat::Server>),
    #[step]
    OfRing(usize, Bare, UnixStream),
    #[step]
    OfLink(UnixStream, bool, Bare),
}

/// What `value` arrives as, when it is sent as the message of that name.
fn recast(value: impl Message, name: &str) -> Arrived {
    let (sender, mut receiver) = parts::pair().unwrap();
    Forgery::<Parts>::named(name).value(value).unwrap().send(&sender).unwrap();
    receiver.recv().unwrap()
}
