//! Finds the shape of a serde type by watching what its `Deserialize` asks for.
//!
//! Each run goes down one path to one part of the type, notes what is asked for there, and fails.
//! To get past a map's key or an earlier element of a tuple, it makes up a value, but only for a
//! type whose `Deserialize` is serde's own or derived. With any other type, such as a URL, the
//! parts after it stay unknown.

use std::any::type_name;
use std::cell::Cell;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use serde::de::value::{StrDeserializer, U32Deserializer};
use serde::de::{self, DeserializeOwned, DeserializeSeed, Visitor};

use super::Shape;
use crate::wire::round_trip::variant_of;

/// The greatest depth of a path, and of a made-up value.
const MAX_DEPTH: usize = 32;

type Names = &'static [&'static str];

/// What a type asked for.
#[derive(Clone, Copy, Default)]
enum Part {
    /// The scalar's kind on the wire, and the name of its Rust type.
    Scalar(&'static str, &'static str),
    Bytes,
    Container(&'static str, usize),
    /// Also a unit, and a newtype.
    Tuple(usize),
    Struct(Names),
    Enum(Names),
    #[default]
    Unknown,
}

/// What one run found at the end of its path.
#[derive(Clone, Copy, Default)]
struct Found {
    part: Part,
    /// The name of its visitor, if a type of the user's begins there.
    visitor: Option<&'static str>,
    /// If it is a field or a variant of a derived type, a number that only its aliases share.
    member: Option<u64>,
}

/// Makes one run.
type Find<'a> = &'a dyn Fn(&[usize]) -> Found;

pub(super) fn explore<T: DeserializeOwned>(shape: &mut Shape) {
    let find = |path: &[usize]| {
        let found = Cell::default();
        // A hand-written `Deserialize` may unwrap the error that ends the run.
        let run = || drop(T::deserialize(Probe::Seeking { path, found: &found }));
        let _ = catch_unwind(AssertUnwindSafe(run));
        found.get()
    };
    walk(shape, find(&[]), &mut Vec::new(), &find);
}

fn walk(shape: &mut Shape, found: Found, path: &mut Vec<usize>, find: Find<'_>) {
    if path.len() > MAX_DEPTH || !shape.take_a_part() {
        return;
    }
    match found.visitor {
        Some(name) => shape.enter(name, |shape| add(shape, found.part, path, find)),
        None => add(shape, found.part, path, find),
    }
}

fn add(shape: &mut Shape, part: Part, path: &mut Vec<usize>, find: Find<'_>) {
    let mut inner = |shape: &mut Shape, index| {
        path.push(index);
        walk(shape, find(path), path, find);
        path.pop();
    };
    match part {
        Part::Scalar(kind, detail) => {
            shape.kind(kind);
            shape.detail(detail);
        }
        Part::Bytes => shape.around("list", Shape::compact::<u8>),
        Part::Container(kind, count) => {
            shape.around(kind, |shape| (0..count).for_each(|index| inner(shape, index)))
        }
        Part::Tuple(length) => shape.array(length, inner),
        Part::Struct(fields) => add_members(shape, fields, Shape::name, path, find),
        Part::Enum(variants) => {
            shape.variants(|shape| add_members(shape, variants, Shape::variant, path, find));
        }
        Part::Unknown => shape.kind("opaque"),
    }
}

/// Adds a struct's fields or an enum's variants, each of which `begin` starts.
///
/// Serde lists all the names of one member in a row, and does not say which are aliases. So the
/// first stands for the member.
fn add_members(
    shape: &mut Shape,
    names: Names,
    begin: fn(&mut Shape, &str),
    path: &mut Vec<usize>,
    find: Find<'_>,
) {
    let mut previous = None;
    for (index, name) in names.iter().enumerate() {
        path.push(index);
        let found = find(path);
        if found.member.is_some() && found.member == previous {
            shape.detail(name);
        } else {
            begin(shape, name);
            walk(shape, found, path, find);
        }
        previous = found.member;
        path.pop();
    }
}

/// The error that ends a run. It holds no message, so it is free to create.
#[derive(Debug, thiserror::Error)]
#[error("the type is only being looked at")]
struct Stop;

impl de::Error for Stop {
    fn custom<T: fmt::Display>(_: T) -> Self {
        Self
    }
}

#[derive(Clone, Copy)]
enum Probe<'a> {
    /// On the way to a part. The path says which of its own parts to go into next.
    Seeking { path: &'a [usize], found: &'a Cell<Found> },
    /// Makes up a value that stands before that part, of the type with the name `wanted`.
    Filling { depth: usize, wanted: &'static str },
}

impl<'a> Probe<'a> {
    const FILLER: Self = Self::Filling { depth: 0, wanted: "" };

    fn give<'de, S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Stop> {
        seed.deserialize(match self {
            Self::Filling { depth, .. } => Self::Filling { depth, wanted: type_name::<S::Value>() },
            seeking @ Self::Seeking { .. } => seeking,
        })
    }

    /// Gives `seed` the name of the field or variant that the path goes into.
    fn choose<'de, S: DeserializeSeed<'de>>(self, name: &str, seed: S) -> Result<S::Value, Stop> {
        let key = seed.deserialize(StrDeserializer::new(name))?;
        // A derived type reads a name as an enum with a variant for each member. If serde renames
        // that, a test fails.
        if let Self::Seeking { path: [], found } = self
            && type_name::<S::Value>().ends_with("::__Field")
        {
            found.update(|found| Found { member: variant_of(&key), ..found });
        }
        Ok(key)
    }

    /// If this is the part that is sought, records it and stops the run. Otherwise returns the
    /// index of the inner part to enter (`None` while making up a value), and the probe for that.
    fn pass<'de, V: Visitor<'de>>(
        self,
        part: Part,
        name: Option<&'static str>,
    ) -> Result<(Option<usize>, Self), Stop> {
        match self {
            Self::Filling { wanted, .. } if !takes_any_value::<V>(wanted) => Err(Stop),
            _ => self.step(part, name),
        }
    }

    fn step(self, part: Part, name: Option<&'static str>) -> Result<(Option<usize>, Self), Stop> {
        match self {
            Self::Seeking { path: [], found } => {
                found.update(|found| Found { part, visitor: name, ..found });
                Err(Stop)
            }
            Self::Seeking { path: [index, path @ ..], found } => {
                Ok((Some(*index), Self::Seeking { path, found }))
            }
            Self::Filling { depth: MAX_DEPTH, .. } => Err(Stop),
            Self::Filling { depth, wanted } => {
                Ok((None, Self::Filling { depth: depth + 1, wanted }))
            }
        }
    }

    fn tuple<'de, V: Visitor<'de>>(
        self,
        length: usize,
        name: Option<&'static str>,
        visitor: V,
    ) -> Result<V::Value, Stop> {
        let (sought, probe) = self.pass::<V>(Part::Tuple(length), name)?;
        visitor.visit_seq(Parts::new(sought, probe, length))
    }

    fn fields<'de, V: Visitor<'de>>(
        self,
        fields: Names,
        name: Option<&'static str>,
        visitor: V,
    ) -> Result<V::Value, Stop> {
        match self.pass::<V>(Part::Struct(fields), name)? {
            (Some(index), probe) => visitor.visit_map(Named(fields[index], probe)),
            (None, probe) => visitor.visit_seq(Parts::new(None, probe, fields.len())),
        }
    }
}

/// Whether it is safe to give `V` a made-up value: the result becomes a `wanted` directly, without
/// passing through code that might not expect it.
fn takes_any_value<'de, V: Visitor<'de>>(wanted: &str) -> bool {
    let visitor = type_name::<V>();
    let is_plain = visitor.contains("::de::impls::") || visitor.contains("::__Visitor");
    let is_std =
        ["core::", "std::"].iter().any(|root| wanted.starts_with(root)) && !wanted.contains('<');
    is_std || (is_plain && type_name::<V::Value>() == wanted)
}

/// For values with nothing inside them. Each is a part, and has a value that can be made up.
macro_rules! leaves {
    ($($method:ident: $part:expr => $visit:ident($($value:expr)?);)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Stop> {
            self.pass::<V>($part, None).and_then(|_| visitor.$visit($($value)?))
        }
    )*};
}

impl<'de> de::Deserializer<'de> for Probe<'_> {
    type Error = Stop;

    // Integers wider than a byte are varints, so their width is not on the wire.
    leaves! {
        deserialize_bool: Part::Scalar("bool", "bool") => visit_bool(false);
        deserialize_char: Part::Scalar("char", "char") => visit_char('0');
        deserialize_f32: Part::Scalar("f32", "f32") => visit_f32(1.0);
        deserialize_f64: Part::Scalar("f64", "f64") => visit_f64(1.0);
        deserialize_u8: Part::Scalar("u8", "u8") => visit_u8(1);
        deserialize_u16: Part::Scalar("unsigned", "u16") => visit_u16(1);
        deserialize_u32: Part::Scalar("unsigned", "u32") => visit_u32(1);
        deserialize_u64: Part::Scalar("unsigned", "u64") => visit_u64(1);
        deserialize_u128: Part::Scalar("unsigned", "u128") => visit_u128(1);
        deserialize_i8: Part::Scalar("i8", "i8") => visit_i8(1);
        deserialize_i16: Part::Scalar("signed", "i16") => visit_i16(1);
        deserialize_i32: Part::Scalar("signed", "i32") => visit_i32(1);
        deserialize_i64: Part::Scalar("signed", "i64") => visit_i64(1);
        deserialize_i128: Part::Scalar("signed", "i128") => visit_i128(1);
        deserialize_str: Part::Bytes => visit_str("");
        deserialize_string: Part::Bytes => visit_str("");
        deserialize_bytes: Part::Bytes => visit_bytes(&[]);
        deserialize_byte_buf: Part::Bytes => visit_bytes(&[]);
        deserialize_unit: Part::Tuple(0) => visit_unit();
    }

    fn is_human_readable(&self) -> bool {
        false
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Stop> {
        match self.pass::<V>(Part::Container("option", 1), None)? {
            (Some(_), probe) => visitor.visit_some(probe),
            (None, _) => visitor.visit_none(),
        }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Stop> {
        let (sought, probe) = self.pass::<V>(Part::Container("list", 1), None)?;
        visitor.visit_seq(Parts::new(sought, probe, sought.map_or(0, |_| 1)))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Stop> {
        let (sought, probe) = self.pass::<V>(Part::Container("list", 2), None)?;
        visitor.visit_map(Parts::new(sought, probe, sought.map_or(0, |_| 2)))
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Stop> {
        self.deserialize_unit(visitor)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Stop> {
        match self.pass::<V>(Part::Tuple(1), Some(type_name::<V>()))? {
            (Some(_), probe) => visitor.visit_newtype_struct(probe),
            // Visiting the newtype as a tuple reveals the type inside it.
            (None, probe) => visitor.visit_seq(Parts::new(None, probe, 1)),
        }
    }

    fn deserialize_tuple<V: Visitor<'de>>(
        self,
        length: usize,
        visitor: V,
    ) -> Result<V::Value, Stop> {
        self.tuple(length, None, visitor)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &str,
        length: usize,
        visitor: V,
    ) -> Result<V::Value, Stop> {
        self.tuple(length, Some(type_name::<V>()), visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        fields: Names,
        visitor: V,
    ) -> Result<V::Value, Stop> {
        self.fields(fields, Some(type_name::<V>()), visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        variants: Names,
        visitor: V,
    ) -> Result<V::Value, Stop> {
        let (sought, probe) = self.pass::<V>(Part::Enum(variants), Some(type_name::<V>()))?;
        visitor.visit_enum(Variant(sought.map(|index| variants[index]), probe))
    }

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Stop> {
        Err(Stop)
    }

    serde::forward_to_deserialize_any!(identifier ignored_any);
}

/// The elements of a tuple or a list, or a key and its value.
struct Parts<'a> {
    indices: std::ops::Range<usize>,
    sought: Option<usize>,
    probe: Probe<'a>,
}

impl<'a> Parts<'a> {
    fn new(sought: Option<usize>, probe: Probe<'a>, length: usize) -> Self {
        Self { indices: 0..length, sought, probe }
    }
}

impl<'de> de::SeqAccess<'de> for Parts<'_> {
    type Error = Stop;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Stop> {
        let Some(index) = self.indices.next() else { return Ok(None) };
        let is_in_the_way = self.sought.is_some_and(|sought| sought != index);
        let probe = if is_in_the_way { Probe::FILLER } else { self.probe };
        probe.give(seed).map(Some)
    }
}

impl<'de> de::MapAccess<'de> for Parts<'_> {
    type Error = Stop;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Stop> {
        de::SeqAccess::next_element_seed(self, seed)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Stop> {
        self.next_key_seed(seed)?.ok_or(Stop)
    }
}

/// One field of a struct, which can be given without those before it.
struct Named<'a>(&'static str, Probe<'a>);

impl<'de> de::MapAccess<'de> for Named<'_> {
    type Error = Stop;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Stop> {
        self.1.choose(self.0, seed).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Stop> {
        seed.deserialize(self.1).and(Err(Stop))
    }
}

/// The variant of that name, or the first.
struct Variant<'a>(Option<&'static str>, Probe<'a>);

impl<'de, 'a> de::EnumAccess<'de> for Variant<'a> {
    type Error = Stop;
    type Variant = Probe<'a>;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Probe<'a>), Stop> {
        let variant = match self.0 {
            Some(name) => self.1.choose(name, seed),
            None => seed.deserialize(U32Deserializer::new(0)),
        };
        Ok((variant?, self.1))
    }
}

impl<'de> de::VariantAccess<'de> for Probe<'_> {
    type Error = Stop;

    fn unit_variant(self) -> Result<(), Stop> {
        self.step(Part::Tuple(0), None).map(drop)
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Stop> {
        self.give(seed)
    }

    fn tuple_variant<V: Visitor<'de>>(self, length: usize, visitor: V) -> Result<V::Value, Stop> {
        self.tuple(length, None, visitor)
    }

    fn struct_variant<V: Visitor<'de>>(self, fields: Names, visitor: V) -> Result<V::Value, Stop> {
        self.fields(fields, None, visitor)
    }
}
