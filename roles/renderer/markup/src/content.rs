//! Decides how to show a document, as the MIME Sniffing standard does. Only a document without a
//! type and without `nosniff` can be found to be HTML.

use contracts::ContentType;
use url::Url;

/// Bytes that sniffing looks at.
const HEADER: usize = 1445;

/// What HTML begins with, between `<` and a space or `>`.
const HTML_TAGS: &str =
    "!doctype html,html,head,script,iframe,h1,div,font,table,a,style,title,b,body,br,p,!--,meta";

/// Signatures, with `?` for any byte.
const SIGNATURES: &[(&[u8], &str)] = &[
    (b"<?xml", "text/xml"),
    (b"%PDF-", "application/pdf"),
    (b"%!PS-Adobe-", "application/postscript"),
    (b"\xfe\xff", "text/plain"),
    (b"\xff\xfe", "text/plain"),
    (b"\x89PNG\r\n\x1a\n", "image/png"),
    (b"\xff\xd8\xff", "image/jpeg"),
    (b"GIF87a", "image/gif"),
    (b"GIF89a", "image/gif"),
    (b"RIFF????WEBP", "image/webp"),
    (b"BM????\0\0\0\0", "image/bmp"),
    (b"\0\0\x01\0", "image/x-icon"),
    (b"PK\x03\x04", "application/zip"),
    (b"\x1f\x8b\x08", "application/gzip"),
];

/// The types of local files that sniffing would miss or mistake.
const EXTENSIONS: &[(&[&str], &str)] = &[
    (&["html", "htm", "shtml"], "text/html"),
    (&["xhtml", "xht"], "application/xhtml+xml"),
    (&["svg"], "image/svg+xml"),
    (&["txt", "text", "md", "css", "js", "mjs", "json", "csv", "log"], "text/plain"),
];

/// How a document is shown.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Content {
    /// Markup for the HTML parser.
    Html,
    /// Markup for the XML parser.
    Xhtml,
    /// Text to show as it is.
    Text,
    /// Bytes for a decoder.
    Image,
}

/// A document of this type cannot be shown as a page.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("a document of type {0} cannot be shown")]
pub struct Unshowable(String);

impl Content {
    /// Decides by the declared type, or else by a local file's extension or the first bytes.
    pub fn of(content_type: &ContentType, url: &Url, bytes: &[u8]) -> Result<Self, Unshowable> {
        let declared = (content_type.essence.as_deref())
            .filter(|it| !matches!(*it, "unknown/unknown" | "application/unknown" | "*/*"));
        let header = &bytes[..HEADER.min(bytes.len())];
        let essence = match declared.or_else(|| by_extension(url)) {
            Some(essence) => essence,
            None => match sniff(header) {
                "text/html" if content_type.is_nosniff => "text/plain",
                found => found,
            },
        };
        match essence.split_once('/').unwrap_or_default() {
            ("text", "html") => Ok(Self::Html),
            ("application", "xhtml+xml") => Ok(Self::Xhtml),
            ("image", _) => Ok(Self::Image),
            ("text", _)
            | ("application", "json" | "xml" | "javascript" | "x-javascript" | "ecmascript") => {
                Ok(Self::Text)
            }
            (_, subtype) if subtype.ends_with("+json") || subtype.ends_with("+xml") => {
                Ok(Self::Text)
            }
            _ => Err(Unshowable(essence.to_owned())),
        }
    }
}

fn by_extension(url: &Url) -> Option<&'static str> {
    let extension = url.path().rsplit_once('.').filter(|_| url.scheme() == "file")?.1;
    let extension = extension.to_ascii_lowercase();
    EXTENSIONS.iter().find(|(names, _)| names.contains(&&*extension)).map(|&(_, essence)| essence)
}

fn sniff(header: &[u8]) -> &'static str {
    let text = header.strip_prefix(b"\xef\xbb\xbf").unwrap_or(header).trim_ascii_start();
    let is_html = HTML_TAGS.split(',').any(|tag| {
        matches!(text.get(..tag.len() + 2), Some([b'<', name @ .., end])
            if name.eq_ignore_ascii_case(tag.as_bytes()) && (*end == b'>' || end.is_ascii_whitespace()))
    });
    let signed = SIGNATURES.iter().find(|(signature, _)| {
        header.len() >= signature.len()
            && signature.iter().zip(header).all(|(&wanted, &byte)| wanted == b'?' || wanted == byte)
    });
    let is_binary = |byte: &u8| matches!(byte, 0..=8 | 0x0b | 0x0e..=0x1a | 0x1c..=0x1f);
    match signed {
        _ if is_html => "text/html",
        Some((_, essence)) => essence,
        None if header.iter().any(is_binary) => "application/octet-stream",
        None => "text/plain",
    }
}

#[cfg(test)]
mod tests {
    use super::Content::*;
    use super::*;

    fn of(content_type: &str, url: &str, bytes: &[u8]) -> Result<Content, Unshowable> {
        Content::of(&ContentType::parse(content_type), &url.parse().unwrap(), bytes)
    }

    #[test]
    fn a_declared_type_is_believed() {
        assert_eq!(of("Text/Plain; charset=x", "http://a/b.html", b"<html>"), Ok(Text));
        assert_eq!(of("text/html", "http://a/", b"<?xml version='1.0'?>"), Ok(Html));
        assert_eq!(of("application/ld+json", "http://a/", b"{}"), Ok(Text));
    }

    #[test]
    fn a_document_without_a_type_is_sniffed() {
        assert_eq!(of("", "http://a/", b"\n <!DOCTYPE HTML>"), Ok(Html));
        assert_eq!(of("*/*", "http://a/", b"RIFF\0\0\0\0WEBPVP8 "), Ok(Image));
        assert_eq!(of("", "http://a/", b"<proposal>"), Ok(Text));
        assert_eq!(of("", "http://a/", b"%PDF-1.7"), Err(Unshowable("application/pdf".into())));
    }

    #[test]
    fn an_extension_counts_only_for_a_local_file() {
        assert_eq!(of("", "file:///a.HTM", b"hello"), Ok(Html));
        assert_eq!(of("", "http://a/a.htm", b"hello"), Ok(Text));
    }
}
