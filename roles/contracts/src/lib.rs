//! The engine's protocols and the values in them. Every role depends on this, and on no other role.

#![forbid(unsafe_code)]

mod fetch;
mod protocols;
mod web_url;

pub use fetch::{Body, FetchError, NetSettings, Response};
use ipc_core::{Protocol, Spec};
pub use protocols::{Loading, Network, Rendering, loading, network, rendering};
pub use web_url::{NotWebUrl, WebUrl};

/// Every protocol of the engine.
pub const PROTOCOLS: &[&Spec] = &[Network::SPEC, Loading::SPEC, Rendering::SPEC];
