//! Responses of another origin, against what Opaque Response Blocking must never let through.

use http::header::{CONTENT_RANGE, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};
use http::{HeaderMap, HeaderName, HeaderValue};
use net::fuzzing::is_embeddable;
use serde::de::IgnoredAny;

use crate::Reached;
use crate::input::{Input, mentions};

/// Bytes of a body that are judged.
const SNIFFED: usize = 1024;

/// The signatures of the MIME Sniffing standard that plain text can spell.
const SPELLABLE: [&str; 4] = ["GIF87a", "GIF89a", "RIFF", "FORM"];

const HTML_STARTS: [&str; 6] = ["<!doctype html>", "<html>", "<html ", "<head>", "<body>", "<p>"];

/// The input is a status on one line, a line for each header, an empty line, and the body.
pub fn orb(input: &[u8]) -> Reached {
    let mut input = Input(input);
    let status = input.parse_until(b'\n').unwrap_or(200);
    let headers: HeaderMap = std::iter::from_fn(|| header(input.until(b'\n'))).take(32).collect();
    let body = input.0;

    if let Some(secret) = str::from_utf8(body).ok().filter(|text| is_json(text) || is_html(text)) {
        for disguise in disguises(secret) {
            let passes = is_embeddable(status, &headers, &disguise);
            assert!(!passes, "a document passed: {}", disguise.trim_ascii().escape_ascii());
        }
        return "document";
    }

    let passes = is_embeddable(status, &headers, body);
    assert_eq!(passes, is_embeddable(status, &headers, &body[..body.len().min(SNIFFED)]));
    assert_eq!(passes, is_embeddable(status, &shouted(&headers), body), "a label's case counted");
    let mut strict = headers.clone();
    strict.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    assert!(passes || !is_embeddable(status, &strict, body), "nosniff let more through");
    if !passes {
        return "blocked";
    }

    assert!((200..300).contains(&status));
    let range = headers.get(CONTENT_RANGE).map(|range| range.as_bytes().trim_ascii());
    assert!(status != 206 || range.is_some_and(|range| range.starts_with(b"bytes 0-")));
    let is_labelled = headers.get_all(CONTENT_TYPE).iter().any(|label| {
        ["script", "text/css", "image/svg+xml"].iter().any(|word| mentions(label.as_bytes(), word))
    });
    assert!(is_labelled || !is_plain_text(body), "text passed without its label");
    "passed"
}

fn header(line: &[u8]) -> Option<(HeaderName, HeaderValue)> {
    let mut line = Input(line);
    Some((line.parse_until(b':')?, HeaderValue::from_bytes(line.0).ok()?))
}

fn is_json(text: &str) -> bool {
    serde_json::from_str::<IgnoredAny>(text).is_ok()
}

fn is_html(text: &str) -> bool {
    let text = text.trim_ascii_start().to_ascii_lowercase();
    HTML_STARTS.iter().any(|start| text.starts_with(start))
}

fn is_plain_text(body: &[u8]) -> bool {
    body.iter().all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace())
        && !SPELLABLE.iter().any(|signature| body.starts_with(signature.as_bytes()))
}

/// The text in each encoding, and indented so that the sniffed part ends in the middle of it.
fn disguises(text: &str) -> [Vec<u8>; 5] {
    let marked = format!("\u{feff}{text}");
    [
        text.into(),
        [&[b' '; SNIFFED][(text.len() / 2).min(SNIFFED)..], text.as_bytes()].concat(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        marked.into(),
    ]
}

/// The same headers, with the type in upper case.
fn shouted(headers: &HeaderMap) -> HeaderMap {
    let mut headers = headers.clone();
    for (_, label) in headers.iter_mut().filter(|(name, _)| *name == CONTENT_TYPE) {
        *label = label.as_bytes().to_ascii_uppercase().try_into().expect("only letters changed");
    }
    headers
}
