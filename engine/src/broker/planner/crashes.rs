//! Remembers which zones and origins have crashed a renderer, so that no site gets unlimited tries
//! at an exploit.

use std::collections::VecDeque;
use std::time::Instant;

use contracts::Zone;
use url::Url;

use crate::{Bounds, Error, Location};

#[derive(Default)]
pub(super) struct Crashes(VecDeque<(Instant, Zone, Url)>);

/// What a crash is counted against: an origin, or a local file. Pages given as bytes are unrelated
/// to each other, so their crashes are not counted.
fn culprit(location: &Location) -> Option<Url> {
    let mut url =
        location.origin.as_ref().map_or(location.url.clone(), |origin| origin.at("").into());
    url.set_query(None);
    url.set_fragment(None);
    (!url.cannot_be_a_base()).then_some(url)
}

impl Crashes {
    pub(super) fn record(&mut self, zone: &Zone, location: &Location, now: Instant) {
        self.0.extend(culprit(location).map(|culprit| (now, zone.clone(), culprit)));
    }

    pub(super) fn check(
        &mut self,
        zone: &Zone,
        location: &Location,
        now: Instant,
        bounds: &Bounds,
    ) -> Result<(), Error> {
        self.0.retain(|&(then, ..)| now.duration_since(then) < bounds.crash_memory);
        let Some(culprit) = culprit(location) else { return Ok(()) };
        let count = self.0.iter().filter(|crash| (&crash.1, &crash.2) == (zone, &culprit)).count();
        if count >= bounds.crashes.max(1) {
            return Err(Error::KeepsCrashing(culprit, count, bounds.crash_memory));
        }
        Ok(())
    }
}
