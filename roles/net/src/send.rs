//! Sends one request, and retries it if its connection failed before a response began.

use std::error::Error;

use contracts::{FetchError, Headers, HttpVersion, INLINE_LIMIT, WebUrl};
use http::header::{
    ACCEPT, ACCEPT_ENCODING, ACCEPT_LANGUAGE, CONTENT_LENGTH, PROXY_AUTHORIZATION, RANGE,
    TRANSFER_ENCODING, USER_AGENT,
};
use http::{Extensions, HeaderMap, HeaderValue, Method, Version};
use hyper::body::Incoming;
use hyper_util::client::legacy::Error as SendError;
use tokio_util::sync::CancellationToken;
use url::Position;

use crate::connect::HasAnswered;
use crate::policy::route::Route;
use crate::proxy::Proxy;
use crate::upload::Upload;
use crate::zone::Partition;

/// Times that a request is sent again while its server says that it has not looked at it. The last is
/// on a connection of its own, where no other request can use up the server's quota.
const MAX_REFUSALS: usize = 3;

/// A response's head, and the body that follows it.
pub(crate) struct Answer {
    pub url: WebUrl,
    pub method: Method,
    pub version: HttpVersion,
    pub status: u16,
    pub headers: Headers,
    pub body: Incoming,
}

/// Whether a failed request may be retried.
enum Failure {
    /// The server has not acted on the request, so any request may be repeated (RFC 9113, 8.7).
    Refused,
    /// The connection was ending. The server may have acted, so only a safe request is repeated.
    Stale,
    Final,
}

impl Partition {
    pub(crate) async fn send(
        &self,
        url: &WebUrl,
        method: Method,
        mut headers: Headers,
        mut upload: Upload,
        ended: &CancellationToken,
    ) -> Result<Answer, FetchError> {
        self.complete(&mut headers, &method, &upload);
        let forwarder = self.address_to_proxy(url, &mut headers)?;
        let url = url.without_credentials();
        let mut request = http::Request::new(());
        *request.uri_mut() = url[..Position::AfterQuery].parse().map_err(FetchError::failed)?;
        (*request.method_mut(), *request.headers_mut()) = (method, headers.0);

        // A large upload gets a connection of its own, which is cut once its request has ended.
        // hyper would keep the upload and the socket for as long as the server reads nothing.
        let is_large = upload.length().is_none_or(|length| length > INLINE_LIMIT as u64);
        let (mut refusals, mut was_stale) = (0, false);
        loop {
            // Where one idle connection has gone stale, the others may have too.
            let is_alone = is_large || was_stale || refusals == MAX_REFUSALS;
            let pool = if is_alone { self.own_pool(ended) } else { self.pool(&url) };
            let again = upload.again();
            let error = match pool.request(request.clone().map(|()| upload)).await {
                Ok(response) => {
                    forwarder.map_or(Ok(()), |proxy| proxy.check(&response))?;
                    return Ok(Answer::new(url, request.method().clone(), response));
                }
                Err(error) => error,
            };
            upload = again.ok_or_else(|| explain(&error, forwarder))?;
            match Failure::of(&error) {
                Failure::Refused if refusals < MAX_REFUSALS => refusals += 1,
                Failure::Stale if request.method().is_safe() && !was_stale => was_stale = true,
                _ => return Err(explain(&error, forwarder)),
            }
        }
    }

    /// Gives the proxy if it will read this request, which then gets its credentials. A caller's own
    /// are dropped, since a tunnel would take them past the proxy to the server.
    fn address_to_proxy(
        &self,
        url: &WebUrl,
        headers: &mut Headers,
    ) -> Result<Option<&Proxy>, FetchError> {
        let Some((proxy, route)) = self.shared.dialler.route(url)? else { return Ok(None) };
        headers.retain(|name, _| name != PROXY_AUTHORIZATION);
        Ok((route == Route::Forward).then_some(proxy).inspect(|proxy| proxy.authorize(headers)))
    }

    /// Adds the headers that the caller has left to net.
    fn complete(&self, headers: &mut HeaderMap, method: &Method, upload: &Upload) {
        headers.entry(USER_AGENT).or_insert_with(|| self.shared.user_agent.clone());
        headers.entry(ACCEPT).or_insert(HeaderValue::from_static("*/*"));
        if let Some(languages) = &self.shared.accept_language {
            headers.entry(ACCEPT_LANGUAGE).or_insert_with(|| languages.clone());
        }
        let codings = match self.shared.budgets.has_room_for_brotli() {
            // A part of a compressed body cannot be decompressed.
            _ if headers.contains_key(RANGE) => "identity",
            true => "gzip, deflate, br",
            false => "gzip, deflate",
        };
        headers.entry(ACCEPT_ENCODING).or_insert(HeaderValue::from_static(codings));
        // hyper would leave these out: the first for an empty body, the second for GET.
        match (upload.length(), method) {
            (Some(0), &Method::POST | &Method::PUT | &Method::PATCH) => {
                headers.insert(CONTENT_LENGTH, 0.into())
            }
            (None, _) => headers.insert(TRANSFER_ENCODING, HeaderValue::from_static("chunked")),
            _ => None,
        };
    }
}

impl Answer {
    fn new(url: WebUrl, method: Method, response: http::Response<Incoming>) -> Self {
        let (head, body) = response.into_parts();
        if let Some(has_answered) = head.extensions.get::<HasAnswered>() {
            has_answered.set();
        }
        let version = match head.version {
            Version::HTTP_2 => HttpVersion::Http2,
            Version::HTTP_11 => HttpVersion::Http11,
            _ => HttpVersion::Http10,
        };
        let (status, headers) = (head.status.as_u16(), Headers(head.headers));
        Self { url, method, version, status, headers, body }
    }
}

impl Failure {
    fn of(error: &SendError) -> Self {
        let Some(cause) = error.source().and_then(|it| it.downcast_ref::<hyper::Error>()) else {
            return Self::Final;
        };
        let http2 = cause.source().and_then(|it| it.downcast_ref::<h2::Error>());
        let (mut extras, connection) = (Extensions::new(), error.connect_info());
        if let Some(connection) = connection {
            connection.get_extras(&mut extras);
        }
        // An HTTP/2 connection is shared from its start, and may close after a GOAWAY that covered us.
        let is_reused = extras.get().is_some_and(HasAnswered::get)
            || connection.is_some_and(|it| it.is_negotiated_h2());
        match http2.filter(|it| it.is_remote()).map(|it| (it.is_go_away(), it.reason())) {
            Some((true, Some(h2::Reason::NO_ERROR)) | (_, Some(h2::Reason::REFUSED_STREAM))) => {
                Self::Refused
            }
            Some((true, _)) => Self::Stale,
            Some((false, _)) => Self::Final,
            None if cause.is_parse() || cause.is_user() => Self::Final,
            None if is_reused || cause.is_canceled() => Self::Stale,
            None => Self::Final,
        }
    }
}

/// The pool's own error only wraps the connector's or hyper's.
fn explain(error: &SendError, forwarder: Option<&Proxy>) -> FetchError {
    let cause = error.source().unwrap_or(error);
    let is_ours = cause.downcast_ref().is_some_and(hyper::Error::is_user);
    cause.downcast_ref().cloned().unwrap_or_else(|| match forwarder {
        Some(proxy) if !is_ours => proxy.failure(crate::describe(cause)),
        _ => FetchError::failed(crate::describe(cause)),
    })
}
