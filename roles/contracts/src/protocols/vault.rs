//! The links that the vault serves.

use ipc_core::capability::ReadWriteFile;
use ipc_core::{Protocol, Unconnected, Untrusted};

use super::MAX_TEXT;
use crate::{CookieError, CookieSource, Relation, WebUrl, Zone};

/// The broker's link to the vault. No cookie travels on it.
#[derive(Protocol)]
#[protocol(Broker, Vault, states(Idle = Broker, Opening = Vault, Serving = Broker))]
pub enum VaultControl {
    /// Hands over the profile's cookie file, if there is a profile. An empty file is set up.
    #[step(Idle => Opening)]
    Open(Option<ReadWriteFile>),
    /// The cookies are loaded, and a new file is whole and on disk.
    #[step(Opening => Serving)]
    Opened,
    /// The file cannot be used, for this reason. It has not been changed.
    #[step(Opening => End, max_size = MAX_TEXT)]
    Unreadable(Untrusted),
    /// Serves net on this link, in place of any earlier one.
    #[step(Serving)]
    BindNet(Unconnected<cookie_jar::Vault>),
}

/// Net's link to the vault.
#[derive(Protocol)]
#[protocol(Net, Vault)]
pub enum CookieJar {
    /// Gives the `Cookie` header for a request, which may be empty.
    #[call(reply = Vec<u8>)]
    Attach {
        /// Whose cookies.
        zone: Zone,
        /// Where the request goes.
        url: WebUrl,
        /// How it stands to the page that caused it, for `SameSite`.
        relation: Relation,
    },
    /// Gives the cookies that a script may see.
    #[call(reply = Vec<u8>)]
    Visible {
        /// Whose cookies.
        zone: Zone,
        /// The script's document.
        url: WebUrl,
    },
    /// Takes `Set-Cookie` lines, and answers once they are on disk.
    ///
    /// One that is refused does not stop the rest. The error is a failure to store if there was
    /// one, and otherwise the first refusal.
    #[call(reply = Result<(), CookieError>, max_reply = MAX_TEXT)]
    Set {
        /// Whose cookies.
        zone: Zone,
        /// The response or the document that sets them.
        url: WebUrl,
        /// Which of the two it is.
        source: CookieSource,
        /// Each as in a `Set-Cookie` header.
        lines: Vec<Vec<u8>>,
    },
    /// Forgets a zone's session cookies, and all of a throwaway zone's.
    #[call(max_reply = 0)]
    EndSession(Zone),
}
