//! How a value becomes the bytes and descriptors of a frame, and comes back.
//!
//! Decoding treats its input as hostile: it checks a length before it allocates, bounds nesting,
//! and refuses anything left over.

pub(crate) mod arena;
mod body;
mod bounded;
mod budget;
pub(crate) mod causes;
pub(crate) mod cells;
pub(crate) mod changed;
pub(crate) mod codec;
// Each format has a `VERSION` that no other format has ever used. Change it whenever the layout of
// frames or the encoding of bodies changes.
#[cfg_attr(all(feature = "bincode", not(feature = "postcard")), path = "compact/bincode.rs")]
#[cfg_attr(any(not(feature = "bincode"), feature = "postcard"), path = "compact/postcard.rs")]
pub(crate) mod compact;
mod decoder;
mod described;
mod encoder;
pub(crate) mod encoding;
pub(crate) mod frame;
mod impls;
pub(crate) mod lent;
mod observed;
mod path;
pub(crate) mod record;
pub(crate) mod retries;
mod round_trip;
pub(crate) mod serde_value;
pub(crate) mod shape;
pub(crate) mod side;
pub(crate) mod spare;
pub(crate) mod text;

pub(crate) use budget::DEFAULT_MAX_DECODED;
pub use decoder::{DecodeError, Decoder};
pub use encoder::{EncodeError, Encoder};
pub(crate) use encoding::Encoding;
pub(crate) use shape::Shape;
pub(crate) use side::Side;

/// How one link writes and reads its bodies.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Settings {
    pub encoding: Encoding,
    /// Bytes of shared memory in one capability.
    pub max_shared: usize,
    /// Bytes that the elements and boxes of one message may take once decoded.
    pub max_decoded: usize,
}

/// A value that can cross a link: data, capabilities, or any mix of them.
///
/// Derive it for structs and enums. A field may be another `Message` or any serde type, so plain
/// data needs no derive of ours.
///
/// An `io::Error`, a `Box<dyn Error>` and an `anyhow::Error` cross too, with their causes.
///
/// The sender refuses each of these, and the receiver treats it as a violation:
///
/// - nesting beyond 128 levels, where a level is a derived type or, in serde data, any struct,
///   enum, tuple, collection or `Some`;
/// - elements and boxes that add up to over 128 MiB once decoded, or twice the protocol's
///   largest `max_size` if that is more;
/// - over 65,536 elements beyond one for each byte, which only the likes of `Vec<()>` reach;
/// - `untagged` enums that nest so deeply that serde tries too many variants.
///
/// Serde reads an `untagged`, `tag` or `flatten` type through a buffer of its own. A value in that buffer
/// counts as decoded size once for each level that it is nested, and each byte of a `Vec<u8>` is one value.
/// At the default `max_size` of `#[sandboxed]`, that allows about 16 million values.
///
/// Implement it by hand to add a kind of capability. `decode` must then check what the kernel
/// says about the descriptor, because the sender may have put anything there:
///
/// ```
/// use std::os::fd::OwnedFd;
///
/// use ipc_core::Message;
/// use ipc_core::capability::{Access, Kind, expect};
/// use ipc_core::wire::{DecodeError, Decoder, EncodeError, Encoder};
///
/// /// A device that the holder may read.
/// struct Sensor(OwnedFd);
///
/// impl Message for Sensor {
///     fn encode(self, out: &mut Encoder) -> Result<(), EncodeError> {
///         out.descriptor(self.0)
///     }
///
///     fn decode(input: &mut Decoder<'_>) -> Result<Self, DecodeError> {
///         let descriptor = input.descriptor()?;
///         expect(&descriptor, Kind::CharacterDevice, Access::Read)?;
///         Ok(Self(descriptor))
///     }
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot cross a link",
    note = "add `#[derive(Message)]` to it"
)]
pub trait Message: Sized {
    /// Writes the value, giving up the capabilities in it.
    ///
    /// # Errors
    /// If the value cannot be sent. The send then fails as [`Encode`](crate::Error::Encode), and the link
    /// stays usable.
    fn encode(self, out: &mut Encoder) -> Result<(), EncodeError>;

    /// Reads and validates what `encode` wrote.
    ///
    /// # Errors
    /// If the input is not a valid value. That is a [`Violation`](crate::Violation), which ends the link.
    fn decode(input: &mut Decoder<'_>) -> Result<Self, DecodeError>;

    /// Says how values of the type are laid out. For a hand-written impl, only the type's name is
    /// known.
    #[doc(hidden)]
    fn __shape(shape: &mut Shape) {
        shape.opaque::<Self>();
    }

    #[doc(hidden)]
    fn __shape_vec(shape: &mut Shape) {
        shape.around("list", Self::__shape);
    }

    /// Lets a number write a vector of itself at once.
    #[doc(hidden)]
    fn __encode_vec(items: Vec<Self>, out: &mut Encoder) -> Result<(), EncodeError> {
        out.sequence(items.into_iter())
    }

    /// Lets a number read a vector of itself at once.
    #[doc(hidden)]
    fn __decode_vec(input: &mut Decoder<'_>) -> Result<Vec<Self>, DecodeError> {
        input.sequence()
    }

    /// Lets `u8` write a `[u8; N]` in one copy.
    #[doc(hidden)]
    fn __encode_array<const N: usize>(
        items: [Self; N],
        out: &mut Encoder,
    ) -> Result<(), EncodeError> {
        items.into_iter().try_for_each(|item| item.encode(out))
    }

    /// Lets `u8` read a `[u8; N]` in one copy.
    #[doc(hidden)]
    fn __decode_array<const N: usize>(input: &mut Decoder<'_>) -> Result<[Self; N], DecodeError> {
        let items = (0..N).map(|_| Self::decode(input));
        let items = items.collect::<Result<smallvec::SmallVec<[Self; N]>, _>>()?;
        items.into_inner().map_err(|_| DecodeError::new("an array has the wrong length"))
    }
}
