//! The links that the vault serves.

use ipc_core::capability::ReadWriteFile;
use ipc_core::{Protocol, Unconnected, Untrusted};

use super::MAX_TEXT;
use crate::{CookieError, CookieSource, Relation, WebUrl, Zone};

/// The broker's link to the vault. No cookie travels on it.
#[derive(Protocol)]
#[protocol(Broker, Vault, states(Idle = Broker, Serving = Broker))]
pub enum VaultControl {
    /// Hands over the profile's cookie file, if there is a profile. An empty file is set up, and is whole and on
    /// disk by the answer. An unreadable one is not changed.
    #[call(Idle, max_reply = MAX_TEXT, outcomes(Opened => Serving, Unreadable(Untrusted) => End))]
    Open(Option<ReadWriteFile>),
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
