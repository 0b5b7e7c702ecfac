//! Opens the connections of one zone. With a proxy, nothing but the proxy is looked up or dialled.

mod dial;
mod handshake;
pub(crate) mod resolve;
mod stream;
pub(crate) mod tls;
mod tunnel;

use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll};
use std::time::Duration;

use contracts::{FetchError, NetSettings, WebUrl};
use futures_util::TryFutureExt;
use futures_util::future::BoxFuture;
use http::header::USER_AGENT;
use http::{HeaderMap, HeaderValue, Uri};
use rustls::ClientConfig;
use tokio_util::either::Either;
use tower_service::Service;

pub(crate) use self::dial::System;
pub(crate) use self::stream::HasAnswered;
use self::stream::Stream;
use self::tls::Roots;
use crate::policy::route::{self, Route};
use crate::proxy::Proxy;

/// How long a proxy has to accept a connection. It is less than a fetch has by default, so that
/// the error can name the proxy.
const PROXY_TIMEOUT: Duration = Duration::from_secs(15);

/// A connection to a server or to the proxy. Only one to an https proxy has TLS at this level.
type Transport = handshake::PlainOrTls<dial::Socket>;

/// What the connectors of all zones have in common.
pub(crate) struct Dialler {
    settings: NetSettings,
    network: System,
    proxy: Option<Proxy>,
}

impl Dialler {
    pub(crate) fn new(settings: NetSettings, network: System) -> Self {
        let proxy = settings.proxy.as_ref().map(Proxy::new);
        Self { settings, network, proxy }
    }

    /// The proxy and the route through it to `url`, if there is a proxy.
    pub(crate) fn route(&self, url: &WebUrl) -> Result<Option<(&Proxy, Route)>, FetchError> {
        let Some(proxy) = &self.proxy else { return Ok(None) };
        Ok(Some((proxy, route::choose(&self.settings, &proxy.url, url)?)))
    }
}

#[derive(Clone)]
pub(crate) struct Connector {
    dialler: Arc<Dialler>,
    roots: Arc<Roots>,
    tls: Arc<OnceLock<Result<Arc<ClientConfig>, String>>>,
}

impl Connector {
    pub(crate) fn new(dialler: Arc<Dialler>, roots: Arc<Roots>) -> Self {
        Self { dialler, roots, tls: Arc::default() }
    }

    async fn connect(self, target: Uri) -> Result<Stream, FetchError> {
        // Parse it again as a `WebUrl`, so that the host is read by the same parser as everywhere
        // else.
        let url: WebUrl = target.to_string().parse().map_err(FetchError::failed)?;
        let config = self.config_for(&url)?;
        let transport = match self.dialler.route(&url)? {
            None => {
                let Dialler { settings, network, .. } = &*self.dialler;
                Either::Left(dial::connect(network, settings, &url).await?)
            }
            Some((proxy, Route::Tunnel(targets))) => self.tunnel(proxy, &targets).await?,
            Some((proxy, Route::Forward)) => {
                return self.reach(proxy).await.map(Stream::forwarding);
            }
        };
        handshake::secure(transport, &url, config).await.map(Stream::new)
    }

    /// `None` if `url` is not https.
    fn config_for(&self, url: &WebUrl) -> Result<Option<Arc<ClientConfig>>, FetchError> {
        let config = || self.tls.get_or_init(|| self.roots.new_config()).clone();
        (url.scheme() == "https").then(config).transpose().map_err(FetchError::failed)
    }

    async fn reach(&self, proxy: &Proxy) -> Result<Transport, FetchError> {
        let Dialler { settings, network, .. } = &*self.dialler;
        let connected = async {
            let config = self.config_for(&proxy.url)?.map(handshake::without_http2);
            let stream = dial::connect_unguarded(network, settings, &proxy.url).await?;
            handshake::secure(stream, &proxy.url, config).await
        };
        let connected = connected.map_err(|error| proxy.explain(error));
        tokio::time::timeout(PROXY_TIMEOUT, connected).await.map_err(|_| {
            proxy.failure(format_args!("it accepted no connection within {PROXY_TIMEOUT:?}"))
        })?
    }

    async fn tunnel(&self, proxy: &Proxy, targets: &[String]) -> Result<Transport, FetchError> {
        let user_agent = HeaderValue::try_from(&self.dialler.settings.user_agent);
        let mut headers = HeaderMap::from_iter(user_agent.map(|value| (USER_AGENT, value)));
        proxy.authorize(&mut headers);
        let mut refusal = FetchError::failed("it has no address");
        for target in targets.iter().take(dial::MAX_ATTEMPTS) {
            match tunnel::open(self.reach(proxy).await?, target, headers.clone()).await {
                Ok(tunnel) => return Ok(tunnel),
                Err(tunnel::Failure::Refused(status)) => {
                    refusal = proxy.refusal(format_args!("CONNECT {target}"), status);
                }
                Err(tunnel::Failure::Broken(reason)) => return Err(proxy.failure(reason)),
            }
        }
        Err(refusal)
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
        Box::pin(self.clone().connect(target))
    }
}
