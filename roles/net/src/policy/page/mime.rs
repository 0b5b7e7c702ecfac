//! MIME types, reduced to their essence: `type/subtype` in lower case.

use http::HeaderMap;
use http::header::CONTENT_TYPE;

use super::syntax;

/// The essence of one MIME type, if it parses.
pub(super) fn essence(value: &[u8]) -> Option<String> {
    let before_parameters = value.split(|&byte| byte == b';').next()?.trim_ascii();
    let mut halves = before_parameters.splitn(2, |&byte| byte == b'/').map(syntax::token);
    Some(format!("{}/{}", halves.next()??, halves.next()??).to_ascii_lowercase())
}

/// The essence that a response declares. Of several, the last that means anything wins.
pub(super) fn declared(headers: &HeaderMap) -> Option<String> {
    let list = syntax::combined(headers, CONTENT_TYPE)?;
    syntax::items(&list).filter_map(essence).filter(|essence| essence != "*/*").last()
}

/// Whether a response forbids guessing its type.
pub(super) fn is_nosniff(headers: &HeaderMap) -> bool {
    let list = syntax::combined(headers, "x-content-type-options").unwrap_or_default();
    syntax::items(&list).next().is_some_and(|first| first.eq_ignore_ascii_case(b"nosniff"))
}

#[cfg(test)]
mod tests {
    use super::super::tests::headers;
    use super::*;

    #[test]
    fn the_last_meaningful_type_is_the_declared_one() {
        let responses = [
            ("content-type: Text/HTML ; charset=\u{e9}", Some("text/html")),
            ("content-type: text/css, text/html", Some("text/html")),
            ("content-type: text/css | content-type: text/html", Some("text/html")),
            ("content-type: text/html, */*, nonsense,", Some("text/html")),
            ("content-type: text/html;a=\", text/css\"", Some("text/html")),
            ("content-type: text/html;a=\" | content-type: text/css", Some("text/html")),
            ("content-type: text /css", None),
            ("content-type: text/css/x", None),
            ("content-type: text/", None),
            ("", None),
        ];
        for (response, essence) in responses {
            assert_eq!(declared(&headers(response)).as_deref(), essence, "{response}");
        }
    }

    #[test]
    fn nosniff_counts_only_in_first_place() {
        for (value, expected) in [("NoSniff", true), ("nosniff, a", true), ("a, nosniff", false)] {
            let response = headers(&format!("x-content-type-options: {value}"));
            assert_eq!(is_nosniff(&response), expected, "{value}");
        }
    }
}
