//! Sandboxed processes that talk over session-typed channels.
//!
//! A function or an object needs only [`#[sandboxed]`](macro@sandboxed):
//!
#![cfg_attr(feature = "multi-process", doc = "```")]
#![cfg_attr(not(feature = "multi-process"), doc = "```no_run")]
#![doc = include_str!("../examples/parser.rs")]
//! ```
//!
//! For more, declare a [`Protocol`](macro@Protocol), write a [`Role`] against one side of it, and
//! spawn the role. An illegal message does not compile, and is refused at run time if a compromised
//! peer sends it anyway.
//!
//! The [`guide`] has a tutorial, a glossary, and a table that leads from a job to the way in.
//!
//! | For | See |
//! |---|---|
//! | states, steps, calls, streams, uploads, events and notices | [`Protocol`](macro@Protocol) |
//! | payloads | [`Message`](trait@Message) |
//! | event loops and async | [`Endpoint`], [`LinkSet`] |
//! | a service with many clients | [`Service`], [`Clients`], [`Listener`] |
//! | files, sockets and shared memory | [`capability`] |
//! | what a role may do | [`sandbox`] |
//! | spawning, pools and supervision | [`process`] |
//! | playing a hostile peer | [`testing`] |
//!
//! | Feature | Adds |
//! |---|---|
//! | `multi-process` (default) | processes and the sandbox, on Linux, macOS and Windows; without it, only [`Spawner::unsandboxed`](process::Spawner::unsandboxed) runs a role |
//! | `bincode` (default) | message bodies in bincode; without it, they are in postcard |
//! | `postcard` | bodies in postcard, even if something else turns `bincode` on |
//! | `tokio` | awaitable endpoints, calls, pools and rings |
//! | `backtrace` (default) | the frames of a child's panic, crash or timeout, when `RUST_BACKTRACE` is set |
//! | `log` | children's `log` records, passed to this process's logger |
//! | `tracing` | the same for `tracing` events, and the library's own for spawns, exits, violations and messages |
//!
//! Besides std's types, the API names serde's traits, `syscalls::Sysno` (as [`sandbox::Syscall`]), and with
//! `tokio` its `AsyncRead` and `AsyncWrite` and the `Stream` trait of `futures`.

// The derives name this crate by its path, here as anywhere.
extern crate self as ipc_core;

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;
pub mod capability;
#[cfg(doc)]
pub mod guide;
pub mod process;
pub mod sandbox;
mod session;
mod sys;
pub mod testing;
mod transport;
pub mod wire;

/// Lets a struct or enum cross a link. Each field is a [`Message`](trait@Message), serde data, or
/// an error such as `anyhow::Error`.
///
/// ```
/// use ipc_core::Message;
/// use ipc_core::capability::ReadFile;
///
/// #[derive(Message)]
/// struct Job {
///     peer: std::net::IpAddr,
///     inputs: Vec<ReadFile>,
/// }
/// ```
///
/// If a field's type contains a capability, every other type in it must be a `Message` too: for
/// `Result<Tile, MyError>`, derive it on `MyError` or wrap that in [`Serde`]. If this crate goes by another name, add
/// `#[message(crate = name)]`.
///
/// The type's own `#[serde]` attributes have no effect on how it crosses. So one that withholds, changes
/// or checks a value, such as `skip`, `with` or `try_from`, is an error. If it is meant for other formats,
/// add `#[message(ignore_serde)]`.
pub use ipc_macros::Message;
#[doc = include_str!("protocol.md")]
pub use ipc_macros::Protocol;
#[doc = include_str!("sandboxed.md")]
pub use ipc_macros::sandboxed;
pub use process::{Function, Role, dispatch};
pub use session::{Client, ClientId, Clients, Receive, TimerId, ping};
#[cfg(linux_backend)]
pub use session::{Credentials, Listener, Service};
pub use session::{
    Endpoint, Limits, LinkSet, Mismatch, Pending, Protocol, Reply, Spec, Start, Transport,
    Unconnected, Violation, Watchable, link, link_over,
};
pub use session::{Error, Inbox, Next, Result, TryError};
pub use session::{Stream, StreamError, StreamIter, StreamReply, Upload, Uploaded};
pub use wire::Message;
pub use wire::causes::RemoteError;
pub use wire::serde_value::Serde;
pub use wire::text::Untrusted;
