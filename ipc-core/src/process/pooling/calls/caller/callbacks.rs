//! Runs what a child asks of its caller, and sends the outcome.
//!
//! The child chooses which callback runs, when, how often and with what. It can name only those that its
//! own calls passed.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;

use parking_lot::Mutex;

use super::super::RESUME;
use super::super::call::unless_cancelled;
use super::super::callee::Callback;
use super::super::head::Key;
use super::conversation::Conversation;
use super::seat::Seat;
use crate::Error;
use crate::process::Failure;
use crate::wire::frame::{LinkFrame, Purpose};
use crate::wire::{DecodeError, EncodeError, Encoder};

/// A callback, or a result, that is still encoded.
#[derive(Debug)]
pub struct Asked {
    /// Which of the call's callbacks it is.
    pub place: u8,
    pub(super) frame: LinkFrame,
    /// Where in the frame its arguments are.
    pub(super) start: usize,
}

impl Asked {
    /// Takes the index of a host interface's method, which comes before its arguments.
    pub fn method(&mut self) -> Option<u16> {
        let index = self.frame.body.get(self.start..)?.first_chunk()?;
        self.start += index.len();
        Some(u16::from_le_bytes(*index))
    }
}

/// Answers the callbacks to something that an object keeps.
pub(super) type Kept = Arc<dyn Fn(&mut Conversation, Asked) -> Result<(), Failure> + Send + Sync>;

/// `dyn` of a `#[sandboxed]` trait.
#[diagnostic::on_unimplemented(
    message = "the sandbox cannot call back through `{Self}`",
    label = "not a host interface",
    note = "put `#[sandboxed]` on the trait, or name a concrete type to pass the value as data",
    note = "std's traits are known by their own names, so write `impl Read + Seek` with no alias or supertrait"
)]
pub trait Interface {
    /// Has the trait in the child.
    type Proxy;

    /// Makes that.
    fn proxy(callback: Callback) -> Self::Proxy;

    /// Runs a method in the caller.
    fn answer(&self, conversation: &mut Conversation, asked: Asked) -> Result<(), Failure>;
}

impl Conversation {
    /// Runs the caller's own code, whose time does not count.
    #[inline]
    pub fn run<T>(&mut self, callback: impl FnOnce() -> T) -> T {
        self.clock.stop();
        self.enter_callback(callback)
    }

    /// Like [`run`](Self::run), for a future. A cancellation drops it.
    pub async fn run_async<F: Future>(&mut self, callback: F) -> Result<F::Output, Failure> {
        self.clock.stop();
        let (call, mut callback) = (self.options.call.clone(), pin!(callback));
        let callback = poll_fn(|task| self.enter_callback(|| callback.as_mut().poll(task)));
        unless_cancelled(call.as_ref(), callback).await
    }

    #[inline]
    fn enter_callback<T>(&mut self, callback: impl FnOnce() -> T) -> T {
        let mut left = self.clock.left;
        let Seat::Object(visit) = self.seat() else { return callback() };
        let outcome = visit.in_callback(&mut left, callback);
        self.clock.left = left;
        outcome
    }

    /// Sends the outcome of a callback that has been [run](Self::run).
    #[inline]
    pub fn resume(
        &mut self,
        write: impl FnOnce(&mut Encoder) -> Result<(), EncodeError>,
    ) -> Result<(), Failure> {
        let hold = &self.seat().link().hold;
        let (message, mut out) = (hold.spec.message(RESUME), Encoder::new(hold.settings));
        let limit = message.max_size(hold.size_limit);
        let written =
            write(&mut out).and_then(|()| out.check_size(Purpose::Message, message.name, limit));
        written.map_err(Error::from)?;
        self.hand_over(out.into_frame(Purpose::Message, RESUME));
        Ok(())
    }

    /// The failure of a child that asks for a callback which it does not have, or not any more.
    #[cold]
    pub fn no_such_callback(&self) -> Failure {
        self.refuse(DecodeError::new("there is no such callback"))
    }

    /// Keeps a callback for the object, until that drops it.
    pub fn keep(
        &mut self,
        place: u8,
        answer: impl Fn(&mut Self, Asked) -> Result<(), Failure> + Send + Sync + 'static,
    ) {
        if let Seat::Object(visit) = self.seat() {
            visit.residence.state.lock().kept.insert((self.id, place), Arc::new(answer));
        }
    }

    /// Like [`keep`](Self::keep), for one that is `&mut` while it runs.
    pub fn keep_mut(
        &mut self,
        place: u8,
        answer: impl FnMut(&mut Self, Asked) -> Result<(), Failure> + Send + 'static,
    ) {
        let answer = Mutex::new(answer);
        self.keep(place, move |conversation, asked| match answer.try_lock() {
            Some(mut answer) => answer(conversation, asked),
            None => Err(conversation.refuse(DecodeError::new("that callback is already running"))),
        });
    }

    pub(super) fn call_kept(&mut self, key: Key, asked: Asked) -> Result<(), Failure> {
        let visit = self.seat_mut().visit();
        let kept = visit.and_then(|visit| visit.residence.state.lock().kept.get(&key).cloned());
        kept.ok_or_else(|| self.no_such_callback())?(self, asked)
    }

    pub(super) fn release(&mut self, key: Key, mut asked: Asked) -> Result<(), Failure> {
        self.arguments(&mut asked, |_| Ok(()))?;
        let visit = self.seat_mut().visit();
        let kept = visit.and_then(|visit| visit.residence.state.lock().kept.remove(&key));
        let kept = kept.ok_or_else(|| self.no_such_callback())?;
        self.run(|| drop(kept));
        self.resume(|_| Ok(()))
    }

    /// Forgets what a call that has not run was to give the object.
    #[cold]
    pub(super) fn forget_kept(&mut self) {
        let own = (self.id, 0)..=(self.id, u8::MAX);
        if let Some(visit) = self.seat_mut().visit() {
            let mut state = visit.residence.state.lock();
            let kept: Vec<_> = state.kept.extract_if(own, |_, _| true).collect();
            drop((state, kept));
        }
    }
}
