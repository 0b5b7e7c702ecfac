//! Tells whether a generic value is a run of numbers, so that it can be copied at once.
//!
//! Serde passes such values without a `'static` bound, which rules out `Any`.

use std::any::TypeId;
use std::ptr;

/// A type that has no lifetime, which [`typeid`] would not see.
pub(crate) trait Primitive: 'static {}

macro_rules! primitives {
    ($($type:ty)*) => {$(impl Primitive for $type {})*};
}

primitives!(u8 u16 u32 u64 i8 i16 i32 i64 f32 f64);

/// The numbers, if `I` is `&Vec<N>` or `&[N]`.
#[inline]
pub(crate) fn as_slice<N: Primitive, I>(items: &I) -> Option<&[N]> {
    let (id, items) = (typeid::of::<I>(), ptr::from_ref(items));
    // SAFETY: `I` is that type but for its lifetime, which outlasts the borrow of `items`.
    unsafe {
        if id == TypeId::of::<&Vec<N>>() {
            Some(*items.cast::<&Vec<N>>())
        } else if id == TypeId::of::<&[N]>() {
            Some(*items.cast::<&[N]>())
        } else {
            None
        }
    }
}

/// The vector, if `T` is `Vec<N>`.
#[inline]
pub(crate) fn as_vector<N: Primitive, T>(value: &mut T) -> Option<&mut Vec<N>> {
    let is_vector = typeid::of::<T>() == TypeId::of::<Vec<N>>();
    // SAFETY: `T` is that type, which has no lifetime to get wrong.
    is_vector.then(|| unsafe { &mut *ptr::from_mut(value).cast() })
}
