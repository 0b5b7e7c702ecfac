//! Bodies in bincode. Nothing else in the crate uses it.

use bincode::enc::write::Writer;
use bincode::{config, error};
use serde::{Deserialize, Serialize};

use super::body::Body;
use super::budget::Budget;
use super::{DecodeError, EncodeError, bounded};

pub(crate) const NAME: &str = "bincode";
pub(crate) const VERSION: u8 = 3;

pub(super) fn write(value: &(impl Serialize + ?Sized), body: &mut Body) -> Result<(), EncodeError> {
    bincode::serde::encode_into_writer(value, Append(body), config::standard()).map_err(|error| {
        match error {
            error::EncodeError::OtherString(reason) => EncodeError::new(reason),
            error::EncodeError::Serde(_) => EncodeError::unknown_length(),
            other => EncodeError::new(other),
        }
    })
}

/// Reads one value, and moves `input` past it.
pub(super) fn read<'de, T: Deserialize<'de>>(
    input: &mut &'de [u8],
    budget: &Budget,
) -> Result<T, DecodeError> {
    match bincode::serde::seed_decode_from_slice(bounded::seed(budget), input, config::standard()) {
        Ok((value, used)) => {
            *input = &input[used..];
            Ok(value)
        }
        Err(error::DecodeError::UnexpectedEnd { .. }) => Err(DecodeError::ended_early()),
        Err(error::DecodeError::OtherString(reason)) => Err(DecodeError::new(reason)),
        Err(error::DecodeError::Serde(_)) => Err(DecodeError::needs_description()),
        Err(other) => Err(DecodeError::new(other)),
    }
}

struct Append<'a>(&'a mut Body);

impl Writer for Append<'_> {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> Result<(), error::EncodeError> {
        self.0.put(bytes);
        Ok(())
    }
}
