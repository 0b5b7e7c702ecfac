//! Bytes that nobody can change: writable, then sealed, then mapped.
//!
//! They live in a memfd. Where none can be had they wait on the heap, and sending tries again.
//! If that fails too they travel inside the frame, whose limit they then count against.

use std::num::NonZeroUsize;
use std::ops::Deref;
use std::{fmt, io};

use crate::sys::memory::{Exclusive, Frozen, Sealed};
use crate::wire::{DecodeError, Decoder, EncodeError, Encoder, Message};

enum Backing<M> {
    Memfd(M),
    Heap(Vec<u8>),
}

impl<M> Backing<M> {
    /// Tries a memfd, and falls back to the heap.
    fn choose(
        length: usize,
        memfd: impl FnOnce(NonZeroUsize) -> io::Result<M>,
        heap: impl FnOnce() -> Vec<u8>,
    ) -> Self {
        let length = NonZeroUsize::new(length);
        length.and_then(|length| memfd(length).ok()).map_or_else(|| Self::Heap(heap()), Self::Memfd)
    }

    fn try_map<N>(self, change: impl FnOnce(M) -> io::Result<N>) -> io::Result<Backing<N>> {
        match self {
            Self::Memfd(memory) => change(memory).map(Backing::Memfd),
            Self::Heap(bytes) => Ok(Backing::Heap(bytes)),
        }
    }
}

/// Zeroed bytes to fill and then seal.
pub(super) struct Draft(Backing<Exclusive>);

impl Draft {
    pub(super) fn new(length: usize) -> Self {
        Self(Backing::choose(length, Exclusive::new, || vec![0; length]))
    }

    pub(super) fn seal(self) -> io::Result<SealedBytes> {
        self.0.try_map(Exclusive::seal).map(SealedBytes)
    }

    pub(super) fn bytes_mut(&mut self) -> &mut [u8] {
        match &mut self.0 {
            Backing::Memfd(memory) => memory,
            Backing::Heap(bytes) => bytes,
        }
    }
}

/// Bytes in shared memory that neither side can write or resize.
///
/// ```
/// use ipc_core::capability::SealedBytes;
///
/// #[ipc_core::sandboxed]
/// fn count_zeroes(bytes: SealedBytes) -> std::io::Result<usize> {
///     Ok(bytes.map()?.iter().filter(|&&byte| byte == 0).count())
/// }
///
/// fn main() -> Result<(), Box<dyn std::error::Error>> {
///     let bytes = SealedBytes::build(4096, |bytes| Ok(bytes[..96].fill(1)))?;
///     assert_eq!(count_zeroes(bytes)??, 4000);
///     Ok(())
/// }
/// ```
///
/// Send it on, or [`map`](Self::map) it to read it in place. A receiver accepts at most 16 MiB, unless its
/// protocol declares `max_shared`. A `#[sandboxed]` function accepts its `max_size`.
pub struct SealedBytes(Backing<Sealed>);

impl SealedBytes {
    /// Seals a copy of `bytes`.
    pub fn new(bytes: &[u8]) -> Self {
        Self(Backing::choose(bytes.len(), |_| Sealed::copy_of(bytes), || bytes.to_vec()))
    }

    /// Lets `fill` write `length` bytes in place, starting from zeroes, and seals them.
    ///
    /// # Errors
    /// If `fill` fails, or the kernel refuses the seals.
    pub fn build(
        length: usize,
        fill: impl FnOnce(&mut [u8]) -> io::Result<()>,
    ) -> io::Result<Self> {
        let mut draft = Draft::new(length);
        fill(draft.bytes_mut())?;
        draft.seal()
    }

    /// The number of bytes.
    pub fn len(&self) -> usize {
        match &self.0 {
            Backing::Memfd(memory) => memory.len(),
            Backing::Heap(bytes) => bytes.len(),
        }
    }

    /// Whether there are no bytes.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Maps the bytes for reading, and closes the descriptor.
    ///
    /// # Errors
    /// If the process has no room for the mapping.
    pub fn map(self) -> io::Result<BytesView> {
        self.0.try_map(Sealed::map).map(BytesView)
    }
}

impl Message for SealedBytes {
    fn encode(self, out: &mut Encoder) -> Result<(), EncodeError> {
        out.check_shared(self.len())?;
        let length = self.len();
        let backing = match self.0 {
            Backing::Heap(bytes) if length > 0 => match Sealed::copy_of(&bytes) {
                Ok(memory) => Backing::Memfd(memory),
                Err(error) => {
                    out.note_shortage(error);
                    Backing::Heap(bytes)
                }
            },
            backing => backing,
        };
        out.data(&(length, matches!(backing, Backing::Memfd(_))))?;
        match backing {
            Backing::Memfd(memory) => {
                out.descriptor(memory.into_descriptor().map_err(EncodeError::new)?)?
            }
            Backing::Heap(bytes) => out.raw(&bytes),
        }
        Ok(())
    }

    fn decode(input: &mut Decoder<'_>) -> Result<Self, DecodeError> {
        let (length, is_memfd) = input.data()?;
        input.check_shared(length)?;
        Ok(Self(match NonZeroUsize::new(length) {
            Some(length) if is_memfd => {
                Backing::Memfd(Sealed::verify(input.descriptor()?, length)?)
            }
            _ => Backing::Heap(input.raw(length)?.to_vec()),
        }))
    }
}

impl fmt::Debug for SealedBytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SealedBytes({} bytes)", self.len())
    }
}

/// [`SealedBytes`], mapped for reading.
pub struct BytesView(Backing<Frozen>);

impl Deref for BytesView {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match &self.0 {
            Backing::Memfd(memory) => memory,
            Backing::Heap(bytes) => bytes,
        }
    }
}

impl AsRef<[u8]> for BytesView {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl fmt::Debug for BytesView {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "BytesView({} bytes)", self.len())
    }
}
