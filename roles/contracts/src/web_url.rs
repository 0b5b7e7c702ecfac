//! URLs that can be fetched from the network.

use std::fmt;
use std::ops::Deref;
use std::str::FromStr;

use ipc_core::Untrusted;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::Origin;

/// An `http` or `https` URL. It can never name a local file, whoever sent it.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "Url")]
pub struct WebUrl(Url);

/// Why some text is not a [`WebUrl`].
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum NotWebUrl {
    /// It does not parse.
    #[error("`{0}` is not a URL: {1}")]
    Malformed(Untrusted, url::ParseError),
    /// It has this other scheme.
    #[error("only http and https URLs can be fetched, not `{0}:`")]
    Scheme(String),
}

impl WebUrl {
    /// Resolves `reference` against this URL.
    ///
    /// # Errors
    ///
    /// [`NotWebUrl`] if the result does not parse, or is not an `http` or `https` URL.
    pub fn join(&self, reference: &str) -> Result<Self, NotWebUrl> {
        self.0
            .join(reference)
            .map_err(|error| NotWebUrl::Malformed(reference.into(), error))?
            .try_into()
    }

    /// Its scheme, host and port.
    pub fn origin(&self) -> Origin {
        self.clone().into()
    }

    /// The same URL with no user name or password.
    #[must_use]
    pub fn without_credentials(&self) -> Self {
        // These fail only for a URL without a host.
        self.edited(|url| {
            let _ = url.set_username("").and(url.set_password(None));
        })
    }

    /// `edit` must leave the scheme and the host alone.
    pub(crate) fn edited(&self, edit: impl FnOnce(&mut Url)) -> Self {
        let mut url = self.0.clone();
        edit(&mut url);
        Self(url)
    }

    /// The port, written or implied.
    pub fn port(&self) -> u16 {
        self.0.port_or_known_default().expect("http and https have default ports")
    }

    /// The host, which for an IP address is that address however it was spelled.
    pub fn host(&self) -> url::Host<&str> {
        self.0.host().expect("http and https URLs have hosts")
    }
}

impl TryFrom<Url> for WebUrl {
    type Error = NotWebUrl;

    fn try_from(url: Url) -> Result<Self, NotWebUrl> {
        match url.scheme() {
            "http" | "https" => Ok(Self(url)),
            other => Err(NotWebUrl::Scheme(other.to_owned())),
        }
    }
}

impl FromStr for WebUrl {
    type Err = NotWebUrl;

    fn from_str(text: &str) -> Result<Self, NotWebUrl> {
        Url::parse(text).map_err(|error| NotWebUrl::Malformed(text.into(), error))?.try_into()
    }
}

impl From<WebUrl> for Url {
    fn from(url: WebUrl) -> Self {
        url.0
    }
}

impl Deref for WebUrl {
    type Target = Url;

    fn deref(&self) -> &Url {
        &self.0
    }
}

impl fmt::Display for WebUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
