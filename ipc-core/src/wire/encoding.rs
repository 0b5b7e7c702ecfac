//! The two encodings of serde data, behind one pair of functions.

use serde::{Deserialize, Serialize};

use super::body::{Body, Overflow};
use super::budget::{Budget, MAX_DEPTH};
use super::cells::Sharing;
use super::observed::{Observer, Place, ShapeWatch};
use super::path::{SERDES_REFUSAL, USE_OS_STRING};
use super::{DecodeError, EncodeError, compact, described};

/// Ends each error about a type that the compact encoding cannot carry.
pub(super) const USE_DESCRIBED: &str =
    "wrap the value in `ipc_core::Serde`, or declare the protocol with `#[protocol(described)]`";

/// How serde data is written.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Encoding {
    /// Values alone, in bincode or postcard. Both sides must know the exact shape.
    Compact,
    /// Values with their kinds and the names of their fields.
    Described,
}

impl Encoding {
    #[inline]
    pub(super) fn write(
        self,
        value: &(impl Serialize + ?Sized),
        place: Place,
        observer: Option<Observer<'_>>,
        body: &mut Body,
    ) -> Result<(), EncodeError> {
        let watch = ShapeWatch::new(observer, self == Self::Compact);
        let written = match self {
            Self::Compact => compact::write(&watch.wrap(value, place), body),
            Self::Described => described::write(&watch.wrap(value, place), body),
        };
        written.map_err(|error| explain(error, &watch))
    }

    /// Reads one value, and moves `input` past it.
    #[inline]
    pub(super) fn read<'de, T: Deserialize<'de>>(
        self,
        input: &mut &'de [u8],
        budget: &Budget,
    ) -> Result<T, DecodeError> {
        budget.explain(match self {
            Self::Compact => compact::read(input, budget),
            Self::Described => described::read(input, budget),
        })
    }
}

#[cold]
fn explain(error: EncodeError, watch: &ShapeWatch<'_>) -> EncodeError {
    match watch.refusal() {
        Some(refusal) => EncodeError::new(refusal),
        None if error.to_string() == SERDES_REFUSAL => EncodeError::new(USE_OS_STRING),
        None => error,
    }
}

/// Encodes a value that travels inside another message, whose reader does not know its type.
pub(crate) fn to_described(value: &impl Serialize) -> Result<Vec<u8>, EncodeError> {
    let mut body = Body::new(Overflow::Grow);
    let place = Place { levels_left: MAX_DEPTH, sharing: Sharing::Unchecked };
    Encoding::Described.write(value, place, None, &mut body).map(|()| body.joined().to_vec())
}

/// Reads what [`to_described`] wrote in the parent process. The parent is trusted, so the usual
/// limit on decoded memory is lifted.
pub(crate) fn from_described<'de, T: Deserialize<'de>>(
    mut bytes: &'de [u8],
) -> Result<T, DecodeError> {
    let budget = Budget::new(bytes.len(), u32::MAX as usize);
    Encoding::Described.read(&mut bytes, &budget)
}
