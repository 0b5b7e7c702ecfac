//! Watches a value's shape while serde writes it: its variants, fields and kinds of leaf. It also
//! stops at a part that must not be sent.
//!
//! [`Watched`] wraps every object that serde passes around. The only bytes that it writes itself are
//! those of a [`path`] that serde would refuse.

use std::any::type_name;
use std::cell::Cell;

use serde::ser::{self, Error, Serialize, Serializer};
use zerocopy::IntoBytes;

use super::budget::Exceeded;
use super::cells::Sharing;
use super::described::typed_array::TypedArray;
use super::encoding::USE_DESCRIBED;
use super::path;

/// One part of a value.
#[derive(Debug, Clone, Copy, Hash)]
pub(super) enum Part<'a> {
    /// A value with nothing inside it: the name of the method that writes it, and its bytes.
    Leaf(Name, &'a [u8]),
    /// A vector of numbers: the name of their type, how many there are, and their bytes.
    Numbers(Name, usize, &'a [u8]),
    /// A path that is not UTF-8.
    RawPath(&'a [u8]),
    /// The start of any other kind of value.
    Kind(Name),
    /// A variant of the enum of this name, by its index.
    Variant(Name, u32),
    /// A struct, tuple or variant of this name, with this many fields.
    Fields(Name, usize),
    /// A named field.
    Field(Name),
    /// A named field that was left out.
    Skipped(Name),
    /// The end of a sequence of this many elements, unless it is empty.
    Elements(usize),
    /// The end of a map of this many entries, unless it is empty.
    Entries(usize),
}

/// A callback that gets each part, with the name of the Rust type that wrote it.
pub(super) type Observer<'a> = &'a dyn Fn(Name, Part<'_>);

/// Where a value stands in its message.
#[derive(Debug, Clone, Copy)]
pub(super) struct Place {
    pub levels_left: usize,
    pub sharing: Sharing,
}

/// Why the watch stopped a value.
#[derive(Debug, Clone, Copy, thiserror::Error)]
pub(super) enum Refusal {
    #[error("{}", Exceeded::Depth)]
    Depth,
    #[error(
        "serde skipped the field `{0}`, which the compact encoding cannot leave out; {USE_DESCRIBED}"
    )]
    Skipped(Name),
    #[error(
        "an argument shares a `{0}` with its caller, but the sandbox would change only its own copy; \
         take the value and return the new one, or mark a cache `#[serde(skip)]`"
    )]
    SharedCell(Name),
}

/// What the wrappers around one value share.
pub(super) struct ShapeWatch<'a> {
    observer: Option<Observer<'a>>,
    /// Fields are matched by position, so that leaving one out would shift the rest.
    is_positional: bool,
    /// It is kept here, since a format may drop the text of an error that passes through it.
    refusal: Cell<Option<Refusal>>,
}

impl<'a> ShapeWatch<'a> {
    #[inline]
    pub(super) fn new(observer: Option<Observer<'a>>, is_positional: bool) -> Self {
        Self { observer, is_positional, refusal: Cell::new(None) }
    }

    #[inline]
    pub(super) fn wrap<'v, T: ?Sized>(&'v self, value: &'v T, place: Place) -> Watched<'v, &'v T> {
        Watched { inner: value, watch: self, owner: type_name::<T>(), place, count: 0 }
    }

    pub(super) fn refusal(&self) -> Option<Refusal> {
        self.refusal.get()
    }

    #[cold]
    fn refuse<E: Error>(&self, refusal: Refusal) -> E {
        self.refusal.set(Some(refusal));
        E::custom(refusal)
    }
}

pub(super) struct Watched<'a, T> {
    inner: T,
    watch: &'a ShapeWatch<'a>,
    owner: Name,
    place: Place,
    /// For a compound: how many values it has written.
    count: usize,
}

impl<'a, T> Watched<'a, T> {
    #[inline]
    fn note(&self, part: Part<'_>) {
        if let Some(observer) = self.watch.observer {
            observer(self.owner, part);
        }
    }

    /// The place that is `levels` further in. Each kind of value takes as many as it does to read.
    #[inline]
    fn inside<E: Error>(&self, levels: usize) -> Result<Place, E> {
        match self.place.levels_left.checked_sub(levels) {
            Some(levels_left) => Ok(Place { levels_left, ..self.place }),
            None => Err(self.watch.refuse(Refusal::Depth)),
        }
    }

    #[inline]
    fn open<U, E: Error>(
        self,
        levels: usize,
        open: impl FnOnce(T) -> Result<U, E>,
    ) -> Result<Watched<'a, U>, E> {
        let place = self.inside(levels)?;
        Ok(Watched {
            inner: open(self.inner)?,
            watch: self.watch,
            owner: self.owner,
            place,
            count: 0,
        })
    }
}

impl<T: Serialize + ?Sized> Serialize for Watched<'_, &T> {
    #[inline]
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if let Some(bytes) = path::raw_bytes(self.inner) {
            self.note(Part::RawPath(bytes));
            return serializer.serialize_bytes(bytes);
        }
        let Self { watch, owner, place, .. } = *self;
        let sharing = place.sharing.within::<T>();
        let sharing = sharing.map_err(|cell| watch.refuse(Refusal::SharedCell(cell)))?;
        let place = Place { sharing, ..place };
        self.inner.serialize(Watched { inner: serializer, watch, owner, place, count: 0 })
    }
}

macro_rules! leaves {
    ($($method:ident($type:ty))*) => {$(
        #[inline]
        fn $method(self, value: $type) -> Result<S::Ok, S::Error> {
            self.note(Part::Leaf(stringify!($method), value.as_bytes()));
            self.inner.$method(value)
        }
    )*};
}

macro_rules! containers {
    ($($method:ident($($name:ident: $type:ty),*) -> $compound:ident, $levels:literal: $($part:expr),*;)*) => {$(
        #[inline]
        fn $method(self, $($name: $type),*) -> Result<Self::$compound, S::Error> {
            $(self.note($part);)*
            self.open($levels, |inner| inner.$method($($name),*))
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
        serialize_bool(bool) serialize_char(char) serialize_f32(f32) serialize_f64(f64)
        serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64) serialize_i128(i128)
        serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64) serialize_u128(u128)
        serialize_str(&str) serialize_bytes(&[u8])
    }

    containers! {
        serialize_seq(length: Option<usize>) -> SerializeSeq, 1: Part::Kind("seq");
        serialize_map(length: Option<usize>) -> SerializeMap, 1: Part::Kind("map");
        serialize_tuple(length: usize) -> SerializeTuple, 1: Part::Fields("", length);
        serialize_tuple_struct(name: Name, length: usize)
            -> SerializeTupleStruct, 1: Part::Fields(name, length);
        serialize_struct(name: Name, length: usize) -> SerializeStruct, 1: Part::Fields(name, length);
        serialize_tuple_variant(name: Name, index: u32, variant: Name, length: usize)
            -> SerializeTupleVariant, 2: Part::Variant(name, index), Part::Fields(variant, length);
        serialize_struct_variant(name: Name, index: u32, variant: Name, length: usize)
            -> SerializeStructVariant, 2: Part::Variant(name, index), Part::Fields(variant, length);
    }

    #[inline]
    fn serialize_none(self) -> Result<S::Ok, S::Error> {
        self.note(Part::Kind("none"));
        self.inner.serialize_none()
    }

    #[inline]
    fn serialize_unit(self) -> Result<S::Ok, S::Error> {
        self.note(Part::Kind("unit"));
        self.inner.serialize_unit()
    }

    fn serialize_unit_struct(self, name: Name) -> Result<S::Ok, S::Error> {
        self.note(Part::Kind(name));
        self.inner.serialize_unit_struct(name)
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<S::Ok, S::Error> {
        self.note(Part::Kind("some"));
        let value = self.watch.wrap(value, self.inside(1)?);
        self.inner.serialize_some(&value)
    }

    fn serialize_unit_variant(
        self,
        name: Name,
        index: u32,
        variant: Name,
    ) -> Result<S::Ok, S::Error> {
        self.note(Part::Variant(name, index));
        self.inside(1)?;
        self.inner.serialize_unit_variant(name, index, variant)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        name: Name,
        value: &T,
    ) -> Result<S::Ok, S::Error> {
        self.note(Part::Kind(name));
        let value = self.watch.wrap(value, self.inside(1)?);
        self.inner.serialize_newtype_struct(name, &value)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        name: Name,
        index: u32,
        variant: Name,
        value: &T,
    ) -> Result<S::Ok, S::Error> {
        self.note(Part::Variant(name, index));
        let value = self.watch.wrap(value, self.inside(1)?);
        self.inner.serialize_newtype_variant(name, index, variant, &value)
    }

    fn collect_seq<I: IntoIterator<Item: Serialize>>(self, items: I) -> Result<S::Ok, S::Error> {
        if let Some(TypedArray { element, bytes }) = TypedArray::of(&items) {
            self.note(Part::Numbers(element.name(), bytes.len() / element.size(), bytes));
            self.inside(1)?;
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

    fn is_human_readable(&self) -> bool {
        self.inner.is_human_readable()
    }
}

macro_rules! compounds {
    ($($trait:ident { $($method:ident($($key:ident)?)),* } $($skip:ident)? $(=> $ending:expr)?;)*) => {$(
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
                self.count += 1;
                self.inner.$method($($key,)? &self.watch.wrap(value, self.place))
            })*

            $(fn $skip(&mut self, key: Name) -> Result<(), C::Error> {
                if self.watch.is_positional {
                    return Err(self.watch.refuse(Refusal::Skipped(key)));
                }
                self.note(Part::Skipped(key));
                self.inner.$skip(key)
            })?

            #[inline]
            fn end(self) -> Result<C::Ok, C::Error> {
                $(if self.count > 0 {
                    self.note($ending(self.count));
                })?
                self.inner.end()
            }
        }
    )*};
}

compounds! {
    SerializeSeq { serialize_element() } => Part::Elements;
    SerializeTuple { serialize_element() };
    SerializeTupleStruct { serialize_field() };
    SerializeTupleVariant { serialize_field() };
    SerializeMap { serialize_key(), serialize_value() } => |count: usize| Part::Entries(count / 2);
    SerializeStruct { serialize_field(key) } skip_field;
    SerializeStructVariant { serialize_field(key) } skip_field;
}
