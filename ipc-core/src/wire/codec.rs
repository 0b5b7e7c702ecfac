//! Lets generated code treat a field as a [`Message`] if it is one, and as serde data otherwise.
//!
//! One blanket impl cannot do that, since `Vec<T>` would match both ways. `Via::<T>::codec` is
//! resolved for each concrete type instead: an inherent function wins when its bounds hold.

use std::marker::PhantomData;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{DecodeError, Decoder, EncodeError, Encoder, Message};

/// The two directions for one type.
#[derive(Debug)]
pub struct Codec<T> {
    pub(crate) encode: fn(T, &mut Encoder) -> Result<(), EncodeError>,
    pub(crate) decode: fn(&mut Decoder<'_>) -> Result<T, DecodeError>,
}

/// Stands for `T` while its codec is chosen.
#[derive(Debug)]
pub struct Via<T>(PhantomData<T>);

impl<T: Message> Via<T> {
    /// `Same` is `T` again. It gives the other `codec` the user's span for its error.
    pub fn codec<Same>() -> Codec<T> {
        Codec { encode: T::encode, decode: T::decode }
    }
}

/// The choice for a type that is not a [`Message`].
pub trait ViaSerde {
    /// Goes through serde.
    fn codec<T: Payload>() -> Codec<T> {
        T::CODEC
    }
}

impl<T> ViaSerde for Via<T> {}

/// Serde data, with the error for a field that is neither that nor a [`Message`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot cross a link",
    label = "neither a `Message` nor serde data",
    note = "derive `Message` for it, or serde's `Serialize` and `Deserialize`",
    note = "in a tuple, `Result` or collection that holds a capability, every part must be a `Message`",
    note = "a file crosses as one of the types in `ipc_core::capability`, and a tile once it is sealed",
    note = "a ring or a link crosses before it is opened, as `ReadEnd`, `WriteEnd` or `Unconnected<_>`"
)]
pub trait Payload: Sized {
    /// Goes through serde.
    const CODEC: Codec<Self>;
}

#[diagnostic::do_not_recommend]
impl<T: Serialize + DeserializeOwned> Payload for T {
    const CODEC: Codec<Self> =
        Codec { encode: |value, out| out.data(&value), decode: |input| input.data() };
}

/// Serde data, with the error for a notice's field that is not.
#[diagnostic::on_unimplemented(
    message = "a notice cannot carry `{Self}`",
    label = "not serde data",
    note = "notices are merged or dropped, which would lose a capability; send one in a call or a step",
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
