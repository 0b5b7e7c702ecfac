//! Takes a hostile frame apart.

use std::fmt::Display;
use std::{io, vec};

use serde::de::DeserializeOwned;

use super::bounded::{Budget, Exceeded};
use super::codec::Codec;
use super::frame::{Contents, Descriptor, Frame};
use super::{Message, format};
use crate::Untrusted;
use crate::sys::Handle;

/// Bytes kept of a reason, which may quote the peer's data.
const MAX_REASON: usize = 256;

/// Why a frame does not hold the value that it should. The link treats it as a violation.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{0}")]
pub struct DecodeError(Box<Untrusted>);

impl DecodeError {
    /// An error for a hand-written [`Message::decode`] to return.
    pub fn new(reason: impl Display) -> Self {
        Self(Box::new(Untrusted::from(reason.to_string()).truncated(MAX_REASON)))
    }

    #[cold]
    pub(super) fn ended_early() -> Self {
        Self::new("the body ends early")
    }

    pub(super) fn needs_description() -> Self {
        Self::new(
            "the type needs a self-describing format (as serde's `untagged`, `tag` and `flatten` do)",
        )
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
    body: &'a [u8],
    descriptors: vec::Drain<'a, Descriptor>,
    budget: Budget,
    max_shared: usize,
}

impl<'a> Decoder<'a> {
    /// Runs `decode`, which must use the whole frame. Descriptors that it leaves are closed.
    #[inline]
    pub(crate) fn whole<T>(
        frame: &'a mut Frame,
        max_shared: usize,
        decode: impl FnOnce(&mut Self) -> Result<T, DecodeError>,
    ) -> Result<T, DecodeError> {
        let Contents { body, descriptors, .. } = &mut **frame;
        let budget = Budget::for_body(body.len());
        let mut decoder = Self { body, descriptors: descriptors.drain(..), budget, max_shared };
        let value = decode(&mut decoder)?;
        match (decoder.body.len(), decoder.descriptors.len()) {
            (0, 0) => Ok(value),
            (0, extra) => Err(DecodeError::new(format!("too many descriptors: {extra} left over"))),
            (extra, _) => Err(DecodeError::new(format!("trailing bytes: {extra} left over"))),
        }
    }

    /// Reads a serde value, within the limits on nesting and memory.
    pub fn data<T: DeserializeOwned>(&mut self) -> Result<T, DecodeError> {
        format::read(&mut self.body, &self.budget)
            .map_err(|error| self.budget.exceeded().map_or(error, over_budget))
    }

    /// Takes the frame's next descriptor. Nothing is known about it yet.
    pub fn descriptor(&mut self) -> Result<Handle, DecodeError> {
        self.descriptors
            .next()
            .and_then(Descriptor::into_inner)
            .ok_or_else(|| DecodeError::new("too few descriptors"))
    }

    /// Counts one level of nesting around `decode`. A type that can contain itself must use it.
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
    pub fn field<T>(&mut self, codec: Codec<T>) -> Result<T, DecodeError> {
        (codec.decode)(self)
    }

    #[inline]
    pub(crate) fn raw(&mut self, length: usize) -> Result<&'a [u8], DecodeError> {
        self.body.split_off(..length).ok_or_else(DecodeError::ended_early)
    }

    pub(crate) fn bytes(&mut self) -> Result<&'a [u8], DecodeError> {
        let length = self.data()?;
        self.raw(length)
    }

    pub(crate) fn sequence<T: Message, C: FromIterator<T>>(&mut self) -> Result<C, DecodeError> {
        let length = self.data()?;
        self.budget.collect::<T>(length).map_err(over_budget)?;
        (0..length).map(|_| T::decode(self)).collect()
    }

    pub(crate) fn boxed<T: Message>(&mut self) -> Result<Box<T>, DecodeError> {
        self.budget.hold::<T>(1).map_err(over_budget)?;
        T::decode(self).map(Box::new)
    }

    /// Bounds the shared memory in one capability, before it is mapped.
    pub(crate) fn check_shared(&self, size: usize) -> Result<(), DecodeError> {
        let limit = self.max_shared;
        if size > limit {
            return Err(DecodeError::new(format!(
                "{size} bytes of shared memory are over the limit of {limit}"
            )));
        }
        Ok(())
    }
}
