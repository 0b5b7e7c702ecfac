//! The child's side: the loop that answers calls with generated code.

use super::returned::ResultCodec;
use super::{CALL_IN_ARENA, Callee};
use crate::Endpoint;
use crate::process::Outcome;
use crate::session::link::Link;
use crate::session::reply::Ticket;
use crate::wire::arena::ArenaView;
use crate::wire::frame::LinkFrame;
use crate::wire::{DecodeError, Decoder, EncodeError, Encoder};

/// One call, whose arguments are still in the frame.
#[derive(Debug)]
pub struct Request<'r, 'frame> {
    /// Reads the arguments.
    pub input: &'r mut Decoder<'frame>,
    ticket: &'r Ticket,
}

/// A call whose arguments have all been read.
#[derive(Debug)]
pub struct Answer<'r>(&'r Ticket);

/// An answer that is ready to be sent.
#[derive(Debug)]
pub struct Encoded(LinkFrame);

impl<'r> Request<'r, '_> {
    /// Refuses a call with anything left over, before the function runs.
    #[inline]
    pub fn finish(self) -> Result<Answer<'r>, DecodeError> {
        self.input.check_used_up().map(|()| Answer(self.ticket))
    }
}

impl Answer<'_> {
    /// Encodes the result of a `#[sandboxed]` function.
    #[inline]
    pub fn encode<R, T, E>(self, codec: ResultCodec<R, T, E>, result: R) -> Encoded {
        self.write(|out| codec.encode(result, out))
    }

    /// A result that cannot be encoded is answered with the reason, so that the child lives on.
    #[inline]
    pub(super) fn write(
        self,
        write: impl FnOnce(&mut Encoder) -> Result<(), EncodeError>,
    ) -> Encoded {
        Encoded(self.0.encode(write).unwrap_or_else(|reason| self.0.unsent(&reason)))
    }
}

/// Answers the calls of a `#[sandboxed]` item, which only its parent can make.
pub fn serve(
    callee: Callee,
    answer: impl FnMut(Request<'_, '_>) -> Result<Encoded, DecodeError>,
) -> Outcome {
    answer_all(callee.__link(), Some(ArenaView::default()), answer)
}

/// Answers calls until the link closes. Only a caller that is trusted may use an arena.
pub(super) fn answer_all(
    link: &Link,
    mut arena: Option<ArenaView>,
    mut answer: impl FnMut(Request<'_, '_>) -> Result<Encoded, DecodeError>,
) -> Outcome {
    loop {
        let (Encoded(frame), ticket) =
            link.recv_borrowing(|input, ticket| match (ticket.tag == CALL_IN_ARENA, &mut arena) {
                (true, Some(arena)) => {
                    input.in_arena(arena, |input| answer(Request { input, ticket }))
                }
                (true, None) => Err(DecodeError::new("this caller may not lend memory")),
                (false, arena) => {
                    arena.iter_mut().for_each(ArenaView::rest);
                    answer(Request { input, ticket })
                }
            })?;
        // The parent may end this process as soon as it has the answer.
        #[cfg(feature = "multi-process")]
        crate::process::launching::life::flush_own_output();
        ticket.answer(frame)?;
    }
}

/// The object that a method is called on.
pub fn made<T>(object: Option<T>) -> Result<T, DecodeError> {
    object.ok_or_else(|| DecodeError::new("a method is called with no object"))
}

/// Runs the body of an `async fn`, on a runtime that lasts from one call to the next.
#[cfg(feature = "tokio")]
pub fn block_on<F: Future>(future: F) -> F::Output {
    use tokio::runtime::{Builder, Runtime};

    thread_local! {
        static RUNTIME: Runtime = Builder::new_current_thread()
            .enable_all()
            .build()
            .expect("the policy of an `async fn` allows a runtime");
    }
    RUNTIME.with(|runtime| runtime.block_on(future))
}

/// A stub, so that the missing feature makes one error and no more.
#[cfg(not(feature = "tokio"))]
pub fn block_on<F: Future>(_: F) -> F::Output {
    unreachable!()
}
