//! How each message of a `#[sandboxed]` call begins.

use smallvec::SmallVec;

use crate::wire::codec::unknown_variant;
use crate::wire::{DecodeError, Decoder, EncodeError, Encoder};

/// Numbers the calls of one child, from 1. What a call makes has the call's number.
pub(super) type Id = u64;

/// Leads to an object or an iterator in the child: those that it borrows from, and then itself.
pub(super) type Route = SmallVec<[Id; 2]>;

/// A reader or a closure in the caller: the call that passed it, and its place among that call's.
pub(super) type Key = (Id, u8);

/// What the caller wants.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Order {
    /// Call the function, a constructor or a method.
    Call,
    /// Give an iterator's next item.
    Next,
    /// Drop an object or an iterator.
    Drop,
}

/// The start of a call.
#[derive(Debug)]
pub(super) struct Head {
    pub order: Order,
    /// The call whose readers and closures the caller has at hand, or else 0.
    pub id: Id,
    /// Empty for a function or a constructor.
    pub route: Route,
}

impl Head {
    #[inline]
    pub(super) fn write(&self, out: &mut Encoder) -> Result<(), EncodeError> {
        out.raw(&[self.order as u8]);
        out.compact(&(self.id, self.route.len()))?;
        self.route.iter().try_for_each(|id| out.compact(id))
    }

    #[inline]
    pub(super) fn read(input: &mut Decoder<'_>) -> Result<Self, DecodeError> {
        let order = pick(&[Order::Call, Order::Next, Order::Drop], input.raw(1)?[0])?;
        let (id, length): (Id, usize) = input.compact()?;
        let mut route = Route::new();
        for _ in 0..length {
            route.push(input.compact()?);
        }
        Ok(Self { order, id, route })
    }
}

/// Why an object cannot take a call now.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Refusal {
    InUse,
    OtherThread,
    Borrowing,
}

impl Refusal {
    pub(super) fn reason(self) -> &'static str {
        match self {
            Self::InUse => {
                "another call or an iterator is using the object, and one of them has `&mut self`"
            }
            Self::OtherThread => {
                "the callback that made this call came from another of the object's threads; call back from \
                 the thread that runs the method"
            }
            Self::Borrowing => {
                "an object that borrows cannot be called while it waits for a callback; let it own what it uses"
            }
        }
    }
}

/// The start of an answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Answer {
    /// The result follows.
    Result,
    /// A callback of the call that is running, by its place. Its arguments follow.
    Lent(u8),
    /// A callback that the object has kept.
    Kept(Key),
    /// The object has dropped this callback.
    Release(Key),
    Refused(Refusal),
}

impl Answer {
    #[inline]
    pub(super) fn write(self, out: &mut Encoder) {
        let mut keyed = |kind, (id, place): Key| {
            out.raw(&[kind, place]);
            out.raw(&id.to_le_bytes());
        };
        match self {
            Self::Result => out.raw(&[0]),
            Self::Lent(place) => out.raw(&[1, place]),
            Self::Kept(key) => keyed(2, key),
            Self::Release(key) => keyed(3, key),
            Self::Refused(refusal) => out.raw(&[4, refusal as u8]),
        }
    }

    /// The answer that `body` starts with, and how many bytes that takes.
    #[inline]
    pub(super) fn read(body: &[u8]) -> Result<(Self, usize), DecodeError> {
        use Refusal::*;
        const KEYED: usize = 2 + size_of::<Id>();
        let id = body.get(2..).and_then(<[u8]>::first_chunk).copied().map(Id::from_le_bytes);
        Ok(match (body, id) {
            ([0, ..], _) => (Self::Result, 1),
            (&[1, place, ..], _) => (Self::Lent(place), 2),
            (&[2, place, ..], Some(id)) => (Self::Kept((id, place)), KEYED),
            (&[3, place, ..], Some(id)) => (Self::Release((id, place)), KEYED),
            (&[4, index], _) => (Self::Refused(pick(&[InUse, OtherThread, Borrowing], index)?), 2),
            _ => return Err(DecodeError::new("it is neither a result nor a callback")),
        })
    }
}

fn pick<T: Copy>(variants: &[T], index: u8) -> Result<T, DecodeError> {
    variants.get(usize::from(index)).copied().ok_or_else(|| unknown_variant(index))
}
