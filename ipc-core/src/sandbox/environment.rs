//! The environment variables that a policy passes on.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::Path;

use super::Policy;
use super::policy::Grant;

/// Where Unix systems keep their time zones.
pub(super) const TIME_ZONE: &[&str] = &["/etc/localtime", "/etc/timezone", "/usr/share/zoneinfo"];

pub(crate) type Environment = Vec<(OsString, OsString)>;

pub(super) fn is_about_time_zones(path: &Path) -> bool {
    TIME_ZONE.iter().any(|known| path.starts_with(known))
}

impl Policy {
    /// The granted variables that this process has.
    pub(crate) fn environment(&self) -> Environment {
        env::vars_os().filter(|(name, _)| self.passes_on(name)).collect()
    }

    pub(crate) fn passes_on(&self, name: &OsStr) -> bool {
        match name.as_encoded_bytes() {
            // With the files and without the variable, a role would silently use another zone.
            b"TZ" if self.readable.iter().any(|path| is_about_time_zones(path.as_ref())) => true,
            b"TZ" if self.has(Grant::TimeZone) => true,
            b"LANG" | b"LANGUAGE" | [b'L', b'C', b'_', ..] if self.has(Grant::Locale) => true,
            _ if cfg!(windows) => self.grants.iter().any(
                |grant| matches!(grant, Grant::Variable(known) if known.eq_ignore_ascii_case(name)),
            ),
            _ => self.has(Grant::Variable(name.into())),
        }
    }
}
