//! Matching, replacement and eviction, on a clock that the tests move.

use super::partition::{CROWDED, MAX_PER_SITE, MAX_PER_ZONE, SHARE};
use super::*;
use crate::rules::admit;

const HOME: &str = "https://www.example.com/";
const HTTP: CookieSource = CookieSource::Http(Relation::SameSite);
const SCRIPT: CookieSource = CookieSource::Script;

#[derive(Default)]
struct Browser {
    jar: Jar,
    zone: Zone,
    now: Time,
}

impl Browser {
    fn with(lines: &[&str]) -> Self {
        let mut browser = Self::default();
        for line in lines {
            browser.set(HTTP, HOME, line).unwrap();
        }
        browser
    }

    fn set(&mut self, source: CookieSource, url: &str, line: &str) -> Result<Changes, Refusal> {
        let cookie = admit(line.as_bytes(), &url.parse().unwrap(), source, self.now)?;
        let mut changes = Changes::default();
        self.jar.set(&self.zone, cookie, source, self.now, &mut changes).map(|()| changes)
    }

    fn flood(&mut self, source: CookieSource, url: &str, count: usize, attributes: &str) {
        for index in 0..count {
            self.set(source, url, &format!("n{index}=1; {attributes}")).unwrap();
        }
    }

    fn sent_with(&self, url: &str, relation: Relation) -> String {
        let header = self.jar.attach(&self.zone, &url.parse().unwrap(), relation, self.now);
        String::from_utf8(header).unwrap()
    }

    fn sent(&self, url: &str) -> String {
        self.sent_with(url, Relation::SameSite)
    }

    fn count(&self, url: &str) -> usize {
        self.sent(url).matches('=').count()
    }
}

#[test]
fn a_host_only_cookie_keeps_to_its_origin_and_a_domain_cookie_to_its_site() {
    let mut browser = Browser::with(&["host=1", "wide=1; Domain=example.com"]);
    let urls = [
        ("https://www.example.com:443/", "host=1; wide=1"),
        ("https://www.example.com:8443/", "wide=1"),
        ("https://a.www.example.com/", "wide=1"),
        ("https://example.com/", "wide=1"),
        ("http://www.example.com:443/", ""),
        ("https://notexample.com/", ""),
    ];
    for (url, header) in urls {
        assert_eq!(browser.sent(url), header, "{url}");
    }
    browser.zone = "other".parse().unwrap();
    assert_eq!(browser.sent(HOME), "");
}

#[test]
fn longer_paths_come_first_and_then_older_cookies() {
    let browser = Browser::with(&["z=1", "lone", "b=1; Path=/a", "c=1; Path=/a/", "z=2"]);
    let paths = [
        ("", "z=2; lone"),
        ("ab", "z=2; lone"),
        ("A", "z=2; lone"),
        ("a?q", "b=1; z=2; lone"),
        ("a/b", "c=1; b=1; z=2; lone"),
    ];
    for (path, header) in paths {
        assert_eq!(browser.sent(&format!("{HOME}{path}")), header, "{path}");
    }
}

#[test]
fn same_site_decides_what_another_site_can_have_sent() {
    let browser = Browser::with(&[
        "s; SameSite=Strict",
        "l=; SameSite=Lax",
        "u=",
        "n=; SameSite=None; Secure",
    ]);
    let relations = [
        (Relation::SameSite, "s; l=; u=; n="),
        (Relation::SafeNavigation, "l=; u=; n="),
        (Relation::UnsafeNavigation, "n="),
        (Relation::CrossSite, "n="),
    ];
    for (relation, header) in relations {
        assert_eq!(browser.sent_with(HOME, relation), header, "{relation:?}");
    }
}

#[test]
fn cookies_end_by_expiry_by_deletion_or_with_the_session() {
    let mut browser = Browser::with(&["a=1; Max-Age=10", "b=1; Max-Age=20", "c=1", "d=1"]);
    browser.set(HTTP, HOME, "d=; Max-Age=0").unwrap();
    browser.now = 9;
    assert_eq!(browser.sent(HOME), "a=1; b=1; c=1");
    browser.now = 10;
    assert_eq!(browser.sent(HOME), "b=1; c=1");
    browser.jar.end_session(&browser.zone);
    assert_eq!(browser.sent(HOME), "b=1");
}

#[test]
fn nothing_of_a_throwaway_zone_is_persistent() {
    let mut browser = Browser { zone: Zone::throwaway(), ..Browser::default() };
    browser.set(HTTP, HOME, "a=1; Max-Age=10").unwrap();
    assert_eq!(browser.jar.persistent().count(), 0);
    browser.jar.end_session(&browser.zone);
    assert!(browser.jar.zones.is_empty());
}

#[test]
fn a_script_cannot_read_replace_or_delete_a_live_http_only_cookie() {
    let mut browser = Browser::with(&["id=secret; HttpOnly; Max-Age=10", "open=1"]);
    for line in ["id=mine", "id=; Max-Age=0"] {
        assert_eq!(browser.set(SCRIPT, HOME, line).err(), Some(Refusal::HttpOnly), "{line}");
    }
    assert_eq!(browser.jar.visible(&browser.zone, &HOME.parse().unwrap(), 0), b"open=1");
    assert_eq!(browser.sent(HOME), "id=secret; open=1");
    browser.now = 10;
    assert_eq!(browser.set(SCRIPT, HOME, "id=mine").unwrap().expired, [1]);
}

#[test]
fn only_a_change_to_a_persistent_cookie_is_an_edit() {
    let lines: [(&str, &[(Serial, bool)]); 7] = [
        ("kept=1; Max-Age=10", &[]),
        ("session=2", &[]),
        ("absent=; Max-Age=0", &[]),
        ("kept=2; Max-Age=10", &[(1, true)]),
        ("kept=1", &[(1, false)]),
        ("kept=; Max-Age=0", &[(1, false)]),
        ("session=1; Max-Age=10", &[(2, true)]),
    ];
    for (line, expected) in lines {
        let changes = Browser::with(&["kept=1; Max-Age=10", "session=1"]).set(HTTP, HOME, line);
        let edits = changes.unwrap().edits.into_iter().map(|(serial, new)| (serial, new.is_some()));
        assert_eq!(edits.collect::<Vec<_>>(), expected, "{line}");
    }
}

#[test]
fn a_flood_evicts_its_own_oldest_and_spares_http_only_cookies_and_neighbours() {
    let (mut browser, neighbour) = (Browser::with(&["id=1; HttpOnly"]), "https://a.example.com");
    browser.set(HTTP, neighbour, "theirs=1").unwrap();
    browser.flood(SCRIPT, HOME, MAX_PER_SITE + 10, "");
    assert!(browser.sent(HOME).starts_with("id=1; n12=1; "));
    assert_eq!(browser.count(HOME), MAX_PER_SITE - 1);
    assert_eq!(browser.sent(neighbour), "theirs=1");
}

#[test]
fn only_a_server_can_evict_an_http_only_cookie() {
    let mut browser = Browser::default();
    browser.flood(HTTP, HOME, MAX_PER_SITE, "HttpOnly; Max-Age=10");
    assert_eq!(browser.set(SCRIPT, HOME, "a=1").err(), Some(Refusal::Full));
    assert_eq!(browser.set(HTTP, HOME, "a=1").unwrap().edits, [(1, None)].into());
}

#[test]
fn a_filling_zone_rations_and_then_refuses_but_takes_from_no_other_site() {
    let mut browser = Browser::with(&["mine=1"]);
    let mut sites = (0..).map(|index| format!("https://site{index}.test"));
    let mut fill = |browser: &mut Browser, count| {
        for site in sites.by_ref().take(count / SHARE) {
            browser.flood(HTTP, &site, SHARE, "Max-Age=10");
        }
    };
    fill(&mut browser, CROWDED);
    browser.flood(HTTP, "https://greedy.test", MAX_PER_SITE, "");
    assert_eq!(browser.count("https://greedy.test"), SHARE);

    fill(&mut browser, MAX_PER_ZONE - CROWDED - SHARE);
    assert_eq!(browser.jar.zones[&browser.zone].all().count(), MAX_PER_ZONE);
    assert_eq!(browser.set(HTTP, "https://late.test", "a=1").err(), Some(Refusal::Full));
    assert_eq!((browser.sent(HOME), browser.count("https://site0.test")), ("mine=1".into(), SHARE));

    browser.now = 10;
    browser.set(HTTP, "https://late.test", "a=1").unwrap();
}
