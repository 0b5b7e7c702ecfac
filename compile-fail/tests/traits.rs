//! Pins the auto traits and sizes that users rely on, and that a private field could change.

use std::error::Error;
use std::fmt::Debug;
use std::io::{Read, Write};
use std::os::fd::OwnedFd;

use compile_fail::thumbnail::{Host, host, worker};
use ipc_core::capability::{
    BytesView, ReadFile, ReadWriteFile, SealedBytes, Tile, TileMut, TileSizeError, TileView,
    WriteFile, ring,
};
use ipc_core::process::SpawnError;
use ipc_core::wire::{DecodeError, EncodeError};
use ipc_core::{
    Listener, Message, Mismatch, Pending, Reply, Stream, StreamError, StreamReply, TryError,
    Unconnected, Untrusted, Violation,
};
use static_assertions::{assert_eq_size, assert_impl_all, assert_not_impl_any, const_assert};

/// Each type can go to another thread, and has one holder.
macro_rules! assert_unique {
    ($($type:ty),* $(,)?) => {$(
        assert_impl_all!($type: Send, Sync, Unpin, Debug);
        assert_not_impl_any!($type: Clone, Default, serde::Serialize, serde::de::DeserializeOwned);
    )*};
}

/// Each type fits in a `Box<dyn Error + Send + Sync>`.
macro_rules! assert_error {
    ($($type:ty),* $(,)?) => {$(
        assert_impl_all!($type: Error, Send, Sync, std::any::Any);
    )*};
}

assert_unique!(host::Idle, host::Working, host::End, host::Any, host::InWorking);
assert_unique!(worker::Idle, worker::Working, worker::WorkingReceiver, worker::InAny);
assert_unique!(Pending<Tile>, Reply<Tile>, Unconnected<Host>);
assert_unique!(ipc_core::Upload<Tile>, ipc_core::Next<host::Working, host::Idle>, ipc_core::LinkSet<u8>);
assert_unique!(Stream<Tile>, StreamReply<Tile>, Listener<Host>);
assert_unique!(ReadFile, WriteFile, ReadWriteFile, SealedBytes, BytesView, Tile, TileMut, TileView);
assert_unique!(ring::ReadEnd, ring::WriteEnd, ring::Reader, ring::Writer);

// A sender cannot move the state, so copies of it are harmless.
assert_impl_all!(host::IdleSender: Send, Sync, Clone);

// These hold no `T`, only the means to encode one.
assert_impl_all!(Pending<*const u8>: Send, Sync);
assert_impl_all!(Reply<*const u8>: Send, Sync);

assert_error!(ipc_core::Error, TryError<Host>, TryError<Pending<Tile>>, Violation, Mismatch);
assert_error!(EncodeError, DecodeError, SpawnError, TileSizeError, StreamError<Untrusted>);

// What is mapped or in use stays in its process.
assert_not_impl_any!(TileMut: Message);
assert_not_impl_any!(TileView: Message);
assert_not_impl_any!(BytesView: Message);
assert_not_impl_any!(ring::Reader: Message, Write);
assert_not_impl_any!(ring::Writer: Message, Read);
assert_not_impl_any!(Host: Message);
assert_not_impl_any!(Reply<u8>: Message);

// The state is in the type, and costs nothing at run time.
assert_eq_size!(host::Idle, host::Working, host::End, worker::Idle);
assert_eq_size!(ReadFile, Option<ReadFile>, OwnedFd);
assert_eq_size!(Reply<()>, Reply<[u8; 4096]>);
assert_eq_size!(Pending<()>, Pending<[u8; 4096]>);

// Handles and errors are moved on every step, so they stay a few words long.
const WORD: usize = size_of::<usize>();
const_assert!(size_of::<Host>() <= 3 * WORD);
const_assert!(size_of::<host::Any>() <= 4 * WORD);
const_assert!(size_of::<Pending<()>>() <= 5 * WORD);
const_assert!(size_of::<Reply<()>>() <= 5 * WORD);
const_assert!(size_of::<ipc_core::Error>() <= 5 * WORD);
