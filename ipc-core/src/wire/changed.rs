//! Arguments that are passed as `&mut`. The receiver changes a copy, and sends that back.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::round_trip::Outgoing;
use super::{DecodeError, Decoder, EncodeError, Encoder};

/// What a `&mut Self` argument points to. The receiver holds an `Owned`.
#[diagnostic::on_unimplemented(
    message = "changes to `{Self}` cannot be written back",
    label = "not serde data, or a slice of it",
    note = "derive serde's `Serialize` and `Deserialize` for it, or take it by value and return the new one",
    note = "for a reader or a writer, take `&mut impl Read` or its like"
)]
pub trait Changed<Owned> {
    /// Writes it in the sender.
    fn write(&self, out: &mut Encoder) -> Result<(), EncodeError>;

    /// Reads it in the receiver.
    fn read(input: &mut Decoder<'_>) -> Result<Owned, DecodeError>;

    /// Writes it in the receiver, once that is done with it.
    fn write_back(&self, out: &mut Encoder) -> Result<(), EncodeError> {
        self.write(out)
    }

    /// Reads in the sender what is to replace it.
    fn read_back(&self, input: &mut Decoder<'_>) -> Result<Owned, DecodeError> {
        Self::read(input)
    }

    /// Replaces it, once the whole answer has been read.
    fn store(&mut self, changed: Owned);
}

#[diagnostic::do_not_recommend]
impl<T: Serialize + DeserializeOwned> Changed<T> for T {
    fn write(&self, out: &mut Encoder) -> Result<(), EncodeError> {
        out.checked(Outgoing::new(self, |trial| trial.read::<T>()))
    }

    fn read(input: &mut Decoder<'_>) -> Result<T, DecodeError> {
        input.data()
    }

    fn store(&mut self, changed: T) {
        *self = changed;
    }
}

#[diagnostic::do_not_recommend]
impl<T: Serialize + DeserializeOwned> Changed<Vec<T>> for [T] {
    fn write(&self, out: &mut Encoder) -> Result<(), EncodeError> {
        out.checked(Outgoing::slice(self, |trial| trial.read::<Vec<T>>()))
    }

    fn read(input: &mut Decoder<'_>) -> Result<Vec<T>, DecodeError> {
        input.data()
    }

    fn read_back(&self, input: &mut Decoder<'_>) -> Result<Vec<T>, DecodeError> {
        let changed: Vec<T> = input.data()?;
        if changed.len() != self.len() {
            return Err(DecodeError::new("a slice came back with another length"));
        }
        Ok(changed)
    }

    fn store(&mut self, mut changed: Vec<T>) {
        self.swap_with_slice(&mut changed);
    }
}
