//! Decodes a frame's body and descriptors, treating both as hostile.

use std::fmt::Display;
use std::io;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use zerocopy::{FromBytes, Immutable, Unalign};

use super::arena::ArenaView;
use super::budget::{Budget, Exceeded};
use super::codec::Codec;
use super::encoding::{Encoding, USE_DESCRIBED};
use super::frame::{Contents, LinkFrame};
use super::{Message, Settings, compact};
use crate::Untrusted;
use crate::sys::Descriptor;
use crate::sys::Handle;
use crate::sys::memory::prefer_large_pages;

/// Bytes kept of a reason, which may quote the peer's data.
const MAX_REASON: usize = 256;

/// Why a frame does not hold the value that it should. The link treats it as a violation.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{}", .0.reason)]
pub struct DecodeError(Box<Cause>);

#[derive(Debug, Clone)]
struct Cause {
    reason: Untrusted,
    is_mismatch: bool,
}

impl DecodeError {
    /// An error for a hand-written [`Message::decode`] to return.
    pub fn new(reason: impl Display) -> Self {
        let reason = Untrusted::from(reason.to_string()).truncated(MAX_REASON);
        Self(Box::new(Cause { reason, is_mismatch: false }))
    }

    /// An error for a frame that is well formed, but comes from a peer built with different types.
    pub(crate) fn mismatch(reason: impl Display) -> Self {
        let mut error = Self::new(reason);
        error.0.is_mismatch = true;
        error
    }

    pub(crate) fn is_mismatch(&self) -> bool {
        self.0.is_mismatch
    }

    #[cold]
    pub(super) fn ended_early() -> Self {
        Self::new("the body ends early")
    }

    pub(super) fn needs_description() -> Self {
        Self::new(format!(
            "the type needs a self-describing format (as serde's `untagged`, `tag` and `flatten` do); {USE_DESCRIBED}"
        ))
    }
}

impl From<io::Error> for DecodeError {
    fn from(error: io::Error) -> Self {
        Self::new(error)
    }
}

fn over_budget(limit: Exceeded) -> DecodeError {
    DecodeError::new(limit)
}

/// Where [`Message::decode`] reads.
#[derive(Debug)]
pub struct Decoder<'a> {
    pub(super) body: &'a [u8],
    /// A vector that follows the body, until it is taken or joined to that.
    tail: Option<&'a mut Vec<u8>>,
    /// In reverse order.
    pub(super) descriptors: &'a mut Vec<Descriptor>,
    budget: Budget,
    settings: Settings,
    /// It holds the arguments of a sandboxed function, so its sender is trusted.
    pub(crate) is_from_parent: bool,
}

impl<'a> Decoder<'a> {
    #[inline(always)]
    pub(crate) fn new(frame: &'a mut LinkFrame, settings: Settings) -> Self {
        let budget = Budget::new(frame.len(), settings.max_decoded);
        let Contents { body, tail, descriptors, .. } = &mut **frame;
        if descriptors.len() > 1 {
            descriptors.reverse();
        }
        let tail = Some(tail).filter(|tail| !tail.is_empty());
        Self { body, tail, descriptors, budget, settings, is_from_parent: false }
    }

    /// Runs `decode`, which must use the whole frame. Descriptors that it leaves stay there.
    #[inline(always)]
    pub(crate) fn whole<T>(
        frame: &'a mut LinkFrame,
        settings: Settings,
        decode: impl FnOnce(&mut Self) -> Result<T, DecodeError>,
    ) -> Result<T, DecodeError> {
        let mut decoder = Self::new(frame, settings);
        // The value stays where it is, since moving a large one is slow.
        let mut decoded = decode(&mut decoder);
        if decoded.is_ok()
            && let Err(error) = decoder.check_used_up()
        {
            decoded = Err(error);
        }
        decoded
    }

    /// Runs `decode` on the bytes in `arena` that the body points to.
    pub(crate) fn in_arena<T>(
        &mut self,
        arena: &mut ArenaView,
        decode: impl FnOnce(&mut Decoder<'_>) -> Result<T, DecodeError>,
    ) -> Result<T, DecodeError> {
        let (body, settings) = (arena.find(self)?, self.settings);
        let budget = Budget::new(body.len(), settings.max_decoded);
        let descriptors = &mut *self.descriptors;
        let (tail, is_from_parent) = (None, true);
        let decoded = decode(&mut Decoder {
            body: &body,
            tail,
            descriptors,
            budget,
            settings,
            is_from_parent,
        });
        drop(body);
        arena.end_call();
        decoded
    }

    /// Makes the tail a part of the body, for a reader that does not take it as a vector.
    #[inline]
    pub(super) fn join(&mut self) {
        if let Some(tail) = self.tail.take() {
            tail.reserve_exact(self.body.len());
            tail.splice(..0, self.body.iter().copied());
            self.body = tail;
        }
    }

    /// Takes all the bytes that are left.
    pub(crate) fn rest(&mut self) -> &'a [u8] {
        self.join();
        std::mem::take(&mut self.body)
    }

    /// Moves all that is left into a frame of its own, to be read later.
    pub(crate) fn detach(&mut self) -> LinkFrame {
        let mut frame = LinkFrame::empty();
        frame.body.extend_from_slice(std::mem::take(&mut self.body));
        frame.tail = self.tail.take().map(std::mem::take).unwrap_or_default();
        frame.descriptors.extend(self.descriptors.drain(..).rev());
        frame
    }

    #[doc(hidden)]
    #[inline]
    pub fn check_used_up(&self) -> Result<(), DecodeError> {
        if self.body.is_empty() && self.tail.is_none() && self.descriptors.is_empty() {
            return Ok(());
        }
        Err(self.left_over())
    }

    #[cold]
    fn left_over(&self) -> DecodeError {
        match (self.body.len() + self.tail.as_deref().map_or(0, Vec::len), self.descriptors.len()) {
            (0, extra) => DecodeError::new(format!("too many descriptors: {extra} left over")),
            (extra, _) => DecodeError::new(format!("trailing bytes: {extra} left over")),
        }
    }

    /// Reads a serde value, within the limits on nesting and memory.
    ///
    /// # Errors
    /// If the bytes are not a `T`, or pass one of those limits.
    pub fn data<T: DeserializeOwned>(&mut self) -> Result<T, DecodeError> {
        self.borrowed()
    }

    /// Like [`data`](Self::data), for a value that points into the frame.
    pub(crate) fn borrowed<T: Deserialize<'a>>(&mut self) -> Result<T, DecodeError> {
        self.join();
        self.settings.encoding.read(&mut self.body, &self.budget)
    }

    /// Reads what [`Encoder::compact`](super::Encoder::compact) wrote.
    #[inline]
    pub(crate) fn compact<T: DeserializeOwned>(&mut self) -> Result<T, DecodeError> {
        self.budget.explain(self.budget.as_leaf(|| compact::read(&mut self.body, &self.budget)))
    }

    /// Runs `read` with serde data in the described encoding.
    pub(super) fn described<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        let before = std::mem::replace(&mut self.settings.encoding, Encoding::Described);
        let value = read(self);
        self.settings.encoding = before;
        value
    }

    /// Takes the frame's next descriptor. Nothing is known about it yet.
    ///
    /// # Errors
    /// If the frame has no more descriptors.
    pub fn descriptor(&mut self) -> Result<Handle, DecodeError> {
        let next = self.descriptors.pop().and_then(Descriptor::into_inner);
        next.ok_or_else(|| DecodeError::new("too few descriptors"))
    }

    pub(super) fn last_descriptor(&mut self) -> Result<Handle, DecodeError> {
        let places = self.descriptors.len().min(1);
        self.descriptors.rotate_left(places);
        self.descriptor()
    }

    /// Counts one level of nesting around `decode`. A type that can contain itself must use it,
    /// and [`Encoder::nested`](super::Encoder::nested) too.
    ///
    /// # Errors
    /// If `decode` fails, or the value is nested more than 128 levels deep.
    pub fn nested<T>(
        &mut self,
        decode: impl FnOnce(&mut Self) -> Result<T, DecodeError>,
    ) -> Result<T, DecodeError> {
        self.budget.descend().map_err(over_budget)?;
        let value = decode(self);
        self.budget.ascend();
        value
    }

    #[doc(hidden)]
    #[inline]
    pub fn is_described(&self) -> bool {
        self.settings.encoding == Encoding::Described
    }

    #[doc(hidden)]
    #[inline]
    pub fn field<T>(&mut self, codec: Codec<T>) -> Result<T, DecodeError> {
        (codec.decode)(self)
    }

    #[inline]
    pub(crate) fn raw(&mut self, length: usize) -> Result<&'a [u8], DecodeError> {
        if length > self.body.len() {
            self.join();
        }
        self.body.split_off(..length).ok_or_else(DecodeError::ended_early)
    }

    pub(crate) fn bytes(&mut self) -> Result<&'a [u8], DecodeError> {
        let length = self.compact()?;
        self.raw(length)
    }

    /// Like [`bytes`](Self::bytes), and may save a copy.
    pub(crate) fn owned_bytes(&mut self) -> Result<Vec<u8>, DecodeError> {
        let length = self.compact()?;
        if let Some(tail) = self.tail.take_if(|tail| self.body.is_empty() && tail.len() == length) {
            return Ok(std::mem::take(tail));
        }
        let bytes = self.raw(length)?;
        let mut copy = Vec::with_capacity(length);
        prefer_large_pages(copy.spare_capacity_mut());
        copy.extend_from_slice(bytes);
        Ok(copy)
    }

    #[cfg(target_endian = "little")]
    pub(crate) fn floats<F: FromBytes + Immutable + Copy + 'static>(
        &mut self,
    ) -> Result<Vec<F>, DecodeError> {
        let length = self.compact()?;
        self.budget.collect::<F>(length).map_err(over_budget)?;
        let (floats, rest) = <[Unalign<F>]>::ref_from_prefix_with_elems(self.body, length)
            .map_err(|_| DecodeError::ended_early())?;
        self.body = rest;
        Ok(floats.iter().map(Unalign::get).collect())
    }

    pub(crate) fn sequence<T: Message, C: FromIterator<T>>(&mut self) -> Result<C, DecodeError> {
        let length = self.compact()?;
        self.budget.collect::<T>(length).map_err(over_budget)?;
        (0..length).map(|_| T::decode(self)).collect()
    }

    pub(crate) fn boxed<T: Message>(&mut self) -> Result<Box<T>, DecodeError> {
        self.budget.hold::<T>(1).map_err(over_budget)?;
        T::decode(self).map(Box::new)
    }

    /// Bounds the shared memory in one capability, before it is mapped.
    pub(crate) fn check_shared(&self, size: usize) -> Result<(), DecodeError> {
        let limit = self.settings.max_shared;
        if size > limit {
            return Err(DecodeError::new(format!(
                "{size} bytes of shared memory are over the limit of {limit}"
            )));
        }
        Ok(())
    }
}
