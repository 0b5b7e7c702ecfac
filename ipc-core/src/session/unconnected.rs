//! Makes links, whose ends are capabilities until they are opened.

use std::fmt;
use std::io;
use std::marker::PhantomData;

use super::connection::Connection;
use super::link::Link;
use super::shapes::Shapes;
use super::spec::SizeLimit;
use super::{Protocol, Start};
use crate::sys::memory::Shared;
use crate::sys::{FromHandle, Socket, WRITES_ARRIVE_AT_ONCE};
use crate::transport::{Route, fast};
use crate::wire::codec::unknown_variant;
use crate::wire::{DecodeError, Decoder, EncodeError, Encoder, Message};

/// How a link's frames travel. Endpoints and checks are the same for each.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Transport {
    /// Over a Unix socket at first, and through shared memory once the link is busy.
    ///
    /// A link is busy once it carries 256 messages or 256 KiB within a second. It then gets 512 KiB of
    /// shared memory each way. It stays on the socket if either end's descriptor was taken with `as_fd`
    /// before then, or if the peer cannot map the memory.
    #[default]
    Auto,
    /// Over a Unix socket.
    Socket,
    /// Through shared memory, with the socket left for wake-ups and descriptors. A busy link makes
    /// no system calls, and a blocking wait spins for up to 100 microseconds while that pays.
    ///
    /// The link has 64 KiB of shared memory each way, and at most 64 descriptors can wait unread. A sender
    /// learns that its peer has gone only when it next waits.
    ///
    /// On macOS and Windows, a build with `multi-process` treats this as [`Socket`](Self::Socket).
    SharedMemory,
}

/// Makes a link, and returns the end for `E` and the end for its peer.
///
/// It starts on a socket, and moves to shared memory once it is busy.
///
/// # Errors
/// If the process is out of descriptors.
pub fn link<E: Start>() -> io::Result<(Unconnected<E>, Unconnected<E::Peer>)> {
    link_over::<E>(Transport::default())
}

/// Makes a link over the given transport.
///
/// # Errors
/// If the process is out of descriptors, or the shared memory cannot be made.
pub fn link_over<E: Start>(
    transport: Transport,
) -> io::Result<(Unconnected<E>, Unconnected<E::Peer>)> {
    let (one, other) = Socket::pair()?;
    let route = match transport {
        Transport::Auto => Route::Auto,
        Transport::SharedMemory if WRITES_ARRIVE_AT_ONCE => {
            Route::Memory(Shared::new(fast::MEMORY)?)
        }
        Transport::Socket | Transport::SharedMemory => Route::Socket,
    };
    Ok((
        Unconnected::new(End { socket: one, route: route.clone() }),
        Unconnected::new(End { socket: other, route }),
    ))
}

/// One end of a link that nobody has used yet. Send it to another process, or [open](Self::open) it.
///
/// This joins two children, so that their messages never pass through the parent's code:
///
/// ```
/// use ipc_core::process::{Exit, Outcome, Spawner};
/// use ipc_core::{Protocol, Role};
///
/// #[derive(Protocol)]
/// pub enum Pipeline {
///     #[step]
///     Word(String),
/// }
///
/// static PRODUCER: Role<pipeline::Client> = Role::new("producer", produce);
/// static CONSUMER: Role<pipeline::Server> = Role::new("consumer", consume);
/// ipc_core::register!(PRODUCER, CONSUMER);
///
/// fn produce(link: pipeline::Client) -> Outcome {
///     Ok(link.word("hello".into())?)
/// }
///
/// fn consume(mut link: pipeline::Server) -> Outcome {
///     let pipeline::server::InOpen::Word(word) = link.recv()?;
///     assert_eq!(word, "hello");
///     Ok(())
/// }
///
/// fn main() -> Outcome {
///     let (client, server) = ipc_core::link::<pipeline::Client>()?;
///     let _producer = Spawner::default().spawn_on(&PRODUCER, client)?;
///     let consumer = Spawner::default().spawn_on(&CONSUMER, server)?;
///     assert_eq!(consumer.wait(), Exit::Success);
///     Ok(())
/// }
/// ```
///
/// It is a [`Message`], so it can also be a field of any message.
#[must_use = "dropping one end closes the link"]
pub struct Unconnected<E> {
    pub(crate) end: End,
    endpoint: PhantomData<fn() -> E>,
}

impl<E: Start> Unconnected<E> {
    pub(crate) fn new(end: End) -> Self {
        Self { end, endpoint: PhantomData }
    }

    /// An end that stays on `socket`.
    #[cfg(feature = "multi-process")]
    pub(crate) fn on_socket(socket: impl Into<Socket>) -> Self {
        Self::new(End { socket: socket.into(), route: Route::Socket })
    }

    /// Starts the session, without waiting for the peer.
    ///
    /// Each side tells the other which protocol it speaks. If they differ, no message is
    /// delivered, and the link fails as [`Mismatch`](crate::Error::Mismatch).
    ///
    /// # Errors
    /// If the link's shared memory cannot be mapped. A mismatch shows later, when the link is used.
    pub fn open(self) -> crate::Result<E> {
        self.open_with(SizeLimit::default())
    }

    pub(crate) fn open_with(self, limit: SizeLimit) -> crate::Result<E> {
        let connection =
            Connection::new(E::Protocol::SPEC, E::__SIDE, Shapes::of::<E>(), limit, self.end)?;
        Ok(E::__open(Fresh(Link::open(connection))))
    }
}

impl<E: Start> Message for Unconnected<E> {
    fn encode(self, out: &mut Encoder) -> Result<(), EncodeError> {
        self.end.encode(out)
    }

    fn decode(input: &mut Decoder<'_>) -> Result<Self, DecodeError> {
        End::decode(input).map(Self::new)
    }
}

impl<E: Start> fmt::Debug for Unconnected<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let spec = &E::Protocol::SPEC.0;
        write!(f, "Unconnected({} of {})", spec.sides[E::__SIDE as usize], spec.name)
    }
}

/// An unconnected end, of no particular protocol.
#[derive(Debug)]
pub(crate) struct End {
    pub socket: Socket,
    pub route: Route,
}

#[cfg(linux_processes)]
impl End {
    /// For a second try at handing the end over, should the first be lost unopened.
    pub(crate) fn duplicate(&self) -> io::Result<Self> {
        Ok(Self { socket: self.socket.try_clone()?, route: self.route.clone() })
    }
}

impl Message for End {
    fn encode(self, out: &mut Encoder) -> Result<(), EncodeError> {
        out.descriptor(self.socket)?;
        match self.route {
            Route::Socket => 0u8.encode(out),
            Route::Memory(memory) => {
                1u8.encode(out).and_then(|()| out.shared_descriptor(memory.into_descriptor()))
            }
            Route::Auto => 2u8.encode(out),
        }
    }

    fn decode(input: &mut Decoder<'_>) -> Result<Self, DecodeError> {
        let socket = Socket::from_handle(input.descriptor()?)?;
        let route = match u8::decode(input)? {
            0 => Route::Socket,
            1 if WRITES_ARRIVE_AT_ONCE => {
                Route::Memory(Shared::verify(input.descriptor()?, fast::MEMORY)?)
            }
            2 => Route::Auto,
            other => return Err(unknown_variant(other)),
        };
        Ok(Self { socket, route })
    }
}

/// Proof that a link is in its start state. Only [`Unconnected::open`] makes one.
#[derive(Debug)]
pub struct Fresh(Link);

impl Fresh {
    /// For the generated endpoint to wrap.
    pub fn into_link(self) -> Link {
        self.0
    }
}
