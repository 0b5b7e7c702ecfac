//! What net keeps for one zone: its own pool of connections, and its door to the vault.

use std::sync::Arc;
use std::time::Duration;

use contracts::{CookieError, CookieSource, FetchError, NetSettings, WebUrl, Zone, jar};
use hyper_util::client::legacy::Client;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::connect::Connector;
use crate::connect::tls::Roots;
use crate::upload::Upload;

/// How long a connection is kept for reuse.
const IDLE_TIMEOUT: Duration = Duration::from_secs(60);

/// Connections kept for each host.
const IDLE_PER_HOST: usize = 8;

/// Bytes in an HTTP/2 response's headers.
const MAX_HEADER_LIST: u32 = 256 << 10;

/// Bytes of one HTTP/2 response that may wait for a slow reader.
const STREAM_WINDOW: u32 = 1 << 20;

/// What all zones have in common.
pub(crate) struct Shared {
    pub settings: Arc<NetSettings>,
    pub roots: Arc<Roots>,
    /// Replaced when the vault is.
    pub vault: Mutex<jar::Net>,
    /// The fetches in flight, which a shutdown drains.
    pub fetches: TaskTracker,
}

pub(crate) struct Partition {
    pub zone: Zone,
    pub shared: Arc<Shared>,
    pub http: Client<Connector, Upload>,
    pub closed: CancellationToken,
}

impl Partition {
    pub(crate) fn new(zone: Zone, shared: Arc<Shared>) -> Self {
        let http = Client::builder(TokioExecutor::new())
            .pool_timer(TokioTimer::new())
            .pool_idle_timeout(IDLE_TIMEOUT)
            .pool_max_idle_per_host(IDLE_PER_HOST)
            .http1_title_case_headers(true)
            .http2_max_header_list_size(MAX_HEADER_LIST)
            .http2_initial_stream_window_size(STREAM_WINDOW)
            // As large as it can be, so that stalled streams never use up their connection's.
            .http2_initial_connection_window_size(i32::MAX.cast_unsigned())
            .build(Connector::new(shared.settings.clone(), shared.roots.clone()));
        Self { zone, shared, http, closed: CancellationToken::new() }
    }

    /// Makes one call to the vault, for this zone.
    pub(crate) async fn ask_vault<T>(
        &self,
        call: impl FnOnce(&jar::Net, Zone) -> ipc_core::Pending<T>,
    ) -> Result<T, FetchError> {
        let answer = call(&self.shared.vault.lock(), self.zone.clone());
        answer.await.map_err(|error| {
            FetchError::failed(format!("the cookie vault did not answer: {error}"))
        })
    }

    pub(crate) async fn set_cookies(
        &self,
        url: WebUrl,
        source: CookieSource,
        lines: Vec<Vec<u8>>,
    ) -> Result<(), CookieError> {
        let answer = self.ask_vault(|vault, zone| vault.set(zone, url, source, lines)).await;
        answer.map_err(|error| CookieError::Storage(error.to_string().into()))?
    }
}
