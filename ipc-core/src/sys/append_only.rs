//! A list that is read with no lock.
//!
//! The program may fork while one of the library's threads reads it, and would inherit a lock as held.

use std::iter;
use std::sync::OnceLock;

pub(crate) struct AppendOnly<T>(OnceLock<Box<(T, Self)>>);

impl<T> AppendOnly<T> {
    pub(crate) const fn new() -> Self {
        Self(OnceLock::new())
    }

    pub(crate) fn push(&self, value: T) {
        let (mut rest, mut entry) = (self, Some(Box::new((value, Self::new()))));
        while let Some(unplaced) = entry {
            entry = rest.0.set(unplaced).err();
            rest = &rest.0.wait().1;
        }
    }

    /// The oldest comes first.
    pub(crate) fn iter(&self) -> impl Iterator<Item = &T> {
        iter::successors(self.0.get(), |entry| entry.1.0.get()).map(|entry| &entry.0)
    }
}
