//! The objects and iterators that a child holds from one call to the next.
//!
//! One that borrows, from another object or from its call's arguments, lives in a *frame*: a future that
//! owns what is borrowed, and that is polled once for each call. What borrows from it in turn is in a
//! table inside that frame. So the compiler checks every borrow, and none outlives its owner.

use std::cell::{Cell, Ref, RefCell, RefMut};
use std::collections::BTreeMap;
use std::future::poll_fn;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{self, Poll, Waker};

use super::super::head::{Id, Order, Refusal};
use super::context::{Answered, Context, Encoded};
use super::parent::ROOT;
use crate::wire::frame::LinkFrame;
use crate::wire::{DecodeError, Decoder, EncodeError, Encoder};

/// A type with a `#[sandboxed]` block.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a sandboxed object",
    note = "put `#[sandboxed(returned)]` on its `impl` block"
)]
pub trait Served: Sized {
    /// Answers a call of one of its methods. `table` takes what borrows from it.
    fn answer<'a>(
        this: &Held<Self>,
        table: &Table<'a>,
        input: &mut Decoder<'_>,
        context: Context,
    ) -> Answered
    where
        Self: 'a;
}

/// An object, until a method takes it. Each way to reach it gives `None` where that would conflict.
#[derive(Debug)]
pub struct Held<T>(Rc<RefCell<Option<T>>>);

#[expect(missing_docs, reason = "one for each kind of `self`")]
impl<T> Held<T> {
    fn new(object: T) -> Self {
        Self(Rc::new(RefCell::new(Some(object))))
    }

    pub fn borrow(&self) -> Option<Ref<'_, T>> {
        Ref::filter_map(self.0.try_borrow().ok()?, Option::as_ref).ok()
    }

    pub fn borrow_mut(&self) -> Option<RefMut<'_, T>> {
        RefMut::filter_map(self.0.try_borrow_mut().ok()?, Option::as_mut).ok()
    }

    pub fn take(&self) -> Option<T> {
        self.0.try_borrow_mut().ok()?.take()
    }
}

impl<T> Clone for Held<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

type Entry<'a> = Rc<dyn Fn(&Table<'a>, &mut Decoder<'_>, Context) -> Answered + 'a>;

/// Objects and frames, by the call that made each.
pub struct Table<'a>(RefCell<BTreeMap<Id, Entry<'a>>>);

impl<'a> Table<'a> {
    pub(super) const fn new() -> Self {
        Self(RefCell::new(BTreeMap::new()))
    }

    /// Drops the latest first, as a scope does.
    pub(super) fn clear(&self) {
        self.0.take().into_values().rev().for_each(drop);
    }

    /// Follows the call's route one step.
    pub(super) fn answer(&self, input: &mut Decoder<'_>, mut context: Context) -> Answered {
        let id = context.head.route.remove(0);
        if context.has_arrived() && context.head.order == Order::Drop {
            let entry = self.0.borrow_mut().remove(&id);
            drop(entry);
            return Ok(context.answer(|_| Ok(())));
        }
        let entry = self.0.borrow().get(&id).cloned();
        match entry {
            Some(entry) => entry(self, input, context),
            None if context.head.order == Order::Drop => Ok(context.answer(|_| Ok(()))),
            None => Err(DecodeError::new("there is no such object")),
        }
    }

    /// Answers a call in a new frame, which `body` makes. It stays here until it returns or is dropped.
    pub fn answer_in_frame<F: Future<Output = Answered> + 'a>(
        &self,
        input: &mut Decoder<'_>,
        context: Context,
        body: impl FnOnce(Port) -> F,
    ) -> Answered {
        let (id, port) = (context.head.id, Port::default());
        let frame: RefCell<Pin<Box<F>>> = RefCell::new(Box::pin(body(port.clone())));
        let entry: Entry<'a> = Rc::new(move |table, input, context| {
            let Ok(mut frame) = frame.try_borrow_mut() else {
                return context.refuse(input, Refusal::Borrowing);
            };
            port.0.call.set(Some(Detached { arguments: input.detach(), context }));
            match frame.as_mut().poll(&mut task::Context::from_waker(Waker::noop())) {
                Poll::Pending => port.0.answer.take().expect("a frame waits only for a call"),
                Poll::Ready(answer) => {
                    table.0.borrow_mut().remove(&id);
                    answer
                }
            }
        });
        self.0.borrow_mut().insert(id, entry.clone());
        entry(self, input, context)
    }
}

impl Context {
    /// Holds an object that this call has made, and that borrows nothing.
    pub fn hold<T: Served + 'static>(&self, object: T) {
        let this = Held::new(object);
        let entry: Entry<'static> =
            Rc::new(move |table, input, context| T::answer(&this, table, input, context));
        ROOT.with(|root| root.0.borrow_mut().insert(self.head.id, entry));
    }
}

/// A call that owns its arguments.
#[derive(Debug)]
pub struct Detached {
    arguments: LinkFrame,
    context: Context,
}

impl Detached {
    /// Gives the parts that generated code works with.
    pub fn open(self, arguments: &mut Option<Arguments>) -> (Decoder<'_>, Context) {
        let Arguments(arguments) = arguments.insert(Arguments(self.arguments));
        let mut input = Decoder::new(arguments, self.context.parent.link().hold.settings);
        input.is_from_parent = true;
        (input, self.context)
    }
}

/// The bytes that a frame's arguments borrow from.
#[derive(Debug)]
pub struct Arguments(LinkFrame);

/// Through which a frame gets calls, and answers them.
#[derive(Clone, Default)]
pub struct Port(Rc<Mail>);

#[derive(Default)]
struct Mail {
    call: Cell<Option<Detached>>,
    answer: Cell<Option<Answered>>,
}

impl Port {
    /// Waits for a call.
    pub async fn receive(&self) -> Detached {
        poll_fn(|_| self.0.call.take().map_or(Poll::Pending, Poll::Ready)).await
    }

    /// Answers the frame's first call. If that made an iterator, it then answers with each item.
    pub async fn iterate<I: Iterator>(
        &self,
        first: Encoded,
        items: Option<I>,
        write: impl Fn(I::Item, &mut Encoder) -> Result<(), EncodeError>,
    ) -> Answered {
        let Some(mut items) = items else { return Ok(first) };
        self.0.answer.set(Some(Ok(first)));
        loop {
            let Detached { context, .. } = self.receive().await;
            let Some(item) = items.next() else {
                drop(items);
                return Ok(context.answer(|out| out.compact(&false)));
            };
            let answer = context.answer(|out| out.compact(&true).and_then(|()| write(item, out)));
            self.0.answer.set(Some(Ok(answer)));
        }
    }

    /// Answers the frame's first call. If that made an object, it then answers the calls to that.
    pub async fn hold<T: Served>(&self, first: Encoded, object: Option<T>) -> Answered {
        let Some(this) = object.map(Held::new) else { return Ok(first) };
        let (table, mut answer) = (Table::new(), Ok(first));
        loop {
            self.0.answer.set(Some(answer));
            let mut arguments = None;
            let (mut input, context) = self.receive().await.open(&mut arguments);
            answer = match context.has_arrived() {
                true => T::answer(&this, &table, &mut input, context),
                false => table.answer(&mut input, context),
            };
        }
    }
}
