//! The one way to call code in a child, for `#[sandboxed]` functions, objects and [`Function`].
//!
//! The caller writes the arguments into the body of a call and the callee reads them out, so the
//! child can lend them straight from where they arrive.
//!
//! The two sides take turns, and the child only ever answers. To use a reader or a closure that has
//! stayed in the caller, it answers with a *callback*, and the caller's next call brings the outcome.
//! So a callback costs one round trip, and a child can say nothing while its caller is not listening.

pub(in crate::process) mod call;
mod callee;
mod caller;
pub(in crate::process) mod function;
mod head;
mod operation;
mod returned;

pub use super::blocking::block;
pub(crate) use callee::forge_answer;
pub use callee::{Answered, Callback, Context, Held, IoProxy, Served, Table, block_on, serve};
pub(super) use caller::Memory;
pub use caller::{Asked, Borrow, Conversation, Interface, Io, Item, Makes, Object, Options};
pub use caller::{OptionsIn, iterator};
use declaration::Function as Calls;
use function::Function;
pub use returned::{Arrive, Arrived, Foreign, NoTraits, Returned, Traits, marker};
#[cfg(feature = "tokio")]
pub use {caller::stream, futures_util::stream::Stream};

/// The size limit in bytes, for arguments, results and capabilities. It holds 100 MiB of data in its
/// least compact encoding, which doubles it.
const MAX_SIZE: usize = 256 << 20;

mod declaration {
    use super::MAX_SIZE;

    #[derive(Debug, crate::Protocol)]
    #[protocol(Caller, Function, described, version = "1", max_shared = MAX_SIZE)]
    pub enum Function {
        /// The arguments. For a `#[sandboxed]` item, a [`Head`](super::head::Head) comes first.
        #[call(max_size = MAX_SIZE, max_reply = MAX_SIZE)]
        Call,
        /// Where in the arena those are.
        #[call(max_size = MAX_SIZE, max_reply = MAX_SIZE)]
        CallInArena,
        /// The outcome of a callback.
        #[call(max_size = MAX_SIZE, max_reply = MAX_SIZE)]
        Resume,
    }
}

/// The indexes of those messages.
const CALL: u16 = 0;
const CALL_IN_ARENA: u16 = 1;
const RESUME: u16 = 2;

/// The endpoint of a `#[sandboxed]` item, whose types only generated code knows.
type Callee = Function<(), ()>;

/// Names the missing feature, for an `async fn`.
#[cfg(not(feature = "tokio"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __needs_tokio {
    () => {
        ::core::compile_error!("a sandboxed `async fn` needs the `tokio` feature of `ipc-core`")
    };
}

/// Names the missing feature, for an `async fn`.
#[cfg(feature = "tokio")]
#[doc(hidden)]
#[macro_export]
macro_rules! __needs_tokio {
    () => {};
}
