//! Starts TLS on a connection that is already open: a socket, or a tunnel through a proxy.

use std::error::Error;
use std::future::{Ready, ready};
use std::io;
use std::sync::Arc;
use std::task::{Context, Poll};

use contracts::{FetchError, WebUrl};
use http::Uri;
use hyper::rt::{Read, Write};
use hyper_rustls::{HttpsConnector, MaybeHttpsStream};
use hyper_util::client::legacy::connect::Connection;
use rustls::Error::InvalidCertificate;
use rustls::{CertificateError, ClientConfig};
use tower_service::Service;

/// Verifies that `stream` leads to the host of `url`. Without a `config`, it stays plain.
pub(super) async fn secure<T>(
    stream: T,
    url: &WebUrl,
    config: Option<Arc<ClientConfig>>,
) -> Result<MaybeHttpsStream<T>, FetchError>
where
    T: Connection + Read + Write + Send + Unpin + 'static,
{
    let Some(config) = config else { return Ok(MaybeHttpsStream::Http(stream)) };
    let server = url.as_str().parse().map_err(FetchError::failed)?;
    let mut connector = HttpsConnector::from((Opened(Some(stream)), config));
    connector.call(server).await.map_err(|error| explain(&*error))
}

/// For a proxy, which is spoken to in HTTP/1.1.
pub(super) fn without_http2(config: Arc<ClientConfig>) -> Arc<ClientConfig> {
    let mut config = Arc::unwrap_or_clone(config);
    config.alpn_protocols.retain(|protocol| protocol != b"h2");
    config.into()
}

/// Why a handshake failed. The failures that a setting can mend have variants of their own.
fn explain(error: &(dyn Error + 'static)) -> FetchError {
    let text = format!("TLS failed: {}", crate::describe(error)).into();
    // An `io::Error` does not give the error that it wraps as its source.
    let mut wrapped = std::iter::successors(Some(error), |error| {
        Some(error.downcast_ref::<io::Error>()?.get_ref()?)
    });
    match wrapped.find_map(|error| error.downcast_ref()) {
        Some(InvalidCertificate(CertificateError::UnknownIssuer)) => {
            FetchError::UnknownIssuer(text)
        }
        // rustls has no variant for it, and does not export the type of its verifier's errors.
        Some(InvalidCertificate(CertificateError::Other(other)))
            if other.to_string().contains("CaUsedAsEndEntity") =>
        {
            FetchError::AuthorityAsServer(text)
        }
        _ => FetchError::Failed(text),
    }
}

/// Hands its one connection to hyper-rustls, which expects to open its own.
struct Opened<T>(Option<T>);

impl<T> Service<Uri> for Opened<T> {
    type Response = T;
    type Error = io::Error;
    type Future = Ready<io::Result<T>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, _: Uri) -> Self::Future {
        ready(self.0.take().ok_or(io::ErrorKind::NotConnected.into()))
    }
}
