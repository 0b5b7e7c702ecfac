//! A request as it changes from one redirect to the next, by the Fetch standard's rules.

use base64::prelude::{BASE64_STANDARD, Engine};
use contracts::{FetchError, Headers, Origin, Relation, WebUrl};
use http::header::{self, HeaderName};
use http::{HeaderMap, HeaderValue, Method};
use percent_encoding::percent_decode_str;
use url::Url;

/// As in the Fetch standard.
const MAX_REDIRECTS: usize = 20;

/// What a caller meant for one origin alone.
const BOUND_TO_ORIGIN: [HeaderName; 4] =
    [header::AUTHORIZATION, header::PROXY_AUTHORIZATION, header::COOKIE, header::HOST];

const ABOUT_THE_BODY: [HeaderName; 4] = [
    header::CONTENT_ENCODING,
    header::CONTENT_LANGUAGE,
    header::CONTENT_LOCATION,
    header::CONTENT_TYPE,
];

#[derive(Debug)]
pub(crate) struct Chain {
    pub url: WebUrl,
    pub method: Method,
    /// The caller's. Cookies from the vault are chosen for each hop, and never kept here.
    pub headers: Headers,
    /// `false` once a redirect has turned the request into a GET.
    pub keeps_body: bool,
    /// The page that asked, or `None` for a top-level request.
    page: Option<Origin>,
    earlier: Vec<Origin>,
}

impl Chain {
    pub(crate) fn new(
        url: WebUrl,
        method: Method,
        mut headers: Headers,
        page: Option<Origin>,
    ) -> Self {
        // A caller's own framing could disagree with the body, and so smuggle a second request.
        headers
            .retain(|name, _| name != header::CONTENT_LENGTH && name != header::TRANSFER_ENCODING);
        if let Some(credentials) = basic_credentials(&url).filter(|_| page.is_none()) {
            headers.entry(header::AUTHORIZATION).or_insert(credentials);
        }
        Self { url, method, headers, keeps_body: true, page, earlier: Vec::new() }
    }

    /// Moves on if the response is a redirect, and says whether it was.
    pub(crate) fn follow(&mut self, status: u16, answer: &HeaderMap) -> Result<bool, FetchError> {
        let (301..=303 | 307 | 308, Some(location)) = (status, answer.get(header::LOCATION)) else {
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
        match (
            self.page.iter().chain(&self.earlier).all(|origin| origin.is_same_site(&target)),
            &self.page,
        ) {
            (true, _) => Relation::SameSite,
            (false, Some(_)) => Relation::CrossSite,
            (false, None) if self.method.is_safe() => Relation::SafeNavigation,
            (false, None) => Relation::UnsafeNavigation,
        }
    }
}

fn basic_credentials(url: &Url) -> Option<HeaderValue> {
    if url.username().is_empty() && url.password().is_none() {
        return None;
    }
    let pair = format!("{}:{}", url.username(), url.password().unwrap_or_default());
    format!("Basic {}", BASE64_STANDARD.encode(percent_decode_str(&pair).collect::<Vec<_>>()))
        .try_into()
        .ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chain(url: &str, method: &str, headers: &[(&'static str, &str)]) -> Chain {
        let headers = headers
            .iter()
            .map(|&(name, value)| (HeaderName::from_static(name), value.parse().unwrap()));
        Chain::new(url.parse().unwrap(), method.parse().unwrap(), Headers(headers.collect()), None)
    }

    fn redirect(chain: &mut Chain, status: u16, to: impl AsRef<[u8]>) -> Result<bool, FetchError> {
        chain.follow(
            status,
            &HeaderMap::from_iter([(header::LOCATION, to.as_ref().try_into().unwrap())]),
        )
    }

    fn names(chain: &Chain) -> Vec<&str> {
        chain.headers.keys().map(HeaderName::as_str).collect()
    }

    #[test]
    fn the_method_and_body_change_as_the_fetch_standard_says() {
        let cases = [
            (301, "POST", "GET"),
            (302, "POST", "GET"),
            (302, "PUT", "PUT"),
            (303, "PUT", "GET"),
            (303, "HEAD", "HEAD"),
            (307, "POST", "POST"),
            (308, "DELETE", "DELETE"),
        ];
        for (status, before, after) in cases {
            let mut chain = chain("http://a.example/", before, &[("content-type", "a/b")]);
            assert_eq!(redirect(&mut chain, status, "/next"), Ok(true));
            let is_kept = before == after;
            assert_eq!(
                (chain.method.as_str(), chain.keeps_body, !chain.headers.is_empty()),
                (after, is_kept, is_kept)
            );
        }
    }

    #[test]
    fn credentials_never_leave_their_origin_nor_come_back_with_it() {
        for elsewhere in ["http://b.example/", "https://a.example/", "http://a.example:81/"] {
            let mut chain =
                chain("http://me:p%40ss@a.example/", "GET", &[("cookie", "a=1"), ("x-kept", "1")]);
            assert_eq!(chain.headers["authorization"], "Basic bWU6cEBzcw==");
            redirect(&mut chain, 302, "/same").unwrap();
            assert_eq!(names(&chain), ["cookie", "x-kept", "authorization"]);
            redirect(&mut chain, 302, elsewhere).unwrap();
            redirect(&mut chain, 302, "http://a.example/").unwrap();
            assert_eq!(names(&chain), ["x-kept"], "{elsewhere}");
        }
    }

    #[test]
    fn twenty_redirects_are_followed_and_only_to_the_web() {
        let mut chain = chain("http://a.example/", "GET", &[]);
        for target in ["file:///etc/passwd", "ftp://a.example/", "data:,x", "http://["] {
            assert!(redirect(&mut chain, 302, target).is_err(), "{target}");
        }
        assert_eq!(
            (redirect(&mut chain, 304, "/"), chain.follow(302, &HeaderMap::new())),
            (Ok(false), Ok(false))
        );
        assert_eq!((0..25).take_while(|_| redirect(&mut chain, 302, "/").is_ok()).count(), 20);
    }

    #[test]
    fn a_location_keeps_its_bytes_and_inherits_the_fragment() {
        let mut chain = chain("http://a.example/#part", "GET", &[]);
        redirect(&mut chain, 302, b"/caf\xe9/caf\xc3\xa9").unwrap();
        assert_eq!(chain.url.as_str(), "http://a.example/caf%E9/caf%C3%A9#part");
    }

    #[test]
    fn a_detour_through_another_site_makes_a_request_cross_site() {
        for (method, expected) in
            [("GET", Relation::SafeNavigation), ("POST", Relation::UnsafeNavigation)]
        {
            let mut chain = chain("http://a.example.com/", method, &[]);
            redirect(&mut chain, 307, "http://b.example.com/").unwrap();
            assert_eq!(chain.relation(), Relation::SameSite);
            redirect(&mut chain, 307, "http://example.org/").unwrap();
            redirect(&mut chain, 307, "http://a.example.com/").unwrap();
            assert_eq!(chain.relation(), expected);
        }
        let mut load = chain("http://example.com/", "GET", &[]);
        load.page = Some("http://example.org/".parse::<WebUrl>().unwrap().origin());
        assert_eq!(load.relation(), Relation::CrossSite);
    }
}
