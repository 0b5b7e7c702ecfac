//! Whole loads through a [`Guard`].

use http::HeaderName;

use super::*;

const HOME: &str = "https://www.a.test";
const AWAY: &str = "https://b.test";
const THIRD: &str = "https://c.test";

/// Parses `name: value | name: value`.
pub(super) fn headers(lines: &str) -> Headers {
    let pairs = lines.split(" | ").filter(|line| !line.is_empty()).map(|line| {
        let (name, value) = line.split_once(": ").unwrap();
        (name.parse::<HeaderName>().unwrap(), HeaderValue::from_bytes(value.as_bytes()).unwrap())
    });
    Headers(pairs.collect())
}

fn url(text: &str) -> WebUrl {
    text.parse().unwrap()
}

fn guard(page: &str, mode: Mode, credentials: Credentials) -> Guard {
    Guard::new(url(page).origin(), mode, credentials, &Method::GET, &mut headers("")).unwrap()
}

/// The plan for the last of `hops`.
fn follow(guard: &mut Guard, method: &Method, hops: &[&str]) -> Result<Plan, LoadError> {
    let plans = hops.iter().map(|hop| guard.plan(&url(hop), method, &headers("")));
    Ok(plans.collect::<Result<Vec<_>, _>>()?.pop().unwrap())
}

#[test]
fn some_methods_are_refused_and_in_no_cors_most() {
    let methods = [
        ("POST", [true, true]),
        ("HEAD", [true, true]),
        ("PUT", [true, false]),
        ("post", [true, false]),
        ("CONNECT", [false, false]),
        ("TRACE", [false, false]),
        ("tRaCk", [false, false]),
    ];
    for (method, expected) in methods {
        let found = [Mode::Cors, Mode::NoCors].map(|mode| {
            let (page, method) = (url(HOME).origin(), method.parse().unwrap());
            Guard::new(page, mode, Credentials::Omit, &method, &mut headers("")).is_ok()
        });
        assert_eq!(found, expected, "{method}");
    }
}

#[test]
fn headers_that_a_page_may_not_set_are_dropped_and_the_rest_keep_their_order() {
    let all = "Cookie: a | x-a: 1 | Host: a | accept: a | Origin: a | sec-fetch-site: none \
        | range: bytes=0- | proxy-authorization: a | content-length: 1 | transfer-encoding: a \
        | x-http-method: PUT | x-method-override: GET, trace | content-type: a/b | referer: a \
        | accept-language: en";
    let for_cors = "x-a: 1 | accept: a | range: bytes=0- | x-http-method: PUT \
        | content-type: a/b | accept-language: en";
    let for_no_cors = "accept: a | accept-language: en";
    for (mode, kept) in
        [(Mode::SameOrigin, for_cors), (Mode::Cors, for_cors), (Mode::NoCors, for_no_cors)]
    {
        let mut request = headers(all);
        Guard::new(url(HOME).origin(), mode, Credentials::Omit, &Method::GET, &mut request)
            .unwrap();
        assert_eq!(Vec::from_iter(&*request), Vec::from_iter(&*headers(kept)), "{mode:?}");
    }
}

#[test]
fn a_hop_is_refused_for_its_origin_port_or_credentials() {
    let loads: &[(Mode, &[&str], Option<LoadError>)] = &[
        (Mode::SameOrigin, &[HOME, "https://www.a.test:443/b"], None),
        (Mode::SameOrigin, &["http://www.a.test"], Some(LoadError::Forbidden)),
        (Mode::SameOrigin, &[HOME, AWAY], Some(LoadError::Forbidden)),
        (Mode::NoCors, &["http://b.test:8080"], None),
        (Mode::NoCors, &["http://b.test:25"], Some(LoadError::Network)),
        (Mode::Cors, &[AWAY, "https://b.test:10080"], Some(LoadError::Network)),
        (Mode::Cors, &[HOME, "https://me:pw@www.a.test"], None),
        (Mode::Cors, &["https://me@b.test"], Some(LoadError::Cors)),
        (Mode::Cors, &[HOME, "https://:pw@b.test"], Some(LoadError::Cors)),
        (Mode::Cors, &[AWAY, "https://me@www.a.test"], Some(LoadError::Cors)),
        (Mode::NoCors, &[AWAY, "https://me:pw@c.test"], None),
    ];
    for &(mode, hops, expected) in loads {
        let plan = follow(&mut guard(HOME, mode, Credentials::Omit), &Method::GET, hops);
        assert_eq!(plan.err(), expected, "{mode:?} {hops:?}");
    }
}

#[test]
fn origin_is_sent_for_cors_and_for_writes_and_is_null_once_another_origin_steers() {
    let loads: &[(Mode, Method, &[&str], Option<&str>)] = &[
        (Mode::Cors, Method::GET, &[HOME], None),
        (Mode::Cors, Method::POST, &[HOME], Some(HOME)),
        (Mode::Cors, Method::GET, &[HOME, AWAY, AWAY], Some(HOME)),
        (Mode::Cors, Method::POST, &["http://b.test"], Some(HOME)),
        (Mode::Cors, Method::GET, &[AWAY, THIRD], Some("null")),
        (Mode::Cors, Method::GET, &[AWAY, HOME, HOME], Some("null")),
        (Mode::NoCors, Method::HEAD, &[AWAY], None),
        (Mode::NoCors, Method::POST, &[AWAY], Some(HOME)),
        (Mode::NoCors, Method::POST, &[AWAY, HOME], Some("null")),
        (Mode::NoCors, Method::POST, &["http://b.test"], Some("null")),
    ];
    for (mode, method, hops, expected) in loads {
        let plan = follow(&mut guard(HOME, *mode, Credentials::Omit), method, hops).unwrap();
        assert_eq!(
            plan.origin,
            expected.map(HeaderValue::from_static),
            "{mode:?} {method} {hops:?}"
        );
    }
}

#[test]
fn same_origin_credentials_end_for_good_when_the_load_leaves() {
    let routes: [&[&str]; 3] = [&[HOME], &[AWAY], &[AWAY, HOME]];
    for (credentials, expected) in [
        (Credentials::Omit, [false, false, false]),
        (Credentials::SameOrigin, [true, false, false]),
        (Credentials::Include, [true, true, true]),
    ] {
        for mode in [Mode::Cors, Mode::NoCors] {
            let found = routes.map(|hops| {
                follow(&mut guard(HOME, mode, credentials), &Method::GET, hops)
                    .unwrap()
                    .with_cookies
            });
            assert_eq!(found, expected, "{mode:?} {credentials:?}");
        }
    }
}

#[test]
fn a_preflight_names_what_is_unsafe_and_carries_none_of_it() {
    let requests = [
        (HOME, Method::PUT, "x-a: 1", None),
        (AWAY, Method::POST, "content-type: text/plain", None),
        (AWAY, Method::PUT, "accept: a", Some("PUT")),
        (
            AWAY,
            Method::GET,
            "X-B: 1 | accept: a | x-b: 2 | authorization: a",
            Some("GET | access-control-request-headers: authorization,x-b"),
        ),
    ];
    for (target, method, request, asks) in requests {
        let mut guard = guard(HOME, Mode::Cors, Credentials::Include);
        let plan = guard.plan(&url(target), &method, &headers(request)).unwrap();
        let expected = asks.map(|asks| {
            headers(&format!(
                "accept: */* | origin: {HOME} | access-control-request-method: {asks}"
            ))
        });
        assert_eq!(plan.preflight, expected, "{method} {target} {request}");
    }
}

#[test]
fn a_preflight_must_succeed_and_pass_the_cors_check() {
    let mut guard = guard(HOME, Mode::Cors, Credentials::Omit);
    follow(&mut guard, &Method::PUT, &[AWAY]).unwrap();
    let refused = Err(LoadError::Cors);
    for (status, origin, expected) in
        [(204, HOME, Ok(())), (204, THIRD, refused), (307, HOME, refused), (500, HOME, refused)]
    {
        let answer = headers(&format!(
            "access-control-allow-origin: {origin} | access-control-allow-methods: PUT"
        ));
        let found = guard.check_preflight(&Method::PUT, &headers(""), status, &answer);
        assert_eq!(found, expected, "{status} {origin}");
    }
}

#[test]
fn a_cors_load_that_comes_home_still_needs_approval() {
    let loads: &[(&[&str], &str, bool)] = &[
        (&[HOME], THIRD, true),
        (&[AWAY], HOME, true),
        (&[AWAY], THIRD, false),
        (&[AWAY, HOME], HOME, false),
        (&[AWAY, HOME], "null", true),
    ];
    for &(hops, allowed, is_readable) in loads {
        let mut guard = guard(HOME, Mode::Cors, Credentials::Omit);
        follow(&mut guard, &Method::GET, hops).unwrap();
        // That policy is about embedding, and has no say here.
        let answer = headers(&format!(
            "access-control-allow-origin: {allowed} | cross-origin-resource-policy: same-origin"
        ));
        let found = guard.check_response(&url(hops.last().unwrap()), &answer).err();
        assert_eq!(found, (!is_readable).then_some(LoadError::Cors), "{hops:?} {allowed}");
    }
}

#[test]
fn a_resource_policy_limits_who_embeds() {
    let loads = [
        (HOME, HOME, "same-origin", true),
        (HOME, "https://cdn.a.test", "same-origin", false),
        (HOME, "https://cdn.a.test", "same-site", true),
        (HOME, "http://cdn.a.test", "same-site", true),
        ("http://www.a.test", "http://cdn.a.test", "same-site", true),
        ("http://www.a.test", "https://cdn.a.test", "same-site", false),
        (HOME, AWAY, "same-site", false),
        (HOME, AWAY, "cross-origin", true),
        (HOME, AWAY, "nonsense", true),
    ];
    for (page, server, policy, is_allowed) in loads {
        let mut guard = guard(page, Mode::NoCors, Credentials::Include);
        follow(&mut guard, &Method::GET, &[THIRD, server]).unwrap();
        let answer = headers(&format!("cross-origin-resource-policy: {policy}"));
        let found = guard.check_response(&url(server), &answer).err();
        assert_eq!(found, (!is_allowed).then_some(LoadError::Blocked), "{page} {server} {policy}");
    }
}

#[test]
fn exposure_follows_the_whole_route_and_never_includes_cookies() {
    let all = "x-a: 1 | content-type: a/b | access-control-expose-headers: *";
    let loads: &[(Mode, &[&str], &str, Option<&str>)] = &[
        (Mode::NoCors, &[HOME], "*", Some(all)),
        (Mode::NoCors, &[AWAY], "*", None),
        (Mode::NoCors, &[HOME, AWAY, HOME], "*", None),
        (Mode::Cors, &[AWAY], "*", Some(all)),
        (Mode::Cors, &[AWAY], "set-cookie", Some("content-type: a/b")),
        (Mode::Cors, &[AWAY, HOME], "x-b", Some("content-type: a/b")),
    ];
    for &(mode, hops, exposed, kept) in loads {
        let mut guard = guard(HOME, mode, Credentials::Omit);
        follow(&mut guard, &Method::GET, hops).unwrap();
        let answer = format!("set-cookie: a | set-cookie2: a | {}", all.replace('*', exposed));
        let expected = kept.map(headers).map_or(Exposure::Opaque, Exposure::Readable);
        assert_eq!(guard.expose(headers(&answer)), expected, "{mode:?} {hops:?} {exposed}");
    }
}

/// A seeded xorshift that strings together pieces which the parsers care about.
struct Noise(u64);

impl Noise {
    fn below(&mut self, bound: usize) -> usize {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        self.0 as usize % bound
    }

    fn bytes(&mut self) -> Vec<u8> {
        const PIECES: &[u8] =
            b"\"|\\|,|;|/| |\t|*|-|0|:|{|[|<|<?|<!--|-->|\xff\xfe|bytes=|bytes 0-\
            |tru|text/css|image/svg+xml|nosniff|set-cookie|99999999999999999999";
        let pieces: Vec<_> = PIECES.split(|&byte| byte == b'|').collect();
        let mut bytes = Vec::new();
        for _ in 0..self.below(6) {
            match pieces.get(self.below(pieces.len() + 4)) {
                Some(piece) => bytes.extend(*piece),
                None => bytes.push(self.below(256) as u8),
            }
        }
        bytes
    }

    fn headers(&mut self) -> Headers {
        const NAMES: &str = "accept content-language content-type content-range range cookie \
            set-cookie x-http-method x-content-type-options cross-origin-resource-policy \
            access-control-allow-origin access-control-allow-credentials \
            access-control-allow-methods access-control-allow-headers access-control-expose-headers";
        let mut headers = Headers::default();
        for name in NAMES.split(' ') {
            for _ in 0..self.below(3) {
                if let Ok(value) = HeaderValue::from_bytes(&self.bytes()) {
                    headers.append(name, value);
                }
            }
        }
        headers
    }
}

#[test]
fn no_bytes_cause_a_panic_or_let_a_cookie_through() {
    let mut noise = Noise(0x9e37_79b9_7f4a_7c15);
    let (page, target, method) = (url(HOME).origin(), url(AWAY), Method::POST);
    for mode in [Mode::Cors, Mode::NoCors].repeat(1000) {
        let (mut request, answer) = (noise.headers(), noise.headers());
        let credentials = [Credentials::Omit, Credentials::Include][noise.below(2)];
        let mut guard = Guard::new(page.clone(), mode, credentials, &method, &mut request).unwrap();
        assert!(!request.contains_key("cookie"));
        guard.plan(&target, &method, &request).unwrap();
        let _ = guard.check_preflight(&method, &request, 200, &answer);
        let _ = guard.check_response(&target, &answer);
        let styled = headers("content-type: text/css");
        let drawn = headers("content-type: image/svg+xml");
        for (status, headers) in [(200, &answer), (206, &answer), (200, &styled), (200, &drawn)] {
            is_embeddable(status, headers, &noise.bytes());
        }
        if let Exposure::Readable(exposed) = guard.expose(answer) {
            assert!(!exposed.contains_key("set-cookie"));
        }
    }
}
