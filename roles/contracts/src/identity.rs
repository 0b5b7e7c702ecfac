//! Whose data a request may touch: a zone, and an origin within it.

use std::fmt;
use std::str::FromStr;
use std::sync::atomic::{AtomicU64, Ordering};

use ipc_core::Untrusted;
use serde::{Deserialize, Serialize};
use url::Host;

use crate::WebUrl;

/// Bytes in a zone's name.
const MAX_NAME: usize = 128;

/// A partition of cookies, storage and connections, like a browser's container.
///
/// Parse a name to get one. The default is named `default`.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Zone(ZoneKind);

#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
enum ZoneKind {
    Named(String),
    Throwaway(u64),
}

/// A zone's name is empty, too long, or has a control character.
#[derive(Debug, Clone, thiserror::Error)]
#[error("a zone's name is 1 to {MAX_NAME} bytes without control characters, not `{0}`")]
pub struct BadZoneName(Untrusted);

impl Zone {
    /// A new, unique zone whose cookies and storage are never written to disk.
    pub fn throwaway() -> Self {
        static MADE: AtomicU64 = AtomicU64::new(0);
        Self(ZoneKind::Throwaway(MADE.fetch_add(1, Ordering::Relaxed)))
    }

    /// The zone's name, or `None` for a throwaway zone.
    pub fn name(&self) -> Option<&str> {
        match &self.0 {
            ZoneKind::Named(name) => Some(name),
            ZoneKind::Throwaway(_) => None,
        }
    }
}

impl Default for Zone {
    fn default() -> Self {
        Self(ZoneKind::Named("default".to_owned()))
    }
}

impl FromStr for Zone {
    type Err = BadZoneName;

    fn from_str(name: &str) -> Result<Self, BadZoneName> {
        if !(1..=MAX_NAME).contains(&name.len()) || name.contains(char::is_control) {
            return Err(BadZoneName(name.into()));
        }
        Ok(Self(ZoneKind::Named(name.to_owned())))
    }
}

/// A scheme, host and port. It displays as in an `Origin` header, without a default port.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "WebUrl")]
pub struct Origin(WebUrl);

impl Origin {
    /// The URL of `path` at this origin. No path can make it name another origin.
    pub fn at(&self, path: &str) -> WebUrl {
        self.0.edited(|url| url.set_path(path))
    }

    /// Whether the scheme is `https`.
    pub fn is_https(&self) -> bool {
        self.0.scheme() == "https"
    }

    /// The registrable domain by the public suffix list, or else the host itself.
    pub fn site(&self) -> &str {
        let host = self.0.host_str().unwrap_or_default();
        match self.0.host() {
            Host::Domain(name) => psl::domain_str(name).unwrap_or(host),
            Host::Ipv4(_) | Host::Ipv6(_) => host,
        }
    }

    /// Whether both have one scheme and one [site](Self::site).
    pub fn is_same_site(&self, other: &Self) -> bool {
        self.is_https() == other.is_https() && self.site() == other.site()
    }
}

impl From<WebUrl> for Origin {
    fn from(url: WebUrl) -> Self {
        Self(url.without_credentials().edited(|url| {
            url.set_path("");
            url.set_query(None);
            url.set_fragment(None);
        }))
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.as_str().trim_end_matches('/'))
    }
}

/// What a renderer is bound to for life. The broker tells it to each service; a renderer never does.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Identity {
    /// The partition.
    pub zone: Zone,
    /// The document's origin.
    pub origin: Origin,
}

#[cfg(test)]
mod tests {
    use super::*;

    fn origin(url: &str) -> Origin {
        url.parse::<WebUrl>().unwrap().origin()
    }

    #[test]
    fn an_origin_is_scheme_host_and_port_with_the_default_folded() {
        assert_eq!(origin("HTTP://me:pw@A.example:80/path?q#f"), origin("http://a.example"));
        assert_eq!(origin("https://a.example:444/x").to_string(), "https://a.example:444");
        assert_ne!(origin("http://a.example:443"), origin("https://a.example"));
    }

    #[test]
    fn no_path_leads_out_of_an_origin() {
        for path in
            ["//b.example/", "http://b.example/", "@b.example", "\\\\b.example", "../..", ""]
        {
            assert_eq!(
                origin("http://a.example").at(path).origin(),
                origin("http://a.example"),
                "{path}"
            );
        }
    }

    #[test]
    fn a_site_is_a_scheme_and_a_registrable_domain() {
        let pairs = [
            ("https://a.example.co.uk", "https://b.example.co.uk:8443", true),
            ("https://a.co.uk", "https://b.co.uk", false),
            ("https://a.github.io", "https://b.github.io", false),
            ("https://a.example.com", "http://a.example.com", false),
            ("http://127.0.0.1", "http://127.1.0.1", false),
        ];
        for (one, other, is_same) in pairs {
            assert_eq!(origin(one).is_same_site(&origin(other)), is_same, "{one} and {other}");
        }
    }
}
