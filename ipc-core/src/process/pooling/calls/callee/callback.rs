//! Stands in the child for a closure, a host interface, a reader or a writer that is in the caller.

use std::io;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Weak};

use super::super::head::{Answer, Key};
use super::parent::Parent;
use crate::wire::{DecodeError, Decoder, EncodeError, Encoder};

/// Any thread may call it. One that a call only lent fails outside that call, so it never reaches the
/// arguments of another.
#[derive(Debug, Clone)]
pub struct Callback(pub(super) Arc<Shared>);

#[derive(Debug)]
pub(super) struct Shared {
    pub parent: Arc<Parent>,
    key: Key,
    /// `None` if it is kept.
    loan: Option<Weak<Loan>>,
    /// For a `BufRead`: bytes that have been consumed, and that the caller has yet to hear of.
    pub consumed: AtomicUsize,
}

/// Lasts as long as a call's lent callbacks do.
#[derive(Debug)]
pub(super) struct Loan(pub Arc<Parent>);

impl Drop for Loan {
    fn drop(&mut self) {
        self.0.notify();
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        if self.loan.is_none() {
            self.parent.release(self.key);
        }
    }
}

// A panic that leaves the two sides out of step makes every later callback fail.
impl std::panic::UnwindSafe for Callback {}
impl std::panic::RefUnwindSafe for Callback {}

impl Callback {
    pub(super) fn new(parent: Arc<Parent>, key: Key, loan: Option<Weak<Loan>>) -> Self {
        Self(Arc::new(Shared { parent, key, loan, consumed: AtomicUsize::new(0) }))
    }

    /// Calls a closure or a method, which has no way to return an error of ours.
    #[inline]
    #[track_caller]
    pub fn call<T>(
        &self,
        write: impl FnOnce(&mut Encoder) -> Result<(), EncodeError>,
        read: impl FnOnce(&mut Decoder<'_>) -> Result<T, DecodeError>,
    ) -> T {
        let write = |out: &mut Encoder| {
            out.take_arguments(None);
            write(out)
        };
        match self.try_call(write, read) {
            Ok(value) => value,
            Err(error) => panic!("cannot call back: {error}"),
        }
    }

    #[inline]
    pub(super) fn try_call<T>(
        &self,
        write: impl FnOnce(&mut Encoder) -> Result<(), EncodeError>,
        read: impl FnOnce(&mut Decoder<'_>) -> Result<T, DecodeError>,
    ) -> io::Result<T> {
        let Shared { parent, key: key @ (id, place), loan, .. } = &*self.0;
        let head = if loan.is_some() { Answer::Lent(*place) } else { Answer::Kept(*key) };
        let is_wanted_in = |running: Option<_>| match loan {
            Some(loan) => (loan.strong_count() > 0).then_some(running == Some(*id)),
            None => Some(running.is_some()),
        };
        parent.ask(is_wanted_in, parent.encode(head, write).map_err(io::Error::other)?, read)
    }
}
