//! Sets a forger against a receiver, and the tools for frames that `Forgery` cannot make.

use std::fmt::Display;
use std::io::{self, IoSlice, PipeReader, PipeWriter};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::net::UnixStream;
use std::thread;
use std::time::Duration;

use ipc_core::testing::Forgery;
use ipc_core::{Error, Protocol, Start, Transport, Unconnected, link_over};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::socket::{ControlMessage, MsgFlags, sendmsg};

use crate::allocator::{Usage, measure};

pub(crate) const TRANSPORTS: [Transport; 2] = [Transport::Socket, Transport::SharedMemory];

/// How long a wait may take before the test fails instead of hanging.
pub(crate) const GUARD: Duration = Duration::from_secs(30);

/// Bytes of heap that refusing a small frame may take. The lies here claim 16 MiB or more.
pub(crate) const SMALL_HEAP: usize = 1 << 20;

/// The largest body that a link carries, in bytes.
pub(crate) const MAX_BODY: u32 = (16 << 20) + 1024;

#[derive(Protocol)]
pub(crate) enum Sink {
    #[step]
    Ping,
    #[call(reply = ())]
    Ask,
    #[step]
    Bytes(Vec<u8>),
    #[step]
    Pipe(PipeWriter),
    #[step(max_size = 8)]
    Short(String),
    #[notice]
    Hint,
}

/// An endpoint that can take whatever comes.
pub(crate) trait Receiver: Start {
    /// Drops messages until the link fails.
    fn first_error(self) -> Error;
}

macro_rules! receiver {
    ($($endpoint:ty),*) => {$(
        impl $crate::harness::Receiver for $endpoint {
            fn first_error(mut self) -> ipc_core::Error {
                loop {
                    if let Err(error) = self.recv_timeout($crate::harness::GUARD) {
                        return error;
                    }
                }
            }
        }
    )*};
}
pub(crate) use receiver;

receiver!(sink::Client, sink::Server);

pub(crate) fn open<E: Start>(transport: Transport) -> (E, E::Peer) {
    let (one, other) = link_over::<E>(transport).unwrap();
    (one.open().unwrap(), other.open().unwrap())
}

/// How `E` ends, and what that cost it, when its peer does this and then stays connected.
pub(crate) fn outcome<E: Receiver>(
    transport: Transport,
    misbehave: impl FnOnce(&E::Peer) + Send,
) -> (Error, Usage) {
    let (receiver, peer) = open::<E>(transport);
    thread::scope(|scope| {
        scope.spawn(|| misbehave(&peer));
        measure(|| receiver.first_error())
    })
}

/// On each transport, `E` cheaply finds a violation that mentions `reason`.
#[track_caller]
pub(crate) fn assert_refused<E: Receiver>(reason: &str, forge: impl Fn() -> Forgery<E::Protocol>)
where
    Forgery<E::Protocol>: Send,
{
    for transport in TRANSPORTS {
        let forgery = forge();
        let (error, usage) = outcome::<E>(transport, |peer| forgery.send(peer).unwrap());
        assert_violation(&error, reason);
        assert!(usage.peak < SMALL_HEAP, "{usage:?} over {transport:?} for: {error}");
    }
}

#[track_caller]
pub(crate) fn assert_violation(error: &Error, reason: &str) {
    assert!(matches!(error, Error::Violation(_)), "expected a violation ({reason}), got {error:?}");
    assert_mentions(error, reason);
}

#[track_caller]
pub(crate) fn assert_mentions(text: impl Display, part: &str) {
    assert!(text.to_string().contains(part), "expected `{part}` in: {text}");
}

/// Hands out writers of one pipe, which hangs up only when no process has leaked any of them.
pub(crate) struct Witness(PipeReader, PipeWriter);

impl Witness {
    pub(crate) fn new() -> Self {
        let (reader, writer) = io::pipe().unwrap();
        Self(reader, writer)
    }

    pub(crate) fn writer(&self) -> PipeWriter {
        self.1.try_clone().unwrap()
    }

    pub(crate) fn attach<P: Protocol>(&self, count: usize, forgery: Forgery<P>) -> Forgery<P> {
        (0..count).fold(forgery, |forgery, _| forgery.descriptor(self.writer()))
    }

    /// Sends `bytes` and `count` writers on the socket itself, past the library.
    pub(crate) fn send_raw(&self, socket: impl AsFd, bytes: &[u8], count: usize) {
        let numbers = vec![self.1.as_raw_fd(); count];
        let (data, rights) = ([IoSlice::new(bytes)], [ControlMessage::ScmRights(&numbers)]);
        let sent =
            sendmsg::<()>(socket.as_fd().as_raw_fd(), &data, &rights, MsgFlags::MSG_NOSIGNAL, None);
        assert_eq!(sent, Ok(bytes.len()));
    }

    #[track_caller]
    pub(crate) fn assert_all_closed(self) {
        let Self(reader, writer) = self;
        drop(writer);
        let mut hang_up = [PollFd::new(reader.as_fd(), PollFlags::empty())];
        let ready = poll(&mut hang_up, PollTimeout::try_from(GUARD).unwrap());
        assert_eq!(ready, Ok(1), "a descriptor leaked");
    }
}

/// The number of the wire format.
const FORMAT: u16 = if cfg!(all(feature = "bincode", not(feature = "postcard"))) { 3 } else { 4 };

/// A frame's header, spelled out apart from the library so that it also pins the layout.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Header {
    pub kind: u8,
    pub descriptors: u8,
    pub index: u16,
    pub length: u32,
    pub count: u64,
    pub call: u64,
    pub tail: u32,
}

impl Header {
    pub(crate) const HELLO: Self =
        Self { kind: 0, descriptors: 0, index: FORMAT, length: 0, count: 0, call: 0, tail: 0 };
    pub(crate) const PING: Self = Self { kind: 1, index: 0, ..Self::HELLO };
    pub(crate) const ASK: Self = Self { index: 1, call: 1, ..Self::PING };
    pub(crate) const CANCEL: Self = Self { kind: 2, ..Self::ASK };
    pub(crate) const PROBE: Self = Self { kind: 9, ..Self::PING };
    pub(crate) const UNSENT: Self = Self { kind: 10, ..Self::ASK };

    pub(crate) fn bytes(self) -> Vec<u8> {
        [
            &[self.kind, self.descriptors][..],
            &self.index.to_le_bytes(),
            &self.length.to_le_bytes(),
            &self.count.to_le_bytes(),
            &self.call.to_le_bytes(),
            &self.tail.to_le_bytes(),
        ]
        .concat()
    }
}

/// Puts any bytes in the stream of either transport, behind a `Ping` that does not own up to them.
pub(crate) fn raw<P: Protocol>(bytes: &[u8]) -> Forgery<P> {
    Forgery::named("Ping").bytes(bytes).claim_length(0)
}

#[derive(Protocol)]
pub(crate) enum Handover {
    #[step]
    Link(Unconnected<sink::Server>),
}

/// A server whose peer is a bare socket, which has not even said hello.
pub(crate) fn bare_link() -> (UnixStream, sink::Server) {
    let (bare, end) = UnixStream::pair().unwrap();
    let (giver, mut taker) = handover::pair().unwrap();
    let has_memory = false;
    Forgery::<Handover>::named("Link").value((end, has_memory)).unwrap().send(&giver).unwrap();
    let handover::server::InOpen::Link(link) = taker.recv().unwrap();
    (bare, link.open().unwrap())
}
