//! A request from the broker, and what comes of it.

use std::fmt;
use std::net::IpAddr;
use std::time::Duration;

use ipc_core::capability::{ReadFile, ring};
use ipc_core::{Message, Untrusted};

use crate::{Headers, Method, WebUrl};

/// The largest body, in bytes, that travels inside a message. A ring costs more than copying this.
pub const INLINE_LIMIT: usize = 64 << 10;

/// A request that no page's policy restricts.
#[derive(Debug, Message)]
pub struct Request {
    /// Credentials in it become an `Authorization` header.
    pub url: WebUrl,
    /// The method.
    pub method: Method,
    /// The headers. Net sets `Content-Length` and `Transfer-Encoding` itself.
    pub headers: Headers,
    /// What to upload.
    pub body: Option<Body>,
    /// The time limit for the whole fetch, up to the last byte of the response.
    pub timeout: Duration,
}

/// The head of a response, and the means to read the rest. `B` is the kind of body.
#[derive(Debug, Message)]
pub struct Response<B> {
    /// After redirects.
    pub url: WebUrl,
    /// The method of the request that it answers, which a redirect may have changed.
    pub method: Method,
    /// The protocol that it came over.
    pub version: HttpVersion,
    /// The status code.
    pub status: u16,
    /// The headers that the receiver may see. They describe the body as it was before
    /// decompression.
    pub headers: Headers,
    /// The bytes, decompressed.
    pub body: B,
}

impl<B> Response<B> {
    /// The same head with another body.
    pub fn with_body<C>(self, body: C) -> Response<C> {
        let Self { url, method, version, status, headers, .. } = self;
        Response { url, method, version, status, headers, body }
    }
}

/// A version of HTTP. It displays as in a status line.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Message)]
#[non_exhaustive]
pub enum HttpVersion {
    /// HTTP/1.0.
    Http10,
    /// HTTP/1.1.
    Http11,
    /// HTTP/2.
    Http2,
}

impl fmt::Display for HttpVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Http10 => "HTTP/1.0",
            Self::Http11 => "HTTP/1.1",
            Self::Http2 => "HTTP/2",
        })
    }
}

/// The bytes of a request or a response.
#[derive(Debug, Message)]
pub enum Body {
    /// Up to [`INLINE_LIMIT`] of them.
    Inline(Vec<u8>),
    /// Any number, as they arrive. They pass through no process in between.
    Stream(ring::ReadEnd),
    /// A whole file that the broker opened. Unlike a stream, it can be sent again after a redirect.
    File(ReadFile),
}

/// The bytes that net got from a server, which are never a file.
#[derive(Debug, Message)]
pub enum NetBody {
    /// Up to [`INLINE_LIMIT`] of them.
    Inline(Vec<u8>),
    /// Any number, as they arrive.
    Stream(ring::ReadEnd),
}

impl From<NetBody> for Body {
    fn from(body: NetBody) -> Self {
        match body {
            NetBody::Inline(bytes) => Self::Inline(bytes),
            NetBody::Stream(end) => Self::Stream(end),
        }
    }
}

/// Why there is no response.
#[derive(Debug, Clone, PartialEq, Eq, Message, thiserror::Error)]
#[non_exhaustive]
pub enum FetchError {
    /// The host is, or resolves only to, an address that is not public.
    #[error("{}; to allow it, add it to `NetSettings::allow_private`", self.without_advice())]
    PrivateAddress(IpAddr),
    /// The host's name is not a public one, and so is not left to the proxy to resolve.
    #[error(
        "{}; to reach it through the proxy, add its address to `NetSettings::resolve` and \
         `NetSettings::allow_private`",
        self.without_advice()
    )]
    LocalName {
        /// The host's name.
        name: Untrusted,
        /// The port that was asked for.
        port: u16,
    },
    /// The host has no address, or none that takes a connection. No proxy was involved.
    #[error("{0}")]
    Unreachable(Untrusted),
    /// The proxy cannot be reached, or did not carry the request. The text names it.
    #[error("{0}")]
    Proxy(Untrusted),
    /// It took longer than this.
    #[error(
        "{}; to wait longer, raise `Request::timeout` or `PageOptions::timeout`",
        self.without_advice()
    )]
    TimedOut(Duration),
    /// The server's certificate is from no trusted issuer. The text says how TLS failed.
    #[error("{0}; to trust its issuer, add that to `NetSettings::extra_roots`")]
    UnknownIssuer(Untrusted),
    /// The server's certificate is marked as an authority's. The text says how TLS failed.
    #[error(
        "{0}; the server's own certificate is marked as an authority. Make it again with \
         `CA:FALSE` and a `subjectAltName`, and add that to `NetSettings::extra_roots`"
    )]
    AuthorityAsServer(Untrusted),
    /// Its zone was closed.
    #[error("the zone was closed")]
    ZoneClosed,
    /// Any other failure, with its description.
    #[error("{0}")]
    Failed(Untrusted),
}

impl FetchError {
    /// A failure with this description.
    pub fn failed(reason: impl ToString) -> Self {
        Self::Failed(reason.to_string().into())
    }

    /// The message without its advice, for a program that names its own options.
    pub fn without_advice(&self) -> String {
        match self {
            Self::PrivateAddress(address) => format!("{address} is a private address"),
            Self::LocalName { name, .. } => format!("{name} is a local name"),
            Self::TimedOut(timeout) => format!("timed out after {timeout:?}"),
            Self::UnknownIssuer(failure) | Self::AuthorityAsServer(failure) => failure.to_string(),
            _ => self.to_string(),
        }
    }
}
