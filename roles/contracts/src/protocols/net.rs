//! The links that net serves.

use std::net::{IpAddr, SocketAddr};

use file_id::{FileId, get_file_id};
use ipc_core::capability::{ReadFile, ring};
use ipc_core::{Message, Protocol, Unconnected, Untrusted};

use super::{MAX_TEXT, cookie_jar};
use crate::{
    AddedHeaders, CookieError, FetchError, Identity, LoadError, Loaded, NetBody, NetSettings,
    Origin, Request, Response, Subrequest, WebUrl, Zone,
};

/// Fetches that one client may have in flight.
const MAX_FETCHES: usize = 32;

/// Bytes in a request or a response: its head, and a body that is small enough to go with it.
const MAX_EXCHANGE: usize = 1 << 20;

/// The largest ring buffer of a page's upload or download, in bytes. Net maps one for each fetch in
/// flight.
const MAX_WINDOW: usize = 2 << 20;

/// The broker's link to net.
#[derive(Protocol)]
#[protocol(Broker, Net, states(Idle = Broker, Serving = Broker))]
pub enum NetControl {
    /// Gives net its settings and its vault. It says why if the extra roots are not usable.
    #[call(Idle, max_reply = MAX_TEXT, outcomes(Started => Serving, Refused(Untrusted) => End))]
    Start {
        /// What net may reach, and whom it trusts.
        settings: NetSettings,
        /// The link to the vault.
        vault: Unconnected<cookie_jar::Net>,
        /// The link for names that net cannot look up itself.
        lookups: Unconnected<lookups::Net>,
        /// The link for servers on this machine, if net's sandbox cuts it off from them.
        relay: Option<Unconnected<relaying::Net>>,
        /// The file that `SSL_CERT_FILE` names, if it is set, or why that cannot be opened.
        roots: Option<Result<ReadFile, Untrusted>>,
    },
    /// Replaces a vault that died.
    #[call(Serving, max_reply = 0)]
    BindVault(Unconnected<cookie_jar::Net>),
    /// Serves the broker's own fetches in one zone.
    #[step(Serving)]
    ServeFetches {
        /// Whose cookies and connections to use.
        zone: Zone,
        /// The link from the broker.
        link: Unconnected<fetching::Server>,
    },
    /// Serves a renderer's loads, under its identity.
    #[step(Serving)]
    ServeLoads {
        /// The renderer's zone and origin.
        identity: Identity,
        /// The embedder's extra headers. The private ones are for that origin.
        headers: AddedHeaders,
        /// The most bytes of response bodies that this link may download in all.
        allowance: u64,
        /// The link from the renderer.
        link: Unconnected<loading::Server>,
    },
    /// Serves a renderer's cookies, under its identity.
    #[step(Serving)]
    ServeCookies {
        /// The renderer's zone and origin.
        identity: Identity,
        /// The link from the renderer.
        link: Unconnected<page_cookies::Server>,
    },
    /// Sets a cookie, as if a response had.
    #[call(Serving, reply = Result<(), CookieError>, max_reply = MAX_TEXT)]
    SetCookie {
        /// Whose cookies.
        zone: Zone,
        /// Where the response would have come from.
        url: WebUrl,
        /// As in a `Set-Cookie` header.
        line: Vec<u8>,
    },
    /// Ends a zone's fetches, links and connections, and forgets its session cookies.
    #[call(Serving, max_reply = 0)]
    CloseZone(Zone),
}

/// How net finds addresses once a file such as `/etc/resolv.conf` has been replaced. Its sandbox
/// keeps the files that were there when it started.
#[derive(Protocol)]
#[protocol(Net, Broker, max_calls = 8)]
pub enum Lookups {
    /// Has a fresh process find a name's addresses, or why there are none.
    #[call(reply = Result<Vec<IpAddr>, Untrusted>, max_size = 1 << 10)]
    Find(String),
    /// Asks which files the host has now.
    #[call(reply = ResolverFiles)]
    Files,
}

/// The identity of each of the resolver's files that is replaced as a machine changes networks.
#[derive(Debug, PartialEq, Eq, Message)]
pub struct ResolverFiles([Option<FileId>; 2]);

impl ResolverFiles {
    /// Those that this process sees.
    pub fn here() -> Self {
        Self(["/etc/resolv.conf", "/etc/hosts"].map(|path| get_file_id(path).ok()))
    }
}

/// How net reaches servers on this machine from an AppContainer, which Windows cuts off from them.
#[derive(Protocol)]
#[protocol(Net, Broker, max_calls = 8)]
pub enum Relaying {
    /// Has the broker connect to a loopback address, or say why it cannot.
    #[call(reply = Result<Relayed, Untrusted>, max_size = 64)]
    Connect(SocketAddr),
}

/// The two directions of a connection whose bytes the broker passes on.
#[derive(Debug, Message)]
pub struct Relayed {
    /// What the server is sent.
    pub to_server: ring::WriteEnd,
    /// What it sends.
    pub from_server: ring::ReadEnd,
}

impl Fetching {
    /// Fetches that one client may have in flight, bodies included. Further ones wait their turn.
    pub const LIMIT: usize = MAX_FETCHES;
}

/// The broker's fetches in one zone. It sees no HttpOnly cookie.
#[derive(Protocol)]
#[protocol(max_calls = MAX_FETCHES)]
pub enum Fetching {
    /// Fetches for the embedder.
    #[call(
        reply = Result<Response<NetBody>, FetchError>,
        max_size = MAX_EXCHANGE,
        max_reply = MAX_EXCHANGE
    )]
    Fetch(Request),
    /// Fetches a document. Its body is always a stream, so the broker can pass it on unseen.
    #[call(
        reply = Result<Response<ring::ReadEnd>, FetchError>,
        max_size = MAX_EXCHANGE,
        max_reply = MAX_EXCHANGE
    )]
    Navigate {
        /// What to fetch.
        request: Request,
        /// The page that asked for it, if one did, for `SameSite` and `Origin`.
        initiator: Option<Origin>,
        /// The embedder's extra headers. The private ones are for the first origin.
        headers: AddedHeaders,
    },
}

/// A renderer's loads: served by net, or for a local page by the broker.
#[derive(Protocol)]
#[protocol(max_calls = MAX_FETCHES, max_shared = MAX_WINDOW)]
pub enum Loading {
    /// Loads a subresource, or makes a script's request.
    #[call(reply = Result<Loaded, LoadError>, max_size = MAX_EXCHANGE, max_reply = MAX_EXCHANGE)]
    Load(Subrequest),
}

/// A renderer's `document.cookie`. Each call gives the document's path, at the link's origin.
#[derive(Protocol)]
pub enum PageCookies {
    /// Gives the cookies that a script may see, as in a `Cookie` header.
    #[call(reply = Vec<u8>, max_size = MAX_TEXT)]
    Read {
        /// The document's path.
        path: String,
    },
    /// Sets a cookie. The call fails if the vault does, and not if the cookie is refused.
    #[call(max_size = MAX_TEXT)]
    Write {
        /// The document's path.
        path: String,
        /// As in a `Set-Cookie` header.
        line: Vec<u8>,
    },
}
