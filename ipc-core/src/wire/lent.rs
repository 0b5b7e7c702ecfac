//! Arguments that the caller only lends to a sandboxed function. They cross as serde data.

use std::ffi::{CStr, CString, OsStr, OsString};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::round_trip::{Arrival, Outgoing, ReadBack, Trial};
use super::{DecodeError, Decoder, EncodeError, Encoder};

/// What a `&Self` argument points to. The child holds an `Owned`, and lends that to the function.
///
/// `Owned` is a type parameter, since as an associated type it would turn one mistake into three
/// compile errors.
#[diagnostic::on_unimplemented(
    message = "a reference to `{Self}` cannot cross a link",
    label = "not serde data",
    note = "derive serde's `Serialize` and `Deserialize` for it",
    note = "a capability or another `Message` moves to the child, so take it by value",
    note = "a reader, a writer or a closure is known by its spelling, so write it out as `impl Trait` with no alias"
)]
pub trait Lent<Owned> {
    /// Writes it in the parent.
    fn write(&self, out: &mut Encoder) -> Result<(), EncodeError>;

    /// Reads it in the child.
    fn read(input: &mut Decoder<'_>) -> Result<Owned, DecodeError>;

    /// Writes an `Option<&Self>`.
    fn write_optional(value: Option<&Self>, out: &mut Encoder) -> Result<(), EncodeError> {
        out.compact(&value.is_some())?;
        value.map_or(Ok(()), |value| value.write(out))
    }

    /// Reads that.
    fn read_optional(input: &mut Decoder<'_>) -> Result<Option<Owned>, DecodeError> {
        input.compact::<bool>()?.then(|| Self::read(input)).transpose()
    }
}

macro_rules! lent {
    ($(impl[$($parameter:ident)?] $lent:ty => $owned:ty, $outgoing:ident;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl $(<$parameter: Serialize + DeserializeOwned>)? Lent<$owned> for $lent {
            fn write(&self, out: &mut Encoder) -> Result<(), EncodeError> {
                out.checked(Outgoing::$outgoing(self, |trial| trial.read::<$owned>()).lent(true))
            }

            fn read(input: &mut Decoder<'_>) -> Result<$owned, DecodeError> {
                input.data()
            }
        }
    )*};
}

lent! {
    impl[T] T => T, new;
    impl[T] [T] => Vec<T>, slice;
    impl[] str => String, slice;
    impl[] Path => PathBuf, slice;
    impl[] OsStr => OsString, slice;
    impl[] CStr => CString, slice;
}

/// An argument such as `&[u8]` or `Option<&str>`, which the child reads in place from the frame.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot cross a link",
    label = "borrows something other than text or bytes",
    note = "an alias hides a reference, so write the type out",
    note = "inside another type, only `&str`, `&[u8]` and `&Path` can be borrowed; own the rest",
    note = "the sandbox changes only its own copy of a cell, a lock or an atomic; take the value and return the new one"
)]
pub trait Borrowing<'a, Received> {
    /// Writes it in the parent. `read_back` calls the function of that name for a lifetime of its
    /// own, which only generated code can give the type.
    fn write(
        &self,
        out: &mut Encoder,
        is_lent: bool,
        read_back: ReadBack,
    ) -> Result<(), EncodeError>;

    /// Reads it in the parent, as a check.
    fn read_back(trial: Trial<'a>) -> Result<Arrival, EncodeError>;

    /// Reads it in the child.
    fn read(input: &mut Decoder<'a>) -> Result<Received, DecodeError>;
}

macro_rules! borrowing {
    ($($borrowing:ty => $received:ty, $outgoing:ident;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<'a, T: Serialize + Deserialize<'a>> Borrowing<'a, $received> for $borrowing {
            fn write(&self, out: &mut Encoder, is_lent: bool, read_back: ReadBack) -> Result<(), EncodeError> {
                out.checked(Outgoing::$outgoing(self, read_back).lent(is_lent))
            }

            fn read_back(trial: Trial<'a>) -> Result<Arrival, EncodeError> {
                trial.read::<$received>()
            }

            fn read(input: &mut Decoder<'a>) -> Result<$received, DecodeError> {
                input.borrowed()
            }
        }
    )*};
}

borrowing! {
    T => T, new;
    [T] => Vec<T>, slice;
}
