//! The CORS protocol: how to ask another origin, and what its answers allow.

use std::collections::HashSet;

use contracts::Headers;
use http::header::{
    ACCEPT, ACCESS_CONTROL_ALLOW_CREDENTIALS, ACCESS_CONTROL_ALLOW_HEADERS,
    ACCESS_CONTROL_ALLOW_METHODS, ACCESS_CONTROL_ALLOW_ORIGIN, ACCESS_CONTROL_EXPOSE_HEADERS,
    ACCESS_CONTROL_REQUEST_HEADERS, ACCESS_CONTROL_REQUEST_METHOD, AUTHORIZATION, ORIGIN,
};
use http::{HeaderMap, HeaderName, HeaderValue, Method};

use super::{safelist, syntax};

/// Response headers that need no `Access-Control-Expose-Headers`.
const ALWAYS_EXPOSED: &[&str] = &[
    "cache-control",
    "content-language",
    "content-length",
    "content-type",
    "expires",
    "last-modified",
    "pragma",
];

/// Who is asking.
pub(super) struct Requester {
    /// As in the `Origin` header.
    pub origin: HeaderValue,
    /// With credentials, `*` is no wildcard: a server must name what it allows.
    pub has_credentials: bool,
}

impl Requester {
    /// The headers of the preflight, if the request needs one.
    pub(super) fn preflight(&self, method: &Method, headers: &HeaderMap) -> Option<Headers> {
        let names = safelist::unsafe_names(headers);
        if names.is_empty() && safelist::has_method(method) {
            return None;
        }
        let value = |tokens: &str| HeaderValue::from_str(tokens).expect("tokens are legal values");
        let mut preflight = Headers::default();
        preflight.insert(ACCEPT, HeaderValue::from_static("*/*"));
        preflight.insert(ORIGIN, self.origin.clone());
        preflight.insert(ACCESS_CONTROL_REQUEST_METHOD, value(method.as_str()));
        if !names.is_empty() {
            preflight.insert(ACCESS_CONTROL_REQUEST_HEADERS, value(&names.join(",")));
        }
        Some(preflight)
    }

    /// Whether the `answer` to a preflight allows the real request.
    pub(super) fn may_send(
        &self,
        method: &Method,
        headers: &HeaderMap,
        answer: &HeaderMap,
    ) -> bool {
        let methods = syntax::tokens(answer, ACCESS_CONTROL_ALLOW_METHODS);
        let names = listed_names(answer, ACCESS_CONTROL_ALLOW_HEADERS);
        let (Some(methods), Some(names)) = (methods, names) else { return false };

        let is_method_allowed = safelist::has_method(method)
            || methods.contains(&method.as_str())
            || (!self.has_credentials && methods.contains(&"*"));
        let is_name_allowed =
            |name: &str| names.contains(name) || (self.is_wild(&names) && name != AUTHORIZATION);
        self.may_read(answer)
            && is_method_allowed
            && safelist::unsafe_names(headers).into_iter().all(is_name_allowed)
    }

    /// The CORS check.
    pub(super) fn may_read(&self, answer: &HeaderMap) -> bool {
        let says = |name, value: &[u8]| syntax::combined(answer, name).as_deref() == Some(value);
        let is_named = says(ACCESS_CONTROL_ALLOW_ORIGIN, self.origin.as_bytes());
        if self.has_credentials {
            is_named && says(ACCESS_CONTROL_ALLOW_CREDENTIALS, b"true")
        } else {
            is_named || says(ACCESS_CONTROL_ALLOW_ORIGIN, b"*")
        }
    }

    /// Keeps the headers that the server shares.
    pub(super) fn retain_exposed(&self, answer: &mut Headers) {
        let names = listed_names(answer, ACCESS_CONTROL_EXPOSE_HEADERS).unwrap_or_default();
        if !self.is_wild(&names) {
            answer.retain(|name, _| {
                ALWAYS_EXPOSED.contains(&name.as_str()) || names.contains(name.as_str())
            });
        }
    }

    fn is_wild(&self, names: &HashSet<String>) -> bool {
        !self.has_credentials && names.contains("*")
    }
}

/// The header names in `list`, in lower case, or `None` if it is malformed.
fn listed_names(answer: &HeaderMap, list: HeaderName) -> Option<HashSet<String>> {
    Some(syntax::tokens(answer, list)?.into_iter().map(str::to_ascii_lowercase).collect())
}

#[cfg(test)]
mod tests {
    use super::super::tests::headers;
    use super::*;

    /// Who gets a yes: a requester without credentials, and one with.
    const BOTH: [bool; 2] = [true, true];
    const ANONYMOUS: [bool; 2] = [true, false];
    const NEITHER: [bool; 2] = [false, false];

    fn requesters() -> [Requester; 2] {
        let origin = HeaderValue::from_static("https://a.test");
        [false, true].map(|has_credentials| Requester { origin: origin.clone(), has_credentials })
    }

    /// `~` stands for `access-control-`.
    fn cors(lines: &str) -> Headers {
        headers(&lines.replace('~', "access-control-"))
    }

    #[test]
    fn a_server_must_name_the_origin_exactly_or_allow_all_without_credentials() {
        let answers = [
            ("~allow-origin: https://a.test | ~allow-credentials: true", BOTH),
            ("~allow-origin: https://a.test | ~allow-credentials: True", ANONYMOUS),
            ("~allow-origin: https://a.test", ANONYMOUS),
            ("~allow-origin: * | ~allow-credentials: true", ANONYMOUS),
            ("~allow-origin: * | ~allow-origin: *", NEITHER),
            ("~allow-origin: https://a.test, https://b.test", NEITHER),
            ("~allow-origin: https://a.test/", NEITHER),
            ("~allow-origin: https://A.test", NEITHER),
            ("~allow-origin: http://a.test", NEITHER),
            ("~allow-origin: null", NEITHER),
            ("~allow-credentials: true", NEITHER),
        ];
        for (answer, expected) in answers {
            assert_eq!(requesters().map(|it| it.may_read(&cors(answer))), expected, "{answer}");
        }
    }

    #[test]
    fn a_preflight_must_allow_the_method_and_each_unsafe_header() {
        let exchanges = [
            ("PUT", "", "~allow-methods: GET,,PUT", BOTH),
            ("PUT", "", "~allow-methods: GET | ~allow-methods: PUT", BOTH),
            ("PUT", "", "~allow-methods: *", ANONYMOUS),
            ("PUT", "", "~allow-methods: put", NEITHER),
            ("PUT", "", "~allow-methods: PUT, a b", NEITHER),
            ("PUT", "", "~allow-methods: PUT | ~allow-headers: a b", NEITHER),
            ("PUT", "", "~allow-headers: *", NEITHER),
            ("POST", "x-a: 1 | accept: a", "~allow-headers: X-A", BOTH),
            ("GET", "x-a: 1 | x-b: 2", "~allow-headers: x-a", NEITHER),
            ("GET", "x-a: 1", "~allow-headers: *", ANONYMOUS),
            ("GET", "authorization: a", "~allow-headers: *", NEITHER),
            ("GET", "authorization: a", "~allow-headers: Authorization", BOTH),
        ];
        for (method, request, allows, expected) in exchanges {
            let (method, request) = (method.parse().unwrap(), headers(request));
            let answer = cors(&format!(
                "~allow-origin: https://a.test | ~allow-credentials: true | {allows}"
            ));
            let found = requesters().map(|it| it.may_send(&method, &request, &answer));
            assert_eq!(found, expected, "{method} {request:?} {allows}");
        }
    }

    #[test]
    fn a_header_is_exposed_if_it_is_listed() {
        let lists = [("a, X-A", BOTH), ("*", ANONYMOUS), ("x-b", NEITHER), ("x-a, b c", NEITHER)];
        for (list, expected) in lists {
            let found = requesters().map(|requester| {
                let mut answer = cors(&format!("x-a: 1 | ~expose-headers: {list}"));
                requester.retain_exposed(&mut answer);
                answer.contains_key("x-a")
            });
            assert_eq!(found, expected, "{list}");
        }
    }
}
