//! Finds a document's character encoding: its BOM, its header, a `<meta>`, and then a guess.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};

/// Bytes in which the HTML standard looks for a `<meta>`.
const PRESCAN: usize = 1024;

pub(crate) fn decode<'a>(bytes: &'a [u8], content_type: &str) -> Cow<'a, str> {
    let guess = || if str::from_utf8(bytes).is_ok() { UTF_8 } else { WINDOWS_1252 };
    // `decode` itself lets a BOM override the rest.
    charset_in(content_type)
        .or_else(|| declared_by_meta(bytes))
        .unwrap_or_else(guess)
        .decode(bytes)
        .0
}

fn declared_by_meta(bytes: &[u8]) -> Option<&'static Encoding> {
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(PRESCAN)]).to_ascii_lowercase();
    let mut outside_comments =
        start.split("<!--").enumerate().filter_map(|(index, part)| match index {
            0 => Some(part),
            _ => Some(part.split_once("-->")?.1),
        });
    let declared = outside_comments.find_map(|part| {
        part.split("<meta").skip(1).find_map(|tag| charset_in(tag.split('>').next()?))
    })?;
    // A document that could be read this far as ASCII is not UTF-16, whatever it says.
    Some(declared.output_encoding())
}

fn charset_in(text: &str) -> Option<&'static Encoding> {
    let text = text.to_ascii_lowercase();
    let value = text.split_once("charset")?.1.trim_start().strip_prefix('=')?;
    let label = value
        .trim_start()
        .trim_start_matches(['"', '\''])
        .split(['"', '\'', ';', ' ', '/'])
        .next()?;
    Encoding::for_label(label.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::decode;

    #[test]
    fn the_bom_outranks_the_header_and_the_header_a_meta() {
        assert_eq!(decode(b"\xef\xbb\xbf\xc3\xa9", "text/html; charset=koi8-r"), "é");
        assert!(
            decode(b"<meta charset=koi8-r>\xe9", "text/html; Charset=\"latin1\"").ends_with('é')
        );
    }

    #[test]
    fn a_meta_counts_unless_it_is_commented_out() {
        let http_equiv = b"<META http-equiv=content-type content='text/html; charset=koi8-r'>\xc1";
        assert!(decode(http_equiv, "").ends_with('а'));
        assert!(decode(b"<!-- <meta charset=koi8-r> -->\xc1", "").ends_with('Á'));
    }

    #[test]
    fn undeclared_text_is_utf8_if_it_can_be() {
        assert_eq!((decode(b"\xc3\xa9", ""), decode(b"\xe9", "")), ("é".into(), "é".into()));
    }
}
