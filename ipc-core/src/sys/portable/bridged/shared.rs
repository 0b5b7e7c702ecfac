//! Memory that processes share. These systems have no seals, so sealed bytes cross as a copy.

use std::io;
use std::num::NonZeroUsize;
use std::sync::Arc;

use super::object::Object;
use super::os;
use crate::sys::platform::handle::Handle;
use crate::sys::platform::memory::{Bytes, check_length, zeroes};
use crate::sys::volatile::Mapping;
pub(crate) use crate::sys::volatile::Volatile;

pub(in crate::sys::platform) fn send_sealed(bytes: Arc<Bytes>) -> io::Result<Handle> {
    let memory = Shared::new(NonZeroUsize::new(bytes.0.len()).ok_or(io::ErrorKind::InvalidInput)?)?;
    memory.clone().map()?.copy_in(0, &bytes.0);
    Ok(Handle(memory.object))
}

/// The sender can still write its memory, but not this copy.
pub(in crate::sys::platform) fn receive_sealed(
    handle: Handle,
    length: NonZeroUsize,
) -> io::Result<Arc<Bytes>> {
    let memory = Shared::verify_read_only(handle, length)?.map_read_only()?;
    let mut bytes = zeroes(length)?;
    memory.copy_out(0, &mut bytes.0);
    Ok(Arc::new(bytes))
}

/// Proof that an object is shared memory, with at least `length` bytes for good.
#[derive(Debug, Clone)]
pub(crate) struct Shared {
    object: Arc<Object>,
    length: NonZeroUsize,
}

impl Shared {
    /// The memory starts as zeroes.
    pub(crate) fn new(length: NonZeroUsize) -> io::Result<Self> {
        let object =
            Object { owned: os::memory::create(length)?, length: length.get(), _charge: None };
        Ok(Self { object: Arc::new(object), length })
    }

    /// If the sender has withheld the right to write, that shows when it is mapped.
    pub(crate) fn verify(handle: Handle, length: NonZeroUsize) -> io::Result<Self> {
        let object = handle.downcast::<Object>("shared memory")?;
        let size = os::memory::size_of(&object.owned).ok_or_else(|| {
            io::Error::new(
                io::ErrorKind::InvalidData,
                "the descriptor is not ordinary shared memory",
            )
        })?;
        check_length(object.length.min(size), length)?;
        Ok(Self { object, length })
    }

    pub(crate) fn verify_read_only(handle: Handle, length: NonZeroUsize) -> io::Result<Self> {
        Self::verify(handle, length)
    }

    pub(crate) fn len(&self) -> usize {
        self.length.get()
    }

    pub(crate) fn into_descriptor(self) -> Arc<Handle> {
        Arc::new(Handle(self.object))
    }

    pub(crate) fn map(self) -> io::Result<Volatile<true>> {
        Mapping::new::<true>(&self.object.owned, self.length).map(Volatile)
    }

    pub(crate) fn map_read_only(self) -> io::Result<Volatile<false>> {
        Mapping::new::<false>(&self.object.owned, self.length).map(Volatile)
    }
}
