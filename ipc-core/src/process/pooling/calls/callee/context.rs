//! What generated code has of the call that it answers.

use std::sync::Arc;

use super::super::head::{Answer, Head, Refusal};
use super::callback::{Callback, Loan};
use super::parent::Parent;
use crate::wire::frame::LinkFrame;
use crate::wire::{DecodeError, Decoder, EncodeError, Encoder};

/// An answer that is ready to be sent.
#[derive(Debug)]
pub struct Encoded(pub(super) LinkFrame);

/// The answer to a call, unless that is malformed.
pub type Answered = Result<Encoded, DecodeError>;

/// One call. The callbacks that it lends work until it is dropped.
#[derive(Debug)]
pub struct Context {
    pub(super) parent: Arc<Parent>,
    /// Its route is what is left to follow.
    pub(super) head: Head,
    loan: Option<Arc<Loan>>,
    lent: Vec<Callback>,
}

impl Context {
    #[inline]
    pub(super) fn new(parent: Arc<Parent>, head: Head) -> Self {
        Self { parent, head, loan: None, lent: Vec::new() }
    }

    #[inline]
    pub(super) fn has_arrived(&self) -> bool {
        self.head.route.is_empty()
    }

    /// A callback that the caller has at hand during this call alone.
    pub fn lent(&mut self, place: u8) -> Callback {
        let loan = self.loan.get_or_insert_with(|| Arc::new(Loan(self.parent.clone())));
        let callback =
            Callback::new(self.parent.clone(), (self.head.id, place), Some(Arc::downgrade(loan)));
        self.lent.push(callback.clone());
        callback
    }

    /// Makes an iterator of the stream that an `async fn` has returned. Its caller may drop it without a
    /// word, so that caller's readers are brought up to date with each item.
    #[cfg(feature = "tokio")]
    pub fn items_of<S: futures_util::Stream>(&self, stream: S) -> impl Iterator<Item = S::Item> {
        let mut stream = Box::pin(stream);
        let items =
            std::iter::from_fn(move || super::block_on(futures_util::StreamExt::next(&mut stream)));
        items.inspect(|_| self.lent.iter().for_each(Callback::tell_consumed))
    }

    /// A callback that the caller has for as long as the object keeps it.
    pub fn kept(&mut self, place: u8) -> Callback {
        Callback::new(self.parent.clone(), (self.head.id, place), None)
    }

    /// Encodes a result.
    #[inline]
    pub fn answer(&self, write: impl FnOnce(&mut Encoder) -> Result<(), EncodeError>) -> Encoded {
        Encoded(self.parent.end_with(Answer::Result, write))
    }

    /// Answers a method whose object is borrowed in a way that conflicts.
    pub fn in_use(&self, input: &mut Decoder<'_>) -> Answered {
        self.refuse(input, Refusal::InUse)
    }

    pub(super) fn refuse(&self, input: &mut Decoder<'_>, refusal: Refusal) -> Answered {
        Ok(Encoded(self.parent.refuse(input, refusal)))
    }
}
