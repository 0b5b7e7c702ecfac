//! The child's side of a call, which generated code drives.

mod callback;
mod context;
mod io;
mod parent;
mod table;

pub use callback::Callback;
pub use context::{Answered, Context};
pub use io::IoProxy;
pub(crate) use parent::forge_answer;
pub use parent::serve;
pub use table::{Held, Served, Table};

use super::CALL;
use crate::session::link::Link;
use crate::session::reply::{Ticket, unsent};
use crate::wire::frame::{LinkFrame, Purpose};
use crate::wire::{EncodeError, Encoder};

/// Makes the answer that holds a result. One that cannot be encoded is answered with the reason, so that
/// the child lives on.
#[inline]
pub(super) fn encode(
    link: &Link,
    write: impl FnOnce(&mut Encoder) -> Result<(), EncodeError>,
) -> LinkFrame {
    link.hold.encode_answer(Purpose::Answer, CALL, write).unwrap_or_else(|reason| unsent(&reason))
}

/// Sends the answer that ends a call.
#[inline]
pub(super) fn send(ticket: Ticket, answer: LinkFrame) -> crate::Result<()> {
    // The parent may end this process as soon as it has the answer.
    #[cfg(feature = "multi-process")]
    crate::process::launching::life::flush_own_output();
    ticket.answer(answer)
}

#[cfg(feature = "tokio")]
thread_local! {
    /// It lasts from one call to the next.
    static RUNTIME: tokio::runtime::Runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .expect("the policy of an `async fn` allows a runtime");
}

/// Runs the body of an `async fn`.
pub fn block_on<F: Future>(future: F) -> F::Output {
    #[cfg(feature = "tokio")]
    return RUNTIME.with(|runtime| runtime.block_on(future));
    // A stub, so that the missing feature makes one error and no more.
    #[cfg(not(feature = "tokio"))]
    super::block(future)
}
