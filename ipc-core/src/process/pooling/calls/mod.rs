//! The one way to call code in a child, for `#[sandboxed]` functions, objects and [`Function`].
//!
//! The caller writes the arguments into the body of a call and the callee reads them out, so the
//! child can lend them straight from where they arrive.

mod callee;
mod caller;
pub(in crate::process) mod function;
mod item;
mod object;
mod returned;

pub use callee::{Answer, Encoded, Request, block_on, made, serve};
use declaration::Function as Calls;
use function::Function;
pub use item::Item;
pub use object::Object;
pub use returned::{Parts, ResultCodec, Returned, marker};

/// The size limit in bytes, for arguments, results and capabilities. It holds 100 MiB of data in its
/// least compact encoding, which doubles it.
const MAX_SIZE: usize = 256 << 20;

mod declaration {
    use super::MAX_SIZE;

    #[derive(Debug, crate::Protocol)]
    #[protocol(Caller, Function, described, version = "1", max_shared = MAX_SIZE)]
    pub enum Function {
        /// An object's method by its index, and then the arguments.
        #[call(max_size = MAX_SIZE, max_reply = MAX_SIZE)]
        Call,
        /// Where in the arena those are.
        #[call(max_size = MAX_SIZE, max_reply = MAX_SIZE)]
        CallInArena,
    }
}

/// The indexes of those messages.
const CALL: u16 = 0;
const CALL_IN_ARENA: u16 = 1;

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

/// Stands in for the `async` methods, so that the missing feature makes one error and no more.
#[cfg(not(feature = "tokio"))]
#[expect(missing_docs, reason = "never reached")]
mod without_tokio {
    use super::caller::Write;
    use super::{Item, Object};
    use crate::process::Failure;
    use crate::wire::codec::Decode;

    impl Item {
        pub async fn call_async<T>(&self, _: impl Write, _: Decode<T>) -> Result<T, Failure> {
            unreachable!()
        }

        pub async fn start_async(&self) -> Result<Object, Failure> {
            unreachable!()
        }
    }

    impl Object {
        pub async fn call_async<T>(&self, _: impl Write, _: Decode<T>) -> Result<T, Failure> {
            unreachable!()
        }
    }
}
