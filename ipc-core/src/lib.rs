//! Sandboxed processes that talk over session-typed channels.

// The derives name this crate by its path, here as anywhere.
extern crate self as ipc_core;

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;
pub mod capability;
mod error;
pub mod process;
pub mod sandbox;
mod session;
mod sys;
pub mod testing;
mod text;
mod transport;
pub mod wire;

pub use error::{Error, Result, WaitError};
pub use ipc_macros::{Message, Protocol};
pub use process::{Role, dispatch};
pub use session::{
    Endpoint, Event, Limits, LinkSet, Mismatch, Pending, Protocol, Reply, Spec, Start, Transport,
    Unconnected, Violation, link, link_over,
};
pub use text::Untrusted;
pub use wire::Message;
