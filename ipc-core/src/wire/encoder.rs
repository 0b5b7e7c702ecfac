//! Builds the body and the descriptor list of one frame.

use std::fmt::Display;
use std::io;

use serde::Serialize;
use serde::de::DeserializeOwned;
use zerocopy::{Immutable, IntoBytes};

use super::arena::Arena;
use super::body::{Body, Overflow};
use super::budget::Budget;
use super::cells::Sharing;
use super::codec::Codec;
use super::encoding::{Encoding, USE_DESCRIBED};
use super::frame::{LinkFrame, Purpose};
use super::round_trip::{Forecast, Outgoing};
use super::{Message, Settings, compact};
use crate::sys::Handle;
use crate::sys::{Descriptor, MAX_DESCRIPTORS};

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
        Self::new(format!("a sequence or map does not know its length; {USE_DESCRIBED}"))
    }
}

/// Where [`Message::encode`] writes.
#[derive(Debug)]
pub struct Encoder {
    pub(super) body: Body,
    settings: Settings,
    forecast: Forecast,
    /// A test is playing a hostile peer, so serde data is not read back.
    is_forging: bool,
    /// The error from creating shared memory, if bytes went into the body because that failed.
    shortage: Option<Box<str>>,
    /// How many more directories may be written. The receiver's policy grants just that many.
    pub(crate) directories: usize,
}

impl Encoder {
    #[inline]
    pub(crate) fn new(settings: Settings) -> Self {
        let forecast = Forecast::new(Budget::of_sender(settings.max_decoded));
        let body = Body::new(Overflow::Grow);
        Self { body, settings, forecast, is_forging: false, shortage: None, directories: 0 }
    }

    pub(crate) fn forging(settings: Settings) -> Self {
        let honest = Self::new(Settings { max_shared: usize::MAX, ..settings });
        Self { is_forging: true, forecast: Forecast::new(Budget::unlimited()), ..honest }
    }

    /// For the arguments of a sandboxed function, which must share no cell with its caller. Large
    /// ones go in the arena, if there is one.
    #[inline]
    pub(crate) fn take_arguments(&mut self, arena: Option<Box<Arena>>) {
        self.forecast.sharing = Sharing::Moved;
        if let Some(mut arena) = arena {
            arena.clear();
            self.body.overflow = Overflow::Into(arena);
        }
    }

    /// Writes a serde value, for [`Decoder::data`](super::Decoder::data) to read.
    ///
    /// The type that will read it is not known here, so nothing checks how it arrives. Encode a
    /// [`Serde`](crate::Serde) for that.
    ///
    /// # Errors
    /// If the value's `Serialize` fails, it nests too deeply, or the protocol's encoding cannot
    /// express it.
    pub fn data(&mut self, value: &(impl Serialize + ?Sized)) -> Result<(), EncodeError> {
        self.settings.encoding.write(value, self.forecast.place(false), None, &mut self.body)
    }

    /// Like [`data`](Self::data), but fails unless the bytes decode as the same value, within the
    /// receiver's limits.
    pub(super) fn checked(
        &mut self,
        outgoing: Outgoing<'_, impl Serialize + ?Sized>,
    ) -> Result<(), EncodeError> {
        if self.is_forging {
            return self.data(outgoing.value());
        }
        self.forecast.write(outgoing, self.settings.encoding, &mut self.body)
    }

    /// Like [`checked`](Self::checked), for a value that moves and borrows nothing.
    pub(super) fn owned<T: Serialize + DeserializeOwned>(
        &mut self,
        value: T,
    ) -> Result<(), EncodeError> {
        self.checked(Outgoing::new(&value, |trial| trial.read::<T>()))
    }

    /// Counts one level of nesting around `encode`, as [`Decoder::nested`](super::Decoder::nested)
    /// does. A type that can contain itself must use both.
    ///
    /// # Errors
    /// If `encode` fails, or the value is nested more than 128 levels deep.
    #[inline]
    pub fn nested(
        &mut self,
        encode: impl FnOnce(&mut Self) -> Result<(), EncodeError>,
    ) -> Result<(), EncodeError> {
        self.forecast.budget.descend().map_err(EncodeError::new)?;
        let written = encode(self);
        self.forecast.budget.ascend();
        written
    }

    /// Writes a value of the library's own, whose shape both sides know in any protocol.
    #[inline]
    pub(crate) fn compact(&mut self, value: &impl Serialize) -> Result<(), EncodeError> {
        compact::write(value, &mut self.body)
    }

    /// Runs `write` with serde data in the described encoding.
    pub(super) fn described<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        let before = std::mem::replace(&mut self.settings.encoding, Encoding::Described);
        let written = write(self);
        self.settings.encoding = before;
        written
    }

    /// Moves a descriptor into the frame. It is closed here once the frame is sent.
    ///
    /// # Errors
    /// If the message already has 64 descriptors.
    pub fn descriptor(&mut self, descriptor: impl Into<Handle>) -> Result<(), EncodeError> {
        self.shared_descriptor(Descriptor::new(descriptor.into()))
    }

    pub(crate) fn shared_descriptor(&mut self, descriptor: Descriptor) -> Result<(), EncodeError> {
        if self.body.frame.descriptors.len() == MAX_DESCRIPTORS {
            return Err(EncodeError::new(format!(
                "a message carries at most {MAX_DESCRIPTORS} descriptors"
            )));
        }
        self.body.frame.descriptors.push(descriptor);
        Ok(())
    }

    #[doc(hidden)]
    #[inline]
    pub fn is_described(&self) -> bool {
        self.settings.encoding == Encoding::Described
    }

    #[doc(hidden)]
    #[inline]
    pub fn field<T>(&mut self, codec: Codec<T>, value: T) -> Result<(), EncodeError> {
        (codec.encode)(value, self)
    }

    #[inline]
    pub(crate) fn raw(&mut self, bytes: &[u8]) {
        self.body.put(bytes);
    }

    pub(crate) fn bytes(&mut self, bytes: &[u8]) -> Result<(), EncodeError> {
        self.compact(&bytes.len())?;
        self.raw(bytes);
        Ok(())
    }

    /// Like [`bytes`](Self::bytes), and may save a copy.
    pub(crate) fn owned_bytes(&mut self, bytes: Vec<u8>) -> Result<(), EncodeError> {
        self.compact(&bytes.len())?;
        self.body.put_owned(bytes);
        Ok(())
    }

    pub(crate) fn numbers<N: Serialize>(&mut self, numbers: &[N]) -> Result<(), EncodeError> {
        self.collect::<N>(numbers.len())?;
        self.compact(&numbers)
    }

    /// Both compact formats write a float as its little-endian bytes.
    #[cfg(target_endian = "little")]
    pub(crate) fn floats<F: IntoBytes + Immutable>(
        &mut self,
        floats: &[F],
    ) -> Result<(), EncodeError> {
        self.collect::<F>(floats.len())?;
        self.compact(&floats.len())?;
        self.raw(floats.as_bytes());
        Ok(())
    }

    pub(crate) fn sequence<T: Message>(
        &mut self,
        mut items: impl ExactSizeIterator<Item = T>,
    ) -> Result<(), EncodeError> {
        self.collect::<T>(items.len())?;
        self.compact(&items.len())?;
        items.try_for_each(|item| item.encode(self))
    }

    pub(crate) fn boxed<T: Message>(&mut self, value: T) -> Result<(), EncodeError> {
        self.forecast.budget.hold::<T>(1).map_err(EncodeError::new)?;
        value.encode(self)
    }

    fn collect<T>(&self, count: usize) -> Result<(), EncodeError> {
        self.forecast.budget.collect::<T>(count).map_err(EncodeError::new)
    }

    /// Refuses shared memory over the limit, which the receiver would treat as a violation.
    pub(crate) fn check_shared(&self, size: usize) -> Result<(), EncodeError> {
        let limit = self.settings.max_shared;
        if size > limit {
            return Err(EncodeError::new(format!(
                "{size} bytes of shared memory are over the limit of {limit}; raise a protocol's `max_shared`, or a function's `max_size`"
            )));
        }
        Ok(())
    }

    pub(crate) fn note_shortage(&mut self, error: io::Error) {
        self.shortage = Some(error.to_string().into());
    }

    /// Completes the frame, whose size has been [checked](Self::check_size).
    #[inline(always)]
    pub(crate) fn into_frame(self, purpose: Purpose, tag: u16) -> LinkFrame {
        let mut frame = self.body.frame;
        frame.label(purpose, tag);
        frame
    }

    /// If the bytes are in the arena, replaces the body with where they are, and returns `true`.
    /// Check their size first.
    #[inline]
    pub(crate) fn lend_arena(
        &mut self,
        arena: &mut Option<Box<Arena>>,
    ) -> Result<bool, EncodeError> {
        if self.body.in_arena() > 0 {
            self.body.joined();
        }
        // A frame that is full of descriptors has no room for the arena's.
        let is_full = self.body.frame.descriptors.len() == MAX_DESCRIPTORS;
        let Overflow::Into(mine) = std::mem::replace(&mut self.body.overflow, Overflow::Grow)
        else {
            return Ok(false);
        };
        let arena = arena.insert(mine);
        if arena.len() > 0 && !is_full {
            return arena.lend(self).map(|()| true);
        }
        if arena.len() > 0 {
            self.body.put(arena.bytes());
        }
        Ok(false)
    }

    /// `name` is the message's name, and `limit` its largest body in bytes.
    #[inline]
    pub(crate) fn check_size(
        &self,
        purpose: Purpose,
        name: &str,
        limit: usize,
    ) -> Result<(), EncodeError> {
        let size = self.body.len();
        if size > limit {
            return Err(self.too_large(purpose, name, limit));
        }
        self.forecast.budget.fits(size).map_err(EncodeError::new)
    }

    #[cold]
    fn too_large(&self, purpose: Purpose, name: &str, limit: usize) -> EncodeError {
        let part = match purpose {
            Purpose::Answer => "the answer to",
            Purpose::Item => "an item of",
            _ => "the message",
        };
        EncodeError::new(match &self.shortage {
            Some(error) => {
                format!("{part} `{name}` needs shared memory, and there is none: {error}")
            }
            None => format!(
                "{part} `{name}` is {} bytes, over its limit of {limit}; raise `max_size`, or for the answer to a protocol's call `max_reply`",
                self.body.len()
            ),
        })
    }
}
