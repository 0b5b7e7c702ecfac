//! Values in the order of their labels. A label is a zone, an origin and a key, joined by NULs.
//!
//! No zone's name and no origin has a NUL, so a key cannot reach outside its [`Scope`].

use std::collections::BTreeMap;
use std::ops::Range;

use contracts::{Identity, Zone};
use database::Failure;

/// The labels of one zone, or of one origin in it: those that start with this.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Scope(String);

impl Scope {
    /// Starts a throwaway zone's labels. No zone's name has a control character.
    const THROWAWAY: char = '\t';

    pub(crate) fn of_zone(zone: &Zone) -> Self {
        Self(match zone.name() {
            Some(name) => format!("{name}\0"),
            None => format!("{}{zone:?}\0", Self::THROWAWAY),
        })
    }

    pub(crate) fn of_origin(Identity { zone, origin }: &Identity) -> Self {
        Self(format!("{}{origin}\0", Self::of_zone(zone).0))
    }

    /// The scope of the origin that a label belongs to.
    pub(crate) fn of_label(label: &str) -> Option<Self> {
        let (end, _) = label.match_indices('\0').nth(1)?;
        Some(Self(label[..=end].to_owned()))
    }

    pub(crate) fn is_throwaway(&self) -> bool {
        self.0.starts_with(Self::THROWAWAY)
    }

    pub(crate) fn contains(&self, other: &Self) -> bool {
        other.0.starts_with(&self.0)
    }

    pub(crate) fn label(&self, key: &str) -> String {
        [&self.0, key].concat()
    }

    pub(crate) fn key(&self, label: &str) -> String {
        label[self.0.len()..].to_owned()
    }

    pub(crate) fn labels(&self) -> Range<String> {
        self.0.clone()..format!("{}\x01", self.0.trim_end_matches('\0'))
    }
}

/// Where items are kept. A change that fails changes nothing.
pub(crate) trait Items {
    fn value(&mut self, label: &str) -> Result<Option<String>, Failure>;

    /// In order.
    fn keys_in(&mut self, scope: &Scope) -> Result<Vec<String>, Failure>;

    /// `None` removes the item.
    fn put(&mut self, label: String, value: Option<String>) -> Result<(), Failure>;

    fn erase(&mut self, scope: &Scope) -> Result<(), Failure>;
}

impl Items for BTreeMap<String, String> {
    fn value(&mut self, label: &str) -> Result<Option<String>, Failure> {
        Ok(self.get(label).cloned())
    }

    fn keys_in(&mut self, scope: &Scope) -> Result<Vec<String>, Failure> {
        Ok(self.range(scope.labels()).map(|(label, _)| scope.key(label)).collect())
    }

    fn put(&mut self, label: String, value: Option<String>) -> Result<(), Failure> {
        match value {
            Some(value) => self.insert(label, value),
            None => self.remove(&label),
        };
        Ok(())
    }

    fn erase(&mut self, scope: &Scope) -> Result<(), Failure> {
        self.extract_if(scope.labels(), |_, _| true).for_each(drop);
        Ok(())
    }
}
