//! Gives the `Ok` and `Err` types of a returned `Result` their own codecs, so that one `Result` can
//! hold serde data and an `anyhow::Error`. The choice is made by auto-deref, as in [`Via`].

use std::marker::PhantomData;
use std::ops::Deref;

use crate::Message;
use crate::wire::codec::{Codec, Via, unknown_variant};
use crate::wire::{DecodeError, Decoder, EncodeError, Encoder};

/// Stands for the type that a function returns.
#[derive(Debug)]
pub struct Returned<R>(Whole<R>);

/// The second choice, for a type that is not a `Result`.
#[derive(Debug)]
pub struct Whole<R>(PhantomData<R>);

/// The error of a function that has none.
#[derive(Debug, Message)]
pub enum Never {}

/// An `R`, as a `Result<T, E>`.
#[derive(Debug)]
pub struct Parts<R, T, E> {
    /// Chooses the codec of the value.
    pub ok: Via<T>,
    /// Chooses the codec of the error.
    pub error: Via<E>,
    split: fn(R) -> Result<T, E>,
    join: fn(Result<T, E>) -> R,
}

impl<R> Returned<R> {
    /// The first choice for `R`.
    pub const NEW: Self = Self(Whole(PhantomData));
}

impl<T, E> Returned<Result<T, E>> {
    /// A `Result` is its own parts.
    pub fn parts(&self) -> Parts<Result<T, E>, T, E> {
        Parts { ok: Via::NEW, error: Via::NEW, split: |whole| whole, join: |whole| whole }
    }
}

impl<R> Deref for Returned<R> {
    type Target = Whole<R>;

    fn deref(&self) -> &Whole<R> {
        &self.0
    }
}

impl<R> Whole<R> {
    /// Any other type is a value with no error.
    pub fn parts(&self) -> Parts<R, R, Never> {
        Parts { ok: Via::NEW, error: Via::NEW, split: Ok, join: |Ok(whole)| whole }
    }
}

/// Names a part's type, which generated code cannot.
pub fn marker<T>(_: &Via<T>) -> PhantomData<T> {
    PhantomData
}

impl<R, T, E> Parts<R, T, E> {
    /// Joins the parts' codecs.
    pub fn with(&self, ok: Codec<T>, error: Codec<E>) -> ResultCodec<R, T, E> {
        ResultCodec { ok, error, split: self.split, join: self.join }
    }
}

/// The codec of a function's result. A leading byte says whether the value or the error follows.
#[derive(Debug)]
pub struct ResultCodec<R, T, E> {
    ok: Codec<T>,
    error: Codec<E>,
    split: fn(R) -> Result<T, E>,
    join: fn(Result<T, E>) -> R,
}

impl<R, T, E> ResultCodec<R, T, E> {
    #[inline]
    pub(super) fn encode(self, result: R, out: &mut Encoder) -> Result<(), EncodeError> {
        match (self.split)(result) {
            Ok(value) => 0u8.encode(out).and_then(|()| out.field(self.ok, value)),
            Err(error) => 1u8.encode(out).and_then(|()| out.field(self.error, error)),
        }
    }

    /// Reads the answer in the parent.
    #[inline]
    pub fn decode(self, input: &mut Decoder<'_>) -> Result<R, DecodeError> {
        Ok((self.join)(match u8::decode(input)? {
            0 => Ok(input.field(self.ok)?),
            1 => Err(input.field(self.error)?),
            other => return Err(unknown_variant(other)),
        }))
    }
}
