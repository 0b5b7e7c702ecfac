//! Reads serde's data model from hostile CBOR.
//!
//! Nothing here allocates by a claimed length. The budget sees every container, because a type
//! that asks for a plain value is never given one.

use minicbor::data::Type;
use serde::de::value::{BorrowedStrDeserializer, MapAccessDeserializer};
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Unexpected, Visitor};
use serde::{Deserialize, forward_to_deserialize_any};

use super::typed_array::{Element, TypedArray};
use super::{Error, NEGATIVE_BIGNUM, POSITIVE_BIGNUM, SOME};
use crate::wire::budget::Budget;
use crate::wire::{DecodeError, bounded};

/// Reads one value, and moves `input` past it.
pub(in crate::wire) fn read<'de, T: Deserialize<'de>>(
    input: &mut &'de [u8],
    budget: &Budget,
) -> Result<T, DecodeError> {
    let mut reader = Reader(minicbor::Decoder::new(input));
    let read = budget.retries.bound(|| bounded::seed(budget).deserialize(&mut reader));
    let value = read.map_err(DecodeError::new)?.map_err(DecodeError::new)?;
    *input = &input[reader.0.position()..];
    Ok(value)
}

struct Reader<'de>(minicbor::Decoder<'de>);

impl From<minicbor::decode::Error> for Error {
    fn from(error: minicbor::decode::Error) -> Self {
        if error.is_end_of_input() {
            Self::new(DecodeError::ended_early())
        } else {
            Self::new(error)
        }
    }
}

impl<'de> Reader<'de> {
    /// Moves past the next tag, if it is this one.
    fn take_tag(&mut self, tag: minicbor::data::Tag) -> Result<bool, Error> {
        let is_next = self.0.datatype()? == Type::Tag && self.0.probe().tag()? == tag;
        if is_next {
            self.0.tag()?;
        }
        Ok(is_next)
    }

    fn take_typed_array(&mut self) -> Result<Option<TypedArray<'de>>, Error> {
        let tag = (self.0.datatype()? == Type::Tag).then(|| self.0.probe().tag()).transpose()?;
        let Some(element) = tag.and_then(Element::tagged) else { return Ok(None) };
        self.0.tag()?;
        Ok(Some(TypedArray { element, bytes: self.0.bytes()? }))
    }

    /// Reads a value that has no other inside it.
    fn leaf<V: Visitor<'de>>(&mut self, visitor: V) -> Result<V::Value, Error> {
        match self.0.datatype()? {
            Type::Bool => visitor.visit_bool(self.0.bool()?),
            Type::U8 | Type::U16 | Type::U32 | Type::U64 => visitor.visit_u64(self.0.u64()?),
            Type::I8 | Type::I16 | Type::I32 | Type::I64 => visitor.visit_i64(self.0.i64()?),
            Type::F32 => visitor.visit_f32(self.0.f32()?),
            Type::F64 => visitor.visit_f64(self.0.f64()?),
            Type::String => visitor.visit_borrowed_str(self.0.str()?),
            Type::Bytes => visitor.visit_borrowed_bytes(self.0.bytes()?),
            Type::Null => self.0.null().map(|()| visitor.visit_none())?,
            Type::Undefined => self.0.undefined().map(|()| visitor.visit_unit())?,
            Type::Tag => match self.0.tag()? {
                tag if tag == Element::U8.tag() => visitor.visit_borrowed_bytes(self.0.bytes()?),
                POSITIVE_BIGNUM => visitor.visit_u128(u128::from_be_bytes(self.bignum()?)),
                NEGATIVE_BIGNUM => visitor.visit_i128(!i128::from_be_bytes(self.bignum()?)),
                other => Err(Error::new(format_args!("the tag {other} is out of place"))),
            },
            other => Err(de::Error::invalid_type(Unexpected::Other(&other.to_string()), &visitor)),
        }
    }

    fn bignum(&mut self) -> Result<[u8; 16], Error> {
        self.0.bytes()?.try_into().map_err(|_| Error::new("a large integer is not 16 bytes"))
    }

    /// Lets `visit` read an array's or a map's contents, and fails if it leaves any unread.
    fn contents<T>(
        &mut self,
        visit: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.skip_byte();
        let value = visit(self)?;
        if self.0.datatype()? != Type::Break {
            return Err(Error::new("a sequence or map has more elements than its type"));
        }
        self.skip_byte();
        Ok(value)
    }

    /// Moves past the start or the end of an array or map, which the caller has seen.
    fn skip_byte(&mut self) {
        self.0.set_position(self.0.position() + 1);
    }
}

macro_rules! leaves {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            self.leaf(visitor)
        }
    )*};
}

impl<'de> Deserializer<'de> for &mut Reader<'de> {
    type Error = Error;

    leaves! {
        deserialize_bool deserialize_char deserialize_f32 deserialize_f64
        deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_i128
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128
        deserialize_str deserialize_string deserialize_bytes deserialize_byte_buf
        deserialize_unit deserialize_identifier
    }

    forward_to_deserialize_any!(unit_struct seq tuple tuple_struct map struct);

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.0.datatype()? {
            Type::ArrayIndef => self.contents(|elements| visitor.visit_seq(elements)),
            Type::MapIndef => self.contents(|entries| visitor.visit_map(entries)),
            Type::Tag if self.take_tag(SOME)? => visitor.visit_some(self),
            Type::Tag if let Some(array) = self.take_typed_array()? => array.visit(visitor),
            _ => self.leaf(visitor),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.take_typed_array()? {
            Some(array) => visitor.visit_borrowed_bytes(array.bytes),
            None => self.deserialize_any(visitor),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if matches!(self.0.datatype()?, Type::Null | Type::Undefined) {
            return self.leaf(visitor);
        }
        self.take_tag(SOME)?;
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        if self.0.datatype()? == Type::MapIndef {
            self.contents(|entry| visitor.visit_enum(MapAccessDeserializer::new(entry)))
        } else {
            visitor.visit_enum(BorrowedStrDeserializer::new(self.0.str()?))
        }
    }
}

impl<'de> SeqAccess<'de> for Reader<'de> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        if self.0.datatype()? == Type::Break {
            return Ok(None);
        }
        seed.deserialize(self).map(Some)
    }
}

impl<'de> MapAccess<'de> for Reader<'de> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        self.next_element_seed(seed)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        seed.deserialize(self)
    }
}
