//! How net behaves, for its whole life.

use std::net::IpAddr;
use std::str::FromStr;

use ipnet::IpNet;
use serde::{Deserialize, Serialize};
use url::Host;

use crate::{Locale, Proxy};

/// How net behaves.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct NetSettings {
    /// The private addresses that may be reached despite the address guard. By default there are
    /// none.
    pub allow_private: Vec<IpNet>,
    /// Answers to use in place of DNS. They are checked like any other address. A proxy is asked
    /// for a tunnel to the address.
    pub resolve: Vec<Resolve>,
    /// The proxy that carries every request. By default there is none, whatever the environment's
    /// variables say.
    ///
    /// The address guard still refuses private addresses and local names. It cannot see what the
    /// proxy resolves any other name to, so the proxy must keep those from its own network.
    pub proxy: Option<Proxy>,
    /// PEM certificates to trust beside the system's roots.
    pub extra_roots: Option<String>,
    /// Sent unless a request has its own.
    pub user_agent: String,
    /// Sent as `Accept-Language` unless a request has its own. By default none is sent.
    pub language: Option<Locale>,
}

impl Default for NetSettings {
    fn default() -> Self {
        let user_agent =
            concat!("Mozilla/5.0 (compatible; Bulkhead/", env!("CARGO_PKG_VERSION"), ")")
                .to_owned();
        Self {
            allow_private: Vec::new(),
            resolve: Vec::new(),
            proxy: None,
            extra_roots: None,
            user_agent,
            language: None,
        }
    }
}

/// The addresses of one host and port. It parses from `HOST:PORT:ADDRESS[,ADDRESS..]`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Resolve {
    host: String,
    port: u16,
    addresses: Vec<IpAddr>,
}

/// Some text is not a [`Resolve`].
#[derive(Debug, Clone, Copy, thiserror::Error)]
#[error("expected HOST:PORT:ADDRESS with a host name, such as example.com:443:192.0.2.1")]
#[non_exhaustive]
pub struct BadResolve;

impl Resolve {
    /// The addresses, if this is about that host and port.
    pub fn answer(&self, host: &str, port: u16) -> Option<&[IpAddr]> {
        (self.host.trim_end_matches('.') == host.trim_end_matches('.') && self.port == port)
            .then_some(&self.addresses)
    }
}

impl FromStr for Resolve {
    type Err = BadResolve;

    fn from_str(text: &str) -> Result<Self, BadResolve> {
        let [host, port, addresses] = text.splitn(3, ':').collect::<Vec<_>>()[..] else {
            return Err(BadResolve);
        };
        let addresses =
            addresses.split(',').map(|address| address.trim_matches(['[', ']']).parse()).collect();
        match (Host::parse(host), port.parse(), addresses) {
            (Ok(Host::Domain(host)), Ok(port), Ok(addresses)) => Ok(Self { host, port, addresses }),
            _ => Err(BadResolve),
        }
    }
}
