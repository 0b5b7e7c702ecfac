//! Gives the `Ok` and `Err` types of a returned `Result` their own codecs, so that one `Result` can
//! hold serde data and an `anyhow::Error`. The choice is made by auto-deref, as in [`Via`].
//!
//! An error that has no codec arrives as a [`RemoteError`]. That changes the caller's type, so that
//! choice is made with constants.

use std::error::Error;
use std::marker::PhantomData;
use std::ops::Deref;

use crate::wire::codec::{Codec, Payload, Via, unknown_variant};
use crate::wire::{DecodeError, Decoder, EncodeError, Encoder};
use crate::{Message, RemoteError};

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
    /// Writes the result.
    #[inline]
    pub fn encode(self, result: R, out: &mut Encoder) -> Result<(), EncodeError> {
        match (self.split)(result) {
            Ok(value) => 0u8.encode(out).and_then(|()| out.field(self.ok, value)),
            Err(error) => 1u8.encode(out).and_then(|()| out.field(self.error, error)),
        }
    }

    /// Reads the result.
    #[inline]
    pub fn decode(self, input: &mut Decoder<'_>) -> Result<R, DecodeError> {
        Ok((self.join)(match u8::decode(input)? {
            0 => Ok(input.field(self.ok)?),
            1 => Err(input.field(self.error)?),
            other => return Err(unknown_variant(other)),
        }))
    }
}

/// Says what the error in an `R` is. Where the bounds of an impl do not hold, [`NoTraits`] gives its constant.
#[derive(Debug)]
pub struct Traits<R>(PhantomData<R>);

/// The constants of [`Traits`], for a type that has no such error.
#[expect(missing_docs, reason = "each is named after a trait")]
pub trait NoTraits {
    const IS_ERROR: bool = false;
    const IS_MESSAGE: bool = false;
    const IS_SERDE: bool = false;
}

impl<R> NoTraits for Traits<R> {}

#[expect(missing_docs, reason = "named after a trait")]
impl<T, E: Error> Traits<Result<T, E>> {
    pub const IS_ERROR: bool = true;
}

#[expect(missing_docs, reason = "named after a trait")]
impl<T, E: Message> Traits<Result<T, E>> {
    pub const IS_MESSAGE: bool = true;
}

#[expect(missing_docs, reason = "named after a trait")]
impl<T, E: Payload> Traits<Result<T, E>> {
    pub const IS_SERDE: bool = true;
}

/// Whether a result holds an error that cannot be rebuilt.
#[derive(Debug)]
pub struct Foreign<const IS_FOREIGN: bool>;

/// Turns an `R` into what its caller gets.
pub trait Arrive<R> {
    /// What the caller gets.
    type Arrived;

    /// Converts it, in the child.
    fn convert(result: R) -> Self::Arrived;
}

impl<R> Arrive<R> for Foreign<false> {
    type Arrived = R;

    fn convert(result: R) -> R {
        result
    }
}

impl<T, E: Error + 'static> Arrive<Result<T, E>> for Foreign<true> {
    type Arrived = Result<T, RemoteError>;

    fn convert(result: Result<T, E>) -> Self::Arrived {
        result.map_err(|error| RemoteError::of(&error))
    }
}

/// `R`, with a [`RemoteError`] in place of an error that cannot be rebuilt.
pub type Arrived<R, const IS_FOREIGN: bool> = <Foreign<IS_FOREIGN> as Arrive<R>>::Arrived;
