//! A byte stream between two processes, of any length, in constant memory.
//!
//! [`pair`] makes two ends, which are capabilities and can be sent on without being mapped.
//! Opening them gives a [`Writer`] and a [`Reader`].
//!
//! ```
//! use std::io::{self, Write};
//!
//! use ipc_core::capability::ring;
//!
//! #[ipc_core::sandboxed]
//! fn count_bytes(input: ring::ReadEnd) -> io::Result<u64> {
//!     io::copy(&mut input.open()?, &mut io::sink())
//! }
//!
//! fn main() -> Result<(), Box<dyn std::error::Error>> {
//!     let (write_end, read_end) = ring::pair()?;
//!     // A full ring blocks its writer, so that needs a thread of its own.
//!     let writer = std::thread::spawn(|| {
//!         let mut writer = write_end.open()?;
//!         writer.write_all(&vec![7; 1 << 20])?;
//!         writer.finish();
//!         io::Result::Ok(())
//!     });
//!     assert_eq!(count_bytes(read_end)??, 1 << 20);
//!     Ok(writer.join().unwrap()?)
//! }
//! ```
//!
//! | The stream fails with | when |
//! |---|---|
//! | `UnexpectedEof` | the writer went away without finishing |
//! | `ConnectionAborted` | the writer aborted; the error gives its reason |
//! | `BrokenPipe` | the reader went away |
//! | `TimedOut` | the other side made no progress for as long as `set_stall_timeout` allows; by default there is no limit |
//! | `InvalidData` | the other side corrupted the ring |

mod reader;
mod waiting;
mod writer;

use std::io;
use std::num::NonZeroUsize;
use std::sync::Arc;

pub use reader::Reader;
use waiting::Waiting;
pub use writer::Writer;

use crate::sys::Control;
use crate::sys::memory::Shared;
use crate::sys::{FromHandle, HEAD, Socket};
use crate::transport::lane::Lane;
use crate::wire::{DecodeError, Decoder, EncodeError, Encoder, Message};

/// Bytes in flight at once. It fits a core's cache, yet the two sides seldom wait for each other.
const DEFAULT_WINDOW: usize = 256 << 10;

/// One page.
const MIN_WINDOW: usize = 4 << 10;

/// The values of [`Control::ending`].
const OPEN: u64 = 0;
const FINISHED: u64 = 1;
const ABORTED: u64 = 2;

/// Where the reason for an abort lies, padded with zeroes.
const REASON_AT: usize = size_of::<Control>();
const REASON_BYTES: usize = 512;

static_assertions::const_assert!(REASON_AT + REASON_BYTES <= HEAD);

/// Makes a ring with a window of 256 KiB.
///
/// # Errors
/// If the process is out of descriptors, or the shared memory cannot be made.
pub fn pair() -> io::Result<(WriteEnd, ReadEnd)> {
    pair_with_window(DEFAULT_WINDOW)
}

/// Makes a ring that holds `window` bytes at once, which must be a power of two from 4 KiB.
///
/// # Errors
/// If `window` is any other size, and otherwise as for [`pair`].
pub fn pair_with_window(window: usize) -> io::Result<(WriteEnd, ReadEnd)> {
    let memory = Shared::new(memory_for(window)?)?;
    let (one, other) = Socket::pair()?;
    Ok((
        WriteEnd(RingEnd { memory: memory.clone(), socket: one }),
        ReadEnd(RingEnd { memory, socket: other }),
    ))
}

fn memory_for(window: usize) -> io::Result<NonZeroUsize> {
    let is_valid = window.is_power_of_two() && window >= MIN_WINDOW;
    NonZeroUsize::new(HEAD.wrapping_add(window)).filter(|_| is_valid).ok_or_else(|| {
        let reason =
            format!("a ring's window is a power of two from {MIN_WINDOW} bytes, not {window}");
        io::Error::new(io::ErrorKind::InvalidInput, reason)
    })
}

/// The right to write a stream.
#[derive(Debug, crate::Message)]
pub struct WriteEnd(RingEnd);

/// The right to read a stream.
#[derive(Debug, crate::Message)]
pub struct ReadEnd(RingEnd);

/// The socket carries wake-ups, and closes when the process at its other end dies.
#[derive(Debug)]
struct RingEnd {
    memory: Shared,
    socket: Socket,
}

impl RingEnd {
    fn window(&self) -> usize {
        self.memory.len() - HEAD
    }

    fn open(self) -> io::Result<(Lane, Waiting)> {
        let window = self.window();
        Ok((
            Lane { memory: Arc::new(self.memory.map()?), start: 0, window },
            Waiting::new(self.socket),
        ))
    }
}

impl Message for RingEnd {
    fn encode(self, out: &mut Encoder) -> Result<(), EncodeError> {
        out.check_shared(self.window())?;
        out.data(&self.window())?;
        out.shared_descriptor(self.memory.into_descriptor())?;
        out.descriptor(self.socket)
    }

    fn decode(input: &mut Decoder<'_>) -> Result<Self, DecodeError> {
        let window = input.data()?;
        input.check_shared(window)?;
        let memory = Shared::verify(input.descriptor()?, memory_for(window)?)?;
        Ok(Self { memory, socket: Socket::from_handle(input.descriptor()?)? })
    }
}
