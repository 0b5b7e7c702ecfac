//! What net keeps for one zone: its own pool of connections, and its door to the vault.

use std::sync::Arc;
use std::time::Duration;

use contracts::{CookieError, CookieSource, FetchError, NetSettings, WebUrl, Zone, jar};
use hyper_util::client::legacy::Client;
use hyper_util::rt::TokioTimer;
use ipc_core::Pending;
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
        let closed = CancellationToken::new();
        let http = Client::builder(UntilClosed(closed.clone()))
            .pool_timer(TokioTimer::new())
            .pool_idle_timeout(IDLE_TIMEOUT)
            .pool_max_idle_per_host(IDLE_PER_HOST)
            .http1_title_case_headers(true)
            .http2_max_header_list_size(MAX_HEADER_LIST)
            .http2_initial_stream_window_size(STREAM_WINDOW)
            // As large as it can be, so that stalled streams never use up their connection's.
            .http2_initial_connection_window_size(i32::MAX.cast_unsigned())
            .build(Connector::new(shared.settings.clone(), shared.roots.clone()));
        Self { zone, shared, http, closed }
    }

    /// Makes one call to the vault, for this zone.
    pub(crate) async fn ask_vault<T>(
        &self,
        call: impl FnOnce(&jar::Net, Zone) -> Pending<T>,
    ) -> Result<T, FetchError> {
        let answer = call(&self.shared.vault.lock(), self.zone.clone());
        answer.await.map_err(|error| FetchError::failed(no_answer(&error)))
    }

    pub(crate) async fn set_cookies(
        &self,
        url: WebUrl,
        source: CookieSource,
        lines: Vec<Vec<u8>>,
    ) -> Result<(), CookieError> {
        let answer = self.shared.vault.lock().set(self.zone.clone(), url, source, lines);
        verdict(answer).await
    }
}

/// Waits for the vault's answer to `Set`.
pub(crate) async fn verdict(answer: Pending<Result<(), CookieError>>) -> Result<(), CookieError> {
    answer.await.map_err(|error| CookieError::Storage(no_answer(&error).into()))?
}

fn no_answer(error: &ipc_core::Error) -> String {
    format!("the cookie vault did not answer: {error}")
}

/// Runs a pool's connections. Dropping the pool would end only those that are idle.
#[derive(Clone)]
struct UntilClosed(CancellationToken);

impl<F: Future<Output = ()> + Send + 'static> hyper::rt::Executor<F> for UntilClosed {
    fn execute(&self, task: F) {
        tokio::spawn(self.0.clone().run_until_cancelled_owned(task));
    }
}
