//! Opens the connections of one zone.

mod dial;
pub(crate) mod resolve;
mod stream;
pub(crate) mod tls;

use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll};

use contracts::{FetchError, NetSettings, WebUrl, lookups};
use futures_util::TryFutureExt;
use futures_util::future::BoxFuture;
use http::Uri;
use hyper_rustls::{HttpsConnector, MaybeHttpsStream};
use hyper_util::rt::TokioIo;
use rustls::ClientConfig;
use tokio::net::TcpStream;
use tower_service::Service;

pub(crate) use self::stream::HasAnswered;
use self::stream::Stream;
use self::tls::Roots;

type Tcp = TokioIo<TcpStream>;

#[derive(Clone)]
pub(crate) struct Connector {
    dialler: Dialler,
    roots: Arc<Roots>,
    tls: Arc<OnceLock<Result<Arc<ClientConfig>, String>>>,
}

impl Connector {
    pub(crate) fn new(dialler: Dialler, roots: Arc<Roots>) -> Self {
        Self { dialler, roots, tls: Arc::default() }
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
            Err(error) => tls::explain(&*error),
        })
    }
}

impl Service<Uri> for Connector {
    type Response = Stream;
    type Error = FetchError;
    type Future = BoxFuture<'static, Result<Self::Response, FetchError>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), FetchError>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, target: Uri) -> Self::Future {
        Box::pin(self.clone().connect(target).map_ok(Stream::new))
    }
}

#[derive(Clone)]
pub(crate) struct Dialler {
    settings: Arc<NetSettings>,
    network: Arc<dial::System>,
}

impl Dialler {
    pub(crate) fn new(settings: NetSettings, lookups: lookups::Net) -> Self {
        Self { settings: settings.into(), network: dial::System(lookups).into() }
    }
}

impl Service<Uri> for Dialler {
    type Response = Tcp;
    type Error = FetchError;
    type Future = BoxFuture<'static, Result<Tcp, FetchError>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), FetchError>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, target: Uri) -> Self::Future {
        let Self { settings, network } = self.clone();
        Box::pin(async move {
            // Parse it again as a `WebUrl`, so that the host is read by the same parser as
            // everywhere else.
            let url: WebUrl = target.to_string().parse().map_err(FetchError::failed)?;
            dial::connect(&*network, &settings, &url).await.map(TokioIo::new)
        })
    }
}
