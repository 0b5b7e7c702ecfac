//! `Set-Cookie` lines from many places, judged by what each place is sent before and after.

use contracts::{CookieSource, Headers, Relation, WebUrl, Zone};
use http::HeaderValue;
use http::header::SET_COOKIE;
use vault::fuzzing::Cookies;

use crate::Reached;
use crate::input::{Input, mentions};

/// The limits of `docs/cookies.md`: bytes in `name=value`, cookies of a site, and seconds.
const MAX_PAIR: usize = 4096 + 1;
const MAX_PER_SITE: usize = 180;
const MAX_LIFETIME: u64 = 400 * 24 * 60 * 60;

/// Each line is followed by a look from the place of every line, so the cost is quadratic.
const MAX_LINES: usize = 6;

/// September 2020, so that a date can lie on either side.
const START: u64 = 1_600_000_000;

/// The input is lines of a verb, a URL and a `Set-Cookie` line, with spaces between.
///
/// The cookie comes from a same-site response, unless the verb has `s` for a script or `x` for
/// another site's load. With `z` it is in a second zone, with `t` an hour passes first, with `*`
/// it comes under more names than a site has room for, and with `+` its name is near the limit.
pub fn cookies(input: &[u8]) -> Reached {
    let events: Vec<_> = Input(input).lines().take(MAX_LINES).filter_map(Event::parse).collect();
    let look = |jar: &Cookies| events.iter().map(|at| View::of(jar, at)).collect::<Vec<_>>();
    let (mut jar, mut reached, mut has_flooded) = (Cookies::default(), "refused", false);
    jar.now = START;

    let mut before = look(&jar);
    for event in &events {
        if event.verb.contains(&b't') {
            jar.now += 60 * 60;
            before = look(&jar);
        }
        let mut set = |line: &[u8]| jar.set(&event.zone, &event.url, event.source, line);
        let mut is_accepted = set(&event.line);
        if event.verb.contains(&b'*') && !std::mem::replace(&mut has_flooded, true) {
            for number in 0..=MAX_PER_SITE {
                is_accepted |= set(&[number.to_string().as_bytes(), &event.line].concat());
            }
        }
        let after = look(&jar);
        for ((place, before), after) in events.iter().zip(&before).zip(&after) {
            if before != after {
                assert!(is_accepted, "a refused cookie had an effect");
                event.check_effect(place, before, after);
                reached = "stored";
            }
        }
        before = after;
    }

    jar.now += MAX_LIFETIME;
    events.iter().for_each(|event| jar.end_session(&event.zone));
    assert!(look(&jar).iter().all(|view| view.sent.is_empty()), "a cookie outlived the limit");
    reached
}

struct Event<'a> {
    verb: &'a [u8],
    zone: Zone,
    url: WebUrl,
    source: CookieSource,
    line: Vec<u8>,
}

impl<'a> Event<'a> {
    fn parse(text: &'a [u8]) -> Option<Self> {
        let mut text = Input(text);
        let (verb, url) = (text.until(b' '), text.parse_until(b' ')?);
        let zone = if verb.contains(&b'z') { "other".parse().ok()? } else { Zone::default() };
        let source = match (verb.contains(&b's'), verb.contains(&b'x')) {
            (true, _) => CookieSource::Script,
            (false, true) => CookieSource::Http(Relation::CrossSite),
            (false, false) => CookieSource::Http(Relation::SameSite),
        };
        let padding = if verb.contains(&b'+') { MAX_PAIR - 8 } else { 0 };
        Some(Self { verb, zone, url, source, line: [&vec![b'n'; padding], text.0].concat() })
    }

    /// This event has changed what `place` is sent.
    fn check_effect(&self, place: &Self, before: &View, after: &View) {
        let (here, there) = (self.url.origin(), place.url.origin());
        assert!(self.zone == place.zone, "a cookie crossed zones");
        assert!(here.is_same_site(&there), "{here} changed the cookies of {there}");
        if self.source == CookieSource::Script {
            assert_eq!(before.hidden(), after.hidden(), "a script changed HttpOnly cookies");
        }
        if !without(&after.visible, &before.visible).is_empty() {
            assert!(!self.has("httponly"), "a script sees an HttpOnly cookie");
        }
        if !without(&after.hidden(), &before.hidden()).is_empty() {
            assert!(!self.reaches_the_broker(), "net and the vault disagree about HttpOnly");
        }
        if !without(&after.cross_site, &before.cross_site).is_empty() {
            assert!(here.is_https() && mentions(&self.line, "none"), "SameSite did not hold");
        }
        for pair in without(&after.sent, &before.sent) {
            let starts = |prefix: &str| mentions(&pair[..prefix.len().min(pair.len())], prefix);
            assert!(here.is_https() || !(self.has("secure") || starts("__Secure-")));
            assert!(!starts("__Host-") || (here.is_https() && here == there));
            assert!(here == there || mentions(&self.line, "domain"), "{here} reached {there}");
            let is_cross_site = self.source == CookieSource::Http(Relation::CrossSite);
            assert!(!is_cross_site || after.cross_site.contains(&pair));
        }
    }

    fn has(&self, flag: &str) -> bool {
        let mut attributes = self.line.split(|&byte| byte == b';').skip(1);
        attributes.any(|attribute| attribute.trim_ascii().eq_ignore_ascii_case(flag.as_bytes()))
    }

    fn reaches_the_broker(&self) -> bool {
        let mut headers = Headers::default();
        headers.append(SET_COOKIE, self.line[..].try_into().expect("it was accepted"));
        net::fuzzing::hide_http_only(&mut headers);
        !headers.is_empty()
    }
}

/// Each `name=value` of a `Cookie` header, sorted.
type Pairs = Vec<Vec<u8>>;

/// The cookies at one place.
#[derive(PartialEq)]
struct View {
    sent: Pairs,
    cross_site: Pairs,
    visible: Pairs,
}

impl View {
    fn of(jar: &Cookies, Event { zone, url, .. }: &Event<'_>) -> Self {
        let sent = pairs(&jar.attach(zone, url, Relation::SameSite));
        let cross_site = pairs(&jar.attach(zone, url, Relation::CrossSite));
        let visible = pairs(&jar.visible(zone, url));
        assert!(without(&cross_site, &sent).is_empty() && without(&visible, &sent).is_empty());
        Self { sent, cross_site, visible }
    }

    fn hidden(&self) -> Pairs {
        without(&self.sent, &self.visible)
    }
}

fn pairs(header: &[u8]) -> Pairs {
    assert!(HeaderValue::from_bytes(header).is_ok(), "{}", header.escape_ascii());
    let pairs = header.split(|&byte| byte == b';').map(|pair| pair.trim_ascii().to_vec());
    let mut pairs: Pairs = pairs.filter(|pair| !pair.is_empty()).collect();
    assert!(pairs.len() <= MAX_PER_SITE && pairs.iter().all(|pair| pair.len() <= MAX_PAIR));
    pairs.sort();
    pairs
}

/// Removes one of `these` for each of `those`.
fn without(these: &Pairs, those: &Pairs) -> Pairs {
    let mut those = those.iter().peekable();
    let is_left = |pair: &&Vec<u8>| {
        while those.next_if(|other| other < pair).is_some() {}
        those.next_if_eq(pair).is_none()
    };
    these.iter().filter(is_left).cloned().collect()
}
