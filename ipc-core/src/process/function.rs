//! The protocol of one plain function, for a role that needs no declaration.

use std::any::TypeId;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;
use std::num::NonZeroUsize;
use std::time::Duration;

use super::role::Main;
use super::{Failure, Outcome, Pool, Role, Spawner};
use crate::__private::{Delivery, Fresh, Link, Side, reply};
use crate::wire::codec::Codec;
use crate::wire::{DecodeError, Encoding, Shape};
use crate::{Endpoint, Message, Pending, Start};

use self::declaration::Function as Call;

/// The types below are its endpoints under shorter names, and with the result's type.
mod declaration {
    #[derive(Debug, crate::Protocol)]
    #[protocol(Caller, Function)]
    pub enum Function<I> {
        /// The argument.
        #[call]
        Call(I),
    }
}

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
        self.0.sending().call(Call::Call(input), result_codec())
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

    /// Sets the bytes that the argument and the result may each take, in place of 16 MiB. It also
    /// bounds each capability's shared memory.
    ///
    /// The child needs the memory for its copies too; see [`Policy::max_memory`]. A link that was
    /// opened apart from the role, as for [`Spawner::spawn_on`](super::Spawner::spawn_on), keeps the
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
        let Delivery { message: Call::Call(input), ticket } = link.recv(None)?;
        reply(ticket, result_codec()).send(function(input))?;
    }
}

/// Puts a digest of its shape before each result. A link can be opened for any `O`, so the hello
/// cannot hold that.
fn result_codec<O: Message + 'static>() -> Codec<O> {
    Codec::MESSAGE.through(
        |result, out| {
            out.raw(&digest_of::<O>());
            result.encode(out)
        },
        |input| match input.raw(size_of::<Digest>())? == digest_of::<O>() {
            true => O::decode(input),
            false => Err(DecodeError::mismatch(
                "the function returns a different type in the peer's build",
            )),
        },
    )
}

type Digest = [u8; 4];

fn digest_of<O: Message + 'static>() -> Digest {
    thread_local! {
        static KNOWN: RefCell<BTreeMap<TypeId, Digest>> = const { RefCell::new(BTreeMap::new()) };
    }
    let work_out = || {
        let mut shape = Shape::new(Encoding::Compact);
        O::__shape(&mut shape);
        shape.exact.short().to_le_bytes()
    };
    let known = KNOWN
        .try_with(|known| *known.borrow_mut().entry(TypeId::of::<O>()).or_insert_with(work_out));
    known.unwrap_or_else(|_| work_out())
}

macro_rules! side {
    ($name:ident, $side:ident, $peer:ident) => {
        impl<I: 'static, O: 'static> Endpoint for $name<I, O> {
            fn __link(&self) -> &Link {
                &self.0
            }
        }

        impl<I: Message + 'static, O: 'static> Start for $name<I, O> {
            type Protocol = Call<I>;
            type Peer = $peer<I, O>;
            type __Function = fn(I) -> O;
            const __SIDE: Side = Side::$side;

            fn __open(fresh: Fresh) -> Self {
                Self(fresh.into_link(), PhantomData)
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
