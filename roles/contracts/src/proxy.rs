//! The proxy that net's requests go through. Neither it nor its error ever displays a credential.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::WebUrl;

/// Top-level domains that are reserved for examples and tests, and so name no network's hosts.
const RESERVED: [&str; 3] = ["example", "invalid", "test"];

/// An HTTP proxy. It parses from `http[s]://[USER:PASSWORD@]HOST[:PORT]`, with the user and the
/// password percent-encoded, and displays without those two.
///
/// ```
/// # use contracts::Proxy;
/// let proxy: Proxy = "http://me:secret@proxy.example:3128".parse()?;
/// assert_eq!(proxy.to_string(), "http://proxy.example:3128");
/// assert_eq!(format!("{proxy:?}"), "Proxy(http://proxy.example:3128)");
/// # Ok::<(), contracts::BadProxy>(())
/// ```
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Proxy(WebUrl);

/// Why some text is not a [`Proxy`]. It quotes none of the text, any part of which may be a password.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum BadProxy {
    /// It is not a URL, or has something after its port.
    #[error(
        "expected http://[USER:PASSWORD@]HOST[:PORT], with the user and the password percent-encoded"
    )]
    Malformed,
    /// It has another scheme, such as `socks5`.
    #[error("only http:// and https:// proxies are supported")]
    Scheme,
}

impl Proxy {
    /// The URL as it was given, password and all.
    pub fn url_with_credentials(&self) -> &WebUrl {
        &self.0
    }
}

impl FromStr for Proxy {
    type Err = BadProxy;

    fn from_str(text: &str) -> Result<Self, BadProxy> {
        let url = url::Url::parse(text).ok().filter(url::Url::has_host);
        let url =
            WebUrl::try_from(url.ok_or(BadProxy::Malformed)?).map_err(|_| BadProxy::Scheme)?;
        // After a bare `/`, `?` or `#` in a password, the user would be taken for the host.
        let has_more = &url[url::Position::BeforePath..] != "/";
        if has_more { Err(BadProxy::Malformed) } else { Ok(Self(url)) }
    }
}

impl fmt::Display for Proxy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.origin().fmt(f)
    }
}

impl fmt::Debug for Proxy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Proxy({self})")
    }
}

/// Whether `name`, in lower case, cannot be that of a public host. A proxy that looked it up could
/// find only a host of its own network.
pub fn is_local_name(name: &str) -> bool {
    let name = name.strip_suffix('.').unwrap_or(name);
    // A proxy may take any other character for the end of the name.
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
    let is_label = |label: &str| !label.is_empty() && label.bytes().all(is_plain);
    match name.rsplit_once('.').filter(|_| name.split('.').all(is_label)) {
        None | Some((_, "arpa")) => true,
        Some((_, top)) if RESERVED.contains(&top) => false,
        Some(_) => !psl::suffix(name.as_bytes()).is_some_and(|suffix| suffix.is_known()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_proxy_is_a_web_origin_with_credentials_at_most() {
        let cases = [
            ("https://[::1]:8443/", Ok("https://[::1]:8443")),
            ("HTTP://me:p@ss@Proxy", Ok("http://proxy")),
            ("socks5://me:pw@proxy:1080", Err(BadProxy::Scheme)),
            ("", Err(BadProxy::Malformed)),
            ("me:pw@proxy:3128", Err(BadProxy::Malformed)),
            ("http://me:12/34@proxy", Err(BadProxy::Malformed)),
            ("http://me:12?34@proxy", Err(BadProxy::Malformed)),
            ("http://me:12#34@proxy", Err(BadProxy::Malformed)),
        ];
        for (text, expected) in cases {
            let shown = text.parse().map(|proxy: Proxy| proxy.to_string());
            assert_eq!(shown, expected.map(str::to_owned), "{text}");
        }
    }

    #[test]
    fn a_name_is_local_unless_it_is_beneath_a_public_or_reserved_domain() {
        let local = "wiki wiki. com a.localhost nas.local db.internal. a.lan a.corp a.default.svc \
            router.home.arpa 10.0.0.1.. a..com 10.0.0.1;.example.com";
        for name in local.split_whitespace() {
            assert!(is_local_name(name), "{name}");
        }
        for name in
            "example.com example.com. _a.b-c.co.uk local.xn--p1ai a.example a.test".split(' ')
        {
            assert!(!is_local_name(name), "{name}");
        }
    }
}
