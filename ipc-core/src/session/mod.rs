//! Session-typed links: the rules (`machine`), their I/O (`connection`), and the handles on top.

mod call;
mod clients;
mod connection;
mod endpoint;
mod error;
mod forward;
mod hello;
pub(crate) mod inbox;
mod job;
pub(crate) mod link;
#[cfg(linux_backend)]
mod listener;
mod loan;
mod machine;
mod outcome;
pub(crate) mod reply;
pub(crate) mod sending;
#[cfg(linux_backend)]
mod service;
pub(crate) mod serving;
#[cfg(feature = "tokio")]
pub(crate) mod serving_async;
pub(crate) mod set;
mod shapes;
pub(crate) mod spec;
mod stream;
pub(crate) mod stream_reply;
pub(crate) mod unconnected;
pub(crate) mod upload;
mod violation;

pub(crate) use call::Outstanding;
pub use call::Pending;
pub use clients::{Client, ClientId, Clients};
pub(crate) use connection::{Connection, LinkState};
pub use endpoint::{Endpoint, Limits, Receive, Start};
pub use error::{Error, Result, TryError, unless_timed_out};
pub use hello::Mismatch;
pub use inbox::{Inbox, Next};
#[cfg(linux_backend)]
pub use listener::{Credentials, Listener};
pub(crate) use machine::upload_of;
pub use reply::Reply;
pub use sending::ping;
#[cfg(linux_backend)]
pub use service::Service;
pub use set::{LinkSet, TimerId, Watchable};
pub use spec::{Protocol, Spec};
pub use stream::{Stream, StreamError, StreamIter};
pub use stream_reply::StreamReply;
pub use unconnected::{Transport, Unconnected, link, link_over};
pub use upload::{Upload, Uploaded};
pub(crate) use violation::Offence;
pub use violation::Violation;

use crate::wire::frame::Header;

/// Emits the `tracing` event for a message or an answer. It never shows a payload.
#[inline]
#[cfg_attr(not(feature = "tracing"), expect(unused_variables))]
fn trace(spec: &Spec, direction: &'static str, header: &Header) {
    #[cfg(feature = "tracing")]
    tracing::trace!(
        target: "ipc_core",
        protocol = spec.name(),
        name = spec.message(header.tag.get()).name,
        is_answer = header.purpose() == Some(crate::wire::frame::Purpose::Answer),
        bytes = header.length(),
        descriptors = header.descriptors,
        "{direction}"
    );
}

/// Emits the `tracing` event for a violation, a mismatch, a stall or an I/O error that ended a link.
#[cfg_attr(not(feature = "tracing"), expect(unused_variables))]
fn log_failure(spec: &Spec, error: &Error) {
    #[cfg(feature = "tracing")]
    tracing::warn!(target: "ipc_core", protocol = spec.name(), %error, "a link failed");
}

/// Emits the `tracing` event for an error in serving a call, which its handler may never see.
#[cfg_attr(not(feature = "tracing"), expect(unused_variables))]
fn log_loss(spec: &Spec, error: &Error) {
    #[cfg(feature = "tracing")]
    tracing::warn!(target: "ipc_core", protocol = spec.name(), %error, "could not serve a call");
}

/// Emits the `tracing` event for a client that a service has dropped.
#[cfg_attr(not(feature = "tracing"), expect(unused_variables))]
fn log_dismissal(spec: &Spec, error: &dyn std::error::Error) {
    #[cfg(feature = "tracing")]
    tracing::warn!(target: "ipc_core", protocol = spec.name(), %error, "dropped a client");
}
