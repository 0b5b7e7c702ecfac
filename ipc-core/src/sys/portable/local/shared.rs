//! Memory that threads share: bytes on the heap, under a lock.

use std::borrow::Cow;
use std::io;
use std::num::NonZeroUsize;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, OnceLock};

use parking_lot::RwLock;
use zerocopy::FromZeros;

use crate::sys::platform::handle::Handle;
use crate::sys::platform::memory::{Bytes, check_length, zeroes};
use crate::sys::{Control, HEAD, LINE};

pub(in crate::sys::platform) fn send_sealed(bytes: Arc<Bytes>) -> io::Result<Handle> {
    Ok(Handle(bytes))
}

pub(in crate::sys::platform) fn receive_sealed(
    handle: Handle,
    length: NonZeroUsize,
) -> io::Result<Arc<Bytes>> {
    let bytes = handle.downcast::<Bytes>("sealed memory")?;
    check_length(bytes.0.len(), length).map(|()| bytes)
}

#[derive(Debug)]
struct Region {
    bytes: RwLock<Bytes>,
    /// One for each place where a lane can start. Safe code cannot lay atomics over the bytes.
    controls: Box<[OnceLock<Box<Control>>]>,
    /// Likewise, one for each cache line.
    words: OnceLock<Box<[AtomicU64]>>,
}

#[derive(Debug, Clone)]
pub(crate) struct Shared(Arc<Region>);

impl Shared {
    /// The memory starts as zeroes.
    pub(crate) fn new(length: NonZeroUsize) -> io::Result<Self> {
        let controls = (0..length.get() / HEAD).map(|_| OnceLock::new()).collect();
        Ok(Self(Arc::new(Region {
            bytes: RwLock::new(zeroes(length)?),
            controls,
            words: OnceLock::new(),
        })))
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

impl Volatile<false> {
    pub(crate) fn lent_by_parent(&self, length: usize) -> Cow<'_, [u8]> {
        self.0.bytes.read().0[..length].to_vec().into()
    }
}

impl Volatile<true> {
    pub(crate) fn word(&self, offset: usize) -> &AtomicU64 {
        let lines = || (0..self.0.bytes.read().0.len() / LINE).map(|_| AtomicU64::new(0)).collect();
        &self.0.words.get_or_init(lines)[offset / LINE]
    }

    pub(crate) fn copy_in(&self, offset: usize, from: &[u8]) {
        self.0.bytes.write().0[offset..][..from.len()].copy_from_slice(from);
    }

    pub(crate) fn control(&self, offset: usize) -> &Control {
        assert!(offset.is_multiple_of(HEAD));
        self.0.controls[offset / HEAD].get_or_init(|| Box::new(Control::new_zeroed()))
    }
}
