//! Opaque Response Blocking: which bodies of another origin may enter a renderer at all.
//!
//! It is stricter than the proposal, which trusts a script's `Content-Type`, passes a body that has
//! none, and parses the rest as JavaScript. Here binary formats need their signature, and text
//! needs both the right `Content-Type` and first bytes that agree with it.

use contracts::ContentType;
use http::header::CONTENT_RANGE;
use http::{HeaderMap, StatusCode};

use super::sniff::{self, SNIFF_LENGTH};
use super::{is_ok, syntax};

/// Prefixes of types that no server gives to an image by mistake.
const NEVER_SNIFFED: &[&str] = &[
    "application/gzip",
    "application/msexcel",
    "application/mspowerpoint",
    "application/msword",
    "application/pdf",
    "application/vnd.ces-quick",
    "application/vnd.ms-excel",
    "application/vnd.ms-powerpoint",
    "application/vnd.ms-word",
    "application/vnd.msword",
    "application/vnd.openxmlformats-officedocument.",
    "application/vnd.presentation-openxml",
    "application/vnd.spreadsheet-openxml",
    "application/vnd.wordprocessing-openxml",
    "application/x-gzip",
    "application/x-protobuf",
    "application/zip",
    "multipart/byteranges",
    "multipart/signed",
    "text/csv",
    "text/event-stream",
];

/// Whether a response is clearly an image, a script, a stylesheet, a font or media.
///
/// `start` is the first [`SNIFF_LENGTH`] bytes of the decoded body, or all of a shorter one.
pub(crate) fn is_embeddable(status: u16, headers: &HeaderMap, start: &[u8]) -> bool {
    let is_partial = status == StatusCode::PARTIAL_CONTENT;
    if !is_ok(status) || (is_partial && !is_first_range(headers)) {
        return false;
    }
    // The verdict must not depend on how much happened to arrive at once.
    let start = start.get(..SNIFF_LENGTH).unwrap_or(start);
    let is_binary = sniff::is_binary_resource(start);
    let declared = ContentType::of(headers);
    match declared.essence.as_deref().unwrap_or_default() {
        "image/svg+xml" => is_binary || sniff::may_be_svg(start),
        label if label == "text/css" || declared.is_javascript() => sniff::may_be_code(start),
        label if NEVER_SNIFFED.iter().any(|prefix| label.starts_with(prefix)) => false,
        label if is_document(label) => is_binary && !is_partial && !declared.is_nosniff,
        "text/plain" => is_binary && !declared.is_nosniff,
        _ => is_binary,
    }
}

/// Whether `label` is HTML, JSON or XML.
fn is_document(label: &str) -> bool {
    matches!(label, "text/html" | "application/json" | "text/json" | "application/xml" | "text/xml")
        || label.ends_with("+json")
        || label.ends_with("+xml")
}

/// Bytes from the middle of a resource say nothing of what it is.
fn is_first_range(headers: &HeaderMap) -> bool {
    syntax::combined(headers, CONTENT_RANGE)
        .is_some_and(|range| range.starts_with(b"bytes 0-") && !range.contains(&b','))
}

#[cfg(test)]
mod tests {
    use super::super::tests::headers;
    use super::*;

    const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR";
    const FONT: &[u8] = b"OTTO\0\x0b";
    const SVG: &[u8] = b"<svg></svg>";
    const SCRIPT: &[u8] = b"let a = 1;";
    const HTML: &[u8] = b"<!doctype html><p>a secret";
    const JSON: &[u8] = br#"{"a": "secret"}"#;

    #[test]
    fn label_and_bytes_decide_together() {
        // Whether it passes without `nosniff`, and with.
        let (always, if_sniffed, never) = ([true, true], [true, false], [false, false]);
        let responses = [
            ("image/png", PNG, always),
            ("image/jpeg", PNG, always),
            ("image/svg+xml", PNG, always),
            ("", PNG, always),
            ("application/octet-stream", FONT, always),
            ("image/svg+xml", SVG, always),
            ("Text/JavaScript; charset=utf-8", SCRIPT, always),
            ("text/css", b"p { color: red }", always),
            ("text/html", PNG, if_sniffed),
            ("text/plain", FONT, if_sniffed),
            ("application/ld+json", PNG, if_sniffed),
            ("application/atom+xml", PNG, if_sniffed),
            ("application/pdf", PNG, never),
            ("text/csv", PNG, never),
            ("text/html", HTML, never),
            ("text/html", SCRIPT, never),
            ("text/html", SVG, never),
            ("text/html", b"", never),
            ("text/xml", SVG, never),
            ("application/json", JSON, never),
            ("text/plain", SCRIPT, never),
            ("", SCRIPT, never),
            ("image/png", HTML, never),
            ("image/png", JSON, never),
            ("image/svg+xml", HTML, never),
            ("font/woff2", b"a secret", never),
            ("text/javascript", HTML, never),
            ("text/javascript", JSON, never),
            ("text/javascript", b")]}'\n[1]", never),
            ("text/css", JSON, never),
        ];
        for (label, start, expected) in responses {
            let found = ["", "nosniff"].map(|option| {
                let lines = format!("content-type: {label} | x-content-type-options: {option}");
                is_embeddable(200, &headers(&lines), start)
            });
            assert_eq!(found, expected, "{label}: {}", start.escape_ascii());
        }
    }

    #[test]
    fn only_a_success_that_starts_at_the_start_passes() {
        let responses = [
            (203, "", true),
            (199, "", false),
            (300, "", false),
            (404, "content-type: image/png", false),
            (206, "content-range: bytes 0-15/99", true),
            (206, "content-range: bytes 0-15/99 | content-type: text/html", false),
            (206, "content-range: bytes 10-25/99 | content-type: image/png", false),
            (206, "content-range: bytes 0-15/99 | content-range: bytes 10-25/99", false),
            (206, "", false),
        ];
        for (status, lines, expected) in responses {
            assert_eq!(is_embeddable(status, &headers(lines), PNG), expected, "{status} {lines}");
        }
    }

    #[test]
    fn bytes_past_the_sniffed_length_change_nothing() {
        let start = format!("[{}1].map(f)", "1,".repeat(SNIFF_LENGTH));
        assert!(!is_embeddable(200, &headers("content-type: text/javascript"), start.as_bytes()));
    }
}
