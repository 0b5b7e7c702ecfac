//! The rules and the jar, without links or a file, for the fuzz harness.

use contracts::{CookieSource, Relation, WebUrl, Zone};

use crate::jar::{Changes, Jar};
use crate::rules::admit;

#[derive(Default)]
pub struct Cookies {
    jar: Jar,
    /// Seconds since the Unix epoch.
    pub now: u64,
}

impl Cookies {
    /// Says whether the line was accepted.
    pub fn set(&mut self, zone: &Zone, url: &WebUrl, source: CookieSource, line: &[u8]) -> bool {
        admit(line, url, source, self.now)
            .and_then(|new| self.jar.set(zone, new, source, self.now, &mut Changes::default()))
            .is_ok()
    }

    pub fn attach(&self, zone: &Zone, url: &WebUrl, relation: Relation) -> Vec<u8> {
        self.jar.attach(zone, url, relation, self.now)
    }

    pub fn visible(&self, zone: &Zone, url: &WebUrl) -> Vec<u8> {
        self.jar.visible(zone, url, self.now)
    }

    pub fn end_session(&mut self, zone: &Zone) {
        self.jar.end_session(zone);
    }
}
