//! Every cookie, in memory, by zone and then by site. A lookup reads one site's cookies alone.

mod partition;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use contracts::{CookieSource, Relation, WebUrl, Zone};

use crate::rules::{Cookie, Refusal, Scope, Time};
use partition::Partition;

/// Numbers cookies in order of creation. One that replaces another takes over its serial.
pub(crate) type Serial = u64;

#[derive(Default)]
pub(crate) struct Jar {
    zones: HashMap<Zone, Partition>,
    last_serial: Serial,
}

/// What has happened to one zone's persistent cookies.
#[derive(Debug, Default)]
pub(crate) struct Changes {
    /// The new cookie under each serial, or `None` if there is no longer a persistent one.
    pub edits: BTreeMap<Serial, Option<Cookie>>,
    /// Cookies that have expired. They do no harm in the file, so they are removed with the next
    /// write.
    pub expired: Vec<Serial>,
    /// Whether a cookie with an expiry was set or deleted, even to no effect.
    pub expects_storage: bool,
}

impl Jar {
    /// The `Cookie` header for a request.
    pub(crate) fn attach(
        &self,
        zone: &Zone,
        url: &WebUrl,
        relation: Relation,
        now: Time,
    ) -> Vec<u8> {
        self.header(zone, url, now, |cookie| cookie.same_site.is_sent_with(relation))
    }

    /// What a script at `url` may see.
    pub(crate) fn visible(&self, zone: &Zone, url: &WebUrl, now: Time) -> Vec<u8> {
        self.header(zone, url, now, |cookie| !cookie.is_http_only)
    }

    fn header(
        &self,
        zone: &Zone,
        url: &WebUrl,
        now: Time,
        is_allowed: impl Fn(&Cookie) -> bool,
    ) -> Vec<u8> {
        let Some(partition) = self.zones.get(zone) else { return Vec::new() };
        let origin = Scope::of(url);
        let mut cookies: Vec<_> = partition
            .of_site(&origin.site())
            .map(|(_, cookie)| cookie)
            .filter(|cookie| cookie.matches(&origin, url.path()))
            .filter(|cookie| !cookie.has_expired(now) && is_allowed(cookie))
            .collect();
        // The sort is stable, so equal paths stay in order of creation.
        cookies.sort_by_key(|cookie| Reverse(cookie.path.len()));
        let pairs = cookies.iter().map(|Cookie { name, value, .. }| {
            if name.is_empty() { value.clone() } else { [&name[..], value].join(&b'=') }
        });
        pairs.collect::<Vec<_>>().join(&b"; "[..])
    }

    /// Adds, replaces or deletes a cookie.
    pub(crate) fn set(
        &mut self,
        zone: &Zone,
        cookie: Cookie,
        source: CookieSource,
        now: Time,
        changes: &mut Changes,
    ) -> Result<(), Refusal> {
        let partition = self.zones.entry(zone.clone()).or_default();
        changes.expired.extend(partition.sweep(now));

        let site = cookie.scope.site();
        let old = partition.of_site(&site).find(|(_, old)| cookie.replaces(old));
        if source == CookieSource::Script && old.is_some_and(|(_, old)| old.is_http_only) {
            return Err(Refusal::HttpOnly);
        }
        changes.expects_storage |= cookie.expires.is_some();
        let is_deletion = cookie.has_expired(now);
        let (serial, leaving) = match old {
            Some((_, old)) if *old == cookie => return Ok(()),
            Some((serial, _)) => (serial, Some(serial)),
            None if is_deletion => return Ok(()),
            None => (self.last_serial + 1, partition.victim(&site, source)?),
        };
        if let Some(leaving) = leaving
            && partition.remove(&site, leaving).is_some_and(|old| old.expires.is_some())
        {
            changes.edits.insert(leaving, None);
        }
        if !is_deletion {
            if cookie.expires.is_some() {
                changes.edits.insert(serial, Some(cookie.clone()));
            }
            self.last_serial = self.last_serial.max(serial);
            partition.insert(serial, cookie);
        }
        Ok(())
    }

    /// Forgets a zone's session cookies, and all of a throwaway zone's.
    pub(crate) fn end_session(&mut self, zone: &Zone) {
        if zone.name().is_none() {
            self.zones.remove(zone);
        } else if let Some(partition) = self.zones.get_mut(zone) {
            partition.remove_if(|cookie| cookie.expires.is_none());
        }
    }

    /// Takes back a cookie that was stored.
    pub(crate) fn restore(&mut self, serial: Serial, zone: Zone, cookie: Cookie) {
        self.last_serial = self.last_serial.max(serial);
        self.zones.entry(zone).or_default().insert(serial, cookie);
    }

    /// Removes the expired cookies of every zone.
    pub(crate) fn sweep(&mut self, now: Time) -> Vec<Serial> {
        self.zones.values_mut().flat_map(|partition| partition.sweep(now)).collect()
    }

    /// Every cookie that belongs in the file, with the name of its zone.
    pub(crate) fn persistent(&self) -> impl Iterator<Item = (Serial, &str, &Cookie)> {
        let named = self.zones.iter().filter_map(|(zone, cookies)| Some((zone.name()?, cookies)));
        named
            .flat_map(|(name, cookies)| cookies.all().map(move |(serial, one)| (serial, name, one)))
            .filter(|(_, _, cookie)| cookie.expires.is_some())
    }
}
