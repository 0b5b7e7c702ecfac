//! Finds the paths among serde's generic values, and makes a path of hostile bytes.
//!
//! Serde passes values without a `'static` bound, which rules out `Any`. The tests on a type's name
//! are constants to the optimiser, so they cost other types nothing.

use std::any::{TypeId, type_name};
use std::borrow::Cow;
use std::ffi::OsStr;
use std::mem::{ManuallyDrop, transmute_copy};
use std::path::{Path, PathBuf};
use std::ptr;
use std::rc::Rc;
use std::sync::Arc;

use serde::de::Visitor;

/// The path, if `T` is one or is one of std's pointers to one.
#[inline]
pub(crate) fn as_path<T: ?Sized>(value: &T) -> Option<&Path> {
    let name = type_name::<T>();
    let name = name.strip_suffix(">").unwrap_or(name);
    if !name.ends_with("::Path") && !name.ends_with("::PathBuf") {
        return None;
    }
    // SAFETY: the pointer is to `value`, the ID is of its type, and the result borrows from it.
    unsafe { path_behind(ptr::from_ref(&value).cast(), typeid::of::<&T>()) }
}

/// It is not generic, so that its list of types is compiled once.
///
/// # Safety
/// `reference` points to a `&'a T`, and `id` is of that type but for its lifetimes.
unsafe fn path_behind<'a>(reference: *const (), id: TypeId) -> Option<&'a Path> {
    macro_rules! try_types {
        // A collection writes its elements through a `&`, and those may be references too.
        ($($type:ty),*) => { try_types!(@each $($type, &$type, &&$type),*) };
        (@each $($type:ty),*) => {$(
            if id == TypeId::of::<&$type>() {
                // SAFETY: the caller's promise. Each of these types is covariant in its lifetimes.
                let path: &Path = unsafe { *reference.cast::<&$type>() };
                return Some(path);
            }
        )*};
    }
    try_types!(Path, Box<Path>, Rc<Path>, Arc<Path>, Cow<'_, Path>);
    try_types!(PathBuf, Box<PathBuf>, Rc<PathBuf>, Arc<PathBuf>, Cow<'_, PathBuf>);
    None
}

/// Whether `V` is serde's own visitor for a `PathBuf` or a `&Path`. Any other may check its input,
/// and must not be passed over. If serde renames them, a test fails.
#[inline]
pub(crate) fn is_path_visitor<V>() -> bool {
    let name = type_name::<V>();
    let name = name.strip_prefix("serde_core::").or_else(|| name.strip_prefix("serde::"));
    matches!(name, Some("de::impls::PathBufVisitor" | "de::impls::PathVisitor"))
}

/// What serde's own visitor would give for `path`, if it took more than UTF-8.
pub(crate) fn visited<'de, V: Visitor<'de>>(path: &'de Path) -> Option<V::Value> {
    let id = is_path_visitor::<V>().then(typeid::of::<V::Value>)?;
    if id == TypeId::of::<PathBuf>() {
        // SAFETY: the value is of that type, which has no lifetime, and the original is not dropped.
        Some(unsafe { transmute_copy(&ManuallyDrop::new(path.to_owned())) })
    } else if id == TypeId::of::<&Path>() {
        // SAFETY: the value is of that type, and serde's visitor borrows it for `'de`.
        Some(unsafe { transmute_copy(&path) })
    } else {
        None
    }
}

/// Undoes `OsStr::as_encoded_bytes`. `None` if no path has these bytes.
pub(crate) fn from_encoded_bytes(bytes: &[u8]) -> Option<&Path> {
    os_str(bytes).map(Path::new)
}

#[cfg(unix)]
fn os_str(bytes: &[u8]) -> Option<&OsStr> {
    Some(std::os::unix::ffi::OsStrExt::from_bytes(bytes))
}

/// The bytes are UTF-8 with lone surrogates, and std relies on that for memory safety.
#[cfg(windows)]
fn os_str(bytes: &[u8]) -> Option<&OsStr> {
    use std::ffi::OsString;
    use std::os::windows::ffi::OsStringExt;

    let (mut wide, mut rest) = (Vec::new(), bytes);
    while let Some(chunk) = rest.utf8_chunks().next() {
        wide.extend(chunk.valid().encode_utf16());
        rest = match &rest[chunk.valid().len()..] {
            [] => break,
            [0xed, high, low, after @ ..] => {
                wide.push(0xd000 | u16::from(high & 0x3f) << 6 | u16::from(low & 0x3f));
                after
            }
            _ => return None,
        };
    }
    let is_valid = OsString::from_wide(&wide).as_encoded_bytes() == bytes;
    // SAFETY: std has just made these very bytes for a string of its own.
    is_valid.then(|| unsafe { OsStr::from_encoded_bytes_unchecked(bytes) })
}

#[cfg(not(any(unix, windows)))]
fn os_str(bytes: &[u8]) -> Option<&OsStr> {
    str::from_utf8(bytes).ok().map(OsStr::new)
}
