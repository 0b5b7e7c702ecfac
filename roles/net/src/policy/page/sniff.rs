//! What the first bytes of a body look like, whatever its `Content-Type` says.

use std::borrow::Cow;

/// How many bytes of the decoded body are judged, as in the ORB proposal. A body may be shorter.
pub(crate) const SNIFF_LENGTH: usize = 1024;

/// Starts of images, fonts and media, where `?` is any byte.
///
/// Some signatures in the MIME Sniffing standard are only letters. Here those are extended to a
/// byte that text never has, so that a private note which opens with "BMW" is not taken for a
/// bitmap.
const SIGNATURES: &[&[u8]] = &[
    // Images: PNG, JPEG, GIF, WebP, BMP, icons and cursors, TIFF, JPEG XL.
    b"\x89PNG\r\n\x1a\n",
    b"\xff\xd8\xff",
    b"GIF87a",
    b"GIF89a",
    b"RIFF????WEBPVP",
    b"BM?????????????\0\0\0",
    b"\0\0\x01\0",
    b"\0\0\x02\0",
    b"II*\0",
    b"MM\0*",
    b"\xff\x0a",
    b"\0\0\0\x0cJXL ",
    // Fonts: TrueType, OpenType, collections, WOFF.
    b"\0\x01\0\0",
    b"true\0",
    b"OTTO\0",
    b"ttcf\0",
    b"wOFF????????\0",
    b"wOF2????????\0",
    // Media: MP4 (and so AVIF), WebM, Ogg, FLAC, tagged MP3, WAVE, AVI, AIFF, MIDI.
    b"\0\0??ftyp",
    b"\x1a\x45\xdf\xa3",
    b"OggS\0",
    b"fLaC?\0",
    b"ID3?\0",
    b"RIFF????WAVE",
    b"RIFF????AVI ",
    b"FORM????AIFF",
    b"MThd\0\0\0\x06",
];

/// What servers put before JSON so that it cannot run as a script. Spaces are left out.
const PARSER_BREAKERS: &[&[u8]] = &[b")]}'", b"{}&&", b"for(;;);", b"while(1);", b"while(true);"];

/// Whether `start` opens a raster image, a font, audio or video.
pub(super) fn is_binary_resource(start: &[u8]) -> bool {
    let fits = |signature: &&[u8]| {
        signature.len() <= start.len()
            && signature.iter().zip(start).all(|(wanted, byte)| wanted == byte || *wanted == b'?')
    };
    // A frame of MP3 or AAC. The layer bits tell it from UTF-16's byte order mark.
    let is_audio_frame =
        matches!(start, [0xff, bits, ..] if bits & 0xe6 == 0xe2 || bits & 0xf6 == 0xf0);
    is_audio_frame || SIGNATURES.iter().any(fits)
}

/// Whether `start` could open a script or a stylesheet, and not markup or JSON.
pub(super) fn may_be_code(start: &[u8]) -> bool {
    let text = narrowed(start);
    let mut rest = text.trim_ascii_start();
    // Both languages tolerate HTML's comment marks, so it is what follows a comment that tells.
    while let Some(comment) = rest.strip_prefix(b"<!--") {
        rest = after(comment, b"-->");
    }
    if rest.is_empty() {
        // If the body goes on, anything could follow.
        return start.len() < SNIFF_LENGTH;
    }
    !(rest.starts_with(b"<") || has_parser_breaker(rest) || is_json(rest))
}

/// Whether `start` opens XML with the root `svg`, or with a prolog too long to see past.
pub(super) fn may_be_svg(start: &[u8]) -> bool {
    let text = narrowed(start);
    let mut rest = text.trim_ascii_start();
    if rest.is_empty() {
        return false;
    }
    loop {
        rest = match rest {
            [b'<', b'!', b'-', b'-', comment @ ..] => after(comment, b"-->"),
            [b'<', b'?', instruction @ ..] => after(instruction, b"?>"),
            [] => return start.len() >= SNIFF_LENGTH,
            [b'<', tag @ ..] => {
                // A doctype names the root too.
                let tag = tag.strip_prefix(b"!DOCTYPE").map_or(tag, <[u8]>::trim_ascii_start);
                let mut words =
                    tag.split(|byte| byte.is_ascii_whitespace() || b"/>[".contains(byte));
                return words.next().is_some_and(|root| root == b"svg" || root.ends_with(b":svg"));
            }
            _ => return false,
        };
    }
}

/// The text without its byte order mark, and with one byte for each unit if it is UTF-16.
fn narrowed(start: &[u8]) -> Cow<'_, [u8]> {
    let (units, decode): (_, fn([u8; 2]) -> u16) = match start {
        [0xff, 0xfe, units @ ..] => (units, u16::from_le_bytes),
        [0xfe, 0xff, units @ ..] => (units, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, text @ ..] | text => return text.into(),
    };
    units.as_chunks().0.iter().map(|&unit| u8::try_from(decode(unit)).unwrap_or(u8::MAX)).collect()
}

/// What follows `end` and any white space. Nothing, if there is no `end`.
fn after<'a>(text: &'a [u8], end: &[u8]) -> &'a [u8] {
    let found = text.windows(end.len()).position(|window| window == end);
    found.map_or(&[], |at| text[at + end.len()..].trim_ascii_start())
}

fn has_parser_breaker(text: &[u8]) -> bool {
    PARSER_BREAKERS.iter().any(|breaker| {
        text.iter().filter(|byte| !byte.is_ascii_whitespace()).take(breaker.len()).eq(*breaker)
    })
}

/// Whether `text` opens as only JSON can, or holds nothing but JSON's tokens.
///
/// The first byte cannot tell: `[1].map(f)` is a script, and `[hidden] {}` a stylesheet.
fn is_json(mut text: &[u8]) -> bool {
    if let Some(members) = text.strip_prefix(b"{")
        && let Some(key) = members.trim_ascii_start().strip_prefix(b"\"")
        && after_string(key).trim_ascii_start().starts_with(b":")
    {
        return true;
    }
    loop {
        text = match text.trim_ascii_start() {
            [] => return true,
            [b'"', string @ ..] => after_string(string),
            [b'{' | b'}' | b'[' | b']' | b',' | b':', rest @ ..] => rest,
            other => {
                let is_in_word = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
                let (word, rest) = other.split_at(other.iter().take_while(is_in_word).count());
                if !is_json_word(word, rest.is_empty()) {
                    return false;
                }
                rest
            }
        };
    }
}

/// Whether `word` is a number or a literal. The last word may have been cut short.
fn is_json_word(word: &[u8], is_last: bool) -> bool {
    let is_number = matches!(word, [b'-' | b'0'..=b'9', ..])
        && word.iter().all(|byte| byte.is_ascii_digit() || b"+-.eE".contains(byte));
    let is_word = |literal: &[u8]| literal == word || (is_last && literal.starts_with(word));
    is_number || is_word(b"true") || is_word(b"false") || is_word(b"null")
}

/// What follows the closing quote. Nothing, if there is none.
fn after_string(mut string: &[u8]) -> &[u8] {
    loop {
        string = match string {
            [] => return string,
            [b'"', rest @ ..] => return rest,
            [b'\\', _, rest @ ..] | [_, rest @ ..] => rest,
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_signature_is_more_than_text_could_have_by_chance() {
        let starts: &[(&[u8], bool)] = &[
            (b"\xff\xd8\xff\xe0", true),
            (b"GIF89a\x01\0", true),
            (b"RIFF\x24\0\0\0WEBPVP8L", true),
            (b"BM\x3a\0\0\0\0\0\0\0\x36\0\0\0\x28\0\0\0", true),
            (b"\0\0\0\x1cftypavif", true),
            (b"\0\x01\0\0\0\x14", true),
            (b"wOFFOTTO\0\0\x10\0\0\x09", true),
            (b"wOF2\0\x01\0\0\0\0\x10\0\0\x09", true),
            (b"ID3\x04\0\0", true),
            (b"\xff\xfb\x90\0", true),
            (b"\xff\xf1\x50\x80", true),
            (b"\x89PNG", false),
            (b"BMW sales are to stay secret", false),
            (b"OTTO owes me money", false),
            (b"ID3,name,salary", false),
            (b"true", false),
            (b"\xff\xfe{\0", false),
            (b"", false),
        ];
        for (start, expected) in starts {
            assert_eq!(is_binary_resource(start), *expected, "{}", start.escape_ascii());
        }
    }

    #[test]
    fn code_that_resembles_data_is_still_code() {
        let texts = [
            "",
            "\u{feff}\"use strict\"; f()",
            "[1, 2].map(f)",
            "[hidden] { display: none }",
            "{ let a = 1 }",
            "{\"use strict\"; f()}",
            "callback({\"a\": 1})",
            "for (;;) { f() }",
            "<!--\nf()\n//-->",
            "<!-- old -->\nf()",
        ];
        for text in texts {
            assert!(may_be_code(text.as_bytes()), "{text}");
        }
    }

    #[test]
    fn markup_and_json_are_not_code_in_any_encoding() {
        let texts = [
            "\n <!DOCTYPE html>",
            "<?xml version=\"1.0\"?>",
            "<!-- a\nb --><!-- c --> <p>",
            "{ \"a\\\"\" : NaN }",
            "[{\"a\": [1, -2.5e+3, null]}, true, fal",
            "[\"cut \\",
            "\"a secret\"",
            "1234",
            ")]}',\n[1]",
            "{} && [1]",
            "for (;;); [1]",
            "while(1);[1]",
            &format!("{}<p>", " ".repeat(SNIFF_LENGTH)),
            &format!("<!--{}--><p>", "a".repeat(SNIFF_LENGTH)),
        ];
        for text in texts {
            let marked = format!("\u{feff}{text}");
            let little = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
            let big = marked.encode_utf16().flat_map(u16::to_be_bytes).collect();
            for mut start in [text.into(), marked.into_bytes(), little, big] {
                start.truncate(SNIFF_LENGTH);
                assert!(!may_be_code(&start), "{}", start.escape_ascii());
            }
        }
    }

    #[test]
    fn svg_is_known_by_its_root() {
        let texts = [
            ("<svg/>", true),
            ("\u{feff}<?xml version=\"1.0\"?>\n<!-- <a> -->\n<svg\nwidth=\"1\">", true),
            ("<!DOCTYPE svg PUBLIC \"a\" \"b\"><svg>", true),
            ("<s:svg xmlns:s=\"a\">", true),
            (&format!("<!--{}", "a".repeat(SNIFF_LENGTH)), true),
            ("<!-- a secret -->", false),
            ("<?xml version=\"1.0\"?><accounts><svg/>", false),
            ("<!DOCTYPE html><svg>", false),
            ("<svgs>", false),
            ("{\"a\": \"<svg>\"}", false),
            (&" ".repeat(SNIFF_LENGTH), false),
        ];
        for (text, expected) in texts {
            assert_eq!(may_be_svg(text.as_bytes()), expected, "{text}");
        }
    }
}
