//! A request as it changes from one redirect to the next, by the Fetch standard's rules.

use base64::prelude::{BASE64_STANDARD, Engine};
use contracts::{AddedHeaders, FetchError, Headers, Origin, Relation, WebUrl};
use http::header::{self, HeaderName};
use http::{HeaderMap, HeaderValue, Method};
use percent_encoding::percent_decode_str;
use url::Url;

use super::page::NO_ORIGIN;

/// As in the Fetch standard.
const MAX_REDIRECTS: usize = 20;

/// Headers that are dropped when a redirect leads to another origin.
const BOUND_TO_ORIGIN: [HeaderName; 4] =
    [header::AUTHORIZATION, header::PROXY_AUTHORIZATION, header::COOKIE, header::HOST];

const ABOUT_THE_BODY: [HeaderName; 4] = [
    header::CONTENT_ENCODING,
    header::CONTENT_LANGUAGE,
    header::CONTENT_LOCATION,
    header::CONTENT_TYPE,
];

/// Which kind of request a chain is, and the page behind it.
#[derive(Debug)]
pub(crate) enum Cause {
    /// The embedder's own fetch or navigation.
    Embedder,
    /// A page's link, form or script asks for the next document.
    Navigation(Origin),
    /// A page loads something for itself.
    Load(Origin),
}

#[derive(Debug)]
pub(crate) struct Chain {
    pub url: WebUrl,
    pub method: Method,
    /// The caller's headers. Cookies from the vault are chosen for each hop, and never kept here.
    pub headers: Headers,
    /// `false` once a redirect has turned the request into a GET.
    pub keeps_body: bool,
    /// If `false`, a redirect is returned as the response.
    pub follows_redirects: bool,
    /// The private ones are dropped once the request leaves its first origin.
    embedders: AddedHeaders,
    cause: Cause,
    earlier: Vec<Origin>,
}

impl Chain {
    pub(crate) fn new(url: WebUrl, method: Method, mut headers: Headers, cause: Cause) -> Self {
        drop_framing(&mut headers);
        if !matches!(cause, Cause::Embedder) {
            headers.remove(header::ORIGIN);
        }
        if !matches!(cause, Cause::Load(_))
            && let Some(credentials) = basic_credentials(&url)
        {
            headers.entry(header::AUTHORIZATION).or_insert(credentials);
        }
        Self {
            url,
            method,
            headers,
            keeps_body: true,
            follows_redirects: true,
            embedders: AddedHeaders::default(),
            cause,
            earlier: Vec::new(),
        }
    }

    pub(crate) fn add_embedders(&mut self, mut headers: AddedHeaders) {
        drop_framing(&mut headers.private);
        self.embedders = headers;
    }

    /// All that the callers want sent on this hop.
    pub(crate) fn all_headers(&self) -> Headers {
        let mut headers = self.headers.clone();
        headers.extend(self.embedders.private.0.clone());
        self.with_language(headers)
    }

    /// Asks for the page's language, unless `headers` ask for one already.
    pub(crate) fn with_language(&self, mut headers: Headers) -> Headers {
        if let Some(language) = &self.embedders.language
            && let Ok(value) = HeaderValue::try_from(language.accept_language())
        {
            headers.entry(header::ACCEPT_LANGUAGE).or_insert(value);
        }
        headers
    }

    /// Moves on if the response is a redirect, and says whether it was.
    pub(crate) fn follow(&mut self, status: u16, answer: &HeaderMap) -> Result<bool, FetchError> {
        let Some(location) = answer.get(header::LOCATION).filter(|_| is_redirect(status)) else {
            return Ok(false);
        };
        if self.earlier.len() == MAX_REDIRECTS {
            return Err(FetchError::failed(format!(
                "there are more than {MAX_REDIRECTS} redirects"
            )));
        }
        let next = self
            .resolve(location)
            .map_err(|error| FetchError::failed(format!("a redirect was refused: {error}")))?;
        let becomes_get = match status {
            301 | 302 => self.method == Method::POST,
            303 => !matches!(self.method, Method::GET | Method::HEAD),
            _ => false,
        };
        if becomes_get {
            (self.method, self.keeps_body) = (Method::GET, false);
            self.headers.retain(|name, _| !ABOUT_THE_BODY.contains(name));
        }
        if next.origin() != self.url.origin() {
            self.headers.retain(|name, _| !BOUND_TO_ORIGIN.contains(name));
            self.embedders.private.clear();
        }
        self.earlier.push(std::mem::replace(&mut self.url, next).origin());
        Ok(true)
    }

    fn resolve(&self, location: &HeaderValue) -> Result<WebUrl, contracts::NotWebUrl> {
        // Bytes that are not UTF-8 go back to the server as they came.
        let chunks = location.as_bytes().utf8_chunks();
        let escape = |bytes| percent_encoding::percent_encode(bytes, percent_encoding::CONTROLS);
        let text: String =
            chunks.map(|chunk| format!("{}{}", chunk.valid(), escape(chunk.invalid()))).collect();
        let mut next = Url::from(self.url.join(&text)?);
        if next.fragment().is_none() {
            next.set_fragment(self.url.fragment());
        }
        next.try_into()
    }

    pub(crate) fn relation(&self) -> Relation {
        let target = self.url.origin();
        let (page, otherwise) = match &self.cause {
            Cause::Embedder => (None, self.cross_site_navigation()),
            Cause::Navigation(page) => (Some(page), self.cross_site_navigation()),
            Cause::Load(page) => (Some(page), Relation::CrossSite),
        };
        let is_same_site = self.earlier.iter().chain(page).all(|other| other.is_same_site(&target));
        if is_same_site { Relation::SameSite } else { otherwise }
    }

    fn cross_site_navigation(&self) -> Relation {
        if self.method.is_safe() { Relation::SafeNavigation } else { Relation::UnsafeNavigation }
    }

    /// The `Origin` header of a page's navigation. That of a load depends on CORS as well.
    pub(crate) fn navigation_origin(&self) -> Option<HeaderValue> {
        let Cause::Navigation(page) = &self.cause else { return None };
        if matches!(self.method, Method::GET | Method::HEAD) {
            return None;
        }
        let target = self.url.origin();
        // Fetch's tainted origin: once another origin has redirected the request to a different
        // one, its `Origin` is `null`.
        let mut abroad = self.earlier.iter().skip_while(|&hop| hop == page);
        let is_tainted = abroad.any(|hop| *hop != target);
        // The default referrer policy does not name a secure page over plain HTTP.
        let is_downgrade = page.is_https() && !target.is_https();
        let named = page.to_string().try_into().ok().filter(|_| !is_tainted && !is_downgrade);
        Some(named.unwrap_or(NO_ORIGIN))
    }
}

/// A caller's own framing could disagree with the body, and so smuggle a second request.
fn drop_framing(headers: &mut Headers) {
    headers.retain(|name, _| name != header::CONTENT_LENGTH && name != header::TRANSFER_ENCODING);
}

pub(crate) fn is_redirect(status: u16) -> bool {
    matches!(status, 301..=303 | 307 | 308)
}

pub(crate) fn basic_credentials(url: &Url) -> Option<HeaderValue> {
    if url.username().is_empty() && url.password().is_none() {
        return None;
    }
    let pair = format!("{}:{}", url.username(), url.password().unwrap_or_default());
    format!("Basic {}", BASE64_STANDARD.encode(percent_decode_str(&pair).collect::<Vec<_>>()))
        .try_into()
        .ok()
}

#[cfg(test)]
mod tests;
