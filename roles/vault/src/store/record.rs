//! One cookie as bytes. This is a compatibility promise, laid out in `docs/cookies.md`.

use contracts::Zone;

use crate::rules::{Cookie, SameSite, Scope};

const HTTPS: u8 = 1;
const HOST_ONLY: u8 = 2;
const HTTP_ONLY: u8 = 4;

pub(super) fn encode(zone: &str, cookie: &Cookie) -> Vec<u8> {
    let Cookie { name, value, scope, path, expires, is_http_only, same_site } = cookie;
    let flags = (u8::from(scope.is_https) * HTTPS)
        | (u8::from(scope.port.is_some()) * HOST_ONLY)
        | (u8::from(*is_http_only) * HTTP_ONLY);
    let same_site = match same_site {
        SameSite::None => 0,
        SameSite::Lax => 1,
        SameSite::Strict => 2,
    };
    let mut record = vec![flags, same_site];
    record.extend(scope.port.unwrap_or(0).to_le_bytes());
    record.extend(expires.unwrap_or(0).to_le_bytes());
    for field in [zone.as_bytes(), scope.host.as_bytes(), path, name, value] {
        // No field is longer than the message that brought it.
        record.extend((field.len() as u32).to_le_bytes());
        record.extend(field);
    }
    record
}

pub(super) fn decode(mut record: &[u8]) -> Option<(Zone, Cookie)> {
    let rest = &mut record;
    let [flags, same_site] = fixed(rest)?;
    let same_site = match same_site {
        0 => SameSite::None,
        1 => SameSite::Lax,
        2 => SameSite::Strict,
        _ => return None,
    };
    let port = (flags & HOST_ONLY != 0).then_some(u16::from_le_bytes(fixed(rest)?));
    let expires = Some(u64::from_le_bytes(fixed(rest)?));
    let zone = String::from_utf8(field(rest)?).ok()?.parse().ok()?;
    let host = String::from_utf8(field(rest)?).ok()?;
    let (path, name, value) = (field(rest)?, field(rest)?, field(rest)?);

    let scope = Scope { is_https: flags & HTTPS != 0, host, port };
    let is_http_only = flags & HTTP_ONLY != 0;
    let is_understood = rest.is_empty() && flags & !(HTTPS | HOST_ONLY | HTTP_ONLY) == 0;
    is_understood
        .then_some((zone, Cookie { name, value, scope, path, expires, is_http_only, same_site }))
}

fn fixed<const N: usize>(rest: &mut &[u8]) -> Option<[u8; N]> {
    rest.split_off(..N)?.try_into().ok()
}

fn field(rest: &mut &[u8]) -> Option<Vec<u8>> {
    let length = u32::from_le_bytes(fixed(rest)?);
    rest.split_off(..length as usize).map(<[u8]>::to_vec)
}

#[cfg(test)]
mod tests {
    use contracts::{CookieSource, Relation};

    use super::*;
    use crate::rules::admit;

    const GOLDEN: [(&str, &[u8], &[u8]); 3] = [
        (
            "https://a.test/x/y",
            b"id=\xff; Max-Age=258; HttpOnly; SameSite=Strict",
            b"\x07\x02\xbb\x01\x02\x01\0\0\0\0\0\0\
              \x04\0\0\0work\x06\0\0\0a.test\x02\0\0\0/x\x02\0\0\0id\x01\0\0\0\xff",
        ),
        (
            "http://www.a.test/",
            b"v; Max-Age=1; Domain=a.test",
            b"\0\x01\0\0\x01\0\0\0\0\0\0\0\
              \x04\0\0\0work\x06\0\0\0a.test\x01\0\0\0/\0\0\0\0\x01\0\0\0v",
        ),
        (
            "https://a.test:0/",
            b"n=; Max-Age=1; Secure; SameSite=None",
            b"\x03\0\0\0\x01\0\0\0\0\0\0\0\
              \x04\0\0\0work\x06\0\0\0a.test\x01\0\0\0/\x01\0\0\0n\0\0\0\0",
        ),
    ];

    #[test]
    fn version_1_records_are_these_bytes() {
        for (url, line, record) in GOLDEN {
            let source = CookieSource::Http(Relation::SameSite);
            let cookie = admit(line, &url.parse().unwrap(), source, 0).unwrap();
            assert_eq!(encode("work", &cookie), record, "{url}");
            assert_eq!(decode(record), Some(("work".parse().unwrap(), cookie)), "{url}");
        }
    }

    #[test]
    fn a_record_that_is_short_long_or_has_unknown_flags_is_refused() {
        let (_, _, record) = GOLDEN[0];
        assert!((0..record.len()).all(|length| decode(&record[..length]).is_none()));
        for parts in [[record, b"\0"], [b"\x08", &record[1..]], [b"\0\x03", &record[2..]]] {
            assert_eq!(decode(&parts.concat()), None);
        }
    }
}
