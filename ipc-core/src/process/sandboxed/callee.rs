//! The child's side: the loop that answers calls with generated code.

use super::returned::{ResultCodec, encode_reason};
use super::sandboxed::Callee;
use crate::Endpoint;
use crate::process::Outcome;
use crate::session::reply::Ticket;
use crate::wire::frame::LinkFrame;
use crate::wire::{DecodeError, Decoder, EncodeError};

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
pub struct Encoded(Result<LinkFrame, EncodeError>);

impl<'r> Request<'r, '_> {
    /// Refuses a call with anything left over, before the function runs.
    pub fn finish(self) -> Result<Answer<'r>, DecodeError> {
        self.input.check_used_up().map(|()| Answer(self.ticket))
    }
}

impl Answer<'_> {
    /// A result that cannot be encoded is answered with the reason, so that a sandboxed object
    /// survives the error.
    pub fn encode<R, T, E>(self, codec: ResultCodec<R, T, E>, result: R) -> Encoded {
        let answer = self.0.encode(|out| codec.encode(result, out));
        Encoded(answer.or_else(|reason| self.0.encode(|out| encode_reason(&reason, out))))
    }
}

/// Answers calls until the parent closes the link.
pub fn serve(
    callee: Callee,
    mut answer: impl FnMut(Request<'_, '_>) -> Result<Encoded, DecodeError>,
) -> Outcome {
    loop {
        let (Encoded(frame), ticket) =
            callee.__link().recv_borrowing(|input, ticket| answer(Request { input, ticket }))?;
        // The parent may end this process as soon as it has the answer.
        #[cfg(feature = "multi-process")]
        crate::process::platform::flush_own_output();
        ticket.answer(frame?)?;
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
