//! What `#[sandboxed]` expands to: one protocol for every item, and a role for each.
//!
//! The protocol has one call. Generated code writes the arguments into its body and reads them out,
//! so the child can lend them straight from the frame.

mod callee;
mod item;
mod object;
mod returned;

pub use callee::{Answer, Encoded, Request, block_on, made, serve};
pub use item::Item;
pub use object::Object;
pub use returned::{Parts, ResultCodec, Returned, marker};

use super::Failure;
use crate::wire::{DecodeError, Decoder, EncodeError};
use crate::{Error, Protocol, Untrusted};

/// The one protocol. Its `version` changes with the layout of the bodies.
#[derive(Protocol)]
#[protocol(Caller, Callee, described, version = "1")]
pub enum Sandboxed {
    /// An object's method by its index, and then the arguments.
    #[call]
    Call,
}

/// A call's result, or why the child could not encode it.
type Answered<T> = Result<T, Untrusted>;

type ReadAnswer<T> = fn(&mut Decoder<'_>) -> Result<Answered<T>, DecodeError>;

fn unless_unsent<T>(answered: Answered<T>) -> Result<T, Failure> {
    answered.map_err(|reason| Error::Encode(EncodeError::new(reason)).into())
}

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
    use super::item::Write;
    use super::{Failure, Item, Object, ReadAnswer};

    impl Item {
        pub async fn call_async<T>(&self, _: impl Write, _: ReadAnswer<T>) -> Result<T, Failure> {
            unreachable!()
        }

        pub async fn start_async(&self) -> Result<Object, Failure> {
            unreachable!()
        }
    }

    impl Object {
        pub async fn call_async<T>(&self, _: impl Write, _: ReadAnswer<T>) -> Result<T, Failure> {
            unreachable!()
        }
    }
}
