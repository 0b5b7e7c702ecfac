//! Finds character encodings. A `<meta>` declaration is found by the parser, and not here.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use contracts::ContentType;
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252, X_USER_DEFINED};

/// How many bytes after the first non-ASCII one are used to guess. More would only cost time.
const SAMPLE: usize = 64 << 10;

/// Bytes in which a declaration at the start of a file must end.
const DECLARATION: usize = 1024;

/// By the byte order mark, or else the `Content-Type`. Nothing in the text overrules these.
pub(crate) fn certain(bytes: &[u8], content_type: &ContentType) -> Option<&'static Encoding> {
    let by_header = || Encoding::for_label(content_type.charset.as_ref()?.as_bytes());
    Encoding::for_bom(bytes).map(|(encoding, _)| encoding).or_else(by_header)
}

/// The encoding that a label inside the text declares. UTF-16 counts as UTF-8, since the label
/// could not have been read if the text were UTF-16.
pub(crate) fn declared(label: &[u8]) -> Option<&'static Encoding> {
    Encoding::for_label(label).map(|encoding| match encoding {
        _ if encoding == UTF_16BE || encoding == UTF_16LE => UTF_8,
        _ if encoding == X_USER_DEFINED => WINDOWS_1252,
        _ => encoding,
    })
}

/// By `<?xml encoding="..."?>`.
pub(crate) fn of_xml(bytes: &[u8]) -> Option<&'static Encoding> {
    let start = String::from_utf8_lossy(head(bytes).strip_prefix(b"<?xml")?);
    let value = start.split_once('>')?.0.split_once("encoding")?.1;
    declared(value.split(['"', '\'']).nth(1)?.as_bytes())
}

/// Guesses the encoding from the bytes alone.
pub(crate) fn guess(bytes: &[u8]) -> &'static Encoding {
    // An error without a length is a last character that was cut short.
    if str::from_utf8(bytes).err().is_none_or(|error| error.error_len().is_none()) {
        return UTF_8;
    }
    let sample = &bytes[..bytes.len().min(Encoding::ascii_valid_up_to(bytes) + SAMPLE)];
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(sample, false);
    detector.guess(None, Utf8Detection::Allow)
}

/// A stylesheet's encoding. `environment` is the encoding of the document or sheet that refers to
/// it.
pub fn of_css(
    bytes: &[u8],
    content_type: &ContentType,
    environment: &'static Encoding,
) -> &'static Encoding {
    let by_rule = || {
        let rest = head(bytes).strip_prefix(b"@charset \"")?;
        let (label, end) = rest.split_at(rest.iter().position(|&byte| byte == b'"')?);
        declared(label).filter(|_| end.starts_with(b"\";"))
    };
    certain(bytes, content_type).or_else(by_rule).unwrap_or(environment)
}

fn head(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes.len().min(DECLARATION)]
}

#[cfg(test)]
mod tests {
    use encoding_rs::{KOI8_R, SHIFT_JIS, WINDOWS_1251};

    use super::*;

    #[test]
    fn the_bom_outranks_the_header() {
        let certain = |bytes: &[u8], header| certain(bytes, &ContentType::parse(header));
        assert_eq!(certain(b"\xef\xbb\xbf", "text/html; charset=koi8-r"), Some(UTF_8));
        assert_eq!(certain(b"", "text/html; Charset=\"koi8-r\""), Some(KOI8_R));
        assert_eq!(certain(b"", "text/html; charset=none"), None);
    }

    #[test]
    fn undeclared_text_is_known_by_its_look() {
        let russian = WINDOWS_1251.encode("Съешь же ещё этих мягких французских булок").0;
        let japanese = SHIFT_JIS.encode("これは日本語の文章です。").0;
        assert_eq!((guess(&russian), guess(&japanese)), (WINDOWS_1251, SHIFT_JIS));
        assert_eq!(guess(&"é€".as_bytes()[..4]), UTF_8);
    }

    #[test]
    fn a_stylesheet_goes_by_its_header_then_its_rule_then_its_environment() {
        let of_css =
            |bytes: &[u8], header, around| of_css(bytes, &ContentType::parse(header), around);
        let rule = b"@charset \"koi8-r\";";
        assert_eq!(of_css(rule, "text/css; charset=utf-8", SHIFT_JIS), UTF_8);
        assert_eq!(of_css(rule, "text/css", SHIFT_JIS), KOI8_R);
        assert_eq!(of_css(b"@charset 'koi8-r';", "text/css", SHIFT_JIS), SHIFT_JIS);
        assert_eq!(of_css(b"@charset \"utf-16\";", "", SHIFT_JIS), UTF_8);
    }
}
