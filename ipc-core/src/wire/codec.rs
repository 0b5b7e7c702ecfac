//! Lets generated code treat a field as a [`Message`] if it is one, or else as an error or as
//! serde data.
//!
//! One blanket impl cannot do that, since `Vec<T>` would match more than one way. The method
//! `Via::<T>::codec` is resolved for each concrete type instead: where its bounds do not hold, the
//! compiler dereferences to the next choice.

use std::error::Error;
use std::io;
use std::marker::PhantomData;
use std::ops::Deref;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::causes::{self, RemoteError};
use super::{DecodeError, Decoder, EncodeError, Encoder, Message, Shape};

pub(crate) type Encode<T> = fn(T, &mut Encoder) -> Result<(), EncodeError>;
pub(crate) type Decode<T> = fn(&mut Decoder<'_>) -> Result<T, DecodeError>;

/// The functions that encode, decode and describe one type.
#[derive(Debug)]
pub struct Codec<T> {
    pub(crate) encode: Encode<T>,
    pub(crate) decode: Decode<T>,
    pub(crate) shape: fn(&mut Shape),
}

impl<T> Clone for Codec<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Codec<T> {}

impl<T> Codec<T> {
    /// The same shape, written and read another way.
    pub fn through(self, encode: Encode<T>, decode: Decode<T>) -> Self {
        Self { encode, decode, ..self }
    }
}

impl<T: Message> Codec<T> {
    pub(crate) const MESSAGE: Self =
        Self { encode: T::encode, decode: T::decode, shape: T::__shape };
}

/// Stands for `T` while its codec is chosen.
///
/// Each `codec` method takes `T` again as an argument, so that when no choice fits, the compiler's
/// error names the user's type.
#[derive(Debug)]
pub struct Via<T>(ViaCauses<T>);

/// The second choice.
#[derive(Debug)]
pub struct ViaCauses<T>(ViaSerde, PhantomData<T>);

/// The last choice.
#[derive(Debug)]
pub struct ViaSerde;

impl<T> Via<T> {
    /// The first choice for `T`.
    pub const NEW: Self = Self(ViaCauses(ViaSerde, PhantomData));
}

impl<T: Message> Via<T> {
    /// Uses the type's own impl.
    #[inline]
    pub fn codec<Same>(&self, _: PhantomData<Same>) -> Codec<T> {
        Codec::MESSAGE
    }
}

impl<T> Deref for Via<T> {
    type Target = ViaCauses<T>;

    fn deref(&self) -> &ViaCauses<T> {
        &self.0
    }
}

/// The bounds fit `anyhow::Error`, `eyre::Report` and their like, without depending on them.
impl<T: AsRef<dyn Error + Send + Sync> + From<RemoteError> + From<io::Error>> ViaCauses<T> {
    /// Sends the chain of causes.
    pub fn codec<Same>(&self, _: PhantomData<Same>) -> Codec<T> {
        Codec {
            encode: |error, out| causes::encode(error.as_ref(), out),
            decode: causes::decode,
            shape: causes::shape,
        }
    }
}

impl<T> Deref for ViaCauses<T> {
    type Target = ViaSerde;

    fn deref(&self) -> &ViaSerde {
        &self.0
    }
}

impl ViaSerde {
    /// Goes through serde.
    #[inline]
    pub fn codec<T: Payload>(&self, _: PhantomData<T>) -> Codec<T> {
        T::CODEC
    }
}

/// Any serde type. The trait exists for its compile error, which is shown for a field that is
/// neither serde data nor a [`Message`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot cross a link",
    label = "neither a `Message` nor serde data",
    note = "derive `Message` for it, or serde's `Serialize` and `Deserialize`",
    note = "for an error type that is not yours, use `anyhow::Error` or `Box<dyn Error>`",
    note = "under `#[sandboxed]`, write a closure or a host out as `impl Trait` with no alias, and list a returned object in `returns(..)`",
    note = "beside a capability in a tuple, `Result` or collection, wrap serde data in `ipc_core::Serde`",
    note = "a tile crosses once it is sealed",
    note = "a ring or a link crosses before it is opened, as `ReadEnd`, `WriteEnd` or `Unconnected<_>`"
)]
pub trait Payload: Sized {
    /// Goes through serde.
    const CODEC: Codec<Self>;
}

#[diagnostic::do_not_recommend]
impl<T: Serialize + DeserializeOwned> Payload for T {
    const CODEC: Codec<Self> = Codec {
        encode: |value, out| out.owned(value),
        decode: |input| input.data(),
        shape: Shape::data::<T>,
    };
}

/// Any serde type. The trait exists for its compile error, which is shown for a notice's field that
/// is not serde data.
#[diagnostic::on_unimplemented(
    message = "a notice cannot carry `{Self}`",
    label = "not serde data",
    note = "notices are merged or dropped, which would lose a capability; send one in an event, a call or a step",
    note = "plain data needs serde's `Serialize` and `Deserialize`"
)]
pub trait NoticePayload: Sized {
    /// Goes through serde.
    const CODEC: Codec<Self>;
}

#[diagnostic::do_not_recommend]
impl<T: Serialize + DeserializeOwned> NoticePayload for T {
    const CODEC: Codec<Self> = <T as Payload>::CODEC;
}

/// The codec of a notice's field.
pub fn notice_codec<T: NoticePayload>() -> Codec<T> {
    T::CODEC
}

/// The error for an enum's index that no variant has.
pub fn unknown_variant(index: impl Into<u32>) -> DecodeError {
    DecodeError::new(format!("no variant has the index {}", index.into()))
}
