//! The methods, headers and ports that the Fetch standard keeps from every page.

use contracts::header_syntax as syntax;
use http::{HeaderName, HeaderValue};

const METHODS: &[&str] = &["CONNECT", "TRACE", "TRACK"];

const REQUEST_HEADERS: &[&str] = &[
    "accept-charset",
    "accept-encoding",
    "access-control-request-headers",
    "access-control-request-method",
    "connection",
    "content-length",
    "cookie",
    "cookie2",
    "date",
    "dnt",
    "expect",
    "host",
    "keep-alive",
    "origin",
    "referer",
    "set-cookie",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
    "via",
];

const REQUEST_HEADER_PREFIXES: &[&str] = &["proxy-", "sec-"];

/// Some servers take the method from these.
const METHOD_OVERRIDES: &[&str] = &["x-http-method", "x-http-method-override", "x-method-override"];

/// Fetch's bad ports. The services on them might mistake an HTTP request for their own commands.
const PORTS: &[u16] = &[
    0, 1, 7, 9, 11, 13, 15, 17, 19, 20, 21, 22, 23, 25, 37, 42, 43, 53, 69, 77, 79, 87, 95, 101,
    102, 103, 104, 109, 110, 111, 113, 115, 117, 119, 123, 135, 137, 139, 143, 161, 179, 389, 427,
    465, 512, 513, 514, 515, 526, 530, 531, 532, 540, 548, 554, 556, 563, 587, 601, 636, 989, 990,
    993, 995, 1719, 1720, 1723, 2049, 3659, 4045, 4190, 5060, 5061, 6000, 6566, 6665, 6666, 6667,
    6668, 6669, 6679, 6697, 10080,
];

pub(super) fn is_method(method: &[u8]) -> bool {
    METHODS.iter().any(|forbidden| method.eq_ignore_ascii_case(forbidden.as_bytes()))
}

pub(super) fn is_request_header(name: &HeaderName, value: &HeaderValue) -> bool {
    let name = name.as_str();
    REQUEST_HEADERS.contains(&name)
        || REQUEST_HEADER_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        || (METHOD_OVERRIDES.contains(&name) && syntax::items(value.as_bytes()).any(is_method))
}

pub(super) fn is_response_header(name: &HeaderName) -> bool {
    matches!(name.as_str(), "set-cookie" | "set-cookie2")
}

pub(crate) fn is_bad_port(port: u16) -> bool {
    PORTS.contains(&port)
}
