//! A response's content type. Every role parses it with this module, so that no two disagree.

use data_url::mime::Mime;
use http::header::{CONTENT_DISPOSITION, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};
use http::{HeaderMap, HeaderName};

use crate::header_syntax::{combined, items, token};

const SCRIPTS: &[&str] = &[
    "application/ecmascript",
    "application/javascript",
    "application/x-ecmascript",
    "application/x-javascript",
    "text/ecmascript",
    "text/javascript",
    "text/javascript1.0",
    "text/javascript1.1",
    "text/javascript1.2",
    "text/javascript1.3",
    "text/javascript1.4",
    "text/javascript1.5",
    "text/jscript",
    "text/livescript",
    "text/x-ecmascript",
    "text/x-javascript",
];

/// A response's type, and what its server forbids doing with it.
#[derive(Debug, Clone, Default, PartialEq, Eq, ipc_core::Message)]
pub struct ContentType {
    /// `type/subtype` in lower case, if the response names one that means anything.
    pub essence: Option<String>,
    /// The label of its text's encoding.
    pub charset: Option<String>,
    /// Whether its type must not be guessed.
    pub is_nosniff: bool,
    /// Whether it is to be saved, and never shown as a page.
    pub is_attachment: bool,
}

impl ContentType {
    /// Of several types the last wins, as the Fetch standard's "extract a MIME type" has it.
    pub fn of(headers: &HeaderMap) -> Self {
        let list = |name: HeaderName| combined(headers, name).unwrap_or_default();
        let (mut essence, mut charset) = (None, None);
        for next in items(&list(CONTENT_TYPE)).map(Self::parse) {
            if next.essence.as_ref().is_some_and(|essence| essence != "*/*") {
                charset = next.charset.or(charset.filter(|_| next.essence == essence));
                essence = next.essence;
            }
        }
        let is_nosniff = items(&list(X_CONTENT_TYPE_OPTIONS))
            .next()
            .is_some_and(|first| first.eq_ignore_ascii_case(b"nosniff"));
        // An unknown disposition type counts as an attachment, but a bare `filename=` has no type.
        let is_attachment = (headers.get_all(CONTENT_DISPOSITION).iter())
            .filter_map(|value| value.as_bytes().split(|byte| b";,".contains(byte)).next())
            .filter_map(|kind| token(kind.trim_ascii()))
            .any(|kind| !kind.eq_ignore_ascii_case("inline"));
        Self { essence, charset, is_nosniff, is_attachment }
    }

    /// From one MIME type, such as a `data:` URL's.
    pub fn parse(value: impl AsRef<[u8]>) -> Self {
        let mime = String::from_utf8_lossy(value.as_ref()).parse::<Mime>().ok();
        Self {
            essence: mime.as_ref().map(|mime| format!("{}/{}", mime.type_, mime.subtype)),
            charset: mime.and_then(|mime| mime.get_parameter("charset").map(str::to_owned)),
            ..Self::default()
        }
    }

    /// Whether the essence is `other`.
    pub fn is(&self, other: &str) -> bool {
        self.essence.as_deref() == Some(other)
    }

    /// Whether it is one of the types of JavaScript.
    pub fn is_javascript(&self) -> bool {
        SCRIPTS.iter().any(|known| self.is(known))
    }

    /// Whether the body may run as a classic script.
    pub fn allows_script(&self) -> bool {
        let kind = self.essence.as_deref().and_then(|it| it.split('/').next());
        let is_data = matches!(kind, Some("audio" | "image" | "video")) || self.is("text/csv");
        self.is_javascript() || !(self.is_nosniff || is_data)
    }

    /// Whether the body may be applied as a stylesheet. `is_lenient` is for a document in quirks
    /// mode that may read the body anyway.
    pub fn allows_style(&self, is_lenient: bool) -> bool {
        self.is("text/css") || (!self.is_nosniff && (is_lenient || self.essence.is_none()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `lines` has ` | ` between headers.
    fn of(lines: &str) -> ContentType {
        let pairs = lines.split(" | ").filter_map(|line| line.split_once(": "));
        let header = |(name, value): (&str, &str)| {
            (name.parse().unwrap(), value.as_bytes().try_into().unwrap())
        };
        ContentType::of(&pairs.map(header).collect())
    }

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
            assert_eq!(of(response).essence.as_deref(), essence, "{response}");
        }
    }

    #[test]
    fn a_charset_carries_over_only_to_the_same_type() {
        let charset = |types| of(&format!("content-type: {types}")).charset;
        assert_eq!(charset("text/html;Charset=\"gbk\", text/html").as_deref(), Some("gbk"));
        assert_eq!(charset("text/html;charset=gbk, text/html;charset=a").as_deref(), Some("a"));
        assert_eq!(charset("text/plain;charset=gbk, text/html"), None);
    }

    #[test]
    fn nosniff_counts_only_in_first_place() {
        for (value, expected) in [("NoSniff", true), ("nosniff, a", true), ("a, nosniff", false)] {
            assert_eq!(of(&format!("x-content-type-options: {value}")).is_nosniff, expected);
        }
    }

    #[test]
    fn every_kind_of_disposition_but_inline_is_an_attachment() {
        let values = [
            ("Attachment; filename=\"a, inline\"", true),
            ("unheard-of", true),
            ("inline | content-disposition: attachment", true),
            ("INLINE; filename=\"a, b\"", false),
            ("inline; filename=a,b.html", false),
            ("filename=a.html", false),
            ("", false),
        ];
        for (value, expected) in values {
            let found = of(&format!("content-disposition: {value}")).is_attachment;
            assert_eq!(found, expected, "{value}");
        }
    }

    #[test]
    fn a_script_or_a_style_needs_a_type_that_could_be_one() {
        // As a script, as a style, and as a style in quirks mode.
        let responses = [
            ("text/javascript", "nosniff", [true, false, false]),
            ("text/css", "nosniff", [false, true, true]),
            ("text/plain", "", [true, false, true]),
            ("text/plain", "nosniff", [false, false, false]),
            ("image/png", "", [false, false, true]),
            ("text/csv", "", [false, false, true]),
            ("", "", [true, true, true]),
            ("", "nosniff", [false, false, false]),
        ];
        for (label, option, expected) in responses {
            let it = of(&format!("content-type: {label} | x-content-type-options: {option}"));
            let found = [it.allows_script(), it.allows_style(false), it.allows_style(true)];
            assert_eq!(found, expected, "{label} {option}");
        }
    }
}
