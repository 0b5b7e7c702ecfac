//! Starts TLS on a connection that is already open: a socket, or a tunnel through a proxy.

use std::io;
use std::sync::Arc;

use contracts::{FetchError, WebUrl};
use rustls::Error::InvalidCertificate;
use rustls::pki_types::ServerName;
use rustls::{CertificateError, ClientConfig};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use tokio_util::either::Either;

pub(super) type PlainOrTls<T> = Either<T, TlsStream<T>>;

/// Verifies that `stream` leads to the host of `url`. Without a `config`, it stays plain.
pub(super) async fn secure<T: AsyncRead + AsyncWrite + Unpin>(
    stream: T,
    url: &WebUrl,
    config: Option<Arc<ClientConfig>>,
) -> Result<PlainOrTls<T>, FetchError> {
    let Some(config) = config else { return Ok(Either::Left(stream)) };
    let host = url.host().to_string().replace(['[', ']'], "");
    let server = ServerName::try_from(host).map_err(|error| explain(io::Error::other(error)))?;
    TlsConnector::from(config).connect(server, stream).await.map(Either::Right).map_err(explain)
}

/// For a proxy, which is spoken to in HTTP/1.1.
pub(super) fn without_http2(config: Arc<ClientConfig>) -> Arc<ClientConfig> {
    let mut config = Arc::unwrap_or_clone(config);
    config.alpn_protocols.retain(|protocol| protocol != b"h2");
    config.into()
}

/// Why a handshake failed. The failures that a setting can mend have variants of their own.
fn explain(error: io::Error) -> FetchError {
    let text = format!("TLS failed: {}", crate::describe(&error)).into();
    match error.get_ref().and_then(|error| error.downcast_ref()) {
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
