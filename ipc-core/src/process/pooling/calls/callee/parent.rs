//! Takes turns with the parent: answers its calls, and passes callbacks on to it.
//!
//! The child may speak only while it holds the [`Ticket`] of the parent's latest message. Any of its
//! threads may take that for a callback, and puts the next one back. While a callback waits, the parent
//! may call again, and the thread that waits then serves that call.

use std::cell::RefCell;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::super::head::{Answer, Head, Id, Key, Refusal};
use super::super::{CALL, CALL_IN_ARENA, Callee, RESUME};
use super::context::{Answered, Context, Encoded};
use super::table::Table;
use crate::process::Outcome;
use crate::process::declaring::role::panic_message;
use crate::session::link::Link;
use crate::session::reply::{Ticket, unsent};
use crate::wire::arena::ArenaView;
use crate::wire::frame::{LinkFrame, Purpose};
use crate::wire::{DecodeError, Decoder, EncodeError, Encoder};
use crate::{Endpoint, Error};

/// Answers a call of an item's function, or of one of its constructors.
type Functions = fn(&Table<'static>, &mut Decoder<'_>, Context) -> Answered;

thread_local! {
    /// On the thread that serves, its parent.
    static SERVING: RefCell<Option<Arc<Parent>>> = const { RefCell::new(None) };
    /// The objects and iterators that borrow from no other.
    pub(super) static ROOT: Table<'static> = const { Table::new() };
}

#[derive(Debug)]
pub(super) struct Parent {
    callee: Callee,
    functions: Functions,
    turn: Mutex<Turn>,
    changed: Condvar,
    /// Where the parent puts what its readers give.
    pub window: Mutex<ArenaView>,
}

#[derive(Debug, Default)]
struct Turn {
    /// `None` while it is the parent's turn.
    ticket: Option<Ticket>,
    /// The innermost call, unless that is ending.
    running: Option<Id>,
    /// Kept callbacks that have been dropped, and that the parent has yet to hear of.
    released: Vec<Key>,
    /// The two sides can no longer take turns, for this reason.
    end: Option<String>,
}

/// Answers the calls of a `#[sandboxed]` item, which only its parent can make.
pub fn serve(callee: Callee, functions: Functions) -> Outcome {
    let (turn, changed, window) = Default::default();
    let parent = Arc::new(Parent { callee, functions, turn, changed, window });
    SERVING.set(Some(parent.clone()));
    let (_serving, mut arena) = (Serving(&parent), ArenaView::default());
    loop {
        let (ticket, answer) = parent.link().recv_borrowing(|input, ticket| match ticket.tag {
            CALL_IN_ARENA => input.in_arena(&mut arena, |input| parent.run(input, ticket)),
            CALL => {
                arena.rest();
                parent.run(input, ticket)
            }
            _ => Err(DecodeError::new("no callback waits for it")),
        })?;
        super::send(ticket, answer)?;
    }
}

/// Drops the objects when serving ends, however it does.
struct Serving<'a>(&'a Parent);

impl Drop for Serving<'_> {
    fn drop(&mut self) {
        self.0.stop("the caller has gone");
        ROOT.with(Table::clear);
        SERVING.take();
    }
}

impl Parent {
    #[inline]
    pub(super) fn link(&self) -> &Link {
        self.callee.__link()
    }

    /// Runs one call on the thread that serves. It gives the answer, and the ticket to send that with.
    #[inline]
    fn run(
        self: &Arc<Self>,
        input: &mut Decoder<'_>,
        ticket: Ticket,
    ) -> Result<(Ticket, LinkFrame), DecodeError> {
        input.is_from_parent = true;
        let head = Head::read(input)?;
        let outer = self.change(|turn| {
            turn.ticket = Some(ticket);
            turn.running.replace(head.id)
        });
        let context = Context::new(self.clone(), head);
        let Encoded(answer) = ROOT.with(|root| match context.has_arrived() {
            true => (self.functions)(root, input, context),
            false => root.answer(input, context),
        })?;
        Ok((self.end_call(outer).map_err(DecodeError::new)?, answer))
    }

    /// Waits for any callback that another thread is making, and then tells what has been released.
    #[inline]
    fn end_call(self: &Arc<Self>, outer: Option<Id>) -> crate::Result<Ticket> {
        let mut turn = self.turn.lock();
        turn.running = None;
        self.changed.wait_while(&mut turn, |turn| turn.ticket.is_none() && turn.end.is_none());
        let Some(mut ticket) = turn.ticket.take() else {
            // The function has caught the panic of a call that ran inside it, or has ignored an error.
            resume_unwind(Box::new(turn.end.clone().unwrap_or_default()));
        };
        while let Some(key) = turn.released.pop() {
            let release = self.encode(Answer::Release(key), |_| Ok(()))?;
            let exchange = || self.exchange(ticket, release, |_| Ok(()));
            ((), ticket) = MutexGuard::unlocked(&mut turn, exchange)?;
        }
        turn.running = outer;
        Ok(ticket)
    }

    #[inline]
    fn change<T>(&self, change: impl FnOnce(&mut Turn) -> T) -> T {
        let outcome = change(&mut self.turn.lock());
        self.changed.notify_all();
        outcome
    }

    /// Wakes the threads that wait to make a callback, since their call has ended.
    pub(super) fn notify(&self) {
        self.change(|_| ());
    }

    pub(super) fn release(&self, key: Key) {
        self.turn.lock().released.push(key);
    }

    fn stop(&self, reason: &str) {
        self.change(|turn| {
            turn.end.get_or_insert_with(|| reason.to_owned());
            turn.ticket.take()
        });
    }

    fn is_served_by_this_thread(self: &Arc<Self>) -> bool {
        let is_this = |parent: &Arc<Self>| Arc::ptr_eq(parent, self);
        SERVING.try_with(|it| it.borrow().as_ref().is_some_and(is_this)).unwrap_or(false)
    }

    #[inline]
    pub(super) fn encode(
        &self,
        head: Answer,
        write: impl FnOnce(&mut Encoder) -> Result<(), EncodeError>,
    ) -> Result<LinkFrame, EncodeError> {
        self.link().hold.encode_answer(Purpose::Answer, CALL, |out| {
            head.write(out);
            write(out)
        })
    }

    /// Like [`encode`](Self::encode), for the answer that ends a call. If that cannot be encoded, it says why.
    #[inline]
    pub(super) fn end_with(
        &self,
        head: Answer,
        write: impl FnOnce(&mut Encoder) -> Result<(), EncodeError>,
    ) -> LinkFrame {
        self.encode(head, write).unwrap_or_else(|reason| unsent(&reason))
    }

    /// Makes a callback. `is_wanted_in` says whether the caller has it at hand during a call, and
    /// `None` that it never will again.
    pub(super) fn ask<T>(
        self: &Arc<Self>,
        is_wanted_in: impl Fn(Option<Id>) -> Option<bool>,
        callback: LinkFrame,
        read: impl FnOnce(&mut Decoder<'_>) -> Result<T, DecodeError>,
    ) -> io::Result<T> {
        let mut turn = self.turn.lock();
        let ticket = loop {
            if let Some(reason) = &turn.end {
                return Err(io::Error::new(io::ErrorKind::BrokenPipe, reason.clone()));
            }
            match is_wanted_in(turn.running) {
                Some(true) if turn.ticket.is_some() => break turn.ticket.take(),
                Some(true) => {}
                // Only the thread that serves can change which call is running.
                Some(false) if !self.is_served_by_this_thread() => {}
                _ => break None,
            }
            self.changed.wait(&mut turn);
        };
        drop(turn);
        let ticket = ticket.ok_or_else(|| {
            io::Error::other(
                "a reader, writer or closure was used outside the call that it was passed to; for an object \
                 to keep one, bound it with `'static`",
            )
        })?;
        let (value, ticket) = self.exchange(ticket, callback, read).map_err(|error| {
            self.stop(&error.to_string());
            io::Error::new(io::ErrorKind::BrokenPipe, error)
        })?;
        self.change(|turn| turn.ticket = Some(ticket));
        Ok(value)
    }

    /// Sends a callback, and serves calls until its outcome comes.
    fn exchange<T>(
        self: &Arc<Self>,
        ticket: Ticket,
        callback: LinkFrame,
        read: impl FnOnce(&mut Decoder<'_>) -> Result<T, DecodeError>,
    ) -> Result<(T, Ticket), Error> {
        enum Received<T> {
            Outcome(T, Ticket),
            Call((Ticket, LinkFrame)),
        }

        let mut read = Some(read);
        ticket.answer(callback)?;
        loop {
            let received = self.link().recv_borrowing(|input, ticket| {
                let receive = || match read.take_if(|_| ticket.tag == RESUME) {
                    Some(read) => Ok(Received::Outcome(read(input)?, ticket)),
                    None => self.run_inside(input, ticket).map(Received::Call),
                };
                // The code that waits may catch a panic, but the two sides are then out of step.
                catch_unwind(AssertUnwindSafe(receive)).unwrap_or_else(|panic| {
                    self.stop(panic_message(&*panic));
                    resume_unwind(panic)
                })
            })?;
            match received {
                Received::Outcome(outcome, ticket) => return Ok((outcome, ticket)),
                Received::Call((ticket, answer)) => super::send(ticket, answer)?,
            }
        }
    }

    /// Runs a call that comes while a callback waits.
    #[cold]
    fn run_inside(
        self: &Arc<Self>,
        input: &mut Decoder<'_>,
        ticket: Ticket,
    ) -> Result<(Ticket, LinkFrame), DecodeError> {
        if self.is_served_by_this_thread() {
            return self.run(input, ticket);
        }
        Ok((ticket, self.refuse(input, Refusal::OtherThread)))
    }

    pub(super) fn refuse(&self, input: &mut Decoder<'_>, refusal: Refusal) -> LinkFrame {
        input.detach();
        self.end_with(Answer::Refused(refusal), |_| Ok(()))
    }
}

/// Sends `bytes` as the answer to the call that this thread is running, and gives the caller's next message.
pub(crate) fn forge_answer(bytes: &[u8]) -> io::Result<Vec<u8>> {
    let parent = SERVING.with_borrow(Option::clone);
    let parent = parent.ok_or_else(|| io::Error::other("this thread runs no sandboxed call"))?;
    let answer = LinkFrame::new(Purpose::Answer, CALL, bytes);
    parent.ask(|_| Some(true), answer, |input| Ok(input.detach().body.clone()))
}
