//! What generated code calls. None of it is public API.

pub use crate::process::declaring::registry::Registration;
#[cfg(feature = "multi-process")]
pub use crate::process::launching::life::register;
pub use crate::process::pooling::calls::{
    Answered, Arrive, Arrived, Asked, Borrow, Callback, Context, Conversation, Foreign, Held,
    Interface, Io, IoProxy, Item, Makes, NoTraits, Object, Options, OptionsIn, Parts, ResultCodec,
    Returned, Served, Table, Traits, block, block_on, iterator, marker, serve,
};
#[cfg(feature = "tokio")]
pub use crate::process::pooling::calls::{Stream, stream};
pub use crate::session::link::{Delivery, Link};
pub use crate::session::reply::{Ticket, reply};
#[cfg(feature = "tokio")]
pub use crate::session::sending::Sent;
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
    ($vis:vis, $message:ty) => {
        /// Blocks until a message comes. The message holds the endpoint for the state after it.
        ///
        /// In async code, await `readable()` first.
        ///
        /// # Errors
        /// If the link has ended, once all that arrived before has been received.
        $vis fn recv(self) -> $crate::Result<$message> {
            self.0.recv(::core::option::Option::None, ::core::convert::identity).map(|delivery| Self::__sort(delivery, self.0))
        }

        /// Like [`recv`](Self::recv), but hands the endpoint back after `timeout`.
        $vis fn recv_timeout(
            self,
            timeout: ::core::time::Duration,
        ) -> $crate::Result<$message, $crate::TryError<Self>> {
            self.0.recv_into(::core::option::Option::Some(timeout), Self::__sort, Self::__new)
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
    ($vis:vis, $message:ty, $sort:expr, |$this:ident| $link:expr, $after:expr) => {
        /// Blocks until a message comes.
        ///
        /// # Errors
        /// If the link has ended, once all that arrived before has been received.
        $vis fn recv(&mut self) -> $crate::Result<$message> {
            let $this = self;
            let message = $link.recv(::core::option::Option::None, |delivery| $sort(delivery, ()));
            $after;
            message
        }

        /// Like [`recv`](Self::recv), but fails as `TimedOut` after `timeout`.
        $vis fn recv_timeout(&mut self, timeout: ::core::time::Duration) -> $crate::Result<$message> {
            let $this = self;
            let message = $link.recv(::core::option::Option::Some(timeout), |delivery| $sort(delivery, ()));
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
                let message = $link.recv_async(|delivery| $sort(delivery, ())).await;
                $after;
                message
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
