//! Tells whether a generic value is a run of bytes, so that it can be copied at once.
//!
//! Serde passes such values without a `'static` bound, which rules out `Any`.

use std::any::TypeId;
use std::ptr;

/// The bytes, if `I` is `&Vec<u8>` or `&[u8]`.
#[inline]
pub(crate) fn as_bytes<I>(items: &I) -> Option<&[u8]> {
    let (id, items) = (typeid::of::<I>(), ptr::from_ref(items));
    // SAFETY: `I` is that type but for its lifetime, which outlasts the borrow of `items`.
    unsafe {
        if id == TypeId::of::<&Vec<u8>>() {
            Some(*items.cast::<&Vec<u8>>())
        } else if id == TypeId::of::<&[u8]>() {
            Some(*items.cast::<&[u8]>())
        } else {
            None
        }
    }
}

/// The vector, if `T` is `Vec<u8>`.
#[inline]
pub(crate) fn as_byte_vector<T>(value: &mut T) -> Option<&mut Vec<u8>> {
    let is_vector = typeid::of::<T>() == TypeId::of::<Vec<u8>>();
    // SAFETY: `T` is that type, which has no lifetime to get wrong.
    is_vector.then(|| unsafe { &mut *ptr::from_mut(value).cast() })
}
