//! Bodies in postcard. Nothing else in the crate uses it.

use postcard::ser_flavors::Flavor;
use postcard::{Deserializer, Error};
use serde::de::DeserializeSeed;
use serde::{Deserialize, Serialize};

use super::body::Body;
use super::budget::Budget;
use super::path::USE_OS_STRING;
use super::{DecodeError, EncodeError, bounded};

pub(crate) const NAME: &str = "postcard";
pub(crate) const VERSION: u8 = 4;

/// Postcard drops the reason that a type gives for refusing a value.
const REFUSED: &str = "a type refused its value";

pub(super) fn write(value: &(impl Serialize + ?Sized), body: &mut Body) -> Result<(), EncodeError> {
    postcard::serialize_with_flavor(value, Append(body)).map_err(|error| match error {
        Error::SerializeSeqLengthUnknown => EncodeError::unknown_length(),
        Error::SerdeSerCustom => EncodeError::new(format!("{REFUSED}. For one, {USE_OS_STRING}")),
        other => EncodeError::new(other),
    })
}

/// Reads one value, and moves `input` past it.
pub(super) fn read<'de, T: Deserialize<'de>>(
    input: &mut &'de [u8],
    budget: &Budget,
) -> Result<T, DecodeError> {
    let mut deserializer = Deserializer::from_bytes(input);
    let value = bounded::seed(budget).deserialize(&mut deserializer).map_err(explain)?;
    *input = deserializer.finalize().map_err(explain)?;
    Ok(value)
}

fn explain(error: Error) -> DecodeError {
    match error {
        Error::DeserializeUnexpectedEnd => DecodeError::ended_early(),
        Error::WontImplement => DecodeError::needs_description(),
        Error::SerdeDeCustom => DecodeError::new(REFUSED),
        other => DecodeError::new(other),
    }
}

struct Append<'a>(&'a mut Body);

impl Flavor for Append<'_> {
    type Output = ();

    #[inline]
    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.0.put(&[byte]);
        Ok(())
    }

    #[inline]
    fn try_extend(&mut self, bytes: &[u8]) -> postcard::Result<()> {
        self.0.put(bytes);
        Ok(())
    }

    fn finalize(self) -> postcard::Result<()> {
        Ok(())
    }
}
