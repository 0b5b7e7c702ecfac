//! Refuses to send serde data that would arrive as another value.
//!
//! A type's `Deserialize` need not undo its `Serialize`. A field that only one of them skips shifts
//! the fields after it, a skipped variant renumbers the others, and an untagged enum takes the
//! first variant that fits. So the sender reads its own bytes back, and compares the shapes.
//!
//! That is done once on each thread for each part of a type, such as a variant. Only a type that
//! chooses its shape by looking at the data is read back every time.

use std::any::type_name;
use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::EncodeError;
use super::bounded::Budget;
use super::encoding::{Encoding, USE_DESCRIBED};
use super::observed::Part;

/// A part of a type in an encoding. Names are compared by address, which at worst repeats a check.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    owner: usize,
    part: usize,
    is_compact: bool,
}

thread_local! {
    static PROVEN: RefCell<BTreeSet<Key>> = const { RefCell::new(BTreeSet::new()) };
}

/// Appends `value` to `body`, for a receiver that reads it as a `Received`.
pub(super) fn write<Received: Serialize + DeserializeOwned>(
    value: &(impl Serialize + ?Sized),
    encoding: Encoding,
    max_decoded: usize,
    body: &mut Vec<u8>,
) -> Result<(), EncodeError> {
    let (start, notes) = (body.len(), Notes::new(encoding));
    encoding.write(value, Some(&|owner, part| notes.add(owner, part)), body)?;
    let unproven = notes.unproven.into_inner();
    if unproven.is_empty() {
        return Ok(());
    }

    let refusal = |problem: &str| {
        let name = type_name::<Received>();
        EncodeError::new(format!("this `{name}` would not arrive as it was sent: {problem}"))
    };
    let (mut input, budget) = (&body[start..], Budget::new(body.len() - start, max_decoded));
    let copy: Received =
        encoding.read(&mut input, &budget).map_err(|error| refusal(&error.to_string()))?;
    let is_shifted = encoding == Encoding::Compact
        && (!input.is_empty() || budget.fields_read() != notes.fields.get());
    let has_guessed = budget.has_guessed();
    if is_shifted || digest(value, encoding, has_guessed)? != digest(&copy, encoding, has_guessed)?
    {
        return Err(refusal(&match encoding {
            Encoding::Compact => format!("serde skips a field or a variant of it; {USE_DESCRIBED}"),
            Encoding::Described => "it reads back with another shape, as when an earlier variant \
                of an `untagged` enum fits too, or a field that is skipped has another default"
                .to_owned(),
        }));
    }
    if !has_guessed {
        let _ = PROVEN.try_with(|proven| proven.borrow_mut().extend(unproven));
    }
    Ok(())
}

/// What is seen of a value as it is written.
struct Notes {
    is_compact: bool,
    fields: Cell<usize>,
    /// The last key seen. It saves a lookup in `PROVEN` for each element of a sequence.
    last: Cell<Option<Key>>,
    unproven: RefCell<BTreeSet<Key>>,
}

impl Notes {
    fn new(encoding: Encoding) -> Self {
        Self {
            is_compact: encoding == Encoding::Compact,
            fields: Cell::new(0),
            last: Cell::new(None),
            unproven: RefCell::default(),
        }
    }

    fn add(&self, owner: &'static str, part: Part) {
        // Names, variants and counts share one `usize`. They cannot collide, since an address is
        // never as small as an index or a count.
        let part = match part {
            Part::Kind(name) | Part::Skipped(name) => name.as_ptr().addr(),
            Part::Variant(index) => 2 * index as usize,
            Part::Fields(count) => {
                self.fields.set(self.fields.get() + count);
                2 * count + 1
            }
            Part::Field(_) => return,
        };
        let key = Key { owner: owner.as_ptr().addr(), part, is_compact: self.is_compact };
        if self.last.replace(Some(key)) != Some(key)
            && PROVEN.try_with(|proven| proven.borrow().contains(&key)) != Ok(true)
        {
            self.unproven.borrow_mut().insert(key);
        }
    }
}

/// A sum of hashes over the value's variants, field counts and skipped fields, and if `is_thorough`
/// over its other parts too. A sum does not depend on the order of a hash map.
fn digest(
    value: &(impl Serialize + ?Sized),
    encoding: Encoding,
    is_thorough: bool,
) -> Result<u64, EncodeError> {
    let sum = Cell::new(0u64);
    let add = |_, part: Part| {
        if is_thorough || matches!(part, Part::Variant(_) | Part::Fields(_) | Part::Skipped(_)) {
            let mut hasher = DefaultHasher::new();
            part.hash(&mut hasher);
            sum.set(sum.get().wrapping_add(hasher.finish()));
        }
    };
    encoding.write(value, Some(&add), &mut Vec::new())?;
    Ok(sum.get())
}
