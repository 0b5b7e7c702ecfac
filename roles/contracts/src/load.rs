//! A request from a renderer, and as much of the outcome as its origin may know.

use ipc_core::Message;
use url::Url;

use crate::{Body, ContentType, FetchError, Headers, Method, Response};

/// The most bytes in one body that a renderer takes, whatever the budget.
pub const MAX_BODY: usize = 128 << 20;

/// Documents that iframes may ask for in a page's life. A page can embed itself without end.
pub const MAX_IFRAMES: usize = 64;

/// A page's request. It names no origin: the link that it is sent on stands for one.
#[derive(Debug, Message)]
pub struct Subrequest {
    /// What to load.
    pub url: Url,
    /// The method.
    pub method: Method,
    /// The headers. Those that a page may not set, such as `Cookie`, `Host` and `Origin`, are
    /// dropped.
    pub headers: Headers,
    /// What to upload.
    pub body: Option<Body>,
    /// What to do about another origin.
    pub mode: Mode,
    /// When to use cookies.
    pub credentials: Credentials,
    /// What the response is for.
    pub destination: Destination,
    /// What to do about a redirect.
    pub redirects: Redirects,
    /// The digests that the body must match, as in an `integrity` attribute. Empty means no check.
    pub integrity: String,
}

impl Subrequest {
    /// The request for something that a page uses and need not read, such as an image.
    pub fn embed(url: Url) -> Self {
        Self {
            url,
            method: Method::default(),
            headers: Headers::default(),
            body: None,
            mode: Mode::NoCors,
            credentials: Credentials::Include,
            destination: Destination::Other,
            redirects: Redirects::Follow,
            integrity: String::new(),
        }
    }

    /// The request of a `<script>` or a `<link>`, whose attributes `attribute` gives by name.
    pub fn of_element(
        url: Url,
        destination: Destination,
        attribute: impl Fn(&str) -> Option<String>,
    ) -> Self {
        let (mode, credentials) = match attribute("crossorigin") {
            // The broker lets a local page embed its neighbours, and knows nothing of CORS.
            _ if url.scheme() == "file" => (Mode::NoCors, Credentials::Include),
            None => (Mode::NoCors, Credentials::Include),
            Some(value) if value.eq_ignore_ascii_case("use-credentials") => {
                (Mode::Cors, Credentials::Include)
            }
            Some(_) => (Mode::Cors, Credentials::SameOrigin),
        };
        let integrity = attribute("integrity").unwrap_or_default();
        Self { mode, credentials, destination, integrity, ..Self::embed(url) }
    }

    /// The request for a module script or a font. From another origin it needs CORS.
    pub fn anonymous(url: Url, destination: Destination) -> Self {
        Self::of_element(url, destination, |name| (name == "crossorigin").then(String::new))
    }
}

/// The Fetch standard's request destinations that have rules of their own.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Message)]
pub enum Destination {
    /// A classic script.
    Script,
    /// A stylesheet.
    Style,
    /// A module script.
    Module,
    /// Anything else.
    Other,
}

/// The Fetch standard's redirect mode.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Message)]
pub enum Redirects {
    /// Go where it leads.
    Follow,
    /// Fail.
    Error,
    /// Stop, with [`Loaded::Redirect`].
    Manual,
}

/// The Fetch standard's request mode.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Message)]
pub enum Mode {
    /// Another origin is an error.
    SameOrigin,
    /// Another origin's response is readable if CORS allows it, and otherwise an error.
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
    /// A redirect that was not followed. Where it leads stays a secret.
    Redirect,
}

/// Bytes that a page may draw, apply or run, but that its scripts must not read.
#[derive(Debug, Message)]
pub struct Opaque {
    /// What they are.
    pub content_type: ContentType,
    /// For a stylesheet, the base of its relative URLs: its final URL after redirects, without the
    /// query.
    pub base: Option<Url>,
    /// The bytes.
    pub body: Body,
}

/// Why a page's load failed. It reveals nothing about another origin or the local network.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Message, thiserror::Error)]
#[non_exhaustive]
pub enum LoadError {
    /// The page may not make this request at all.
    #[error("a page may not make this request")]
    Forbidden,
    /// The other origin's CORS headers do not allow it.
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
    /// The response's type, or its `nosniff` or `Content-Disposition`, rules this use out.
    #[error("its Content-Type or Content-Disposition does not allow this use")]
    WrongType,
    /// The body does not match the request's `integrity`, or is of another origin and without CORS.
    #[error("it fails its integrity check")]
    Integrity,
    /// The body is more than a renderer takes, whatever the budget.
    #[error("it is over the limit of {} MiB for one body", MAX_BODY >> 20)]
    TooLarge,
    /// The page's iframes have asked for as many documents as they may.
    #[error("the page is over its limit of {MAX_IFRAMES} documents in iframes")]
    TooManyIframes,
    /// The iframe lies so deep in the page that its document would pass the limit on depth.
    #[error("the iframe is nested too deeply")]
    TooDeep,
}

/// The reason is dropped: it could name a private address, or where a redirect led.
impl From<FetchError> for LoadError {
    fn from(_: FetchError) -> Self {
        Self::Network
    }
}
