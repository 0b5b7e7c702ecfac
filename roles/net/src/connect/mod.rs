//! Opens the connections of one zone's pool.

mod dial;
pub(crate) mod tls;

use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll};

use contracts::{FetchError, NetSettings, WebUrl};
use futures_util::future::BoxFuture;
use http::Uri;
use hyper_rustls::{HttpsConnector, MaybeHttpsStream};
use hyper_util::rt::TokioIo;
use rustls::ClientConfig;
use tls::Roots;
use tokio::net::TcpStream;
use tower_service::Service;

type Tcp = TokioIo<TcpStream>;

#[derive(Clone)]
pub(crate) struct Connector {
    dialler: Dialler,
    roots: Arc<Roots>,
    tls: Arc<OnceLock<Result<Arc<ClientConfig>, rustls::Error>>>,
}

impl Connector {
    pub(crate) fn new(settings: Arc<NetSettings>, roots: Arc<Roots>) -> Self {
        Self { dialler: Dialler(settings), roots, tls: Arc::default() }
    }

    async fn connect(mut self, target: Uri) -> Result<MaybeHttpsStream<Tcp>, FetchError> {
        if target.scheme_str() != Some("https") {
            return self.dialler.call(target).await.map(MaybeHttpsStream::Http);
        }
        let config =
            self.tls.get_or_init(|| self.roots.new_config()).clone().map_err(FetchError::failed)?;
        let connected = HttpsConnector::from((self.dialler, config)).call(target).await;
        connected.map_err(|error| match error.downcast() {
            Ok(refusal) => *refusal,
            Err(error) => {
                let reason = crate::describe(&*error);
                let remedy = if reason.contains("UnknownIssuer") {
                    "; to trust its issuer, pass --cacert"
                } else {
                    ""
                };
                FetchError::failed(format!("TLS failed: {reason}{remedy}"))
            }
        })
    }
}

impl Service<Uri> for Connector {
    type Response = MaybeHttpsStream<Tcp>;
    type Error = FetchError;
    type Future = BoxFuture<'static, Result<Self::Response, FetchError>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), FetchError>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, target: Uri) -> Self::Future {
        Box::pin(self.clone().connect(target))
    }
}

#[derive(Clone)]
struct Dialler(Arc<NetSettings>);

impl Service<Uri> for Dialler {
    type Response = Tcp;
    type Error = FetchError;
    type Future = BoxFuture<'static, Result<Tcp, FetchError>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), FetchError>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, target: Uri) -> Self::Future {
        let settings = self.0.clone();
        Box::pin(async move {
            // The one URL parser has the last word on what the host is.
            let url: WebUrl = target.to_string().parse().map_err(FetchError::failed)?;
            dial::connect(&dial::System, &settings, &url).await.map(TokioIo::new)
        })
    }
}
