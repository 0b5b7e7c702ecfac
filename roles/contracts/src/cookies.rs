//! What the vault needs to know about a request, and why it may refuse a cookie.

use ipc_core::{Message, Untrusted};

/// How a request's target relates to whoever caused it, for `SameSite`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Message)]
pub enum Relation {
    /// The initiator, if there is one, and every URL of the redirects are of the target's site.
    SameSite,
    /// A top-level request from another site, with a safe method.
    SafeNavigation,
    /// A top-level request from another site, with another method.
    UnsafeNavigation,
    /// A page's load from another site.
    CrossSite,
}

/// Who sets a cookie.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Message)]
pub enum CookieSource {
    /// A `Set-Cookie` header, or the embedder.
    Http(Relation),
    /// A page's script, which may neither set nor replace an HttpOnly cookie.
    Script,
}

/// Why a cookie was not set.
#[derive(Debug, Clone, PartialEq, Eq, Message, thiserror::Error)]
#[non_exhaustive]
pub enum CookieError {
    /// It breaks this rule. The text never quotes the cookie.
    #[error("the cookie was refused: {0}")]
    Refused(Untrusted),
    /// The vault could not store it, for this reason.
    #[error("the cookie could not be stored: {0}")]
    Storage(Untrusted),
}
