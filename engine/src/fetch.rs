//! The embedder's own requests, which net serves under its address policy and with a zone's cookies.

use std::time::{Duration, Instant};

use contracts::{FetchError, Headers, HttpVersion, WebUrl, Zone};
use http::{HeaderMap, Method, StatusCode};
use ipc_core::TryError;

use crate::{Body, DEFAULT_TIMEOUT, Engine, Error, Upload};

/// What to fetch.
#[derive(Debug)]
#[non_exhaustive]
pub struct Request {
    /// The URL. A user name and password in it are sent as basic authorization.
    pub url: WebUrl,
    /// The default is GET.
    pub method: Method,
    /// `Authorization`, `Cookie` and `Host` never follow a redirect to another origin.
    pub headers: HeaderMap,
    /// What to upload.
    pub body: Option<Upload>,
    /// Whose cookies and connections to use.
    pub zone: Zone,
    /// The time limit for the whole fetch, up to the last byte of the response. The default is
    /// 30 s.
    pub timeout: Duration,
}

impl Request {
    /// A GET in the default zone.
    pub fn new(url: WebUrl) -> Self {
        Self {
            url,
            method: Method::default(),
            headers: HeaderMap::default(),
            body: None,
            zone: Zone::default(),
            timeout: DEFAULT_TIMEOUT,
        }
    }
}

/// What a server answered, with any status.
#[derive(Debug)]
#[non_exhaustive]
pub struct Response {
    /// The final URL, after redirects.
    pub url: WebUrl,
    /// The protocol that it came over.
    pub version: HttpVersion,
    /// The status.
    pub status: StatusCode,
    /// The headers as the server sent them, but without HttpOnly cookies.
    pub headers: HeaderMap,
    /// The bytes, decompressed.
    pub body: Body,
}

impl Engine {
    /// Sends a request, follows its redirects, and returns when the response's head has come.
    ///
    /// A zone can have 32 fetches in flight at once, and one whose body is unread still counts.
    /// Others wait their turn.
    ///
    /// # Errors
    ///
    /// An HTTP error status is not an error here.
    ///
    /// - [`Error::Fetch`] if there is no response: the address is private, the time ran out, the
    ///   zone was closed, or the network or the proxy failed.
    /// - [`Error::Settings`], [`Error::ExtraRoots`], [`Error::Profile`] or [`Error::Spawn`] if the
    ///   network service or the cookie vault cannot start.
    /// - [`Error::Crashed`], [`Error::Link`] or [`Error::Misbehaved`] if one of those fails.
    /// - [`Error::Io`] if the operating system refuses a thread, a descriptor or memory.
    /// - [`Error::ShutDown`] if the engine has shut down.
    pub fn fetch(&self, request: Request) -> Result<Response, Error> {
        let started = Instant::now();
        let Request { url, method, headers, body, zone, timeout } = request;
        let net = self.services().net()?;
        let link = net.fetcher(&zone)?;
        let call = link.fetch(contracts::Request {
            url,
            method: contracts::Method(method),
            headers: Headers(headers),
            body: body.map(Upload::start).transpose()?,
            timeout,
        });
        // The broker keeps the deadline too, since net may lie.
        let response = match call.wait_timeout(timeout.saturating_sub(started.elapsed())) {
            Ok(response) => Ok(response?),
            Err(TryError::Again(_, _)) => Err(FetchError::TimedOut(timeout).into()),
            Err(TryError::Failed(_)) if net.has_closed(&zone, &link) => {
                Err(FetchError::ZoneClosed.into())
            }
            Err(TryError::Failed(error)) => Err(Error::from_link(error, &net.child)),
        };
        let contracts::Response { url, version, status, headers, body, .. } = response?;
        Ok(Response {
            url,
            version,
            status: checked_status(status)?,
            headers: headers.0,
            body: Body::open(body, net.child.clone(), started, timeout)?,
        })
    }
}

pub(crate) fn checked_status(status: u16) -> Result<StatusCode, Error> {
    StatusCode::from_u16(status).map_err(|_| Error::Misbehaved("net", "an impossible status"))
}
