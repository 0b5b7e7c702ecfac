//! Watches a value's shape while serde writes it: its variants, fields and kinds of leaf.
//!
//! [`Watched`] wraps every object that serde passes around, and changes none of the bytes.

use std::any::type_name;
use std::cell::Cell;
use std::fmt::Display;

use serde::ser::{self, Error, Serialize, Serializer};

use super::described::typed_array::TypedArray;

/// One part of a value's shape. It says nothing of the data.
#[derive(Debug, Clone, Copy, Hash)]
pub(super) enum Part {
    /// Any other kind of value, by the name of the method that writes it.
    Kind(&'static str),
    /// A variant of an enum, by its index.
    Variant(u32),
    /// A struct, tuple or variant with this many fields.
    Fields(usize),
    /// A named field.
    Field(&'static str),
    /// A named field that was left out.
    Skipped(&'static str),
}

/// A callback that gets each part, with the name of the Rust type that wrote it.
pub(super) type Observer<'a> = &'a dyn Fn(&'static str, Part);

/// What the wrappers around one value share.
pub(super) struct ShapeWatch<'a> {
    observer: Option<Observer<'a>>,
    /// Fields are matched by position, so that leaving one out would shift the rest.
    is_positional: bool,
    /// The field that serde tried to skip. It is kept here, since a format may drop the text of an
    /// error that passes through it.
    skipped: Cell<Option<&'static str>>,
}

impl<'a> ShapeWatch<'a> {
    #[inline]
    pub(super) fn new(observer: Option<Observer<'a>>, is_positional: bool) -> Self {
        Self { observer, is_positional, skipped: Cell::new(None) }
    }

    #[inline]
    pub(super) fn wrap<'v, T: ?Sized>(&'v self, value: &'v T) -> Watched<'v, &'v T> {
        Watched { inner: value, watch: self, owner: type_name::<T>() }
    }

    /// The field that was refused, if one was.
    pub(super) fn skipped(&self) -> Option<&'static str> {
        self.skipped.get()
    }
}

pub(super) struct Watched<'a, T> {
    inner: T,
    watch: &'a ShapeWatch<'a>,
    owner: &'static str,
}

impl<'a, T> Watched<'a, T> {
    #[inline]
    fn note(&self, part: Part) {
        if let Some(observer) = self.watch.observer {
            observer(self.owner, part);
        }
    }

    fn open<U, E>(self, open: impl FnOnce(T) -> Result<U, E>) -> Result<Watched<'a, U>, E> {
        Ok(Watched { inner: open(self.inner)?, watch: self.watch, owner: self.owner })
    }
}

impl<T: Serialize + ?Sized> Serialize for Watched<'_, &T> {
    #[inline]
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.inner.serialize(Watched { inner: serializer, watch: self.watch, owner: self.owner })
    }
}

macro_rules! leaves {
    ($($method:ident($($value:ident: $type:ty)?))*) => {$(
        #[inline]
        fn $method(self, $($value: $type)?) -> Result<S::Ok, S::Error> {
            self.note(Part::Kind(stringify!($method)));
            self.inner.$method($($value)?)
        }
    )*};
}

macro_rules! containers {
    ($($method:ident($($name:ident: $type:ty),*) -> $compound:ident: $($part:expr),*;)*) => {$(
        #[inline]
        fn $method(self, $($name: $type),*) -> Result<Self::$compound, S::Error> {
            $(self.note($part);)*
            self.open(|inner| inner.$method($($name),*))
        }
    )*};
}

type Name = &'static str;

impl<'a, S: Serializer> Serializer for Watched<'a, S> {
    type Ok = S::Ok;
    type Error = S::Error;
    type SerializeSeq = Watched<'a, S::SerializeSeq>;
    type SerializeTuple = Watched<'a, S::SerializeTuple>;
    type SerializeTupleStruct = Watched<'a, S::SerializeTupleStruct>;
    type SerializeTupleVariant = Watched<'a, S::SerializeTupleVariant>;
    type SerializeMap = Watched<'a, S::SerializeMap>;
    type SerializeStruct = Watched<'a, S::SerializeStruct>;
    type SerializeStructVariant = Watched<'a, S::SerializeStructVariant>;

    leaves! {
        serialize_bool(value: bool) serialize_char(value: char)
        serialize_f32(value: f32) serialize_f64(value: f64)
        serialize_i8(value: i8) serialize_i16(value: i16) serialize_i32(value: i32)
        serialize_i64(value: i64) serialize_i128(value: i128)
        serialize_u8(value: u8) serialize_u16(value: u16) serialize_u32(value: u32)
        serialize_u64(value: u64) serialize_u128(value: u128)
        serialize_str(value: &str) serialize_bytes(value: &[u8])
        serialize_none() serialize_unit() serialize_unit_struct(name: Name)
    }

    containers! {
        serialize_seq(length: Option<usize>) -> SerializeSeq: Part::Kind("seq");
        serialize_map(length: Option<usize>) -> SerializeMap: Part::Kind("map");
        serialize_tuple(length: usize) -> SerializeTuple: Part::Fields(length);
        serialize_tuple_struct(name: Name, length: usize) -> SerializeTupleStruct: Part::Fields(length);
        serialize_struct(name: Name, length: usize) -> SerializeStruct: Part::Fields(length);
        serialize_tuple_variant(name: Name, index: u32, variant: Name, length: usize)
            -> SerializeTupleVariant: Part::Variant(index), Part::Fields(length);
        serialize_struct_variant(name: Name, index: u32, variant: Name, length: usize)
            -> SerializeStructVariant: Part::Variant(index), Part::Fields(length);
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<S::Ok, S::Error> {
        self.note(Part::Kind("some"));
        self.inner.serialize_some(&self.watch.wrap(value))
    }

    fn serialize_unit_variant(
        self,
        name: Name,
        index: u32,
        variant: Name,
    ) -> Result<S::Ok, S::Error> {
        self.note(Part::Variant(index));
        self.inner.serialize_unit_variant(name, index, variant)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        name: Name,
        value: &T,
    ) -> Result<S::Ok, S::Error> {
        self.note(Part::Kind(name));
        self.inner.serialize_newtype_struct(name, &self.watch.wrap(value))
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        name: Name,
        index: u32,
        variant: Name,
        value: &T,
    ) -> Result<S::Ok, S::Error> {
        self.note(Part::Variant(index));
        self.inner.serialize_newtype_variant(name, index, variant, &self.watch.wrap(value))
    }

    fn collect_seq<I: IntoIterator<Item: Serialize>>(self, items: I) -> Result<S::Ok, S::Error> {
        if let Some(TypedArray { element, .. }) = TypedArray::of(&items) {
            self.note(Part::Kind(element.name()));
            return self.inner.collect_seq(items);
        }
        let items = items.into_iter();
        let (least, most) = items.size_hint();
        let mut elements = self.serialize_seq(most.filter(|&most| most == least))?;
        for item in items {
            ser::SerializeSeq::serialize_element(&mut elements, &item)?;
        }
        ser::SerializeSeq::end(elements)
    }

    fn collect_str<T: Display + ?Sized>(self, value: &T) -> Result<S::Ok, S::Error> {
        self.note(Part::Kind("serialize_str"));
        self.inner.collect_str(value)
    }

    fn is_human_readable(&self) -> bool {
        self.inner.is_human_readable()
    }
}

macro_rules! compounds {
    ($($trait:ident { $($method:ident($($key:ident)?)),* } $($skip:ident)?;)*) => {$(
        impl<C: ser::$trait> ser::$trait for Watched<'_, C> {
            type Ok = C::Ok;
            type Error = C::Error;

            $(#[inline]
            fn $method<T: Serialize + ?Sized>(
                &mut self,
                $($key: Name,)?
                value: &T,
            ) -> Result<(), C::Error> {
                $(self.note(Part::Field($key));)?
                self.inner.$method($($key,)? &self.watch.wrap(value))
            })*

            $(fn $skip(&mut self, key: Name) -> Result<(), C::Error> {
                if self.watch.is_positional {
                    self.watch.skipped.set(Some(key));
                    return Err(C::Error::custom("a field is skipped"));
                }
                self.note(Part::Skipped(key));
                self.inner.$skip(key)
            })?

            #[inline]
            fn end(self) -> Result<C::Ok, C::Error> {
                self.inner.end()
            }
        }
    )*};
}

compounds! {
    SerializeSeq { serialize_element() };
    SerializeTuple { serialize_element() };
    SerializeTupleStruct { serialize_field() };
    SerializeTupleVariant { serialize_field() };
    SerializeMap { serialize_key(), serialize_value() };
    SerializeStruct { serialize_field(key) } skip_field;
    SerializeStructVariant { serialize_field(key) } skip_field;
}
