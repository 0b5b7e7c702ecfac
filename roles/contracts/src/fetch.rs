//! What a fetch gives.

use std::net::IpAddr;

use ipc_core::capability::{ReadFile, ring};
use ipc_core::{Message, Untrusted};
use ipnet::IpNet;
use serde::{Deserialize, Serialize};

use crate::WebUrl;

/// How net behaves, for its whole life.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct NetSettings {
    /// The private addresses that may be reached all the same.
    pub allow_private: Vec<IpNet>,
}

/// The head of a response, and the means to read the rest.
#[derive(Debug, Message)]
pub struct Response {
    /// After redirects.
    pub url: WebUrl,
    /// The HTTP status.
    pub status: u16,
    /// The `Content-Type`, or nothing.
    pub content_type: Untrusted,
    /// The bytes.
    pub body: Body,
}

/// Bytes that go to their reader without passing through the broker.
#[derive(Debug, Message)]
pub enum Body {
    /// From net, as they arrive.
    Stream(ring::ReadEnd),
    /// A local file that the broker opened.
    File(ReadFile),
}

/// Why there is no response.
#[derive(Debug, Clone, PartialEq, Eq, Message, thiserror::Error)]
#[non_exhaustive]
pub enum FetchError {
    /// The host is, or resolves only to, an address that is not public.
    #[error("{0} is a private address; to allow it, pass --allow-private {0}")]
    PrivateAddress(IpAddr),
    /// The page may not load that.
    #[error("the page may load only from its own origin or directory")]
    Forbidden,
    /// Anything else, in words.
    #[error("{0}")]
    Failed(Untrusted),
}

impl FetchError {
    /// A failure with this description.
    pub fn failed(reason: impl ToString) -> Self {
        Self::Failed(reason.to_string().into())
    }
}
