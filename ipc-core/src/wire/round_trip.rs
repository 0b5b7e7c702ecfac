//! Refuses to send serde data that would arrive as another value, or not at all.
//!
//! A type's `Deserialize` need not undo its `Serialize`. A field that only one of them skips shifts
//! the fields after it, a skipped variant renumbers the others, and an untagged enum takes the
//! first variant that fits. So the sender reads its own bytes back, and compares the shapes.
//!
//! That is done once on each thread for each part of a type, such as a variant. Only a type that
//! chooses its shape by looking at the data, or that ignores some of it, is read back every time.
//! So is a value with a path that is not UTF-8, which only serde's own visitor can be made to take.
//!
//! Reading back also shows how large the type's elements and boxes are, which `Serialize` does not.
//! From then on a value's decoded size is estimated from above, and only a large one is read back.

use std::any::type_name;
use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::mem::discriminant;

use serde::{Deserialize, Serialize};

use super::EncodeError;
use super::body::{Body, Overflow};
use super::budget::{Budget, Seen};
use super::cells::Sharing;
use super::encoding::{Encoding, USE_DESCRIBED};
use super::observed::{Part, Place};
use super::path::USE_OS_STRING;

/// Estimates may take one part in this many of a message's limit on decoded size. They can be too
/// high, so the rest is measured.
const ESTIMATED_SHARE: usize = 4;

/// A part of a type in an encoding. Names are compared by address, which at worst repeats a check.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    owner: usize,
    part: usize,
    is_compact: bool,
}

/// Bytes in the largest element and the largest box of the value in which a part was first seen.
#[derive(Clone, Copy, Default)]
struct Sizes {
    element: usize,
    boxed: usize,
}

thread_local! {
    static PROVEN: RefCell<BTreeMap<Key, Sizes>> = const { RefCell::new(BTreeMap::new()) };
}

/// Calls [`Trial::read`] with the receiver's type, which may borrow from the trial's bytes.
pub(super) type ReadBack = fn(Trial<'_>) -> Result<Arrival, EncodeError>;

/// A value to send, with what is needed to check it.
pub(super) struct Outgoing<'a, T: ?Sized> {
    value: &'a T,
    variant: fn(&T) -> Option<u64>,
    read_back: ReadBack,
    is_lent: bool,
}

impl<'a, T> Outgoing<'a, T> {
    /// For a receiver that reads a `T`.
    pub(super) fn new(value: &'a T, read_back: ReadBack) -> Self {
        Self { variant: variant_of, ..Self::slice(value, read_back) }
    }
}

impl<'a, T: ?Sized> Outgoing<'a, T> {
    /// For a receiver that reads the owned form of a slice or a text.
    pub(super) fn slice(value: &'a T, read_back: ReadBack) -> Self {
        Self { value, variant: |_| None, read_back, is_lent: false }
    }

    /// Says whether the sender passed the value by reference.
    pub(super) fn lent(self, is_lent: bool) -> Self {
        Self { is_lent, ..self }
    }

    pub(super) fn value(&self) -> &'a T {
        self.value
    }
}

/// Tells the variants of an enum apart, which serde does not if it is `untagged`.
pub(super) fn variant_of<T>(value: &T) -> Option<u64> {
    // A `Cow` that was borrowed arrives owned, and is equal.
    (!type_name::<T>().starts_with("alloc::borrow::Cow<")).then(|| hash(discriminant(value)))
}

/// A sender's own bytes, to read as the receiver will.
#[derive(Debug)]
pub struct Trial<'a> {
    bytes: &'a [u8],
    encoding: Encoding,
    budget: &'a Budget,
    /// Otherwise the value is only measured.
    is_compared: bool,
}

/// What the receiver would get.
#[derive(Debug)]
pub struct Arrival {
    name: &'static str,
    has_bytes_left: bool,
    variant: Option<u64>,
    digest: Option<u64>,
}

impl<'a> Trial<'a> {
    pub(super) fn read<T: Serialize + Deserialize<'a>>(self) -> Result<Arrival, EncodeError> {
        let Self { mut bytes, encoding, budget, is_compared } = self;
        let name = type_name::<T>();
        let copy: T = encoding.read(&mut bytes, budget).map_err(|error| refusal(name, error))?;
        let digest = is_compared.then(|| digest(&copy, encoding, &budget.seen)).transpose()?;
        Ok(Arrival { name, has_bytes_left: !bytes.is_empty(), variant: variant_of(&copy), digest })
    }
}

fn refusal(name: &str, problem: impl std::fmt::Display) -> EncodeError {
    EncodeError::new(format!("this `{name}` would not arrive as it was sent: {problem}"))
}

/// What the sender of one message knows of how it will be received.
#[derive(Debug)]
pub(super) struct Forecast {
    pub budget: Budget,
    /// Bytes of the budget that were spent on estimates.
    estimated: usize,
    pub sharing: Sharing,
}

impl Forecast {
    #[inline]
    pub(super) fn new(budget: Budget) -> Self {
        Self { budget, estimated: 0, sharing: Sharing::Unchecked }
    }

    #[inline]
    pub(super) fn place(&self, is_lent: bool) -> Place {
        Place { levels_left: self.budget.levels_left(), sharing: self.sharing.lent(is_lent) }
    }

    /// Appends a value to `body`, and pays for it.
    pub(super) fn write(
        &mut self,
        Outgoing { value, variant, read_back, is_lent }: Outgoing<'_, impl Serialize + ?Sized>,
        encoding: Encoding,
        body: &mut Body,
    ) -> Result<(), EncodeError> {
        let (start, notes) = (body.len(), Notes::new(encoding));
        encoding.write(
            value,
            self.place(is_lent),
            Some(&|owner, part| notes.add(owner, part)),
            body,
        )?;
        let (unproven, elements) = (notes.unproven.into_inner(), notes.elements.get());
        let estimated = self.estimated.saturating_add(notes.memory.get());
        let has_raw_path = notes.has_raw_path.get();
        let is_compared = has_raw_path || !unproven.is_empty();
        if !is_compared && estimated <= self.budget.max_decoded / ESTIMATED_SHARE {
            self.estimated = estimated;
            return self.budget.pay(elements, notes.memory.get()).map_err(EncodeError::new);
        }

        let with_remedy = |error| match has_raw_path {
            true => EncodeError::new(format!("{error}. Note that {USE_OS_STRING}")),
            false => error,
        };
        let bytes = &body.joined()[start..];
        let budget = self.budget.for_trial(bytes.len(), elements);
        let copy = read_back(Trial { bytes, encoding, budget: &budget, is_compared })
            .map_err(with_remedy)?;
        let seen = &budget.seen;
        if is_compared {
            let is_shifted = encoding == Encoding::Compact
                && (copy.has_bytes_left || seen.fields.get() != notes.fields.get());
            let is_another_variant = seen.has_guessed.get()
                && variant(value).is_some_and(|sent| copy.variant != Some(sent));
            let is_plain = !seen.has_guessed.get() && !seen.has_ignored.get();
            let sent = if is_plain { notes.outline.get() } else { digest(value, encoding, seen)? };
            if is_shifted || is_another_variant || copy.digest != Some(sent) {
                return Err(with_remedy(refusal(copy.name, likely_cause(encoding))));
            }
            prove(unproven, seen);
        }
        self.budget.settle(budget);
        Ok(())
    }
}

fn likely_cause(encoding: Encoding) -> String {
    match encoding {
        Encoding::Compact => format!("serde skips a field or a variant of it; {USE_DESCRIBED}"),
        Encoding::Described => "it reads back as another value, as when an earlier variant of an \
            `untagged` enum fits too, or a field that is skipped has another default"
            .to_owned(),
    }
}

/// Spares these parts the next check, unless the outcome depended on the data.
fn prove(keys: BTreeSet<Key>, seen: &Seen) {
    if !seen.has_guessed.get() && !seen.has_ignored.get() {
        let sizes = Sizes { element: seen.largest_element.get(), boxed: seen.largest_box.get() };
        let keys = keys.into_iter().map(|key| (key, sizes));
        let _ = PROVEN.try_with(|proven| proven.borrow_mut().extend(keys));
    }
}

/// What is seen of a value as it is written.
#[derive(Default)]
struct Notes {
    is_compact: bool,
    has_raw_path: Cell<bool>,
    fields: Cell<usize>,
    elements: Cell<usize>,
    /// The value's [`digest`], unless its reader guesses or ignores.
    outline: Cell<u64>,
    /// The most bytes that the parts which are proven take once decoded.
    memory: Cell<usize>,
    /// The last key seen. It saves a lookup in `PROVEN` for each element of a sequence.
    last: Cell<Option<(Key, Sizes)>>,
    unproven: RefCell<BTreeSet<Key>>,
}

impl Notes {
    fn new(encoding: Encoding) -> Self {
        Self { is_compact: encoding == Encoding::Compact, ..Self::default() }
    }

    fn add(&self, owner: &'static str, part: Part<'_>) {
        self.outline.update(|sum| sum.wrapping_add(outline_of(part)));
        // Names, variants and counts share one `usize`. They cannot collide, since an address is
        // never as small as an index or a count.
        let id = match part {
            Part::Leaf(name, _)
            | Part::Numbers(name, ..)
            | Part::Kind(name)
            | Part::Skipped(name) => name.as_ptr().addr(),
            Part::Variant(_, index) => 2 * index as usize,
            Part::Fields(_, count) => {
                self.fields.set(self.fields.get() + count);
                2 * count + 1
            }
            Part::Elements(_) | Part::Entries(_) => usize::MAX,
            Part::Field(_) => return,
            Part::RawPath(_) => return self.has_raw_path.set(true),
        };
        let sizes =
            self.sizes(Key { owner: owner.as_ptr().addr(), part: id, is_compact: self.is_compact });
        let (elements, bytes) = match part {
            Part::Elements(count) => (count, count.saturating_mul(sizes.element)),
            Part::Entries(count) => (count, count.saturating_mul(2 * sizes.element)),
            // The described encoding reads them in one copy, no larger than the body.
            Part::Numbers(_, count, bytes) if self.is_compact => (count, bytes.len() + sizes.boxed),
            Part::Leaf(..) => return,
            _ => (0, sizes.boxed),
        };
        self.elements.update(|sum| sum.saturating_add(elements));
        self.memory.update(|sum| sum.saturating_add(bytes));
    }

    /// Notes the part as unproven if it is.
    fn sizes(&self, key: Key) -> Sizes {
        if let Some((last, sizes)) = self.last.get()
            && last == key
        {
            return sizes;
        }
        let proven = PROVEN.try_with(|proven| proven.borrow().get(&key).copied());
        let sizes = proven.ok().flatten().unwrap_or_else(|| {
            self.unproven.borrow_mut().insert(key);
            Sizes::default()
        });
        self.last.set(Some((key, sizes)));
        sizes
    }
}

/// A sum of hashes over the value's variants, field counts, skipped fields and raw paths. If its
/// reader guessed, the sum covers the names and kinds of all its parts, and if it ignored some, their
/// data too. A sum does not depend on the order of a hash map.
fn digest(
    value: &(impl Serialize + ?Sized),
    encoding: Encoding,
    seen: &Seen,
) -> Result<u64, EncodeError> {
    let (sum, has_guessed, has_ignored) =
        (Cell::new(0u64), seen.has_guessed.get(), seen.has_ignored.get());
    let add = |_, part: Part<'_>| {
        sum.set(sum.get().wrapping_add(match part {
            _ if has_ignored => hash(part),
            Part::Leaf(name, _) | Part::Numbers(name, ..) if has_guessed => hash(Part::Kind(name)),
            _ if has_guessed => hash(part),
            _ => outline_of(part),
        }));
    };
    let place = Place { levels_left: usize::MAX, sharing: Sharing::Unchecked };
    encoding.write(value, place, Some(&add), &mut Body::new(Overflow::Discard))?;
    Ok(sum.get())
}

/// What a part adds to a plain [`digest`]. It is cheap, since it is worked out for every value.
#[inline]
fn outline_of(part: Part<'_>) -> u64 {
    const MIXER: u64 = 0x9e37_79b9_7f4a_7c15;
    let number = match part {
        Part::Variant(_, index) => 2 * u64::from(index) + 1,
        Part::Fields(_, count) => 2 * count as u64 + 2,
        Part::Skipped(_) => return hash(part),
        Part::RawPath(_) => u64::MAX,
        _ => return 0,
    };
    let mixed = number.wrapping_mul(MIXER);
    (mixed ^ mixed >> 29).wrapping_mul(MIXER)
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
