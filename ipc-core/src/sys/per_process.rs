//! State that a `fork` without exec must not share.
//!
//! A fork has none of its parent's threads or children, but copies of their handles. It must
//! neither wait on those nor end what they stand for.

use std::fmt;
use std::mem::ManuallyDrop;
use std::sync::{Arc, Mutex, PoisonError};

use super::generation;

/// The process in which something was made.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Maker(u32);

impl Maker {
    #[inline]
    pub(crate) fn this_process() -> Self {
        Self(generation())
    }

    #[inline]
    pub(crate) fn is_this_process(self) -> bool {
        self == Self::this_process()
    }
}

/// A value that each process makes for itself. One that was inherited is never used or dropped.
///
/// Each generation has a lock of its own, since another thread may have held the last at the fork.
pub(crate) struct PerProcess<T>([Mutex<Option<Made<T>>>; GENERATIONS]);

/// Forks of forks after which a lock is used again. A daemon's workers are the third.
const GENERATIONS: usize = 8;

struct Made<T> {
    maker: Maker,
    /// `None` only while it is dropped.
    value: Option<Arc<T>>,
}

impl<T> Drop for Made<T> {
    fn drop(&mut self) {
        if !self.maker.is_this_process() {
            let _ = ManuallyDrop::new(self.value.take());
        }
    }
}

impl<T> PerProcess<T> {
    pub(crate) const fn new() -> Self {
        Self([const { Mutex::new(None) }; GENERATIONS])
    }

    pub(crate) fn get(&self, make: impl FnOnce() -> T) -> Arc<T> {
        let Ok(value) = self.try_get(|| Ok::<_, std::convert::Infallible>(make()));
        value
    }

    pub(crate) fn try_get<E>(&self, make: impl FnOnce() -> Result<T, E>) -> Result<Arc<T>, E> {
        let slot = &self.0[generation() as usize % GENERATIONS];
        let mut slot = slot.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(Made { maker, value: Some(value) }) = &*slot
            && maker.is_this_process()
        {
            return Ok(value.clone());
        }
        let value = Arc::new(make()?);
        *slot = Some(Made { maker: Maker::this_process(), value: Some(value.clone()) });
        Ok(value)
    }
}

impl<T> fmt::Debug for PerProcess<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PerProcess").finish_non_exhaustive()
    }
}
