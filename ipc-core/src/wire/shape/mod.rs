//! Digests of how a type is laid out in a frame, so that two builds can tell that they disagree.
//!
//! They catch mistakes, not attackers: a peer can claim any digest.

mod trace;

use std::any::type_name;

use serde::de::DeserializeOwned;
use zerocopy::little_endian::U64;
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, Unaligned};

use super::Encoding;
use super::codec::Codec;

/// The most parts of one message's types that are inspected. The rest is assumed to match.
const MAX_PARTS: usize = 4096;

/// The index before an enum's first variant.
const NO_VARIANT: u64 = u64::MAX;

/// The digest of nothing.
const EMPTY: U64 = U64::new(0xcbf2_9ce4_8422_2325);

/// Adds a word to a digest. It is FNV-1a, which unlike std's hasher is the same under every compiler.
fn extend(digest: &mut U64, word: &[u8]) {
    const PRIME: u64 = 0x0000_0100_0000_01b3;
    let mix = |digest: u64, &byte| (digest ^ u64::from(byte)).wrapping_mul(PRIME);
    // The zero keeps one word from running into the next.
    digest.set(word.iter().chain(&[0]).fold(digest.get(), mix));
}

/// The digest of a type's layout in the described encoding, cut to its best mixed bits.
pub(super) fn layout_of(outline: fn(&mut Shape)) -> u32 {
    let mut shape = Shape::new(Encoding::Described);
    outline(&mut shape);
    (shape.current.layout.get() >> 32) as u32
}

/// The digests of one message, or of one variant of an enum inside it. A build that lacks it has no
/// outline at its place.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, FromBytes, IntoBytes, Immutable, KnownLayout, Unaligned,
)]
#[repr(C)]
pub(crate) struct Outline {
    /// Tells the enum that it is a variant of. It is zero for a message.
    owner: U64,
    index: U64,
    /// Of the kinds of value in order. No name or grouping changes it.
    pub layout: U64,
    /// Of its name and those of its fields, in order.
    pub order: U64,
    /// Of the same names, in any order.
    pub names: U64,
}

impl Outline {
    fn new(owner: u64, index: u64) -> Self {
        let [owner, index] = [owner, index].map(U64::new);
        Self { owner, index, layout: EMPTY, order: EMPTY, names: U64::ZERO }
    }

    pub(crate) fn is_message(&self) -> bool {
        self.owner == 0
    }

    pub(crate) fn place(&self) -> [u64; 2] {
        [self.owner, self.index].map(U64::get)
    }

    /// All but its index, so that it is the same wherever it is moved in its enum.
    pub(crate) fn anywhere(&self) -> [u64; 4] {
        [self.owner, self.layout, self.order, self.names].map(U64::get)
    }
}

/// What [`Message::__shape`](super::Message::__shape) adds to.
#[derive(Debug)]
pub struct Shape {
    /// In the described encoding, a record or serde data describes its own contents. The shape then
    /// notes only which of the two it is.
    is_described: bool,
    /// A digest of everything that is known about the type.
    exact: U64,
    /// Of the message, or of the variant that is being inspected.
    current: Outline,
    /// Of the variants that have been.
    finished: Vec<Outline>,
    /// The stack of types that are being inspected, to detect a recursive one.
    within: Vec<&'static str>,
    parts_left: usize,
}

impl Shape {
    fn new(encoding: Encoding) -> Self {
        Self {
            is_described: encoding == Encoding::Described,
            exact: EMPTY,
            current: Outline::new(0, 0),
            finished: Vec::new(),
            within: Vec::new(),
            parts_left: MAX_PARTS,
        }
    }

    pub(crate) fn of_message(encoding: Encoding, tag: u16, name: &str) -> Self {
        let mut shape = Self { current: Outline::new(0, tag.into()), ..Self::new(encoding) };
        shape.name(name);
        shape
    }

    /// With `is_exact` there is one, whose layout differs if anything does.
    pub(crate) fn into_outlines(mut self, is_exact: bool) -> Vec<Outline> {
        if is_exact {
            return vec![Outline { layout: self.exact, ..self.current }];
        }
        self.finished.push(self.current);
        self.finished
    }

    /// Something that is on the wire, such as an integer or the start of a list.
    pub(crate) fn kind(&mut self, kind: &str) {
        self.detail(kind);
        extend(&mut self.current.layout, kind.as_bytes());
    }

    /// Something that could change and leave the bytes as they are, such as an integer's width.
    pub(crate) fn detail(&mut self, detail: &str) {
        extend(&mut self.exact, detail.as_bytes());
    }

    pub(crate) fn name(&mut self, name: &str) {
        let mut alone = EMPTY;
        extend(&mut alone, name.as_bytes());
        self.current.names.set(self.current.names.get().wrapping_add(alone.get()));
        extend(&mut self.current.order, name.as_bytes());
        self.detail(name);
    }

    /// A list, an option or the like, with what `inner` says of its contents.
    pub(crate) fn around(&mut self, kind: &str, inner: impl FnOnce(&mut Self)) {
        self.kind(kind);
        inner(self);
        self.kind("end");
    }

    /// A type in which nothing may differ, even where other parts may.
    pub(crate) fn exactly(&mut self, outline: fn(&mut Self)) {
        let mut alone = Self::new(Encoding::Compact);
        outline(&mut alone);
        self.kind(&alone.exact.get().to_string());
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
        // The layout so far tells this enum from others in the same message or variant.
        let mut owner = self.current.layout;
        extend(&mut owner, self.current.place().as_bytes());
        let outer = std::mem::replace(&mut self.current, Outline::new(owner.get() | 1, NO_VARIANT));
        inner(self);
        self.finish_variant();
        self.current = outer;
        self.detail("end");
    }

    fn finish_variant(&mut self) {
        self.finished.extend(Some(self.current).filter(|outline| outline.index != NO_VARIANT));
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
        self.finish_variant();
        let [owner, index] = self.current.place();
        self.current = Outline::new(owner, index.wrapping_add(1));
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
