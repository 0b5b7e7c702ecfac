//! Builds the body and the descriptor list of one frame.

use std::fmt::Display;

use serde::Serialize;

use super::codec::Codec;
use super::frame::{Descriptor, Frame, MAX_DESCRIPTORS, Purpose};
use super::{Message, format};
use crate::sys::Handle;

/// Why a value could not be put in a frame.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{0}")]
pub struct EncodeError(Box<str>);

impl EncodeError {
    /// An error for a hand-written [`Message::encode`] to return.
    pub fn new(reason: impl Display) -> Self {
        Self(reason.to_string().into())
    }

    pub(super) fn unknown_length() -> Self {
        Self::new("a sequence or map does not know its length")
    }
}

/// Where [`Message::encode`] writes.
#[derive(Debug)]
pub struct Encoder {
    frame: Frame,
    max_shared: usize,
}

impl Encoder {
    #[inline]
    pub(crate) fn new(max_shared: usize) -> Self {
        Self { frame: Frame::empty(), max_shared }
    }

    /// Writes a serde value, for [`Decoder::data`](super::Decoder::data) to read.
    pub fn data(&mut self, value: &(impl Serialize + ?Sized)) -> Result<(), EncodeError> {
        format::write(value, &mut self.frame.body)
    }

    /// Moves a descriptor into the frame. It is closed here once the frame is sent.
    pub fn descriptor(&mut self, descriptor: impl Into<Handle>) -> Result<(), EncodeError> {
        self.shared_descriptor(Descriptor::new(descriptor.into()))
    }

    pub(crate) fn shared_descriptor(&mut self, descriptor: Descriptor) -> Result<(), EncodeError> {
        if self.frame.descriptors.len() == MAX_DESCRIPTORS {
            return Err(EncodeError::new(format!(
                "a message carries at most {MAX_DESCRIPTORS} descriptors"
            )));
        }
        self.frame.descriptors.push(descriptor);
        Ok(())
    }

    #[doc(hidden)]
    #[inline]
    pub fn field<T>(&mut self, codec: Codec<T>, value: T) -> Result<(), EncodeError> {
        (codec.encode)(value, self)
    }

    #[inline]
    pub(crate) fn raw(&mut self, bytes: &[u8]) {
        self.frame.body.extend_from_slice(bytes);
    }

    pub(crate) fn bytes(&mut self, bytes: &[u8]) -> Result<(), EncodeError> {
        self.data(&bytes.len())?;
        self.raw(bytes);
        Ok(())
    }

    pub(crate) fn sequence<T: Message>(
        &mut self,
        mut items: impl ExactSizeIterator<Item = T>,
    ) -> Result<(), EncodeError> {
        self.data(&items.len())?;
        items.try_for_each(|item| item.encode(self))
    }

    /// Fails here what the receiver would take for a violation.
    pub(crate) fn check_shared(&self, size: usize) -> Result<(), EncodeError> {
        let limit = self.max_shared;
        if size > limit {
            return Err(EncodeError::new(format!(
                "{size} bytes of shared memory are over the protocol's limit of {limit}; raise its `max_shared`"
            )));
        }
        Ok(())
    }

    /// `name` is the message's, and `limit` its largest body.
    #[inline]
    pub(crate) fn finish(
        mut self,
        purpose: Purpose,
        tag: u16,
        name: &str,
        limit: usize,
    ) -> Result<Frame, EncodeError> {
        let size = self.frame.body.len();
        if size > limit {
            let part = if purpose == Purpose::Answer { "the answer to " } else { "" };
            return Err(EncodeError::new(format!(
                "{part}`{name}` is {size} bytes, over its limit of {limit}; send large data as sealed bytes or by ring"
            )));
        }
        self.frame.label(purpose, tag);
        Ok(self.frame)
    }
}
