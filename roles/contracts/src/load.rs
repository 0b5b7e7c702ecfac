//! A request from a renderer, and as much of the outcome as its origin may know.

use ipc_core::{Message, Untrusted};
use url::Url;

use crate::{Body, FetchError, Headers, Method, Response};

/// A page's request. It names no origin: the link that it is sent on stands for one.
#[derive(Debug, Message)]
pub struct Subrequest {
    /// What to load.
    pub url: Url,
    /// The method.
    pub method: Method,
    /// Those that a page may not set, such as `Cookie`, `Host` and `Origin`, are dropped.
    pub headers: Headers,
    /// What to upload.
    pub body: Option<Body>,
    /// What to do about another origin.
    pub mode: Mode,
    /// When to use cookies.
    pub credentials: Credentials,
}

impl Subrequest {
    /// The request for an image, stylesheet, script or font.
    pub fn embed(url: Url) -> Self {
        let (method, headers) = Default::default();
        Self {
            url,
            method,
            headers,
            body: None,
            mode: Mode::NoCors,
            credentials: Credentials::Include,
        }
    }
}

/// The Fetch standard's request mode.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Message)]
pub enum Mode {
    /// Another origin is an error.
    SameOrigin,
    /// Another origin's response is readable if it agrees, and otherwise an error.
    Cors,
    /// Another origin's response is opaque if it is clearly embeddable, and otherwise an error.
    NoCors,
}

/// The Fetch standard's credentials mode.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Message)]
pub enum Credentials {
    /// Never send or store cookies.
    Omit,
    /// Only while the request has stayed at the page's origin.
    SameOrigin,
    /// Always.
    Include,
}

/// What a page gets.
#[derive(Debug, Message)]
pub enum Loaded {
    /// From its own origin, or approved by CORS.
    Readable(Response<Body>),
    /// From another origin, to embed.
    Opaque(Opaque),
}

/// Bytes that a page may draw, apply or run, but that its scripts must not read.
#[derive(Debug, Message)]
pub struct Opaque {
    /// The `Content-Type`, or nothing.
    pub content_type: Untrusted,
    /// The bytes.
    pub body: Body,
}

/// Why a page gets nothing. It tells nothing about another origin or the local network.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Message, thiserror::Error)]
#[non_exhaustive]
pub enum LoadError {
    /// The page may not make this request at all.
    #[error("a page may not make this request")]
    Forbidden,
    /// The other origin did not agree.
    #[error("blocked by CORS")]
    Cors,
    /// The response is not clearly embeddable, or its origin forbids embedding it.
    #[error("blocked as an opaque response")]
    Blocked,
    /// The server answered with this status, and the page needed a success.
    #[error("the server answered {0}")]
    Status(u16),
    /// The page has used up its download budget.
    #[error("the page is over its download budget")]
    OverBudget,
    /// There is no response.
    #[error("the load failed")]
    Network,
}

/// The reason is dropped: it could name a private address, or where a redirect led.
impl From<FetchError> for LoadError {
    fn from(_: FetchError) -> Self {
        Self::Network
    }
}
