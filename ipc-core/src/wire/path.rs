//! Carries the paths that serde refuses, because they are not UTF-8.
//!
//! Such a path is written as bytes, and any other as text. The compact encoding lays the two out
//! alike, and the described one says which follows, so one visitor reads both.
//!
//! Serde hides a path inside `untagged`, `tag`, `flatten` and `transparent` types, in a cell or a lock, and
//! behind a hand-written impl. There, a path that is not UTF-8 fails the send.

use std::fmt;
use std::path::Path;

use serde::de::{Error, Unexpected, Visitor};

use crate::sys::path::{as_path, from_encoded_bytes, visited};

/// What serde says when it meets such a path by itself. If it rewords that, a test fails.
pub(super) const SERDES_REFUSAL: &str = "path contains invalid UTF-8 characters";

/// Ends each error about such a path.
pub(super) const USE_OS_STRING: &str = "a path that is not UTF-8 cannot cross inside serde's \
    `untagged`, `tag`, `flatten` or `transparent`, a cell, or a hand-written `Serialize` or \
    `Deserialize`; hold it there as an `OsString`";

/// The bytes of `value`, if it is a path that is not UTF-8.
#[inline]
pub(super) fn raw_bytes<T: ?Sized>(value: &T) -> Option<&[u8]> {
    as_path(value).filter(|path| path.to_str().is_none()).map(bytes_of)
}

pub(super) fn bytes_of(path: &Path) -> &[u8] {
    path.as_os_str().as_encoded_bytes()
}

/// Lets serde's own visitor for a path take any path.
pub(super) struct AnyPath<V>(pub V);

impl<'de, V: Visitor<'de>> Visitor<'de> for AnyPath<V> {
    type Value = V::Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.expecting(f)
    }

    fn visit_borrowed_str<E: Error>(self, text: &'de str) -> Result<V::Value, E> {
        self.0.visit_borrowed_str(text)
    }

    fn visit_borrowed_bytes<E: Error>(self, bytes: &'de [u8]) -> Result<V::Value, E> {
        let path = from_encoded_bytes(bytes).and_then(visited::<V>);
        path.ok_or_else(|| E::invalid_value(Unexpected::Bytes(bytes), &self))
    }
}
