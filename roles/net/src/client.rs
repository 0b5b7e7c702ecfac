//! HTTP/1.1 requests. The address policy applies on every hop.

use std::net::SocketAddr;
use std::time::Duration;

use contracts::{Body, FetchError, NetSettings, Response, WebUrl};
use http::header::{CONTENT_TYPE, HOST, LOCATION, USER_AGENT};
use http_body_util::{BodyExt, Empty};
use hyper::body::{Bytes, Incoming};
use hyper_util::rt::TokioIo;
use ipc_core::capability::ring;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use url::{Host, Position};

use crate::address::is_permitted;

/// As in the Fetch standard.
const MAX_REDIRECTS: usize = 20;

/// How often a body that waits for its server tells its reader that this is no stall.
const KEEP_ALIVE: Duration = Duration::from_secs(1);

/// Follows redirects to every URL that `may_visit` accepts.
pub(crate) async fn get(
    settings: &NetSettings,
    mut url: WebUrl,
    may_visit: impl Fn(&WebUrl) -> bool,
) -> Result<Response, FetchError> {
    for _ in 0..=MAX_REDIRECTS {
        if !may_visit(&url) {
            return Err(FetchError::Forbidden);
        }
        let (head, body) = request(settings, &url).await?.into_parts();
        let status = head.status.as_u16();
        if let (301..=303 | 307 | 308, Some(location)) = (status, head.headers.get(LOCATION)) {
            url = url
                .join(&String::from_utf8_lossy(location.as_bytes()))
                .map_err(FetchError::failed)?;
            continue;
        }
        let (write_end, read_end) = ring::pair().map_err(FetchError::failed)?;
        tokio::spawn(stream(body, write_end.open().map_err(FetchError::failed)?));
        let content_type =
            head.headers.get(CONTENT_TYPE).map(|value| value.as_bytes().into()).unwrap_or_default();
        return Ok(Response { url, status, content_type, body: Body::Stream(read_end) });
    }
    Err(FetchError::failed(format!("there are more than {MAX_REDIRECTS} redirects")))
}

async fn request(
    settings: &NetSettings,
    url: &WebUrl,
) -> Result<http::Response<Incoming>, FetchError> {
    if url.scheme() != "http" {
        return Err(FetchError::failed("https is not supported"));
    }
    let socket = TokioIo::new(connect(settings, url).await?);
    let (mut sender, connection) =
        hyper::client::conn::http1::handshake(socket).await.map_err(FetchError::failed)?;
    tokio::spawn(connection);
    let request = http::Request::get(&url[Position::BeforePath..Position::AfterQuery])
        .header(HOST, &url[Position::BeforeHost..Position::AfterPort])
        .header(USER_AGENT, concat!("Bulkhead/", env!("CARGO_PKG_VERSION")))
        .body(Empty::<Bytes>::new());
    sender.send_request(request.map_err(FetchError::failed)?).await.map_err(FetchError::failed)
}

/// Dials only addresses that were checked, so a second lookup cannot swap one in.
async fn connect(settings: &NetSettings, url: &WebUrl) -> Result<TcpStream, FetchError> {
    let addresses: Vec<SocketAddr> = match url.host() {
        Host::Ipv4(address) => vec![(address, url.port()).into()],
        Host::Ipv6(address) => vec![(address, url.port()).into()],
        Host::Domain(name) => tokio::net::lookup_host((name, url.port()))
            .await
            .map_err(|error| FetchError::failed(format!("cannot resolve {name}: {error}")))?
            .collect(),
    };
    let (permitted, refused): (Vec<_>, Vec<_>) = addresses
        .into_iter()
        .partition(|address| is_permitted(address.ip(), &settings.allow_private));
    if let ([], [private, ..]) = (&permitted[..], &refused[..]) {
        return Err(FetchError::PrivateAddress(private.ip()));
    }
    let connected = TcpStream::connect(&permitted[..]).await;
    connected.map_err(|error| {
        FetchError::failed(format!("cannot connect to {}:{}: {error}", url.host(), url.port()))
    })
}

async fn stream(mut body: Incoming, mut writer: ring::Writer) {
    // The reader may be a renderer that has yet to start. If it goes away, the ring says so.
    writer.set_stall_timeout(None);
    loop {
        let delivered = match tokio::time::timeout(KEEP_ALIVE, body.frame()).await {
            Ok(Some(Ok(frame))) => writer.write_all(&frame.into_data().unwrap_or_default()).await,
            Ok(Some(Err(error))) => {
                return writer.abort(format!("the body was cut short: {error}"));
            }
            Ok(None) => return writer.finish(),
            Err(_) => writer.keep_alive(),
        };
        if delivered.is_err() {
            return;
        }
    }
}
