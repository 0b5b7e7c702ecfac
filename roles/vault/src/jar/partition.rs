//! One zone's cookies, and the limits on their number. A site only ever evicts its own.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use contracts::CookieSource;

use super::Serial;
use crate::rules::{Cookie, Refusal, Site, Time};

/// Cookies of one site. RFC 6265 asks for room for 50, and large sites use more.
pub(super) const MAX_PER_SITE: usize = 180;
/// Once a zone has this many cookies, a site can grow only to [`SHARE`]. It is the RFC's minimum
/// capacity for a jar.
pub(super) const CROWDED: usize = 3000;
/// Cookies that a site can still reach in a crowded zone, so that a few cannot shut out the rest.
pub(super) const SHARE: usize = 20;
/// Cookies in a zone, which bounds it at about 40 MiB.
pub(super) const MAX_PER_ZONE: usize = 6000;

#[derive(Default)]
pub(super) struct Partition {
    sites: HashMap<Site, BTreeMap<Serial, Cookie>>,
    count: usize,
    /// Nothing expires before this, which spares most sweeps.
    next_expiry: Time,
}

impl Partition {
    /// Oldest first.
    pub(super) fn of_site(&self, site: &Site) -> impl Iterator<Item = (Serial, &Cookie)> + use<'_> {
        self.sites.get(site).into_iter().flatten().map(|(&serial, cookie)| (serial, cookie))
    }

    pub(super) fn all(&self) -> impl Iterator<Item = (Serial, &Cookie)> {
        self.sites.values().flatten().map(|(&serial, cookie)| (serial, cookie))
    }

    /// The serial must be vacant.
    pub(super) fn insert(&mut self, serial: Serial, cookie: Cookie) {
        self.next_expiry = self.next_expiry.min(cookie.expires.unwrap_or(Time::MAX));
        self.sites.entry(cookie.scope.site()).or_default().insert(serial, cookie);
        self.count += 1;
    }

    pub(super) fn remove(&mut self, site: &Site, serial: Serial) -> Option<Cookie> {
        let cookies = self.sites.get_mut(site)?;
        let cookie = cookies.remove(&serial)?;
        if cookies.is_empty() {
            self.sites.remove(site);
        }
        self.count -= 1;
        Some(cookie)
    }

    pub(super) fn remove_if(&mut self, is_doomed: impl Fn(&Cookie) -> bool) -> Vec<Serial> {
        let mut removed = Vec::new();
        self.sites.retain(|_, cookies| {
            let doomed = cookies.extract_if(.., |_, cookie| is_doomed(cookie));
            removed.extend(doomed.map(|(serial, _)| serial));
            !cookies.is_empty()
        });
        self.count -= removed.len();
        removed
    }

    /// Removes what has expired.
    pub(super) fn sweep(&mut self, now: Time) -> Vec<Serial> {
        if now < self.next_expiry {
            return Vec::new();
        }
        let expired = self.remove_if(|cookie| cookie.has_expired(now));
        let expiries = self.all().filter_map(|(_, cookie)| cookie.expires);
        self.next_expiry = expiries.min().unwrap_or(Time::MAX);
        expired
    }

    /// The cookie that must go before `site` gains one, or `None` if there is room.
    pub(super) fn victim(
        &self,
        site: &Site,
        source: CookieSource,
    ) -> Result<Option<Serial>, Refusal> {
        let allowance = match self.count {
            0..CROWDED => MAX_PER_SITE,
            CROWDED..MAX_PER_ZONE => SHARE,
            _ => 0,
        };
        if self.sites.get(site).map_or(0, BTreeMap::len) < allowance {
            return Ok(None);
        }
        // Evict from the scope with the most cookies, so that one subdomain cannot flush out the
        // others'.
        let mut sizes = HashMap::<_, usize>::new();
        for (_, cookie) in self.of_site(site) {
            *sizes.entry(&cookie.scope).or_default() += 1;
        }
        self.of_site(site)
            .filter(|(_, cookie)| !cookie.is_http_only || source != CookieSource::Script)
            .min_by_key(|&(serial, cookie)| {
                (cookie.is_http_only, Reverse(sizes[&cookie.scope]), serial)
            })
            .map(|(serial, _)| Some(serial))
            .ok_or(Refusal::Full)
    }
}
