//! Writes serde's data model as CBOR.

use std::convert::Infallible;

use minicbor::data::Type;
use serde::ser::{self, Serialize, Serializer};

use super::typed_array::TypedArray;
use super::{Error, NEGATIVE_BIGNUM, POSITIVE_BIGNUM, SOME};
use crate::wire::EncodeError;
use crate::wire::body::Body;

pub(in crate::wire) fn write(
    value: &(impl Serialize + ?Sized),
    body: &mut Body,
) -> Result<(), EncodeError> {
    value.serialize(&mut Writer(minicbor::Encoder::new(body))).map_err(EncodeError::new)
}

struct Writer<'a>(minicbor::Encoder<&'a mut Body>);

type Written = Result<(), Error>;

impl From<minicbor::encode::Error<Infallible>> for Error {
    fn from(error: minicbor::encode::Error<Infallible>) -> Self {
        Self::new(error)
    }
}

macro_rules! leaves {
    ($($method:ident($type:ty) => $write:ident,)*) => {$(
        fn $method(self, value: $type) -> Written {
            self.0.$write(value)?;
            Ok(())
        }
    )*};
}

impl<'a, 'b> Serializer for &'b mut Writer<'a> {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    leaves! {
        serialize_bool(bool) => bool,
        serialize_i8(i8) => i8,
        serialize_i16(i16) => i16,
        serialize_i32(i32) => i32,
        serialize_i64(i64) => i64,
        serialize_u8(u8) => u8,
        serialize_u16(u16) => u16,
        serialize_u32(u32) => u32,
        serialize_u64(u64) => u64,
        serialize_f32(f32) => f32,
        serialize_f64(f64) => f64,
        serialize_str(&str) => str,
        serialize_bytes(&[u8]) => bytes,
    }

    fn serialize_u128(self, value: u128) -> Written {
        match u64::try_from(value) {
            Ok(small) => self.0.u64(small)?,
            Err(_) => self.0.tag(POSITIVE_BIGNUM)?.bytes(&value.to_be_bytes())?,
        };
        Ok(())
    }

    fn serialize_i128(self, value: i128) -> Written {
        match (u128::try_from(value), i64::try_from(value)) {
            (Ok(positive), _) => return self.serialize_u128(positive),
            (_, Ok(small)) => self.0.i64(small)?,
            _ => self.0.tag(NEGATIVE_BIGNUM)?.bytes(&(-1 - value).to_be_bytes())?,
        };
        Ok(())
    }

    fn serialize_char(self, value: char) -> Written {
        self.serialize_str(value.encode_utf8(&mut [0; 4]))
    }

    fn serialize_none(self) -> Written {
        self.0.null()?;
        Ok(())
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Written {
        let start = self.0.writer().len();
        value.serialize(&mut *self)?;
        let inside = self.0.writer_mut().joined().get(start..).unwrap_or_default();
        let (length, mut written) = (inside.len(), minicbor::Decoder::new(inside));
        let needs_tag = match written.datatype() {
            Ok(Type::Null | Type::Undefined) => true,
            Ok(Type::Tag) => written.tag().is_ok_and(|tag| tag == SOME),
            _ => false,
        };
        if needs_tag {
            let tagged = self.0.tag(SOME)?.writer_mut().joined().get_mut(start..);
            if let Some(tagged) = tagged.filter(|tagged| tagged.len() > length) {
                tagged.rotate_left(length);
            }
        }
        Ok(())
    }

    fn serialize_unit(self) -> Written {
        self.0.undefined()?;
        Ok(())
    }

    fn serialize_unit_struct(self, _: &str) -> Written {
        self.serialize_unit()
    }

    fn serialize_unit_variant(self, _: &str, _: u32, variant: &str) -> Written {
        self.serialize_str(variant)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &str, value: &T) -> Written {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &str,
        _: u32,
        variant: &str,
        value: &T,
    ) -> Written {
        self.0.begin_map()?.str(variant)?;
        value.serialize(&mut *self)?;
        self.close(1)
    }

    fn serialize_seq(self, _: Option<usize>) -> Result<Self, Error> {
        self.0.begin_array()?;
        Ok(self)
    }

    fn collect_seq<I: IntoIterator<Item: Serialize>>(self, items: I) -> Written {
        if let Some(TypedArray { element, bytes }) = TypedArray::of(&items) {
            self.0.tag(element.tag())?.bytes(bytes)?;
            return Ok(());
        }
        self.0.begin_array()?;
        for item in items {
            item.serialize(&mut *self)?;
        }
        self.close(1)
    }

    fn serialize_tuple(self, _: usize) -> Result<Self, Error> {
        self.serialize_seq(None)
    }

    fn serialize_tuple_struct(self, _: &str, _: usize) -> Result<Self, Error> {
        self.serialize_seq(None)
    }

    fn serialize_tuple_variant(
        self,
        _: &str,
        _: u32,
        variant: &str,
        _: usize,
    ) -> Result<Self, Error> {
        self.0.begin_map()?.str(variant)?;
        self.serialize_seq(None)
    }

    fn serialize_map(self, _: Option<usize>) -> Result<Self, Error> {
        self.0.begin_map()?;
        Ok(self)
    }

    fn serialize_struct(self, _: &str, _: usize) -> Result<Self, Error> {
        self.serialize_map(None)
    }

    fn serialize_struct_variant(
        self,
        _: &str,
        _: u32,
        variant: &str,
        _: usize,
    ) -> Result<Self, Error> {
        self.0.begin_map()?.str(variant)?;
        self.serialize_map(None)
    }
}

impl Writer<'_> {
    /// Ends this many arrays or maps. A variant with fields is one inside another.
    fn close(&mut self, levels: usize) -> Written {
        for _ in 0..levels {
            self.0.end()?;
        }
        Ok(())
    }
}

macro_rules! compounds {
    ($($trait:ident { $($method:ident($($key:ident)?)),* } closes $levels:literal;)*) => {$(
        impl ser::$trait for &mut Writer<'_> {
            type Ok = ();
            type Error = Error;

            $(fn $method<T: Serialize + ?Sized>(&mut self, $($key: &'static str,)? value: &T) -> Written {
                $(self.0.str($key)?;)?
                value.serialize(&mut **self)
            })*

            fn end(self) -> Written {
                self.close($levels)
            }
        }
    )*};
}

compounds! {
    SerializeSeq { serialize_element() } closes 1;
    SerializeTuple { serialize_element() } closes 1;
    SerializeTupleStruct { serialize_field() } closes 1;
    SerializeTupleVariant { serialize_field() } closes 2;
    SerializeMap { serialize_key(), serialize_value() } closes 1;
    SerializeStruct { serialize_field(key) } closes 1;
    SerializeStructVariant { serialize_field(key) } closes 2;
}
