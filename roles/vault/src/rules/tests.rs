//! Tables for the rules that judge one line.

use super::*;

const NOW: Time = 1_700_000_000;
const HOME: &str = "https://www.example.com/a/b";
const HTTP: CookieSource = CookieSource::Http(Relation::SameSite);

fn judge(line: impl AsRef<[u8]>, url: &str) -> Result<Cookie, Refusal> {
    admit(line.as_ref(), &url.parse().unwrap(), HTTP, NOW)
}

#[test]
fn names_and_values_are_raw_bytes() {
    let lines: [(&[u8], &[u8], &[u8]); 8] = [
        (b" a \t= b c ; Path=/", b"a", b"b c"),
        (b"a=\"b%20\"", b"a", b"\"b%20\""),
        (b"a=b=c,d", b"a", b"b=c,d"),
        (b"\xff\xa0=\x85\t\xc3", b"\xff\xa0", b"\x85\t\xc3"),
        (b"a=", b"a", b""),
        (b"lone", b"", b"lone"),
        (b"=lone", b"", b"lone"),
        (b"lone; a=b", b"", b"lone"),
    ];
    for (line, name, value) in lines {
        let cookie = judge(line, HOME).unwrap();
        assert_eq!((&*cookie.name, &*cookie.value), (name, value), "{}", line.escape_ascii());
    }
}

#[test]
fn a_line_is_refused_for_the_rule_that_it_breaks() {
    use Refusal::*;
    let lines = [
        ("", Some(Empty)),
        (" = ; Secure", Some(Empty)),
        ("a=b\0", Some(ControlCharacter)),
        ("a=b\r\nX: y", Some(ControlCharacter)),
        ("a=b; unknown=\x7f", Some(ControlCharacter)),
        (&format!("a={}", "x".repeat(MAX_PAIR - 1)), None),
        (&format!("a={}", "x".repeat(MAX_PAIR)), Some(TooLarge)),
        ("a=b; SameSite=None", Some(NoneWithoutSecure)),
        ("a=b; samesite=NONE; SECURE=no", None),
        ("a=b; SameSite=None; SameSite=other", None),
        ("__Secure-a=b; Secure; Domain=example.com", None),
        ("__sEcUrE-a=b", Some(SecurePrefix)),
        ("=__Secure-a=b; Secure", Some(SecurePrefix)),
        ("__Host-a=b; Secure; Path=/", None),
        ("__HOST-a=b; Path=/", Some(HostPrefix)),
        ("__Host-a=b; Secure", Some(HostPrefix)),
        ("__Host-a=b; Secure; Path=/a", Some(HostPrefix)),
        ("__Host-a=b; Secure; Path=/; Domain=www.example.com", Some(HostPrefix)),
        ("__Host-a; Secure; Path=/", Some(HostPrefix)),
    ];
    for (line, refusal) in lines {
        assert_eq!(judge(line, HOME).err(), refusal, "{line:?}");
    }
    assert_eq!(judge("a=b; Secure", "http://localhost"), Err(SecureOverHttp));
    assert_eq!(judge("a=b", &format!("{HOME}{}/", "x".repeat(MAX_ATTRIBUTE))), Err(LongUrl));
}

#[test]
fn the_source_limits_what_can_be_set() {
    use CookieSource::{Http, Script};
    let lines = [
        (Script, "a=b; Secure; SameSite=Strict", None),
        (Script, "a=b; HttpOnly", Some(Refusal::HttpOnly)),
        (Http(Relation::SafeNavigation), "a=b; SameSite=Strict", None),
        (Http(Relation::UnsafeNavigation), "a=b; SameSite=Strict", None),
        (Http(Relation::CrossSite), "a=b", Some(Refusal::CrossSite)),
        (Http(Relation::CrossSite), "a=b; SameSite=Strict", Some(Refusal::CrossSite)),
        (Http(Relation::CrossSite), "a=b; SameSite=None; Secure", None),
    ];
    for (source, line, refusal) in lines {
        let verdict = admit(line.as_bytes(), &HOME.parse().unwrap(), source, NOW);
        assert_eq!(verdict.err(), refusal, "{line} from {source:?}");
    }
}

#[test]
fn a_domain_stays_within_the_site_of_its_host() {
    let domains = [
        ("www.example.com", ".EXAMPLE.com", Some(("example.com", None))),
        ("www.example.com", "www.example.com", Some(("www.example.com", None))),
        ("www.example.com", "", Some(("www.example.com", Some(80)))),
        ("www.example.com", "com", None),
        ("www.example.com", "ample.com", None),
        ("www.example.com", "other.example.com", None),
        ("www.example.com", "a.www.example.com", None),
        ("www.example.com", "example.com.", None),
        ("www.example.com.", "com.", None),
        ("example.co.uk", "co.uk", None),
        ("me.github.io", "github.io", None),
        ("bucket.s3.amazonaws.com", "amazonaws.com", None),
        ("github.io", "github.io", Some(("github.io", Some(80)))),
        ("localhost", "localhost", Some(("localhost", Some(80)))),
        ("127.0.0.1", "0.1", None),
        ("127.0.0.1", "127.0.0.1", Some(("127.0.0.1", Some(80)))),
        ("[::1]", "example.com", None),
    ];
    for (host, domain, expected) in domains {
        let cookie = judge(format!("a=b; Domain={domain}"), &format!("http://{host}"));
        let scope = cookie.as_ref().map(|cookie| (&*cookie.scope.host, cookie.scope.port));
        assert_eq!(scope, expected.ok_or(&Refusal::Domain), "{domain} from {host}");
    }
}

#[test]
fn the_path_defaults_to_the_directory_of_the_url() {
    let paths = [
        ("/", "", "/"),
        ("/a", "", "/"),
        ("/a/", "", "/a"),
        ("/a/b/c?d/e", "", "/a/b"),
        ("/a/b", "Path=/x/", "/x/"),
        ("/a/b", "Path=/x; Path=relative", "/a"),
        ("/a/b", &format!("Path=/x; Path=/{}", "y".repeat(MAX_ATTRIBUTE)), "/x"),
    ];
    for (at, attributes, path) in paths {
        let cookie = judge(format!("a=b; {attributes}"), &format!("http://localhost{at}"));
        assert_eq!(cookie.unwrap().path, path.as_bytes(), "{attributes} at {at}");
    }
}

#[test]
fn max_age_beats_expires_and_both_are_capped() {
    let lifetimes = [
        ("", None),
        ("Max-Age=60", Some(NOW + 60)),
        ("Max-Age=0", Some(NOW)),
        ("Max-Age=-5", Some(NOW)),
        ("Max-Age=99999999999999999999999", Some(NOW + MAX_LIFETIME)),
        ("Max-Age=; Max-Age=-; Max-Age=+1; Max-Age=1s; Expires=soon", None),
        ("Max-Age=60; Max-Age=bad", Some(NOW + 60)),
        ("Max-Age=60; Expires=Thu, 01 Jan 1970 00:00:00 GMT", Some(NOW + 60)),
        ("Expires=Tue, 14 Nov 2023 22:13:21 GMT", Some(NOW + 1)),
        ("Expires=Fri, 31 Dec 9999 23:59:59 GMT", Some(NOW + MAX_LIFETIME)),
    ];
    for (attributes, expires) in lifetimes {
        let cookie = judge(format!("a=b; {attributes}"), HOME).unwrap();
        assert_eq!(cookie.expires, expires, "{attributes}");
    }
}

#[test]
fn dates_parse_in_every_shape_that_servers_send() {
    let dates = [
        ("Sun, 06 Nov 1994 08:49:37 GMT", Some(784_111_777)),
        ("Sunday, 06-Nov-94 08:49:37 GMT", Some(784_111_777)),
        ("Sun Nov  6 08:49:37 1994", Some(784_111_777)),
        ("8:49:37am 6th NOVEMBER 1994 +0100", Some(784_111_777)),
        ("29 Feb 00 00:00:00", Some(951_782_400)),
        ("1 Mar 2100 00:00:00", Some(4_107_542_400)),
        ("1 Jan 1601 00:00:00", Some(0)),
        ("1 Jan 1600 00:00:00", None),
        ("29 Feb 2100 00:00:00", None),
        ("0 Jan 2030 00:00:00", None),
        ("1 Jan 2030 24:00:00", None),
        ("1 Jan 20300 00:00:00", None),
        ("1 Jan 2030", None),
    ];
    for (text, time) in dates {
        assert_eq!(date::parse(text.as_bytes()), time, "{text}");
    }
}
