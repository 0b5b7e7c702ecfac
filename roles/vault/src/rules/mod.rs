//! What a cookie is, who may set it, and which requests it goes with (RFC 6265bis).

mod date;
mod line;
#[cfg(test)]
mod tests;

use std::net::Ipv4Addr;

use contracts::{CookieSource, Relation, WebUrl};

use line::Line;

/// Seconds since the Unix epoch.
pub(crate) type Time = u64;

/// Bytes in a name and a value together, as in RFC 6265bis.
const MAX_PAIR: usize = 4096;
/// Bytes in an attribute's value, as in RFC 6265bis. It also bounds what the URL supplies instead.
const MAX_ATTRIBUTE: usize = 1024;
/// Seconds that a cookie can last: the 400 days of RFC 6265bis.
const MAX_LIFETIME: u64 = 400 * 24 * 60 * 60;

/// A cookie that has passed the rules. Schemes share no cookies, so `Secure` need not be kept.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Cookie {
    pub name: Vec<u8>,
    pub value: Vec<u8>,
    pub scope: Scope,
    pub path: Vec<u8>,
    /// `None` for a session cookie.
    pub expires: Option<Time>,
    pub is_http_only: bool,
    pub same_site: SameSite,
}

/// The origins that share a cookie.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Scope {
    pub is_https: bool,
    pub host: String,
    /// `None` for a Domain cookie, which reaches every port and subdomain.
    pub port: Option<u16>,
}

/// A scheme and a registrable domain. No cookie reaches beyond one.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Site(bool, String);

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum SameSite {
    Strict,
    #[default]
    Lax,
    None,
}

/// The rule that a cookie breaks. The text reaches scripts and the broker, so it quotes nothing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Refusal {
    #[error("it has a control character")]
    ControlCharacter,
    #[error("it has neither a name nor a value")]
    Empty,
    #[error("its name and value are over {MAX_PAIR} bytes")]
    TooLarge,
    #[error("its host or default path is over {MAX_ATTRIBUTE} bytes")]
    LongUrl,
    #[error("its Domain is not the host, or a parent of the host within its site")]
    Domain,
    #[error("only https can set a Secure cookie")]
    SecureOverHttp,
    #[error("SameSite=None needs Secure")]
    NoneWithoutSecure,
    #[error("a load from another site can set only SameSite=None cookies")]
    CrossSite,
    #[error("the __Secure- prefix needs a name and Secure")]
    SecurePrefix,
    #[error("the __Host- prefix needs a name, Secure, Path=/ and no Domain")]
    HostPrefix,
    #[error("a script can neither set nor replace an HttpOnly cookie")]
    HttpOnly,
    #[error("there is no room, and its site has no cookie that it may evict")]
    Full,
}

/// Judges one `Set-Cookie` line from `url`. A cookie that has already expired is a deletion.
pub(crate) fn admit(
    line: &[u8],
    url: &WebUrl,
    source: CookieSource,
    now: Time,
) -> Result<Cookie, Refusal> {
    let line = Line::parse(line)?;
    let scope = Scope::of(url).widened(line.domain)?;
    let path = line.path.filter(|path| path.starts_with(b"/"));
    let path = path.unwrap_or_else(|| default_path(url.path()).as_bytes());

    let is_third_party = line.same_site == SameSite::None;
    let suits_secure = line.is_secure && !line.name.is_empty();
    let suits_host = suits_secure && line.domain.is_empty() && line.path == Some(b"/");
    let checks = [
        (path.len().max(scope.host.len()) > MAX_ATTRIBUTE, Refusal::LongUrl),
        (line.is_secure && !scope.is_https, Refusal::SecureOverHttp),
        (line.is_http_only && source == CookieSource::Script, Refusal::HttpOnly),
        (is_third_party && !line.is_secure, Refusal::NoneWithoutSecure),
        (!is_third_party && source == CookieSource::Http(Relation::CrossSite), Refusal::CrossSite),
        (line.has_prefix(b"__Secure-") && !suits_secure, Refusal::SecurePrefix),
        (line.has_prefix(b"__Host-") && !suits_host, Refusal::HostPrefix),
    ];
    if let Some((_, refusal)) = checks.into_iter().find(|&(is_broken, _)| is_broken) {
        return Err(refusal);
    }
    let expires = line.max_age.map(|age| now.saturating_add(age)).or(line.expires);
    Ok(Cookie {
        name: line.name.to_vec(),
        value: line.value.to_vec(),
        scope,
        path: path.to_vec(),
        expires: expires.map(|time| time.min(now.saturating_add(MAX_LIFETIME))),
        is_http_only: line.is_http_only,
        same_site: line.same_site,
    })
}

impl Cookie {
    pub(crate) fn has_expired(&self, now: Time) -> bool {
        self.expires.is_some_and(|time| time <= now)
    }

    pub(crate) fn replaces(&self, other: &Self) -> bool {
        self.name == other.name && self.scope == other.scope && self.path == other.path
    }

    /// Whether the cookie belongs to `path` at `origin`.
    pub(crate) fn matches(&self, origin: &Scope, path: &str) -> bool {
        let is_beneath = path.as_bytes().strip_prefix(&*self.path).is_some_and(|rest| {
            rest.is_empty() || rest.starts_with(b"/") || self.path.ends_with(b"/")
        });
        is_beneath && self.scope.includes(origin)
    }
}

impl SameSite {
    pub(crate) fn is_sent_with(self, relation: Relation) -> bool {
        match relation {
            Relation::SameSite => true,
            Relation::SafeNavigation => self != Self::Strict,
            Relation::UnsafeNavigation | Relation::CrossSite => self == Self::None,
        }
    }
}

impl Scope {
    /// The URL's origin alone.
    pub(crate) fn of(url: &WebUrl) -> Self {
        let host = url.host_str().unwrap_or_default().to_owned();
        Self { is_https: url.scheme() == "https", host, port: Some(url.port()) }
    }

    pub(crate) fn site(&self) -> Site {
        Site(self.is_https, self.registrable_domain().unwrap_or(&self.host).to_owned())
    }

    /// `None` for an IP address or a public suffix.
    fn registrable_domain(&self) -> Option<&str> {
        let is_address = self.host.starts_with('[') || self.host.parse::<Ipv4Addr>().is_ok();
        if is_address { None } else { psl::domain_str(&self.host) }
    }

    /// Applies a `Domain` attribute.
    fn widened(self, domain: &[u8]) -> Result<Self, Refusal> {
        if domain.is_empty() {
            return Ok(self);
        }
        let domain = str::from_utf8(domain).map_err(|_| Refusal::Domain)?.to_ascii_lowercase();
        match self.registrable_domain() {
            Some(site) if is_within(&self.host, &domain) && is_within(&domain, site) => {
                Ok(Self { host: domain, port: None, ..self })
            }
            // Such a host may name itself, as `localhost` often does, but gains nothing by it.
            None if domain == self.host => Ok(self),
            _ => Err(Refusal::Domain),
        }
    }

    fn includes(&self, origin: &Self) -> bool {
        match self.port {
            Some(_) => self == origin,
            None => self.is_https == origin.is_https && is_within(&origin.host, &self.host),
        }
    }
}

fn is_within(host: &str, domain: &str) -> bool {
    host.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}

fn default_path(path: &str) -> &str {
    match path.rsplit_once('/') {
        None | Some(("", _)) => "/",
        Some((directory, _)) => directory,
    }
}
