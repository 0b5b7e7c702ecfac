//! What a client on a renderer's loading link can send, and what it can learn.

use contracts::Credentials::{Include, Omit};
use contracts::Mode::{Cors, NoCors};
use contracts::{Credentials, LoadError, Loaded, Loading, Mode, PageCookies, Subrequest, WebUrl};
use http::{HeaderValue, Method};
use ipc_core::Endpoint;
use ipc_core::testing::Forgery;

use crate::support::*;

const PNG: &[u8] = b"\x89PNG\r\n\x1a\n and so on";
const ALLOW_ORIGIN: &str = "access-control-allow-origin";
const ALLOW_CREDENTIALS: &str = "access-control-allow-credentials";
const POLICY: &str = "cross-origin-resource-policy";

/// A page, its own server, and another origin of the same site.
struct Scene {
    page: Page,
    home: Server,
    other: Server,
    origin: String,
    broker: Broker,
}

fn scene() -> Scene {
    let (broker, home, other) = (Broker::start(), Server::start(), Server::start());
    let origin = home.url("/").origin().to_string();
    Scene { page: broker.page(&home), home, other, origin, broker }
}

fn typed(content_type: &str, body: &'static [u8]) -> Reply {
    Reply::ok(body).with("content-type", content_type)
}

fn embed(url: &WebUrl) -> Subrequest {
    Subrequest::embed(url.clone().into())
}

#[test]
fn its_own_origin_is_readable_in_every_mode_but_for_set_cookie() {
    let Scene { page, home, broker: _broker, .. } = scene();
    let reply = typed("text/html", b"<p>").with("x-own", "1").with("set-cookie", "a=1");
    let url = home.serve("/", reply);
    for mode in [Mode::SameOrigin, Cors, NoCors] {
        let response = page.read(subrequest(&url, mode, Include)).unwrap();
        assert_eq!(response.headers["x-own"], "1");
        assert_eq!(response.headers.get("set-cookie"), None);
        assert_eq!(bytes_of(response.body), b"<p>");
    }
    assert_eq!(home.last().header("cookie"), Some("a=1"));
}

#[test]
fn a_forbidden_request_is_never_sent() {
    let Scene { page, home, other, broker: _broker, .. } = scene();
    let with_method = |method, request| Subrequest { method: contracts::Method(method), ..request };
    let requests = [
        subrequest(&other.url("/"), Mode::SameOrigin, Omit),
        with_method(Method::DELETE, embed(&other.url("/"))),
        with_method(Method::TRACE, subrequest(&home.url("/"), Cors, Include)),
        Subrequest::embed("data:text/plain,hi".parse().unwrap()),
    ];
    for request in requests {
        assert_eq!(page.load(request).unwrap_err(), LoadError::Forbidden);
    }
    assert_eq!((home.connections(), other.connections()), (0, 0));
}

#[test]
fn another_origin_is_readable_only_as_far_as_it_agrees() {
    let Scene { page, other, origin, broker: _broker, .. } = scene();
    let allowing = |origin: &str| Reply::ok("data").with(ALLOW_ORIGIN, origin);
    let cases = [
        (Reply::ok("data"), Omit, false),
        (allowing("http://localhost"), Omit, false),
        (allowing("*"), Omit, true),
        (allowing(&origin), Omit, true),
        (allowing(&origin), Include, false),
        (allowing("*").with(ALLOW_CREDENTIALS, true), Include, false),
        (allowing(&origin).with(ALLOW_CREDENTIALS, true), Include, true),
    ];
    for (number, (reply, credentials, is_readable)) in cases.into_iter().enumerate() {
        let read = page.read(subrequest(&other.serve("/", reply), Cors, credentials));
        let expected = if is_readable { Ok(b"data".to_vec()) } else { Err(LoadError::Cors) };
        assert_eq!(read.map(|response| bytes_of(response.body)), expected, "case {number}");
        assert_eq!(other.last().header("origin"), Some(&*origin));
    }
}

#[test]
fn cors_shows_the_exposed_headers_and_never_set_cookie() {
    let Scene { page, other, broker: _broker, .. } = scene();
    let reply = Reply::ok("")
        .with(ALLOW_ORIGIN, "*")
        .with("access-control-expose-headers", "x-shared, set-cookie")
        .with("x-shared", 1)
        .with("x-private", 1)
        .with("set-cookie", "a=1");
    let response = page.read(subrequest(&other.serve("/", reply), Cors, Omit)).unwrap();
    let shown =
        ["x-shared", "x-private", "set-cookie"].map(|name| response.headers.contains_key(name));
    assert_eq!(shown, [true, false, false]);
}

#[test]
fn cookies_go_where_the_credentials_mode_says() {
    let Scene { page, home, other, origin, broker } = scene();
    let reply = Reply::ok("").with(ALLOW_ORIGIN, origin).with(ALLOW_CREDENTIALS, true);
    for server in [&home, &other] {
        broker.page(server).set_cookie("a=1");
        server.serve("/", reply.clone());
    }
    let cases =
        [(Omit, [false, false]), (Credentials::SameOrigin, [true, false]), (Include, [true, true])];
    for (credentials, expected) in cases {
        let sent = [&home, &other].map(|server| {
            page.read(subrequest(&server.url("/"), Cors, credentials)).unwrap();
            server.last().header("cookie").is_some()
        });
        assert_eq!(sent, expected, "{credentials:?}");
    }
}

#[test]
fn an_unsafe_request_is_sent_only_after_a_preflight_without_cookies_allows_it() {
    let Scene { page, other, origin, broker, .. } = scene();
    broker.page(&other).set_cookie("a=1");
    let put = |reply| {
        let mut request = subrequest(&other.serve("/", reply), Cors, Include);
        request.method.0 = Method::PUT;
        request.headers.insert("x-token", HeaderValue::from_static("1"));
        page.read(request).map(drop)
    };
    let reply = Reply::ok("")
        .with(ALLOW_ORIGIN, origin)
        .with(ALLOW_CREDENTIALS, true)
        .with("access-control-allow-methods", "PUT");
    assert_eq!(put(reply.clone()), Err(LoadError::Cors));
    assert_eq!(put(reply.with("access-control-allow-headers", "x-token")), Ok(()));

    let seen = other.seen();
    let summary = seen.iter().map(|seen| (seen.method.as_str(), seen.header("cookie")));
    assert_eq!(
        Vec::from_iter(summary),
        [("OPTIONS", None), ("OPTIONS", None), ("PUT", Some("a=1"))]
    );
    assert_eq!(seen[1].header("access-control-request-headers"), Some("x-token"));
}

#[test]
fn another_origin_can_be_embedded_only_if_it_is_clearly_meant_for_that() {
    let Scene { page, other, broker: _broker, .. } = scene();
    let stranger = Server::on_another_site();
    let (script, image) = (&b"alert(1)"[..], || typed("image/png", PNG));
    let cases = [
        (&other, image(), Some(PNG)),
        (&other, typed("text/javascript", script), Some(script)),
        (&other, typed("text/html", PNG), Some(PNG)),
        (&other, typed("text/html", PNG).with("x-content-type-options", "nosniff"), None),
        (&other, typed("text/html", b"<p>private"), None),
        (&other, typed("image/png", b"<html>private"), None),
        (&other, typed("application/json", br#"{"private":1}"#), None),
        (&other, typed("text/javascript", br#"{"private":1}"#), None),
        (&other, typed("application/xml", b"<?xml?><private/>"), None),
        (&other, Reply::ok("private"), None),
        (&other, image().with(POLICY, "same-origin"), None),
        (&other, image().with(POLICY, "same-site"), Some(PNG)),
        (&stranger, image().with(POLICY, "same-site"), None),
        (&stranger, image().with(POLICY, "cross-origin"), Some(PNG)),
    ];
    for (number, (server, reply, expected)) in cases.into_iter().enumerate() {
        let embedded = page.load(embed(&server.serve("/", reply))).map(|loaded| match loaded {
            Loaded::Opaque(opaque) => bytes_of(opaque.body),
            other => panic!("case {number} is {other:?}"),
        });
        assert_eq!(embedded, expected.map(Vec::from).ok_or(LoadError::Blocked), "case {number}");
    }
}

#[test]
fn a_redirect_through_another_origin_taints_the_response() {
    let Scene { page, home, other, origin, broker: _broker } = scene();
    let round_trip = |reply| {
        let back = Reply::redirect(&home.serve("/end", reply)).with(ALLOW_ORIGIN, "*");
        home.serve("/start", Reply::redirect(&other.serve("/", back)))
    };
    let image = page.load(embed(&round_trip(typed("image/png", PNG))));
    assert!(matches!(image, Ok(Loaded::Opaque(_))), "{image:?}");
    let document = page.load(embed(&round_trip(typed("text/html", b"<p>"))));
    assert_eq!(document.unwrap_err(), LoadError::Blocked);

    for (allowed, expected) in [(&*origin, Err(LoadError::Cors)), ("null", Ok(()))] {
        let url = round_trip(Reply::ok("").with(ALLOW_ORIGIN, allowed));
        assert_eq!(page.read(subrequest(&url, Cors, Omit)).map(drop), expected);
        assert_eq!(home.last().header("origin"), Some("null"));
    }
}

#[test]
fn a_page_cannot_set_cookie_host_or_origin() {
    let Scene { page, home, origin, broker: _broker, .. } = scene();
    let mut request = subrequest(&home.serve("/", Reply::ok("")), Cors, Include);
    request.method.0 = Method::POST;
    let names = ["cookie", "host", "origin", "x-own"];
    for name in names {
        request.headers.insert(name, HeaderValue::from_static("chosen"));
    }
    page.read(request).unwrap();
    let (seen, host) = (home.last(), home.address.to_string());
    let expected = [None, Some(&*host), Some(&*origin), Some("chosen")];
    assert_eq!(names.map(|name| seen.header(name)), expected);
}

#[test]
fn a_client_that_breaks_the_protocol_ends_only_itself() {
    let Scene { page, home, broker, .. } = scene();
    let (rogue, url) = (broker.page(&home), home.url("/"));
    let (honest_call, honest) = (page.loader.load(embed(&url)), home.next());
    let (rogue_call, abandoned) = (rogue.loader.load(embed(&url)), home.next());

    Forgery::<Loading>::named("Load").bytes(&[0xff; 9]).send(&rogue.loader).unwrap();
    Forgery::<PageCookies>::answer("Read", 7).send(&rogue.jar).unwrap();
    assert!(matches!(rogue_call.wait(), Err(ipc_core::Error::Closed)));
    eventually("its cookie link closes", || rogue.jar.check_open().err());
    home.await_close(abandoned.seen.connection);

    honest.answer(Reply::ok(""));
    assert!(matches!(honest_call.wait(), Ok(Ok(Loaded::Readable(_)))));
    page.set_cookie("a=1");
    assert_eq!(broker.page(&home).cookies(), "a=1");
}
