//! Limits the nesting depth, the element count and the memory that deserializing may use.
//!
//! A format trusts the lengths in its input and recurses as deeply as the input nests. [`Bounded`]
//! wraps every object that serde passes around, so no type's `Deserialize` gets past the limits.

use std::fmt;
use std::marker::PhantomData;

use serde::Deserialize;
use serde::de::{
    DeserializeSeed, Deserializer, EnumAccess, Error, MapAccess, SeqAccess, VariantAccess, Visitor,
};

use super::budget::Budget;
use super::path::AnyPath;
use super::retries::is_buffer;
use crate::sys::path::is_path_visitor;

/// Deserializes a `T` within `budget`.
pub(super) fn seed<'de, T: Deserialize<'de>>(
    budget: &Budget,
) -> impl DeserializeSeed<'de, Value = T> {
    Bounded::new(PhantomData::<T>, budget)
}

struct Bounded<'a, T> {
    inner: T,
    budget: &'a Budget,
    /// The input chooses how many elements follow. In a struct or tuple, the type does.
    is_collection: bool,
    /// For a deserializer: the size in bytes of the type that will contain its value.
    room: usize,
    /// For a deserializer: a type asked for serde's buffer as one of its parts. `tag` and `flatten`
    /// do, whereas an `untagged` enum buffers the whole of itself.
    is_buffered_part: bool,
}

impl<'a, T> Bounded<'a, T> {
    fn new(inner: T, budget: &'a Budget) -> Self {
        Self { inner, budget, is_collection: false, room: 0, is_buffered_part: false }
    }

    fn wrap<U>(&self, inner: U) -> Bounded<'a, U> {
        Bounded::new(inner, self.budget)
    }

    /// Wraps a deserializer whose value ends up in an `Owner`.
    fn wrap_for<Owner, D>(&self, inner: D) -> Bounded<'a, D> {
        Bounded { room: size_of::<Owner>(), ..self.wrap(inner) }
    }

    fn wrap_collection<U>(&self, inner: U, is_collection: bool) -> Bounded<'a, U> {
        Bounded { is_collection, ..self.wrap(inner) }
    }

    /// Charges the budget for a `Box`, `Rc` or `Arc`. Serde does not report these, so one is
    /// inferred when a value is larger than the type that contains it.
    fn pay_if_boxed<V, E: Error>(&self) -> Result<(), E> {
        if size_of::<V>() <= self.room {
            return Ok(());
        }
        self.budget.seen.largest_box.update(|size| size.max(size_of::<V>()));
        self.budget.hold::<V>(1).map_err(E::custom)
    }

    /// Charges the budget for a `V` in a collection. A map's value is no element beside its key.
    fn pay_if_collected<V, E: Error>(&self, elements: usize) -> Result<(), E> {
        if !self.is_collection {
            return Ok(());
        }
        self.budget.seen.largest_element.update(|size| size.max(size_of::<V>()));
        self.budget.pay(elements, size_of::<V>()).map_err(E::custom)
    }

    fn deeper<V, E: Error>(self, visit: impl FnOnce(T) -> Result<V, E>) -> Result<V, E> {
        self.budget.descend().map_err(E::custom)?;
        let value = visit(self.inner);
        self.budget.ascend();
        value
    }

    fn paid<V, E: Error>(&self, element: Option<V>) -> Result<Option<V>, E> {
        if element.is_some() {
            self.pay_if_collected::<V, E>(1)?;
        }
        Ok(element)
    }
}

impl<'de, S: DeserializeSeed<'de>> DeserializeSeed<'de> for Bounded<'_, S> {
    type Value = S::Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<S::Value, D::Error> {
        let deserializer = self.wrap_for::<S::Value, _>(deserializer);
        self.inner
            .deserialize(Bounded { is_buffered_part: is_buffer::<S::Value>(), ..deserializer })
    }
}

/// For values with nothing inside them.
macro_rules! forward_leaves {
    ($($method:ident),*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
            self.inner.$method(visitor)
        }
    )*};
}

macro_rules! forward_containers {
    ($($method:ident($($name:ident: $type:ty),*) $is_collection:literal),*) => {$(
        fn $method<V: Visitor<'de>>(self, $($name: $type,)* visitor: V) -> Result<V::Value, D::Error> {
            self.pay_if_boxed::<V::Value, _>()?;
            let visitor = self.wrap_collection(visitor, $is_collection);
            self.inner.$method($($name,)* visitor)
        }
    )*};
}

type Names = &'static [&'static str];

impl<'de, D: Deserializer<'de>> Deserializer<'de> for Bounded<'_, D> {
    type Error = D::Error;

    forward_leaves! {
        deserialize_bool, deserialize_char, deserialize_f32, deserialize_f64,
        deserialize_i8, deserialize_i16, deserialize_i32, deserialize_i64, deserialize_i128,
        deserialize_u8, deserialize_u16, deserialize_u32, deserialize_u64, deserialize_u128,
        deserialize_bytes, deserialize_unit, deserialize_identifier
    }
    forward_containers! {
        deserialize_seq() true,
        deserialize_map() true,
        deserialize_option() false,
        deserialize_unit_struct(name: &'static str) false,
        deserialize_newtype_struct(name: &'static str) false,
        deserialize_tuple(length: usize) false,
        deserialize_tuple_struct(name: &'static str, length: usize) false,
        deserialize_struct(name: &'static str, fields: Names) false,
        deserialize_enum(name: &'static str, variants: Names) false
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        if is_path_visitor::<V>() {
            return self.inner.deserialize_bytes(AnyPath(visitor));
        }
        self.inner.deserialize_str(visitor)
    }

    // The owned forms allocate the claimed length at once. The borrowed ones check it first.
    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        self.deserialize_str(visitor)
    }

    fn deserialize_byte_buf<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        self.deserialize_bytes(visitor)
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        self.budget.seen.has_ignored.set(true);
        let visitor = self.wrap_collection(visitor, true);
        self.inner.deserialize_ignored_any(visitor)
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        let budget = self.budget;
        budget.seen.has_guessed.set(true);
        self.pay_if_boxed::<V::Value, _>()?;
        let visitor = self.wrap_collection(visitor, true);
        if !is_buffer::<V::Value>() {
            return self.inner.deserialize_any(visitor);
        }
        // Each level between the buffer and this value may be an `untagged` enum, which copies it.
        let copies = budget.retries.enter(!self.is_buffered_part).saturating_sub(1);
        budget.hold::<V::Value>(copies).map_err(D::Error::custom)?;
        let value = self.inner.deserialize_any(visitor)?;
        budget.retries.leave().map_err(D::Error::custom).map(|()| value)
    }

    fn is_human_readable(&self) -> bool {
        self.inner.is_human_readable()
    }
}

macro_rules! forward_visits {
    ($($method:ident($($value:ident: $type:ty)?))*) => {$(
        fn $method<E: Error>(self, $($value: $type)?) -> Result<V::Value, E> {
            self.inner.$method($($value)?)
        }
    )*};
}

impl<'de, V: Visitor<'de>> Visitor<'de> for Bounded<'_, V> {
    type Value = V::Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.inner.expecting(f)
    }

    // The leaves that the described encoding gives to a type that may also take a container.
    forward_visits! {
        visit_none() visit_unit() visit_bool(value: bool) visit_f32(value: f32) visit_f64(value: f64)
        visit_u64(value: u64) visit_u128(value: u128) visit_i64(value: i64) visit_i128(value: i128)
        visit_borrowed_str(value: &'de str) visit_borrowed_bytes(value: &'de [u8])
    }

    fn visit_some<D: Deserializer<'de>>(self, inside: D) -> Result<V::Value, D::Error> {
        let inside = self.wrap_for::<V::Value, _>(inside);
        self.deeper(|visitor| visitor.visit_some(inside))
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, inside: D) -> Result<V::Value, D::Error> {
        let inside = self.wrap_for::<V::Value, _>(inside);
        self.deeper(|visitor| visitor.visit_newtype_struct(inside))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, inside: A) -> Result<V::Value, A::Error> {
        let inside = self.wrap_collection(inside, self.is_collection);
        self.deeper(|visitor| visitor.visit_seq(inside))
    }

    fn visit_map<A: MapAccess<'de>>(self, inside: A) -> Result<V::Value, A::Error> {
        let inside = self.wrap_collection(inside, self.is_collection);
        self.deeper(|visitor| visitor.visit_map(inside))
    }

    fn visit_enum<A: EnumAccess<'de>>(self, inside: A) -> Result<V::Value, A::Error> {
        let inside = self.wrap(inside);
        self.deeper(|visitor| visitor.visit_enum(inside))
    }
}

// Neither `SeqAccess` nor `MapAccess` passes on a size hint, so a collection grows only as its
// elements arrive.
impl<'de, A: SeqAccess<'de>> SeqAccess<'de> for Bounded<'_, A> {
    type Error = A::Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, A::Error> {
        let element = self.inner.next_element_seed(self.wrap(seed))?;
        if !self.is_collection && element.is_some() {
            self.budget.seen.fields.update(|count| count + 1);
        }
        self.paid(element)
    }
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for Bounded<'_, A> {
    type Error = A::Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, A::Error> {
        let key = self.inner.next_key_seed(self.wrap(seed))?;
        self.paid(key)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, A::Error> {
        self.pay_if_collected::<S::Value, _>(0)?;
        self.inner.next_value_seed(self.wrap(seed))
    }
}

impl<'de, 'a, A: EnumAccess<'de>> EnumAccess<'de> for Bounded<'a, A> {
    type Error = A::Error;
    type Variant = Bounded<'a, A::Variant>;

    fn variant_seed<S: DeserializeSeed<'de>>(
        self,
        seed: S,
    ) -> Result<(S::Value, Self::Variant), A::Error> {
        let seed = self.wrap(seed);
        let (index, inner) = self.inner.variant_seed(seed)?;
        Ok((index, Bounded::new(inner, self.budget)))
    }
}

impl<'de, A: VariantAccess<'de>> VariantAccess<'de> for Bounded<'_, A> {
    type Error = A::Error;

    fn unit_variant(self) -> Result<(), A::Error> {
        self.inner.unit_variant()
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, A::Error> {
        let seed = self.wrap(seed);
        self.inner.newtype_variant_seed(seed)
    }

    fn tuple_variant<V: Visitor<'de>>(
        self,
        length: usize,
        visitor: V,
    ) -> Result<V::Value, A::Error> {
        let visitor = self.wrap(visitor);
        self.inner.tuple_variant(length, visitor)
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        fields: Names,
        visitor: V,
    ) -> Result<V::Value, A::Error> {
        let visitor = self.wrap(visitor);
        self.inner.struct_variant(fields, visitor)
    }
}
