//! What two ends tell each other of their payloads' types, beside the fingerprint of the declaration.

use std::any::TypeId;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use zerocopy::little_endian::U16;
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, Unaligned};

use super::spec::{MessageSpec, Protocol};
use crate::wire::shape::Digest;
use crate::wire::{Encoding, Shape};

/// Messages whose outlines fit in a hello, whose size the first release fixed.
const MAX_OUTLINES: usize = 26;

#[derive(Debug, Default)]
pub(crate) struct Shapes {
    /// Without a `version`, both ends must have the same.
    pub(super) exact: u64,
    /// With one, they may differ in any way that cannot be misread.
    pub(super) outlines: Vec<Outline>,
}

/// One message, in the short digests of a [`Shape`].
#[derive(Debug, Clone, Copy, FromBytes, IntoBytes, Immutable, KnownLayout, Unaligned)]
#[repr(C)]
pub(super) struct Outline {
    layout: U16,
    names: U16,
    order: U16,
}

impl Shapes {
    /// They are worked out once on each thread, since a lock might be held at a fork.
    pub(crate) fn of<P: Protocol>() -> Arc<Self> {
        thread_local! {
            static KNOWN: RefCell<BTreeMap<TypeId, Arc<Shapes>>> = const { RefCell::new(BTreeMap::new()) };
        }
        let known = KNOWN.try_with(|known| known.borrow().get(&TypeId::of::<P>()).cloned());
        known.ok().flatten().unwrap_or_else(|| {
            let shapes = Arc::new(Self::new(P::SPEC.0.messages, P::SPEC.encoding(), P::__shape));
            let _ = KNOWN
                .try_with(|known| known.borrow_mut().insert(TypeId::of::<P>(), shapes.clone()));
            shapes
        })
    }

    fn new(messages: &[MessageSpec], encoding: Encoding, shape_of: fn(u16, &mut Shape)) -> Self {
        let (mut exact, mut outlines) = (Digest::EMPTY, Vec::new());
        for (tag, message) in (0..).zip(messages) {
            let mut shape = Shape::new(encoding);
            shape.name(message.name);
            shape.kind(&format!("{} {}", message.kind_name(), message.sender as u8));
            match encoding {
                Encoding::Compact => shape_of(tag, &mut shape),
                // Its fields are matched as each message arrives, but it is found by its place.
                Encoding::Described => shape.kind(message.name),
            }
            exact.add(&shape.exact.0.to_le_bytes());
            let [layout, names, order] = [shape.layout, shape.names, shape.order]
                .map(|digest| U16::new(digest.short() as u16));
            outlines.push(Outline { layout, names, order });
        }
        outlines.truncate(MAX_OUTLINES);
        Self { exact: exact.0, outlines }
    }

    /// The index of the first message that one end would misread.
    pub(super) fn disagreement(&self, theirs: &[Outline]) -> Option<usize> {
        self.outlines.iter().zip(theirs).position(|(ours, same_place)| {
            // Other names may be a mere renaming. The same names in another order or place are not.
            let has_moved = if ours.names == same_place.names {
                ours.order != same_place.order
            } else {
                theirs.iter().any(|other| other.as_bytes() == ours.as_bytes())
            };
            has_moved || ours.layout != same_place.layout
        })
    }
}
