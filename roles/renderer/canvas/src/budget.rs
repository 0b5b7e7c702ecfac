//! The memory that a page's canvases share, and the limits that drawing can meet.

use std::cell::Cell;
use std::rc::Rc;

/// Why something was left out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Limit {
    /// The [`Budget`] is spent.
    #[error("canvases that need more memory than a page has for them")]
    Memory,
    /// The canvas has too many pixels.
    #[error("a canvas that is too large")]
    Size,
    /// One call would take too long.
    #[error("a drawing on a canvas that is too complex")]
    Work,
}

/// The bytes that are left. Its clones share them.
#[derive(Debug, Clone)]
pub struct Budget(Rc<Cell<usize>>);

impl Budget {
    /// A budget of this many bytes.
    pub fn new(bytes: usize) -> Self {
        Self(Rc::new(bytes.into()))
    }

    pub(crate) fn charge(&self, bytes: usize) -> Result<Charge, Limit> {
        let mut charge = self.nothing();
        charge.grow(bytes).map(|()| charge)
    }

    /// A charge of no bytes, which can grow.
    pub(crate) fn nothing(&self) -> Charge {
        Charge { budget: self.clone(), bytes: 0 }
    }
}

/// Bytes that go back to their budget when this is dropped.
#[derive(Debug)]
pub(crate) struct Charge {
    budget: Budget,
    bytes: usize,
}

impl Charge {
    pub(crate) fn grow(&mut self, bytes: usize) -> Result<(), Limit> {
        let left = &self.budget.0;
        left.set(left.get().checked_sub(bytes).ok_or(Limit::Memory)?);
        self.bytes += bytes;
        Ok(())
    }

    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    pub(crate) fn budget(&self) -> &Budget {
        &self.budget
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.budget.0.update(|left| left + self.bytes);
    }
}
