//! The protocol of one plain function, for a role that needs no declaration.
//!
//! It is written by hand because the derive takes no type parameters.

use std::fmt;
use std::marker::PhantomData;
use std::num::NonZeroUsize;
use std::time::Duration;

use super::role::Main;
use super::{Failure, Outcome, Pool, Role, Spawner};
use crate::__private::{Declared, Delivery, Fresh, Link, MessageKind, MessageSpec, Side};
use crate::__private::{reply, spec};
use crate::wire::codec::Codec;
use crate::wire::{DecodeError, Decoder, EncodeError, Encoder};
use crate::{Endpoint, Message, Pending, Protocol, Spec, Start};

/// The side of a link that answers an `I` with an `O`. See [`Role::function`].
pub struct Function<I, O>(Link, PhantomData<fn(I) -> O>);

/// The side of a link that calls a [`Function`].
#[must_use = "dropping an endpoint closes its link"]
pub struct Caller<I, O>(Link, PhantomData<fn(I) -> O>);

impl<I: Message + 'static, O: Message + 'static> Caller<I, O> {
    /// Calls the function.
    pub fn call(&self, input: I) -> Pending<O> {
        self.0.call(Call(input), Codec::MESSAGE)
    }
}

impl<I: Message + 'static, O: Message + 'static> Role<Function<I, O>> {
    /// A role that answers each call with `function`, so that no protocol need be declared.
    ///
    /// Pass several arguments as a tuple. Wrap a serde type in [`Serde`](crate::Serde), or derive
    /// [`Message`](macro@crate::Message) for a type of your own. The two types are
    /// not compared when the link opens, so programs that are built apart must agree on them.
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
    pub fn call(&self, input: I, timeout: Duration) -> Result<O, Failure> {
        let pool = Pool::new(&Spawner::default(), self, NonZeroUsize::MIN, timeout);
        pool.call(|function| function.call(input))
    }
}

fn serve<I: Message + 'static, O: Message>(
    Function(link, _): Function<I, O>,
    function: fn(I) -> O,
) -> Outcome {
    loop {
        let Delivery { message: Call(input), ticket } = link.recv(None)?;
        reply(ticket, Codec::MESSAGE).send(function(input))?;
    }
}

/// The protocol's one message.
#[derive(Debug)]
pub struct Call<I>(I);

impl<I: Message + 'static> Protocol for Call<I> {
    const SPEC: &'static Spec = &spec(Declared {
        name: "Function",
        sides: ["Caller", "Function"],
        states: &["Open"],
        start: 0,
        messages: &[MessageSpec {
            name: "Call",
            kind: MessageKind::Call,
            sender: Side::First,
            states: &[0],
            max_size: None,
            max_reply: None,
        }],
        // A constant cannot depend on a type's name, so `I` and `O` are not in it.
        fingerprint: u64::from_le_bytes(*b"Function"),
        version: None,
        is_described: false,
        max_calls: None,
        max_shared: None,
        diagram: "stateDiagram-v2\n    [*] --> Open\n",
    });

    fn __encode(self, out: &mut Encoder) -> Result<u16, EncodeError> {
        self.0.encode(out).map(|()| 0)
    }

    fn __decode(_tag: u16, input: &mut Decoder<'_>) -> Result<Self, DecodeError> {
        I::decode(input).map(Self)
    }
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
