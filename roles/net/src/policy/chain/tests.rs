//! Tables of redirects, and of what each kind of request says about its page.

use super::*;

fn chain(url: &str, method: &str, headers: &[(&'static str, &str)]) -> Chain {
    let headers = headers
        .iter()
        .map(|&(name, value)| (HeaderName::from_static(name), value.parse().unwrap()));
    Chain::new(
        url.parse().unwrap(),
        method.parse().unwrap(),
        Headers(headers.collect()),
        Cause::Embedder,
    )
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

fn origin(url: &str) -> Origin {
    url.parse::<WebUrl>().unwrap().origin()
}

/// A request to the first of `hops` that has been redirected, method and all, through the rest.
fn travelled(cause: Cause, method: &str, hops: &[&str]) -> Chain {
    let (url, method) = (hops[0].parse().unwrap(), method.parse().unwrap());
    let forged = Headers(HeaderMap::from_iter([(header::ORIGIN, NO_ORIGIN)]));
    let mut chain = Chain::new(url, method, forged, cause);
    hops[1..].iter().for_each(|hop| assert_eq!(redirect(&mut chain, 307, hop), Ok(true)));
    chain
}

const HOME: &str = "https://a.example.com";
const SIBLING: &str = "https://b.example.com";
const ABROAD: &str = "https://example.org";
const PLAIN: &str = "http://a.example.com";

#[test]
fn a_request_is_same_site_only_if_its_page_and_every_hop_are() {
    use Relation::{CrossSite, SafeNavigation, SameSite, UnsafeNavigation};
    let (link, load) = (|| Cause::Navigation(origin(HOME)), || Cause::Load(origin(HOME)));
    let cases: [(_, _, &[_], _); _] = [
        (Cause::Embedder, "POST", &[HOME, SIBLING], SameSite),
        (Cause::Embedder, "GET", &[HOME, ABROAD, HOME], SafeNavigation),
        (Cause::Embedder, "POST", &[HOME, ABROAD, HOME], UnsafeNavigation),
        (link(), "POST", &[SIBLING], SameSite),
        (link(), "GET", &[ABROAD], SafeNavigation),
        (link(), "GET", &[PLAIN], SafeNavigation),
        (link(), "POST", &[ABROAD], UnsafeNavigation),
        (link(), "POST", &[ABROAD, HOME], UnsafeNavigation),
        (load(), "POST", &[SIBLING], SameSite),
        (load(), "GET", &[ABROAD], CrossSite),
        (load(), "GET", &[ABROAD, HOME], CrossSite),
    ];
    for (cause, method, hops, expected) in cases {
        let chain = travelled(cause, method, hops);
        assert_eq!(chain.relation(), expected, "{chain:?}");
    }
}

#[test]
fn a_form_names_its_page_until_another_origin_redirects_it_elsewhere() {
    let cases: [(_, &[_], _); _] = [
        ("GET", &[ABROAD], None),
        ("POST", &[HOME], Some(HOME)),
        ("POST", &[ABROAD], Some(HOME)),
        ("POST", &[HOME, ABROAD], Some(HOME)),
        ("POST", &[ABROAD, ABROAD], Some(HOME)),
        ("POST", &[ABROAD, SIBLING], Some("null")),
        ("POST", &[ABROAD, HOME], Some("null")),
        ("POST", &[ABROAD, HOME, ABROAD], Some("null")),
        ("POST", &[PLAIN], Some("null")),
    ];
    for (method, hops, expected) in cases {
        let chain = travelled(Cause::Navigation(origin(HOME)), method, hops);
        let expected = expected.map(HeaderValue::from_static);
        assert_eq!((chain.navigation_origin(), names(&chain)), (expected, vec![]), "{hops:?}");
    }
}

#[test]
fn the_embedder_chooses_its_own_origin_header() {
    let chain = travelled(Cause::Embedder, "POST", &[HOME]);
    assert_eq!((chain.navigation_origin(), names(&chain)), (None, vec!["origin"]));
}
