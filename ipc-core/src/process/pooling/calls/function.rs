//! The endpoints of a call, and a plain function as a role.

use std::fmt;
use std::marker::PhantomData;
use std::num::NonZeroUsize;
use std::time::Duration;

use super::{CALL, Calls, callee, caller};
use crate::__private::{Fresh, Link, Side};
use crate::process::declaring::role::Main;
use crate::process::{Failure, Outcome, Pool, Role, Spawner};
use crate::wire::{DecodeError, Shape};
use crate::{Endpoint, Message, Pending, Start};

/// The side of a link that answers an `I` with an `O`. It is the protocol of a [`Role::function`].
///
/// ```
/// use ipc_core::{Function, Role};
///
/// static REPEAT: Role<Function<(String, usize), String>> =
///     Role::function("repeat", |(text, count): (String, usize)| text.repeat(count));
/// ipc_core::register!(REPEAT);
///
/// let (_child, repeat) = REPEAT.spawn()?;
/// assert_eq!(repeat.call(("ab".into(), 2)).wait()?, "abab");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Function<I, O>(Link, PhantomData<fn(I) -> O>);

/// The side of a link that calls a [`Function`].
#[must_use = "dropping an endpoint closes its link"]
pub struct Caller<I, O>(Link, PhantomData<fn(I) -> O>);

impl<I: Message + 'static, O: Message + 'static> Caller<I, O> {
    /// Calls the function.
    pub fn call(&self, input: I) -> Pending<O> {
        let frame = caller::encode(&self.0, &mut None, |out| input.encode(out));
        Pending::new(self.0.call_encoded(frame), O::decode)
    }
}

impl<I: Message + 'static, O: Message + 'static> Role<Function<I, O>> {
    /// A role that answers each call with `function`, so that no protocol need be declared.
    ///
    /// Pass several arguments as a tuple. Wrap a serde type in [`Serde`](crate::Serde), or derive
    /// [`Message`](macro@crate::Message) for a type of your own. A program that was built with
    /// other types gets a [`Mismatch`](crate::Mismatch).
    pub const fn function(name: &'static str, function: fn(I) -> O) -> Self {
        Self::with_main(name, Main::Function(serve, function))
    }

    /// Sets the bytes that the argument and the result may each take, in place of 256 MiB. It also
    /// bounds each capability's shared memory.
    ///
    /// The child needs the memory for its copies too; see [`Policy::max_memory`]. A link that was
    /// opened apart from the role, as for [`Spawner::spawn_on`](crate::process::Spawner::spawn_on), keeps the
    /// default at that end.
    ///
    /// [`Policy::max_memory`]: crate::sandbox::Policy::max_memory
    ///
    /// # Panics
    /// If `bytes` is 4 GiB or more.
    #[must_use]
    pub const fn max_size(self, bytes: usize) -> Self {
        self.with_max_size(bytes)
    }

    /// Calls the function in a fresh sandboxed process, which is killed after `timeout`.
    ///
    /// To reuse processes, to await the answer or to choose the spawner, use a [`Pool`].
    ///
    /// # Errors
    /// If the process cannot be spawned, or ends or overruns before it answers.
    pub fn call(&self, input: I, timeout: Duration) -> Result<O, Failure> {
        let pool = Pool::new(&Spawner::default(), self, NonZeroUsize::MIN, timeout);
        pool.call(|function| function.call(input))
    }
}

fn serve<I: Message + 'static, O: Message + 'static>(
    Function(link, _): Function<I, O>,
    function: fn(I) -> O,
) -> Outcome {
    loop {
        let (input, ticket) = link.recv_borrowing(|input, ticket| match ticket.tag {
            CALL => Ok((I::decode(input)?, ticket)),
            // Its caller may be any process, so it borrows nothing from it.
            _ => Err(DecodeError::new("this caller may not lend memory or answer a callback")),
        })?;
        let result = function(input);
        callee::send(ticket, callee::encode(&link, |out| result.encode(out)))?;
    }
}

macro_rules! side {
    ($name:ident, $side:ident, $peer:ident) => {
        impl<I: 'static, O: 'static> Endpoint for $name<I, O> {
            fn __link(&self) -> &Link {
                &self.0
            }
        }

        impl<I: Message + 'static, O: Message + 'static> Start for $name<I, O> {
            type Protocol = Calls;
            type Peer = $peer<I, O>;
            type __Function = fn(I) -> O;
            const __SIDE: Side = Side::$side;

            fn __open(fresh: Fresh) -> Self {
                Self(fresh.into_link(), PhantomData)
            }

            fn __signature(shape: &mut Shape) {
                shape.exactly(I::__shape);
                shape.exactly(O::__shape);
            }
        }

        impl<I, O> fmt::Debug for $name<I, O> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(stringify!($name))
            }
        }

        crate::__as_descriptor!($name<I, O>);
    };
}

side!(Caller, First, Function);
side!(Function, Second, Caller);
