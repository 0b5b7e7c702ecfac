//! The embedder's proxy: what it alone is told, and which answers are its own and not a server's.

use std::fmt::Display;

use contracts::{FetchError, WebUrl};
use http::header::{PROXY_AUTHORIZATION, SERVER};
use http::{HeaderMap, HeaderValue, Response, StatusCode};

use crate::policy::chain::basic_credentials;

pub(crate) struct Proxy {
    /// Without credentials.
    pub url: WebUrl,
    authorization: Option<HeaderValue>,
}

impl Proxy {
    pub(crate) fn new(proxy: &contracts::Proxy) -> Self {
        let url = proxy.url_with_credentials();
        let mut authorization = basic_credentials(url);
        authorization.iter_mut().for_each(|value| value.set_sensitive(true));
        Self { url: url.without_credentials(), authorization }
    }

    /// Adds the credentials to a request that the proxy itself will read.
    pub(crate) fn authorize(&self, headers: &mut HeaderMap) {
        headers.extend(self.authorization.clone().map(|value| (PROXY_AUTHORIZATION, value)));
    }

    /// Fails if the answer to a forwarded request is known to be the proxy's own.
    pub(crate) fn check<B>(&self, answer: &Response<B>) -> Result<(), FetchError> {
        let (status, headers) = (answer.status(), answer.headers());
        // HTTP has only the 407 for this. Two common proxies sign their own error pages, which may
        // quote the request's credentials, and one answers a wrong password with a 401.
        let is_own = status == StatusCode::PROXY_AUTHENTICATION_REQUIRED
            || headers.contains_key("x-squid-error")
            || headers.get(SERVER).is_some_and(|name| name.as_bytes().starts_with(b"tinyproxy"));
        if is_own { Err(self.refusal("the request", status)) } else { Ok(()) }
    }

    pub(crate) fn refusal(&self, what: impl Display, status: StatusCode) -> FetchError {
        let remark = match (status, &self.authorization) {
            (StatusCode::PROXY_AUTHENTICATION_REQUIRED, Some(_)) => {
                "; it does not accept this user and password"
            }
            (StatusCode::PROXY_AUTHENTICATION_REQUIRED, None) => {
                "; it wants a user and a password, which go in its URL"
            }
            _ => "",
        };
        self.failure(format_args!("it answered {what} with {status}{remark}"))
    }

    pub(crate) fn failure(&self, reason: impl Display) -> FetchError {
        FetchError::Proxy(self.blame(reason).into())
    }

    /// Names the proxy in an error that was met on the way to it.
    pub(crate) fn explain(&self, error: FetchError) -> FetchError {
        match error {
            FetchError::UnknownIssuer(text) => FetchError::UnknownIssuer(self.blame(text).into()),
            FetchError::AuthorityAsServer(text) => {
                FetchError::AuthorityAsServer(self.blame(text).into())
            }
            other => self.failure(other),
        }
    }

    fn blame(&self, reason: impl Display) -> String {
        format!("the proxy {} failed: {reason}", self.url.origin())
    }
}
