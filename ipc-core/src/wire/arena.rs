//! Memory in which a parent writes large arguments, and from which one child borrows them.
//!
//! The child can only read it, and trusts its parent to leave it alone until the call is answered.
//! So an [`Arena`] travels with its call, and is used again only once the answer has come.

use std::borrow::Cow;
use std::io;
use std::num::NonZeroUsize;

use super::{DecodeError, Decoder, EncodeError, Encoder};
use crate::sys::memory::{Exclusive, Published, Shared, Volatile, is_safe_to_try};

/// Bytes in the largest arena that outlasts its call. Both sides go by it.
const MAX_IDLE: usize = 32 << 20;

/// The parent's side.
#[derive(Debug, Default)]
pub(crate) struct Arena {
    memory: Option<Published>,
    /// The child's view of `memory`, until a call has carried that to it.
    unsent: Option<Shared>,
    used: usize,
}

impl Arena {
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.used
    }

    pub(super) fn bytes(&mut self) -> &mut [u8] {
        &mut self.memory.as_deref_mut().unwrap_or_default()[..self.used]
    }

    /// After an error it is as it was.
    pub(super) fn append(&mut self, parts: [&[u8]; 3]) -> io::Result<()> {
        self.reserve(self.used + parts.iter().map(|part| part.len()).sum::<usize>())?;
        for part in parts {
            let start = self.used;
            self.used += part.len();
            self.bytes()[start..].copy_from_slice(part);
        }
        Ok(())
    }

    /// Discards the contents, and writes `bytes` at the offset `start`.
    pub(crate) fn replace(&mut self, start: usize, bytes: &[u8]) -> io::Result<()> {
        self.clear();
        self.reserve(start + bytes.len())?;
        self.used = start + bytes.len();
        self.bytes()[start..].copy_from_slice(bytes);
        Ok(())
    }

    fn reserve(&mut self, length: usize) -> io::Result<()> {
        if length > self.capacity() {
            self.grow(length.max(2 * self.capacity()))?;
        }
        Ok(())
    }

    #[inline]
    fn capacity(&self) -> usize {
        self.memory.as_deref().map_or(0, <[u8]>::len)
    }

    /// Shared memory is sealed against growing, so the bytes move.
    fn grow(&mut self, capacity: usize) -> io::Result<()> {
        /// Leaves room for a few small arguments after a large one.
        const STEP: usize = 16 << 10;
        let capacity = NonZeroUsize::new((capacity + STEP).next_multiple_of(STEP));
        let capacity =
            capacity.filter(|&it| is_safe_to_try(it)).ok_or(io::ErrorKind::FileTooLarge)?;
        let (mut memory, view) = Exclusive::new(capacity)?.publish()?;
        memory[..self.used].copy_from_slice(self.bytes());
        (self.memory, self.unsent) = (Some(memory), Some(view));
        Ok(())
    }

    /// Says where the bytes are, for [`ArenaView::find`].
    pub(crate) fn lend(&mut self, out: &mut Encoder) -> Result<(), EncodeError> {
        self.memory.iter().for_each(|memory| memory.commit(0..self.used));
        out.compact(&(self.used, self.unsent.as_ref().map(Shared::len)))?;
        self.unsent.take().map_or(Ok(()), |view| out.shared_descriptor(view.into_descriptor()))
    }

    #[inline]
    pub(crate) fn is_worth_keeping(&self) -> bool {
        self.capacity() <= MAX_IDLE
    }

    #[inline]
    pub(super) fn clear(&mut self) {
        self.used = 0;
    }
}

/// The child's side. Only a process that trusts its peer may have one.
#[derive(Debug, Default)]
pub(crate) struct ArenaView {
    memory: Option<Shared>,
    mapping: Option<Volatile<false>>,
}

impl ArenaView {
    /// The bytes that [`Arena::lend`] has described.
    pub(super) fn find(&mut self, input: &mut Decoder<'_>) -> Result<Cow<'_, [u8]>, DecodeError> {
        let (length, new): (usize, Option<NonZeroUsize>) = input.compact()?;
        if let Some(capacity) = new {
            let memory = Shared::verify_read_only(input.last_descriptor()?, capacity)?;
            *self = Self { memory: Some(memory), mapping: None };
        }
        let memory = self.memory.as_ref().filter(|memory| length <= memory.len());
        let memory =
            memory.ok_or_else(|| DecodeError::new("the arguments are not in the arena"))?;
        let mapping = match self.mapping.take() {
            Some(mapping) => mapping,
            None => memory.clone().map_read_only()?,
        };
        Ok(self.mapping.insert(mapping).lent_by_parent(length))
    }

    /// For a call that does not use it. Pages that stayed mapped would count against the budget.
    #[inline]
    pub(crate) fn rest(&mut self) {
        self.mapping = None;
    }

    pub(super) fn end_call(&mut self) {
        if self.memory.as_ref().is_some_and(|memory| memory.len() > MAX_IDLE) {
            *self = Self::default();
        }
    }
}
