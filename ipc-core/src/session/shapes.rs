//! What two ends tell each other of their payloads' types, beside the fingerprint of the declaration.

use std::any::TypeId;
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Protocol, Start};
use crate::wire::shape::Outline;
use crate::wire::{Encoding, Shape};

#[derive(Debug, Default)]
pub(crate) struct Shapes {
    /// Each message's follows those of the variants inside it.
    pub(super) outlines: Vec<Outline>,
}

impl Shapes {
    /// They are worked out once on each thread, since a lock might be held at a fork.
    pub(crate) fn of<E: Start>() -> Arc<Self> {
        thread_local! {
            static KNOWN: RefCell<BTreeMap<TypeId, Arc<Shapes>>> = const { RefCell::new(BTreeMap::new()) };
        }
        let known = KNOWN.try_with(|known| known.borrow().get(&TypeId::of::<E>()).cloned());
        known.ok().flatten().unwrap_or_else(|| {
            let shapes = Arc::new(Self::new::<E::Protocol>(E::__signature));
            let _ = KNOWN
                .try_with(|known| known.borrow_mut().insert(TypeId::of::<E>(), shapes.clone()));
            shapes
        })
    }

    fn new<P: Protocol>(signature: fn(&mut Shape)) -> Self {
        let outlines_of = |(tag, message): (u16, &super::spec::MessageSpec)| {
            let mut shape = Shape::of_message(P::SPEC.encoding(), tag, message.name);
            shape.kind(&format!("{} {}", message.kind_name(), message.sender as u8));
            if message.has_upload {
                shape.kind("upload");
            }
            match P::SPEC.encoding() {
                Encoding::Compact => P::__shape(tag, &mut shape),
                // Its fields are matched as each message arrives, but it is found by its place.
                Encoding::Described => shape.kind(message.name),
            }
            signature(&mut shape);
            // Without a `version`, both ends must have the same types. With one, they may differ in
            // any way that cannot be misread.
            shape.into_outlines(P::SPEC.0.version.is_none())
        };
        Self { outlines: (0..).zip(P::SPEC.0.messages).flat_map(outlines_of).collect() }
    }

    /// The index of the first message that one end would misread.
    pub(super) fn disagreement(&self, theirs: &[Outline]) -> Option<usize> {
        if self.outlines == theirs {
            return None;
        }
        let by_place: BTreeMap<_, _> =
            theirs.iter().map(|outline| (outline.place(), outline)).collect();
        let [our_parts, their_parts] = [&self.outlines[..], theirs]
            .map(|outlines| outlines.iter().map(Outline::anywhere).collect::<BTreeSet<_>>());
        let first = self.outlines.iter().position(|ours| {
            let Some(&theirs) = by_place.get(&ours.place()) else { return false };
            // Other names may be a mere renaming. The same names in another order or place are not.
            let has_moved = if ours.names == theirs.names {
                ours.order != theirs.order
            } else {
                their_parts.contains(&ours.anywhere()) || our_parts.contains(&theirs.anywhere())
            };
            has_moved || ours.layout != theirs.layout
        })?;
        Some(self.outlines[..first].iter().filter(|outline| outline.is_message()).count())
    }
}
