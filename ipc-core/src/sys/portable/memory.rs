//! Heap memory, in three kinds that differ in who can write it.
//!
//! | Who can write | Type | Access |
//! |---|---|---|
//! | its owner alone | [`Exclusive`] | `&mut [u8]` |
//! | nobody | [`Sealed`], [`Frozen`] | `&[u8]` |
//! | a peer | [`Shared`], [`Volatile`] | copies under a lock, and atomics |

use std::num::NonZeroUsize;
use std::ops::{Deref, DerefMut, Range};
use std::sync::{Arc, OnceLock};
use std::{fmt, io};

use parking_lot::RwLock;
use zerocopy::FromZeros;

use super::Handle;
use crate::sys::Control;
use crate::sys::HEAD;

fn zeroes(length: NonZeroUsize) -> io::Result<Bytes> {
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(length.get())?;
    bytes.resize(length.get(), 0);
    Ok(Bytes(bytes))
}

fn check_length(actual: usize, claimed: NonZeroUsize) -> io::Result<()> {
    if actual != claimed.get() {
        let reason = format!("the shared memory has {actual} bytes, not the {claimed} claimed");
        return Err(io::Error::new(io::ErrorKind::InvalidData, reason));
    }
    Ok(())
}

/// Bytes that debug output leaves out.
struct Bytes(Vec<u8>);

impl fmt::Debug for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes", self.0.len())
    }
}

/// Once published it has a copy for the peer, whom safe code cannot let look behind a `&mut`.
#[derive(Debug)]
pub(crate) struct Exclusive<Mirror = ()> {
    bytes: Bytes,
    mirror: Mirror,
}

pub(crate) type Published = Exclusive<Volatile<true>>;

impl Exclusive {
    /// The memory starts as zeroes.
    pub(crate) fn new(length: NonZeroUsize) -> io::Result<Self> {
        Ok(Self { bytes: zeroes(length)?, mirror: () })
    }

    pub(crate) fn seal(self) -> io::Result<Sealed> {
        Ok(Sealed(Arc::new(self.bytes)))
    }

    /// Stays writable, and gives memory in which a peer reads what is committed.
    pub(crate) fn publish(self) -> io::Result<(Published, Shared)> {
        let shared = Shared::holding(Bytes(self.to_vec()));
        Ok((Exclusive { bytes: self.bytes, mirror: shared.clone().map()? }, shared))
    }
}

impl Published {
    /// Lets the peer see what was written to a range.
    pub(crate) fn commit(&self, range: Range<usize>) {
        self.mirror.copy_in(range.start, &self[range]);
    }
}

impl<Mirror> Deref for Exclusive<Mirror> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes.0
    }
}

impl<Mirror> DerefMut for Exclusive<Mirror> {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.bytes.0
    }
}

#[derive(Debug)]
pub(crate) struct Sealed(Arc<Bytes>);

/// There is nothing to map.
pub(crate) type Frozen = Sealed;

impl Sealed {
    pub(crate) fn copy_of(parts: &[&[u8]]) -> io::Result<Self> {
        Ok(Self(Arc::new(Bytes(parts.concat()))))
    }

    pub(crate) fn verify(handle: Handle, length: NonZeroUsize) -> io::Result<Self> {
        let sealed = Self(handle.downcast("sealed memory")?);
        check_length(sealed.len(), length).map(|()| sealed)
    }

    pub(crate) fn into_descriptor(self) -> Handle {
        Handle(self.0)
    }

    pub(crate) fn map(self) -> io::Result<Frozen> {
        Ok(self)
    }
}

impl Deref for Sealed {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0.0
    }
}

#[derive(Debug)]
struct Region {
    bytes: RwLock<Bytes>,
    /// One for each place where a lane can start. Safe code cannot lay atomics over the bytes.
    controls: Box<[OnceLock<Box<Control>>]>,
}

#[derive(Debug, Clone)]
pub(crate) struct Shared(Arc<Region>);

impl Shared {
    /// The memory starts as zeroes.
    pub(crate) fn new(length: NonZeroUsize) -> io::Result<Self> {
        zeroes(length).map(Self::holding)
    }

    fn holding(bytes: Bytes) -> Self {
        let controls = (0..bytes.0.len() / HEAD).map(|_| OnceLock::new()).collect();
        Self(Arc::new(Region { bytes: RwLock::new(bytes), controls }))
    }

    pub(crate) fn verify(handle: Handle, length: NonZeroUsize) -> io::Result<Self> {
        let shared = Self(handle.downcast("shared memory")?);
        check_length(shared.len(), length).map(|()| shared)
    }

    pub(crate) fn verify_read_only(handle: Handle, length: NonZeroUsize) -> io::Result<Self> {
        Self::verify(handle, length)
    }

    pub(crate) fn len(&self) -> usize {
        self.0.bytes.read().0.len()
    }

    pub(crate) fn into_descriptor(self) -> Arc<Handle> {
        Arc::new(Handle(self.0))
    }

    pub(crate) fn map(self) -> io::Result<Volatile<true>> {
        Ok(Volatile(self.0))
    }

    pub(crate) fn map_read_only(self) -> io::Result<Volatile<false>> {
        Ok(Volatile(self.0))
    }
}

/// Every method panics on a range outside the memory. Callers derive ranges from their own state.
#[derive(Debug)]
pub(crate) struct Volatile<const WRITABLE: bool>(Arc<Region>);

impl<const WRITABLE: bool> Volatile<WRITABLE> {
    pub(crate) fn copy_out(&self, offset: usize, into: &mut [u8]) {
        into.copy_from_slice(&self.0.bytes.read().0[offset..][..into.len()]);
    }
}

impl Volatile<true> {
    pub(crate) fn copy_in(&self, offset: usize, from: &[u8]) {
        self.0.bytes.write().0[offset..][..from.len()].copy_from_slice(from);
    }

    pub(crate) fn control(&self, offset: usize) -> &Control {
        assert!(offset.is_multiple_of(HEAD));
        self.0.controls[offset / HEAD].get_or_init(|| Box::new(Control::new_zeroed()))
    }
}

/// No limit kills for asking here.
pub(crate) fn is_safe_to_try(_: NonZeroUsize) -> bool {
    true
}
