//! Takes one request through its redirects. Policy and cookies are applied afresh on every hop.

use std::error::Error;

use contracts::{CookieError, CookieSource, FetchError, Headers, HttpVersion, LoadError, WebUrl};
use http::header::{
    ACCEPT, ACCEPT_ENCODING, CONTENT_LENGTH, COOKIE, ORIGIN, RANGE, SET_COOKIE, TRANSFER_ENCODING,
    USER_AGENT,
};
use http::{HeaderValue, Method, Version};
use hyper::body::Incoming;
use tokio_util::sync::CancellationToken;
use url::Position;

use crate::policy::chain::Chain;
use crate::policy::page::{Guard, Plan};
use crate::upload::Upload;
use crate::zone::Partition;

/// The last response of a chain.
pub(crate) struct Answer {
    pub url: WebUrl,
    pub version: HttpVersion,
    pub status: u16,
    pub headers: Headers,
    pub body: Incoming,
}

/// Whose rules a request follows.
pub(crate) trait Rules {
    type Refusal: From<FetchError>;

    fn plan(&mut self, chain: &Chain) -> Result<Plan, Self::Refusal>;
    fn check_preflight(&self, chain: &Chain, answer: &Answer) -> Result<(), Self::Refusal>;
    fn check_response(&self, answer: &Answer) -> Result<(), Self::Refusal>;
}

/// The broker, which may read any response.
pub(crate) struct Unrestricted;

impl Rules for Unrestricted {
    type Refusal = FetchError;

    /// The answer to TRACE would echo HttpOnly cookies.
    fn plan(&mut self, chain: &Chain) -> Result<Plan, FetchError> {
        let echoes = ["TRACE", "TRACK"]
            .iter()
            .any(|method| chain.method.as_str().eq_ignore_ascii_case(method));
        Ok(Plan { origin: chain.navigation_origin(), with_cookies: !echoes, preflight: None })
    }

    fn check_preflight(&self, _: &Chain, _: &Answer) -> Result<(), FetchError> {
        Ok(())
    }

    fn check_response(&self, _: &Answer) -> Result<(), FetchError> {
        Ok(())
    }
}

impl Rules for Guard {
    type Refusal = LoadError;

    fn plan(&mut self, chain: &Chain) -> Result<Plan, LoadError> {
        self.plan(&chain.url, &chain.method, &chain.headers)
    }

    fn check_preflight(&self, chain: &Chain, answer: &Answer) -> Result<(), LoadError> {
        self.check_preflight(&chain.method, &chain.headers, answer.status, &answer.headers)
    }

    fn check_response(&self, answer: &Answer) -> Result<(), LoadError> {
        self.check_response(&answer.url, &answer.headers)
    }
}

impl Partition {
    pub(crate) async fn exchange<R: Rules>(
        &self,
        mut chain: Chain,
        mut upload: Upload,
        rules: &mut R,
        ended: &CancellationToken,
    ) -> Result<Answer, R::Refusal> {
        loop {
            let hop = ended.child_token();
            let Plan { origin, with_cookies, preflight } = rules.plan(&chain)?;
            if let Some(headers) = preflight {
                rules.check_preflight(
                    &chain,
                    &self.send(&chain.url, Method::OPTIONS, headers, Upload::EMPTY, &hop).await?,
                )?;
            }
            let mut headers = chain.headers.clone();
            headers.extend(origin.map(|origin| (ORIGIN, origin)));
            if with_cookies {
                self.attach_cookies(&chain, &mut headers).await?;
            }
            let again = upload.again();
            let answer = self.send(&chain.url, chain.method.clone(), headers, upload, &hop).await?;
            if with_cookies {
                self.store_cookies(&chain, &answer.headers).await?;
            }
            rules.check_response(&answer)?;
            if !chain.follow(answer.status, &answer.headers)? {
                return Ok(answer);
            }
            hop.cancel();
            upload = if chain.keeps_body { again } else { Some(Upload::EMPTY) }
                .ok_or_else(|| FetchError::failed("a redirect asks for the upload again, and a stream can be sent only once; upload a file"))?;
        }
    }

    /// HTTP/1.1 allows one `Cookie` header, so the caller's and the vault's are joined.
    async fn attach_cookies(&self, chain: &Chain, headers: &mut Headers) -> Result<(), FetchError> {
        let stored = self
            .ask_vault(|vault, zone| vault.attach(zone, chain.url.clone(), chain.relation()))
            .await?;
        if !stored.is_empty() {
            let lines: Vec<_> = headers
                .get_all(COOKIE)
                .iter()
                .map(HeaderValue::as_bytes)
                .chain([&stored[..]])
                .collect();
            let joined =
                HeaderValue::try_from(lines.join(&b"; "[..])).map_err(FetchError::failed)?;
            headers.insert(COOKIE, joined);
        }
        Ok(())
    }

    async fn store_cookies(&self, chain: &Chain, headers: &Headers) -> Result<(), FetchError> {
        let lines: Vec<_> =
            headers.get_all(SET_COOKIE).iter().map(|line| line.as_bytes().to_vec()).collect();
        if lines.is_empty() {
            return Ok(());
        }
        match self.set_cookies(chain.url.clone(), CookieSource::Http(chain.relation()), lines).await
        {
            Ok(()) | Err(CookieError::Refused(_)) => Ok(()),
            // A login that seemed to work and was not kept would be worse than an error.
            Err(error) => Err(FetchError::failed(error)),
        }
    }

    async fn send(
        &self,
        url: &WebUrl,
        method: Method,
        Headers(mut headers): Headers,
        upload: Upload,
        ended: &CancellationToken,
    ) -> Result<Answer, FetchError> {
        let user_agent =
            HeaderValue::try_from(&self.shared.settings.user_agent).map_err(FetchError::failed)?;
        headers.entry(USER_AGENT).or_insert(user_agent);
        headers.entry(ACCEPT).or_insert(HeaderValue::from_static("*/*"));
        // A part of a compressed body cannot be decompressed.
        let codings = if headers.contains_key(RANGE) { "identity" } else { "gzip, deflate, br" };
        headers.entry(ACCEPT_ENCODING).or_insert(HeaderValue::from_static(codings));
        // hyper would leave these out: the first for an empty body, the second for GET.
        match (upload.length(), &method) {
            (Some(0), &Method::POST | &Method::PUT | &Method::PATCH) => {
                headers.insert(CONTENT_LENGTH, 0.into())
            }
            (None, _) => headers.insert(TRANSFER_ENCODING, HeaderValue::from_static("chunked")),
            _ => None,
        };
        let (url, pool) = (url.without_credentials(), self.pool_for(&upload, ended));
        let mut request = http::Request::new(upload);
        *request.uri_mut() = url[..Position::AfterQuery].parse().map_err(FetchError::failed)?;
        (*request.method_mut(), *request.headers_mut()) = (method, headers);

        let (head, body) =
            pool.request(request).await.map_err(|error| explain(&error))?.into_parts();
        let version = match head.version {
            Version::HTTP_2 => HttpVersion::Http2,
            Version::HTTP_11 => HttpVersion::Http11,
            _ => HttpVersion::Http10,
        };
        Ok(Answer {
            url,
            version,
            status: head.status.as_u16(),
            headers: Headers(head.headers),
            body,
        })
    }
}

/// The pool's own error only wraps the connector's or hyper's.
fn explain(error: &hyper_util::client::legacy::Error) -> FetchError {
    let cause = error.source().unwrap_or(error);
    cause.downcast_ref().cloned().unwrap_or_else(|| FetchError::failed(crate::describe(cause)))
}
