//! Takes one request through its redirects. Policy and cookies are applied afresh on every hop.

use contracts::{CookieError, CookieSource, FetchError, Headers, LoadError, Origin};
use http::header::{COOKIE, ORIGIN, SET_COOKIE};
use http::{HeaderValue, Method};
use tokio_util::sync::CancellationToken;

use crate::policy::chain::Chain;
use crate::policy::page::{self, Guard, Plan};
use crate::send::Answer;
use crate::upload::Upload;
use crate::zone::Partition;

/// Whose rules a request follows.
pub(crate) trait Rules {
    type Refusal: From<FetchError>;

    fn plan(&mut self, chain: &Chain) -> Result<Plan, Self::Refusal>;
    fn check_preflight(&self, chain: &Chain, answer: &Answer) -> Result<(), Self::Refusal>;
    fn check_response(&self, answer: &Answer) -> Result<(), Self::Refusal>;
}

/// The broker, which may read any response.
pub(crate) enum Unrestricted {
    /// The embedder's fetch, which may go to any port.
    Fetch,
    /// A navigation. It may reach one of Fetch's bad ports only at this origin, which the embedder
    /// named itself.
    Navigation(Option<Origin>),
}

impl Rules for Unrestricted {
    type Refusal = FetchError;

    /// TRACE is sent without cookies, since its response would echo the HttpOnly ones.
    fn plan(&mut self, chain: &Chain) -> Result<Plan, FetchError> {
        if let Self::Navigation(named) = self
            && page::is_bad_port(chain.url.port())
            && *named != Some(chain.url.origin())
        {
            let port = chain.url.port();
            return Err(FetchError::failed(format!("a page may not lead to port {port}")));
        }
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
                let headers = chain.with_language(headers);
                rules.check_preflight(
                    &chain,
                    &self.send(&chain.url, Method::OPTIONS, headers, Upload::EMPTY, &hop).await?,
                )?;
            }
            let mut headers = chain.all_headers();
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
            if !chain.follows_redirects || !chain.follow(answer.status, &answer.headers)? {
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
}
