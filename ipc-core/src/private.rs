//! What generated code calls. None of it is public API.

pub use crate::process::declaring::registry::Registration;
#[cfg(feature = "multi-process")]
pub use crate::process::launching::life::register;
pub use crate::process::pooling::calls::{
    Answered, Arrive, Arrived, Asked, Borrow, Callback, Context, Conversation, Foreign, Held,
    Interface, Io, IoProxy, Item, Makes, NoTraits, Object, Options, OptionsIn, Returned, Served,
    Table, Traits, block, block_on, iterator, marker, serve,
};
#[cfg(feature = "tokio")]
pub use crate::process::pooling::calls::{Stream, stream};
pub use crate::session::inbox::{inbox, next};
pub use crate::session::link::{Delivery, Link};
pub use crate::session::reply::reply;
#[cfg(feature = "tokio")]
pub use crate::session::sending::Awaited;
pub use crate::session::sending::{Sender, Sending};
pub use crate::session::serving::{unless_cancelled, until_closed};
#[cfg(feature = "tokio")]
pub use crate::session::serving_async::{
    answer_unless_cancelled, serve_concurrently, stream_unless_cancelled,
};
pub use crate::session::spec::{Declared, MessageKind, MessageSpec, spec};
pub use crate::session::stream_reply::stream_reply;
pub use crate::session::unconnected::Fresh;
pub use crate::session::unless_timed_out;
pub use crate::session::upload::uploaded;
#[cfg(feature = "multi-process")]
pub use crate::sys::constructor::{BeforeMain, Constructor, LaterConstructors};
pub use crate::wire::cells::{Argument, ByReference, ByValue, Unshared};
pub use crate::wire::changed::Changed;
pub use crate::wire::codec::{Codec, Via, notice_codec, unknown_variant};
pub use crate::wire::lent::{Borrowing, Lent};
pub use crate::wire::record::{Field, missing_field, unknown_variant_name};
pub use crate::wire::shape::Shape;
pub use crate::wire::side::Side;

/// The most bytes that `max_size` and `max_reply` may allow.
pub const MAX_BODY: usize = crate::wire::frame::MAX_BODY;

/// The receiving methods of an endpoint that a message can move to another state.
#[doc(hidden)]
#[macro_export]
macro_rules! __receive_by_value {
    ($vis:vis, $message:ty, $state:expr) => {
        /// Blocks until a message comes. The message holds the endpoint for the state after it.
        ///
        /// To keep the endpoint where it is, as in a loop, a struct or async code, use `inbox()`.
        ///
        /// # Errors
        /// If the link has ended, once all that arrived before has been received.
        $vis fn recv(self) -> $crate::Result<$message> {
            let delivery = self.0.recv(::core::option::Option::Some($state), ::core::option::Option::None, ::core::convert::identity)?;
            ::core::result::Result::Ok(Self::__sort(delivery, self.0))
        }

        /// Like [`recv`](Self::recv), but hands the endpoint back after `timeout`.
        $vis fn recv_timeout(
            self,
            timeout: ::core::time::Duration,
        ) -> $crate::Result<$message, $crate::TryError<Self>> {
            self.0.recv_into($state, ::core::option::Option::Some(timeout), Self::__sort, Self::__new)
        }

        /// Like [`recv`](Self::recv), but hands the endpoint back if no message is waiting.
        $vis fn try_recv(self) -> $crate::Result<$message, $crate::TryError<Self>> {
            self.recv_timeout(::core::time::Duration::ZERO)
        }
    };
}

/// The receiving methods of an endpoint that keeps its type. `$after` runs after each receive.
#[doc(hidden)]
#[macro_export]
macro_rules! __receive_in_place {
    ($vis:vis, $message:ty, $state:expr, $sort:expr, |$this:ident| $link:expr, $after:expr) => {
        /// Blocks until a message comes.
        ///
        /// # Errors
        /// If the link has ended, once all that arrived before has been received.
        $vis fn recv(&mut self) -> $crate::Result<$message> {
            let $this = self;
            let message = $link.recv($state, ::core::option::Option::None, $sort);
            $after;
            message
        }

        /// Like [`recv`](Self::recv), but fails as `TimedOut` after `timeout`.
        $vis fn recv_timeout(&mut self, timeout: ::core::time::Duration) -> $crate::Result<$message> {
            let $this = self;
            let message = $link.recv($state, ::core::option::Option::Some(timeout), $sort);
            $after;
            message
        }

        /// Like [`recv`](Self::recv), but gives `None` if no message is waiting.
        $vis fn try_recv(&mut self) -> $crate::Result<::core::option::Option<$message>> {
            $crate::__private::unless_timed_out(self.recv_timeout(::core::time::Duration::ZERO))
        }

        $crate::__if_tokio! {
            /// Waits for a message without blocking the thread. Dropping the future loses nothing.
            $vis async fn recv_async(&mut self) -> $crate::Result<$message> {
                let $this = self;
                let message = $link.recv_async($state, $sort).await;
                $after;
                message
            }
        }
    };
}

/// The methods of an endpoint whose call with outcomes has been sent.
#[doc(hidden)]
#[macro_export]
macro_rules! __wait_for_outcome {
    ($vis:vis, $outcome:ty, $state:expr) => {
        /// Blocks until the peer has chosen the outcome, which holds the endpoint for the state after it.
        ///
        /// Messages that came before it stay in the inbox, unless that state does not declare them.
        ///
        /// # Errors
        /// If the link ends first, or as `InboxFull` if the outcome is stuck behind such messages.
        $vis fn wait(self) -> $crate::Result<$outcome> {
            self.0.outcome($state, ::core::option::Option::None, Self::__sort_outcome, Self::__new).map_err(::core::convert::From::from)
        }

        /// Like [`wait`](Self::wait), but hands the endpoint back after `timeout`.
        $vis fn wait_timeout(
            self,
            timeout: ::core::time::Duration,
        ) -> $crate::Result<$outcome, $crate::TryError<Self>> {
            self.0.outcome($state, ::core::option::Option::Some(timeout), Self::__sort_outcome, Self::__new)
        }

        /// Like [`wait`](Self::wait), but hands the endpoint back if the outcome has not come.
        $vis fn try_wait(self) -> $crate::Result<$outcome, $crate::TryError<Self>> {
            self.wait_timeout(::core::time::Duration::ZERO)
        }
    };
}

/// The methods that lend an endpoint whose state can be left.
#[doc(hidden)]
#[macro_export]
macro_rules! __lend {
    ($vis:vis, $state:expr) => {
        /// Lends this endpoint to `exchange`, which takes it through any states, and returns it with a result.
        /// So a struct can keep it in a plain field. If `?` follows this call, give `exchange` a return type, as in
        /// `|idle| -> ipc_core::Result<_> { .. }`.
        ///
        /// # Errors
        /// That of `exchange`. If the session is then in this state, the endpoint is as good as before. If it is
        /// in another, the link ends, and later uses fail as `Abandoned` or with what ended it first.
        $vis fn lend<__T, __E>(
            &mut self,
            exchange: impl ::core::ops::FnOnce(Self) -> ::core::result::Result<(__T, Self), __E>,
        ) -> ::core::result::Result<__T, __E> {
            let (loan, link) = self.0.lend($state);
            let (value, endpoint) = exchange(Self::__new(link))?;
            ::core::mem::drop(loan);
            *self = endpoint;
            ::core::result::Result::Ok(value)
        }

        $crate::__if_tokio! {
            /// Like [`lend`](Self::lend), for async code. Dropping the future counts as an error of `exchange`.
            $vis async fn lend_async<__T, __E>(
                &mut self,
                exchange: impl ::core::ops::AsyncFnOnce(Self) -> ::core::result::Result<(__T, Self), __E>,
            ) -> ::core::result::Result<__T, __E> {
                let (loan, link) = self.0.lend($state);
                let (value, endpoint) = exchange(Self::__new(link)).await?;
                ::core::mem::drop(loan);
                *self = endpoint;
                ::core::result::Result::Ok(value)
            }
        }
    };
}

/// Keeps its contents if this crate, rather than the user's, has the feature.
#[cfg(feature = "tokio")]
#[doc(hidden)]
#[macro_export]
macro_rules! __if_tokio {
    ($($item:tt)*) => { $($item)* };
}

/// Keeps its contents if this crate, rather than the user's, has the feature.
#[cfg(not(feature = "tokio"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __if_tokio {
    ($($item:tt)*) => {};
}

/// Runs a function on a value when it is dropped, as when a future is cancelled.
#[derive(Debug)]
pub struct OnDrop<'a, T>(pub &'a mut T, pub fn(&mut T));

impl<T> Drop for OnDrop<'_, T> {
    fn drop(&mut self) {
        (self.1)(self.0);
    }
}
