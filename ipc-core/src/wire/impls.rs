//! [`Message`] for std's types, so that they can stand beside or around a capability.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::hash::{BuildHasher, Hash};
use std::path::PathBuf;

use super::{DecodeError, Decoder, EncodeError, Encoder, Message, Shape, path};
use crate::sys::path::from_encoded_bytes;

macro_rules! as_data {
    ($($type:ty),*) => {$(as_data!($type {});)*};
    ($type:ty { $($vector:item)* }) => {
        impl Message for $type {
            fn encode(self, out: &mut Encoder) -> Result<(), EncodeError> {
                out.compact(&self)
            }

            fn decode(input: &mut Decoder<'_>) -> Result<Self, DecodeError> {
                input.compact()
            }

            fn __shape(shape: &mut Shape) {
                shape.compact::<Self>();
            }

            $($vector)*
        }
    };
}

/// For number types. A vector of them is a typed array in the described encoding. In the compact
/// one it has the same bytes as if its elements were written one by one.
macro_rules! as_numbers {
    ($write:ident, $read:ident: $($type:ty),*) => {$(
        as_data!($type {
            fn __encode_vec(items: Vec<Self>, out: &mut Encoder) -> Result<(), EncodeError> {
                if out.is_described() { out.data(&items) } else { out.$write(&items) }
            }

            fn __decode_vec(input: &mut Decoder<'_>) -> Result<Vec<Self>, DecodeError> {
                if input.is_described() { input.data() } else { input.$read() }
            }

            fn __shape_vec(shape: &mut Shape) {
                shape.numbers(Self::__shape);
            }
        });
    )*};
}

as_numbers!(numbers, compact: i8, i16, i32, i64, u16, u32, u64);
#[cfg(target_endian = "little")]
as_numbers!(floats, floats: f32, f64);
#[cfg(target_endian = "big")]
as_numbers!(numbers, compact: f32, f64);
as_data!((), bool, char, i128, isize, u128, usize, std::time::Duration);

// A text and a path have the layout of a `Vec<u8>`, so another build may send one for them. If that is
// large it lies in the frame's tail, which `Decoder::bytes` reaches and `Decoder::compact` does not.
impl Message for String {
    fn encode(self, out: &mut Encoder) -> Result<(), EncodeError> {
        out.bytes(self.as_bytes())
    }

    fn decode(input: &mut Decoder<'_>) -> Result<Self, DecodeError> {
        str::from_utf8(input.bytes()?).map(Self::from).map_err(DecodeError::new)
    }

    fn __shape(shape: &mut Shape) {
        shape.compact::<Self>();
    }
}

impl Message for PathBuf {
    fn encode(self, out: &mut Encoder) -> Result<(), EncodeError> {
        out.bytes(path::bytes_of(&self))
    }

    fn decode(input: &mut Decoder<'_>) -> Result<Self, DecodeError> {
        let path = from_encoded_bytes(input.bytes()?).map(Self::from);
        path.ok_or_else(|| DecodeError::new("no path on this system has these bytes"))
    }

    fn __shape(shape: &mut Shape) {
        shape.compact::<Self>();
    }
}

impl Message for u8 {
    fn encode(self, out: &mut Encoder) -> Result<(), EncodeError> {
        Self::__encode_array([self], out)
    }

    fn decode(input: &mut Decoder<'_>) -> Result<Self, DecodeError> {
        Self::__decode_array(input).map(|[byte]| byte)
    }

    fn __shape(shape: &mut Shape) {
        shape.compact::<Self>();
    }

    fn __encode_vec(items: Vec<Self>, out: &mut Encoder) -> Result<(), EncodeError> {
        out.owned_bytes(items)
    }

    fn __decode_vec(input: &mut Decoder<'_>) -> Result<Vec<Self>, DecodeError> {
        input.owned_bytes()
    }

    #[inline]
    fn __encode_array<const N: usize>(
        items: [Self; N],
        out: &mut Encoder,
    ) -> Result<(), EncodeError> {
        out.raw(&items);
        Ok(())
    }

    #[inline]
    fn __decode_array<const N: usize>(input: &mut Decoder<'_>) -> Result<[Self; N], DecodeError> {
        input.raw(N)?.first_chunk().copied().ok_or_else(DecodeError::ended_early)
    }
}

impl<T: Message> Message for Vec<T> {
    fn encode(self, out: &mut Encoder) -> Result<(), EncodeError> {
        T::__encode_vec(self, out)
    }

    fn decode(input: &mut Decoder<'_>) -> Result<Self, DecodeError> {
        T::__decode_vec(input)
    }

    fn __shape(shape: &mut Shape) {
        T::__shape_vec(shape);
    }
}

impl<T: Message, const N: usize> Message for [T; N] {
    #[inline]
    fn encode(self, out: &mut Encoder) -> Result<(), EncodeError> {
        T::__encode_array(self, out)
    }

    #[inline]
    fn decode(input: &mut Decoder<'_>) -> Result<Self, DecodeError> {
        T::__decode_array(input)
    }

    fn __shape(shape: &mut Shape) {
        shape.array(N, |shape, _| T::__shape(shape));
    }
}

macro_rules! as_sequence {
    ($(impl[$($parameters:tt)*] $type:ty, of $item:ty;)*) => {$(
        impl<$($parameters)*> Message for $type {
            fn encode(self, out: &mut Encoder) -> Result<(), EncodeError> {
                out.sequence(self.into_iter())
            }

            fn decode(input: &mut Decoder<'_>) -> Result<Self, DecodeError> {
                input.sequence::<$item, _>()
            }

            fn __shape(shape: &mut Shape) {
                shape.around("list", <$item>::__shape);
            }
        }
    )*};
}

as_sequence! {
    impl[T: Message] VecDeque<T>, of T;
    impl[K: Message + Ord, V: Message] BTreeMap<K, V>, of (K, V);
    impl[K: Message + Eq + Hash, V: Message, S: BuildHasher + Default] HashMap<K, V, S>, of (K, V);
}

impl<T: Message> Message for Box<T> {
    fn encode(self, out: &mut Encoder) -> Result<(), EncodeError> {
        out.boxed(*self)
    }

    fn decode(input: &mut Decoder<'_>) -> Result<Self, DecodeError> {
        input.boxed()
    }

    fn __shape(shape: &mut Shape) {
        T::__shape(shape);
    }
}

impl<T: Message> Message for Option<T> {
    fn encode(self, out: &mut Encoder) -> Result<(), EncodeError> {
        out.compact(&self.is_some())?;
        self.map_or(Ok(()), |value| value.encode(out))
    }

    fn decode(input: &mut Decoder<'_>) -> Result<Self, DecodeError> {
        input.compact::<bool>()?.then(|| T::decode(input)).transpose()
    }

    fn __shape(shape: &mut Shape) {
        shape.around("option", T::__shape);
    }
}

impl<T: Message, E: Message> Message for Result<T, E> {
    fn encode(self, out: &mut Encoder) -> Result<(), EncodeError> {
        out.compact(&self.is_ok())?;
        match self {
            Ok(value) => value.encode(out),
            Err(error) => error.encode(out),
        }
    }

    fn decode(input: &mut Decoder<'_>) -> Result<Self, DecodeError> {
        if input.compact()? { T::decode(input).map(Ok) } else { E::decode(input).map(Err) }
    }

    fn __shape(shape: &mut Shape) {
        shape.around("ok", T::__shape);
        shape.around("or else", E::__shape);
    }
}

macro_rules! as_tuple {
    ($(($($type:ident $index:tt),*))*) => {$(
        impl<$($type: Message),*> Message for ($($type,)*) {
            fn encode(self, out: &mut Encoder) -> Result<(), EncodeError> {
                $(self.$index.encode(out)?;)*
                Ok(())
            }

            fn decode(input: &mut Decoder<'_>) -> Result<Self, DecodeError> {
                Ok(($($type::decode(input)?,)*))
            }

            fn __shape(shape: &mut Shape) {
                $($type::__shape(shape);)*
            }
        }
    )*};
}

as_tuple!((A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4));
