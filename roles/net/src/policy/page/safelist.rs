//! The CORS safelist: what any page may send to any origin without a preflight, because a form or
//! an image could always send it.

use contracts::{ContentType, Headers};
use http::header::RANGE;
use http::{HeaderMap, HeaderName, Method};

use super::syntax;

/// Bytes in a safelisted header. Repeats count together, so the five names cannot reach Fetch's
/// other limit, of 1024 in all.
const MAX_VALUE: usize = 128;

const FORM_TYPES: &[&str] =
    &["application/x-www-form-urlencoded", "multipart/form-data", "text/plain"];

pub(super) fn has_method(method: &Method) -> bool {
    matches!(*method, Method::GET | Method::HEAD | Method::POST)
}

/// The names in a request that need a preflight, sorted.
pub(super) fn unsafe_names(headers: &HeaderMap) -> Vec<&str> {
    let names = headers.keys().filter(|name| !has_header(headers, name));
    let mut names: Vec<_> = names.map(HeaderName::as_str).collect();
    names.sort_unstable();
    names
}

/// Keeps what a no-cors request may carry. A range could cut out bytes that pass for an image.
pub(super) fn retain_for_no_cors(headers: &mut Headers) {
    let is_safe = |name: &&HeaderName| **name != RANGE && has_header(headers, name);
    let safe: Vec<_> = headers.keys().filter(is_safe).cloned().collect();
    headers.retain(|name, _| safe.contains(name));
}

/// A server may read any one of the repeats, or all of them joined, so each reading must be safe.
fn has_header(headers: &HeaderMap, name: &HeaderName) -> bool {
    headers.get_all(name).iter().all(|value| has_value(name, value.as_bytes()))
        && syntax::combined(headers, name).is_some_and(|value| has_value(name, &value))
}

fn has_value(name: &HeaderName, value: &[u8]) -> bool {
    if value.len() > MAX_VALUE || value.iter().any(is_unsafe_byte) {
        return false;
    }
    match name.as_str() {
        "accept" => true,
        "accept-language" | "content-language" => {
            value.iter().all(|byte| byte.is_ascii_alphanumeric() || b" *,-.;=".contains(byte))
        }
        "content-type" => FORM_TYPES.iter().any(|form| ContentType::parse(value).is(form)),
        "range" => is_simple_range(value).unwrap_or(false),
        _ => false,
    }
}

fn is_unsafe_byte(byte: &u8) -> bool {
    (byte.is_ascii_control() && *byte != b'\t') || br#""():<>?@[\]{}"#.contains(byte)
}

/// Whether `value` is one range with a start. `None` if it does not parse.
fn is_simple_range(value: &[u8]) -> Option<bool> {
    // `parse` alone would accept a sign.
    let number = |digits: &str| digits.parse::<u64>().ok().filter(|_| !digits.starts_with('+'));
    let (first, last) = str::from_utf8(value).ok()?.strip_prefix("bytes=")?.split_once('-')?;
    let first = number(first)?;
    Some(last.is_empty() || first <= number(last)?)
}

#[cfg(test)]
mod tests {
    use super::super::tests::headers;
    use super::*;

    #[test]
    fn a_header_is_safe_by_its_name_and_all_its_values() {
        let longest = format!("accept: {}", "a".repeat(MAX_VALUE));
        let requests = [
            ("accept: text/*;q=0.5 | accept: */*", true),
            ("accept: <a>", false),
            (&longest, true),
            (&format!("{longest}a"), false),
            (&format!("{longest} | accept: a"), false),
            ("accept-language: en-GB, *;q=0.1", true),
            ("content-language: en_GB", false),
            ("content-type: Text/Plain; charset=utf-8", true),
            ("content-type: multipart/form-data; boundary=a", true),
            ("content-type: application/x-www-form-urlencoded", true),
            ("content-type: text/plain; a=\"b\"", false),
            ("content-type: application/json", false),
            ("content-type: text/plain, application/json", false),
            ("content-type: text/plain; | content-type: application/json", false),
            ("range: bytes=5-", true),
            ("range: bytes=5-5", true),
            ("range: bytes=5-4", false),
            ("range: bytes=-5", false),
            ("range: bytes=+5-", false),
            ("range: bytes=0-1,3-4", false),
            ("range: bytes=0-1 | range: bytes=3-4", false),
            ("authorization: a", false),
        ];
        for (request, is_safe) in requests {
            assert_eq!(unsafe_names(&headers(request)).is_empty(), is_safe, "{request}");
        }
    }
}
