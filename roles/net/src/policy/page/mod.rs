//! What a page may ask for and may read, by the Fetch standard and Opaque Response Blocking.
//!
//! A [`Guard`] follows one load. Once the load has left the page's origin it stays tainted, even if
//! a redirect brings it home.

mod cors;
mod forbidden;
mod orb;
mod safelist;
mod sniff;
#[cfg(test)]
mod tests;

use contracts::{Credentials, Headers, LoadError, Mode, Origin, WebUrl, header_syntax as syntax};
use http::{HeaderMap, HeaderValue, Method};

use self::cors::Requester;
pub(crate) use self::forbidden::is_bad_port;
pub(crate) use self::orb::is_embeddable;
pub(crate) use self::sniff::SNIFF_LENGTH;

/// One load by one page, across its redirects.
#[derive(Debug)]
pub(crate) struct Guard {
    page: Origin,
    mode: Mode,
    credentials: Credentials,
    tainting: Tainting,
    /// Where the latest hop went.
    latest: Option<Origin>,
    /// Another origin has redirected the load to a different one, so its `Origin` is `null`.
    is_origin_tainted: bool,
}

/// The Fetch standard's response tainting.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Tainting {
    Basic,
    Cors,
    Opaque,
}

/// How to make one hop.
#[derive(Debug)]
pub(crate) struct Plan {
    /// The `Origin` header, if there is to be one.
    pub origin: Option<HeaderValue>,
    /// Whether to send and store cookies. A preflight never does.
    pub with_cookies: bool,
    /// All headers of the `OPTIONS` request, if one is needed.
    pub preflight: Option<Headers>,
}

/// How much of the last response the page may know.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Exposure {
    /// These headers: never `Set-Cookie`, and under CORS only safelisted and exposed ones.
    Readable(Headers),
    /// Only the body, and that only if it [`is_embeddable`].
    Opaque,
}

impl Guard {
    /// Drops from `headers` what a page may not set, and refuses a method that it may not use.
    pub(crate) fn new(
        page: Origin,
        mode: Mode,
        credentials: Credentials,
        method: &Method,
        headers: &mut Headers,
    ) -> Result<Self, LoadError> {
        let is_no_cors = mode == Mode::NoCors;
        if forbidden::is_method(method.as_str().as_bytes())
            || (is_no_cors && !safelist::has_method(method))
        {
            return Err(LoadError::Forbidden);
        }
        headers.retain(|name, value| !forbidden::is_request_header(name, value));
        if is_no_cors {
            safelist::retain_for_no_cors(headers);
        }
        let tainting = Tainting::Basic;
        Ok(Self { page, mode, credentials, tainting, latest: None, is_origin_tainted: false })
    }

    /// Decides on a hop, the first included.
    ///
    /// `headers` are the page's own: one that net adds, like `User-Agent`, would need a preflight.
    pub(crate) fn plan(
        &mut self,
        url: &WebUrl,
        method: &Method,
        headers: &Headers,
    ) -> Result<Plan, LoadError> {
        self.move_to(url.origin())?;
        if is_bad_port(url.port()) {
            // A page must not learn where a redirect leads, so this has to look like any other
            // failure.
            return Err(LoadError::Network);
        }
        let is_cors = self.tainting == Tainting::Cors;
        // Credentials in the URL are an error: Fetch says so for a redirect, and its `Request`
        // constructor for the first URL.
        if is_cors && (!url.username().is_empty() || url.password().is_some()) {
            return Err(LoadError::Cors);
        }
        Ok(Plan {
            origin: self.origin_header(url, method),
            with_cookies: match self.credentials {
                Credentials::Omit => false,
                Credentials::SameOrigin => self.tainting == Tainting::Basic,
                Credentials::Include => true,
            },
            preflight: if is_cors { self.requester().preflight(method, headers) } else { None },
        })
    }

    /// Judges the answer to [`Plan::preflight`]. `method` and `headers` are the real request's.
    pub(crate) fn check_preflight(
        &self,
        method: &Method,
        headers: &Headers,
        status: u16,
        answer: &HeaderMap,
    ) -> Result<(), LoadError> {
        let is_allowed = is_ok(status) && self.requester().may_send(method, headers, answer);
        if is_allowed { Ok(()) } else { Err(LoadError::Cors) }
    }

    /// Judges the answer to a hop, redirects included.
    pub(crate) fn check_response(&self, url: &WebUrl, answer: &HeaderMap) -> Result<(), LoadError> {
        match self.tainting {
            Tainting::Cors if !self.requester().may_read(answer) => Err(LoadError::Cors),
            Tainting::Opaque if !self.may_embed(&url.origin(), answer) => Err(LoadError::Blocked),
            Tainting::Basic | Tainting::Cors | Tainting::Opaque => Ok(()),
        }
    }

    /// Filters the last response's headers.
    pub(crate) fn expose(&self, mut answer: Headers) -> Exposure {
        match self.tainting {
            Tainting::Basic => {}
            Tainting::Cors => self.requester().retain_exposed(&mut answer),
            Tainting::Opaque => return Exposure::Opaque,
        }
        answer.retain(|name, _| !forbidden::is_response_header(name));
        Exposure::Readable(answer)
    }

    fn move_to(&mut self, next: Origin) -> Result<(), LoadError> {
        if next != self.page {
            self.tainting = match self.mode {
                Mode::SameOrigin => return Err(LoadError::Forbidden),
                Mode::Cors => Tainting::Cors,
                Mode::NoCors => Tainting::Opaque,
            };
        }
        if let Some(latest) = &self.latest {
            self.is_origin_tainted |= *latest != self.page && *latest != next;
        }
        self.latest = Some(next);
        Ok(())
    }

    fn origin_header(&self, url: &WebUrl, method: &Method) -> Option<HeaderValue> {
        if self.tainting != Tainting::Cors && matches!(*method, Method::GET | Method::HEAD) {
            return None;
        }
        // The default referrer policy does not name a secure page over plain HTTP.
        let is_downgrade =
            self.mode != Mode::Cors && self.page.is_https() && url.scheme() == "http";
        Some(if is_downgrade { NO_ORIGIN } else { self.requester().origin })
    }

    fn requester(&self) -> Requester {
        let origin = match HeaderValue::try_from(self.page.to_string()) {
            Ok(page) if !self.is_origin_tainted => page,
            _ => NO_ORIGIN,
        };
        Requester { origin, has_credentials: self.credentials == Credentials::Include }
    }

    /// The `Cross-Origin-Resource-Policy` check.
    fn may_embed(&self, server: &Origin, answer: &HeaderMap) -> bool {
        match syntax::combined(answer, "cross-origin-resource-policy").as_deref() {
            Some(b"same-origin") => self.page == *server,
            Some(b"same-site") => {
                self.page.site() == server.site() && (self.page.is_https() || !server.is_https())
            }
            _ => true,
        }
    }
}

/// The `Origin` header of a request whose origin is tainted or withheld.
pub(super) const NO_ORIGIN: HeaderValue = HeaderValue::from_static("null");

fn is_ok(status: u16) -> bool {
    (200..300).contains(&status)
}
