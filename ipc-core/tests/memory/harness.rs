//! Takes capabilities apart and puts them together, to play a peer that holds the bare memfd.

use std::fmt::Debug;
use std::fs::File;
use std::os::unix::net::UnixStream;
use std::thread;
use std::time::Duration;

use ipc_core::capability::{SealedBytes, Tile, TileSize, ring, swapchain};
use ipc_core::sandbox::{Policy, Syscall};
use ipc_core::testing::Forgery;
use ipc_core::wire::{DecodeError, Decoder, EncodeError, Encoder};
use ipc_core::{Error, Message, Protocol, Result, Unconnected};
use nix::fcntl::{FcntlArg, SealFlag, fcntl};
use nix::sys::memfd::{MFdFlags, memfd_create};
pub(crate) use offer::server::InOpen as Arrived;
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

/// How long a wait may take before the test fails instead of hanging.
pub(crate) const GUARD: Duration = Duration::from_secs(30);

/// How long a wait lasts when the test expects it to time out.
pub(crate) const BRIEF: Duration = Duration::from_millis(20);

/// Bytes ahead of a ring's window. Like the offsets in `corruption`, it pins the shared layout.
pub(crate) const HEAD: usize = 4096;

/// Bytes in the smallest window of a ring.
pub(crate) const WINDOW: usize = 4096;

/// Bytes in one direction of a link's shared memory.
pub(crate) const LANE: usize = HEAD + (64 << 10);

pub(crate) const FIXED: SealFlag =
    SealFlag::F_SEAL_SHRINK.union(SealFlag::F_SEAL_GROW).union(SealFlag::F_SEAL_SEAL);

pub(crate) const IMMUTABLE: SealFlag = FIXED.union(SealFlag::F_SEAL_WRITE);

#[derive(Protocol)]
pub(crate) enum Chat {
    #[step]
    Say([u8; 64]),
    #[call(reply = u64)]
    Echo(u64),
    #[step]
    Attach(Vec<SealedBytes>),
}

/// A descriptor that nobody checks.
pub(crate) struct Bare(pub File);

impl Message for Bare {
    fn encode(self, out: &mut Encoder) -> Result<(), EncodeError> {
        out.descriptor(self.0)
    }

    fn decode(input: &mut Decoder<'_>) -> Result<Self, DecodeError> {
        Ok(Self(input.descriptor()?.into()))
    }
}

/// Each capability, and then the parts that it travels as.
#[derive(Protocol)]
pub(crate) enum Offer {
    #[step]
    Bytes(SealedBytes),
    #[step]
    Tile(Tile),
    #[step]
    ReadEnd(ring::ReadEnd),
    #[step]
    WriteEnd(ring::WriteEnd),
    #[step]
    ViewEnd(swapchain::ViewEnd),
    #[step]
    Link(Unconnected<chat::Server>),
    #[step]
    TileParts(TileSize, usize, bool, Bare),
    #[step]
    RingParts(usize, Bare, UnixStream),
    #[step]
    PoolParts(TileSize, usize, Bare, UnixStream, bool),
    #[step]
    LinkParts(UnixStream, bool, Bare),
}

/// What a receiver makes of `value`, when it is sent as the message of that name.
pub(crate) fn offer(name: &str, value: impl Message) -> Result<Arrived> {
    let (sender, mut receiver) = offer::pair().unwrap();
    let forgery = Forgery::<Offer>::named(name).value(value).unwrap();
    // A large value does not fit the socket, so it is sent while it is received.
    thread::scope(|scope| {
        scope.spawn(|| forgery.send(&sender).unwrap());
        receiver.recv_timeout(GUARD)
    })
}

/// Sends a value as one variant of [`Offer`], and gives something made of what arrives.
macro_rules! recast {
    ($value:expr => $name:ident($($field:pat),*) => $result:expr) => {
        match $crate::harness::offer(stringify!($name), $value).unwrap() {
            $crate::harness::Arrived::$name($($field),*) => $result,
            _ => unreachable!("another message arrived"),
        }
    };
}
pub(crate) use recast;

/// A link over shared memory, and the memory.
pub(crate) fn exposed_link() -> (chat::Client, chat::Server, File) {
    let (client, server) =
        ipc_core::link_over::<chat::Client>(ipc_core::Transport::SharedMemory).unwrap();
    let (socket, memory) =
        recast!(server => LinkParts(socket, _, Bare(memory)) => (socket, memory));
    let server = recast!((socket, true, copy(&memory)) => Link(server) => server);
    (client.open().unwrap(), server.open().unwrap(), memory)
}

pub(crate) fn copy(memory: &File) -> Bare {
    Bare(memory.try_clone().unwrap())
}

pub(crate) fn memfd(length: usize, seals: SealFlag) -> File {
    memfd_with(MFdFlags::empty(), length, seals).unwrap()
}

pub(crate) fn memfd_with(flags: MFdFlags, length: usize, seals: SealFlag) -> std::io::Result<File> {
    let flags = flags | MFdFlags::MFD_CLOEXEC | MFdFlags::MFD_ALLOW_SEALING;
    let memfd = File::from(memfd_create("specimen", flags)?);
    memfd.set_len(length as u64)?;
    fcntl(&memfd, FcntlArg::F_ADD_SEALS(seals))?;
    Ok(memfd)
}

pub(crate) fn size(width: u32, height: u32) -> TileSize {
    TileSize::new(width, height).unwrap()
}

pub(crate) fn noise(seed: u64, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

#[track_caller]
pub(crate) fn assert_violation<T>(outcome: Result<T>, reason: &str, case: impl Debug) {
    match outcome.err() {
        Some(Error::Violation(violation)) if violation.to_string().contains(reason) => {}
        other => panic!("{case:?}: expected a violation ({reason}), got {other:?}"),
    }
}

/// For a role that calls [`forbid`] or [`allow_only`].
pub(crate) fn may_add_a_filter() -> Policy {
    Policy::baseline().allow(Syscall::seccomp).allow(Syscall::prctl)
}

/// From now on, these system calls kill the process.
pub(crate) fn forbid(calls: &[Syscall]) {
    add_filter(calls, SeccompAction::KillProcess, SeccompAction::Allow);
}

/// From now on, all other system calls kill the process.
pub(crate) fn allow_only(calls: &[Syscall]) {
    add_filter(calls, SeccompAction::Allow, SeccompAction::KillProcess);
}

fn add_filter(calls: &[Syscall], listed: SeccompAction, others: SeccompAction) {
    let rules = calls.iter().map(|call| (call.id().into(), Vec::new())).collect();
    let architecture = std::env::consts::ARCH.try_into().unwrap();
    let filter = SeccompFilter::new(rules, others, listed, architecture).unwrap();
    // Freeing it could make a system call.
    seccompiler::apply_filter(BpfProgram::try_from(filter).unwrap().leak()).unwrap();
}
