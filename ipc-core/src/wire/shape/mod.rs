//! Digests of how a type is laid out in a frame, so that two builds can tell that they disagree.
//!
//! They catch mistakes, not attackers: a peer can claim any digest.

mod trace;

use std::any::type_name;

use serde::de::DeserializeOwned;

use super::Encoding;
use super::codec::Codec;

/// The most parts of one message's types that are inspected. The rest is assumed to match.
const MAX_PARTS: usize = 4096;

/// FNV-1a, which unlike std's hasher is the same under every compiler.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Digest(pub u64);

impl Digest {
    pub(crate) const EMPTY: Self = Self(0xcbf2_9ce4_8422_2325);

    pub(crate) fn add(&mut self, bytes: &[u8]) {
        const PRIME: u64 = 0x0000_0100_0000_01b3;
        // The zero keeps one word from running into the next.
        for &byte in bytes.iter().chain(&[0]) {
            self.0 = (self.0 ^ u64::from(byte)).wrapping_mul(PRIME);
        }
    }

    /// The high 32 bits, which are the best mixed.
    pub(crate) fn short(self) -> u32 {
        (self.0 >> 32) as u32
    }
}

/// What [`Message::__shape`](super::Message::__shape) adds to.
#[derive(Debug)]
pub struct Shape {
    /// In the described encoding, a record or serde data describes its own contents. The shape then
    /// notes only which of the two it is.
    is_described: bool,
    /// A digest of everything that is known about the type.
    pub(crate) exact: Digest,
    /// A digest of the kinds of value in order, outside enums. No name or grouping changes it.
    pub(crate) layout: Digest,
    /// A digest of the names of fields and variants, in order.
    pub(crate) order: Digest,
    /// A digest of the same names that does not depend on their order.
    pub(crate) names: Digest,
    /// The stack of types that are being inspected, to detect a recursive one.
    within: Vec<&'static str>,
    enums_within: usize,
    parts_left: usize,
}

impl Shape {
    pub(crate) fn new(encoding: Encoding) -> Self {
        Self {
            is_described: encoding == Encoding::Described,
            exact: Digest::EMPTY,
            layout: Digest::EMPTY,
            order: Digest::EMPTY,
            names: Digest(0),
            within: Vec::new(),
            enums_within: 0,
            parts_left: MAX_PARTS,
        }
    }

    /// Something that is on the wire, such as an integer or the start of a list.
    pub(crate) fn kind(&mut self, kind: &str) {
        self.exact.add(kind.as_bytes());
        if self.enums_within == 0 {
            self.layout.add(kind.as_bytes());
        }
    }

    /// Something that could change and leave the bytes as they are, such as an integer's width.
    pub(crate) fn detail(&mut self, detail: &str) {
        self.exact.add(detail.as_bytes());
    }

    pub(crate) fn name(&mut self, name: &str) {
        let mut alone = Digest::EMPTY;
        alone.add(name.as_bytes());
        self.names.0 = self.names.0.wrapping_add(alone.0);
        self.order.add(name.as_bytes());
        self.exact.add(name.as_bytes());
    }

    /// A list, an option or the like, with what `inner` says of its contents.
    pub(crate) fn around(&mut self, kind: &str, inner: impl FnOnce(&mut Self)) {
        self.kind(kind);
        inner(self);
        self.kind("end");
    }

    /// A vector of numbers, which the described encoding writes unlike other lists.
    pub(crate) fn numbers(&mut self, element: fn(&mut Self)) {
        self.around(if self.is_described { "typed array" } else { "list" }, element);
    }

    /// A tuple or an array, with what `element` says of each index.
    pub(crate) fn array(&mut self, length: usize, mut element: impl FnMut(&mut Self, usize)) {
        /// Anything longer is an array and not a tuple, so all its elements have one type.
        const MAX_ELEMENTS: usize = 32;
        (0..length.min(MAX_ELEMENTS)).for_each(|index| element(self, index));
        if length > MAX_ELEMENTS {
            self.kind(&length.to_string());
        }
    }

    pub(crate) fn variants(&mut self, inner: impl FnOnce(&mut Self)) {
        self.kind("enum");
        self.enums_within += 1;
        self.around("variants", inner);
        self.enums_within -= 1;
    }

    /// Inspects a named type, unless it is already being inspected further up the stack.
    fn enter(&mut self, name: &'static str, inner: impl FnOnce(&mut Self)) {
        if self.within.contains(&name) || !self.take_a_part() {
            return self.kind("again");
        }
        self.within.push(name);
        inner(self);
        self.within.pop();
    }

    fn take_a_part(&mut self) -> bool {
        self.parts_left = self.parts_left.saturating_sub(1);
        self.parts_left > 0
    }

    pub(crate) fn opaque<T>(&mut self) {
        let path = type_name::<T>().split('<').next().unwrap_or_default();
        self.kind("opaque");
        self.detail(path.rsplit("::").next().unwrap_or_default());
    }

    /// Serde data that is always in the compact encoding.
    pub(crate) fn compact<T: DeserializeOwned>(&mut self) {
        trace::explore::<T>(self);
    }

    /// Serde data in the link's encoding.
    pub(crate) fn data<T: DeserializeOwned>(&mut self) {
        if self.is_described { self.kind("described") } else { self.compact::<T>() }
    }

    /// A struct that derives `Message`.
    pub fn record<T>(&mut self, fields: impl FnOnce(&mut Self)) {
        if self.is_described { self.kind("record") } else { self.enter(type_name::<T>(), fields) }
    }

    /// An enum that derives `Message`.
    pub fn choice<T>(&mut self, variants: impl FnOnce(&mut Self)) {
        if self.is_described {
            return self.kind("choice");
        }
        self.enter(type_name::<T>(), |shape| shape.variants(variants));
    }

    /// Starts one variant of an enum.
    pub fn variant(&mut self, name: &str) {
        self.detail("variant");
        self.name(name);
    }

    /// Adds the type of one of the message's answers.
    pub fn answer<T>(&mut self, codec: Codec<T>) {
        self.around("answer", codec.shape);
    }

    /// A field, whose name is `None` in a tuple.
    pub fn field<T>(&mut self, name: Option<&str>, codec: Codec<T>) {
        if let Some(name) = name {
            self.name(name);
        }
        (codec.shape)(self);
    }
}
