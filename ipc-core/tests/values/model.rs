//! Random values from the whole of serde's data model.

use std::collections::{BTreeMap, HashMap};
use std::ffi::CString;
use std::net::IpAddr;

use fastrand::Rng;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{COMPACT, DESCRIBED, carriers};

const SEEDS: u64 = 2000;

/// Compares by its bits, so that each NaN equals itself alone.
macro_rules! exact {
    ($($name:ident($float:ty)),*) => {$(
        #[derive(Debug, Clone, Serialize, Deserialize)]
        struct $name($float);

        impl PartialEq for $name {
            fn eq(&self, other: &Self) -> bool {
                self.0.to_bits() == other.0.to_bits()
            }
        }
    )*};
}

exact!(Single(f32), Double(f64));

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Unit;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Maybe(Option<()>);

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Key {
    Plain,
    Number(i128),
    Nested(Option<Maybe>, Vec<u8>),
    Named { unit: Unit },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Pair(Box<Any>, Option<Option<Unit>>);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Record {
    first: Box<Any>,
    address: IpAddr,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum Untagged {
    Number(i64),
    Address(IpAddr),
    List(Vec<Any>),
    Named { inside: Box<Any> },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind")]
enum Internal {
    Empty,
    Full(Record),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", content = "content")]
enum Adjacent {
    Empty,
    Full(Option<Option<u8>>),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Flat {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    note: Option<u8>,
    #[serde(flatten)]
    record: Record,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
enum Any {
    Nothing,
    Small(bool, char, u8, i8, u16, i16, u32, i32),
    Wide(u64, i64),
    Widest { unsigned: u128, signed: i128 },
    Floats(Single, Double),
    Text(String),
    Bytes(CString, Vec<u8>, [u8; 2]),
    Options(Option<Option<Option<()>>>),
    Optional(Option<Box<Any>>),
    List(Vec<Any>),
    Map(BTreeMap<Key, Any>),
    Hashed(HashMap<(u8, bool), Option<Maybe>>),
    Pair(Pair),
    Record(Record),
    Untagged(Untagged),
    Internal(Internal),
    Adjacent(Adjacent),
    Flat(Flat),
    Json(Value),
}

/// Which values to make.
#[derive(Clone, Copy)]
struct Menu {
    /// Those that need a description.
    has_described: bool,
    /// 128-bit integers inside those, which serde's own buffer may refuse.
    has_buffered_widest: bool,
}

struct Maker {
    rng: Rng,
    menu: Menu,
}

impl Maker {
    /// Often an extreme, and otherwise of any width.
    fn bits(&mut self) -> u128 {
        match self.rng.u8(..6) {
            0 => u128::MAX,
            1 => 1 << self.rng.u32(..128),
            2 => !(self.rng.u128(..) >> self.rng.u32(..128)),
            _ => self.rng.u128(..) >> self.rng.u32(..128),
        }
    }

    fn option<T>(&mut self, make: impl FnOnce(&mut Self) -> T) -> Option<T> {
        (self.rng.u8(..3) > 0).then(|| make(self))
    }

    fn some<T, C: FromIterator<T>>(&mut self, mut make: impl FnMut(&mut Self) -> T) -> C {
        (0..self.rng.u8(..4)).map(|_| make(self)).collect()
    }

    fn maybe(&mut self) -> Option<Maybe> {
        self.option(|it| Maybe(it.option(|_| ())))
    }

    fn key(&mut self, is_buffered: bool) -> Key {
        match self.rng.u8(..4) {
            0 if !is_buffered || self.menu.has_buffered_widest => Key::Number(self.bits() as i128),
            1 => Key::Nested(self.maybe(), self.some(|it| it.rng.u8(..))),
            2 => Key::Named { unit: Unit },
            _ => Key::Plain,
        }
    }

    fn record(&mut self, depth: u8, is_buffered: bool) -> Record {
        let address = self.rng.u32(..).to_be_bytes().into();
        Record { first: Box::new(self.any(depth, is_buffered)), address }
    }

    fn json(&mut self, depth: u8) -> Value {
        match self.rng.u8(..if depth == 0 { 5 } else { 7 }) {
            0 => Value::Null,
            1 => json!(self.bits() as u64),
            2 => json!(self.bits() as i64),
            3 => json!(self.rng.f64().round() * 2.5),
            4 => json!(self.rng.char(..)),
            5 => self.some(|it| it.json(depth - 1)),
            _ => self.some(|it| (it.rng.char(..), it.json(depth - 1))),
        }
    }

    fn any(&mut self, depth: u8, is_buffered: bool) -> Any {
        let kinds = match depth {
            0 => 9,
            _ if self.menu.has_described => 22,
            _ => 14,
        };
        let (bits, other, depth) = (self.bits(), self.bits(), depth.saturating_sub(1));
        let inner = move |it: &mut Self| it.any(depth, is_buffered);
        match self.rng.u8(..kinds) {
            1 => {
                let (a, b) = (bits as u32, other as i32);
                Any::Small(
                    a & 1 == 0,
                    self.rng.char(..),
                    a as u8,
                    b as i8,
                    a as u16,
                    b as i16,
                    a,
                    b,
                )
            }
            2 => Any::Wide(bits as u64, other as i64),
            3 if !is_buffered || self.menu.has_buffered_widest => {
                Any::Widest { unsigned: bits, signed: other as i128 }
            }
            4 => Any::Floats(
                Single(f32::from_bits(bits as u32)),
                Double(f64::from_bits(other as u64)),
            ),
            5 => Any::Text(self.some(|it| it.rng.char(..))),
            6 => {
                let text = CString::new(self.some::<_, Vec<_>>(|it| it.rng.u8(1..))).unwrap();
                Any::Bytes(text, self.some(|it| it.rng.u8(..)), (bits as u16).to_be_bytes())
            }
            7 => Any::Options(self.option(|it| it.option(|it| it.option(|_| ())))),
            8 => Any::Hashed(self.some(|it| ((it.rng.u8(..), it.rng.bool()), it.maybe()))),
            9 => Any::Optional(self.option(inner).map(Box::new)),
            10 => Any::List(self.some(inner)),
            11 => Any::Map(self.some(|it| (it.key(is_buffered), inner(it)))),
            12 => Any::Pair(Pair(Box::new(inner(self)), self.option(|it| it.option(|_| Unit)))),
            13 => Any::Record(self.record(depth, is_buffered)),
            14 => Any::Untagged(Untagged::Number(bits as i64)),
            15 => Any::Untagged(Untagged::Address(bits.to_be_bytes().into())),
            16 => Any::Untagged(Untagged::List(self.some(|it| it.any(depth, true)))),
            17 => Any::Untagged(Untagged::Named { inside: Box::new(self.any(depth, true)) }),
            18 => Any::Internal(
                self.option(|it| it.record(depth, true)).map_or(Internal::Empty, Internal::Full),
            ),
            19 => {
                let content = self.option(|it| it.option(|it| it.option(|it| it.rng.u8(..))));
                Any::Adjacent(content.map_or(Adjacent::Empty, Adjacent::Full))
            }
            20 => Any::Flat(Flat {
                note: self.option(|_| bits as u8),
                record: self.record(depth, true),
            }),
            21 => Any::Json(self.json(depth)),
            _ => Any::Nothing,
        }
    }
}

carriers!(any: Any);

/// How many values the sender refused. Every other one arrived equal.
fn refusals(menu: Menu, is_described: bool) -> usize {
    let is_refused = |&seed: &u64| {
        let value = Maker { rng: Rng::with_seed(seed), menu }.any(4, false);
        let arrived = any::carry(value.clone(), is_described);
        arrived.inspect(|arrived| assert_eq!(*arrived, value, "seed {seed}")).is_err()
    };
    (0..SEEDS).filter(is_refused).count()
}

#[test]
fn every_plain_value_arrives_equal_in_both_encodings() {
    let menu = Menu { has_described: false, has_buffered_widest: false };
    assert_eq!([refusals(menu, COMPACT), refusals(menu, DESCRIBED)], [0, 0]);
}

#[test]
fn every_value_that_needs_a_description_arrives_equal_with_one() {
    assert_eq!(refusals(Menu { has_described: true, has_buffered_widest: false }, DESCRIBED), 0);
}

#[test]
fn whatever_an_encoding_cannot_carry_is_refused_by_the_sender() {
    let menu = Menu { has_described: true, has_buffered_widest: true };
    for is_described in [COMPACT, DESCRIBED] {
        let refused = refusals(menu, is_described);
        assert!((1..SEEDS as usize).contains(&refused), "{refused}");
    }
}
