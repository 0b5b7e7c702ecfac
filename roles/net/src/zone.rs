//! What net keeps for one zone: its own pool of connections, and its door to the vault.

use std::sync::Arc;
use std::time::Duration;

use contracts::{
    CookieError, CookieSource, FetchError, INLINE_LIMIT, NetSettings, WebUrl, Zone, cookie_jar,
};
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
const STREAM_WINDOW: u32 = 256 << 10;

/// The same for a connection: enough that 64 stalled streams stop no other. It also bounds what a
/// server can make net hold by sending one byte to a frame.
const CONNECTION_WINDOW: u32 = 65 * STREAM_WINDOW;

/// Lines in an HTTP/1 response's head. hyper's own 100 are too few for some sites' cookies.
const MAX_HEADERS: usize = 1024;

/// What all zones have in common.
pub(crate) struct Shared {
    pub settings: Arc<NetSettings>,
    pub roots: Arc<Roots>,
    /// Replaced when the vault is.
    pub vault: Mutex<cookie_jar::Net>,
    /// The fetches in flight, which a shutdown drains.
    pub fetches: TaskTracker,
}

pub(crate) type Pool = Client<Connector, Upload>;

pub(crate) struct Partition {
    pub zone: Zone,
    pub shared: Arc<Shared>,
    connector: Connector,
    pool: Pool,
    pub closed: CancellationToken,
}

impl Partition {
    pub(crate) fn new(zone: Zone, shared: Arc<Shared>) -> Self {
        let closed = CancellationToken::new();
        let connector = Connector::new(shared.settings.clone(), shared.roots.clone());
        let pool = pool(connector.clone(), closed.clone());
        Self { zone, shared, connector, pool, closed }
    }

    /// A large upload gets a connection of its own, which is cut once its request has `ended`.
    /// hyper would keep the upload and the socket for as long as the server reads nothing.
    pub(crate) fn pool_for(&self, upload: &Upload, ended: &CancellationToken) -> Pool {
        match upload.length() {
            Some(length) if length <= INLINE_LIMIT as u64 => self.pool.clone(),
            _ => pool(self.connector.clone(), ended.clone()),
        }
    }

    /// Makes one call to the vault, for this zone.
    pub(crate) async fn ask_vault<T>(
        &self,
        call: impl FnOnce(&cookie_jar::Net, Zone) -> Pending<T>,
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

fn pool(connector: Connector, closed: CancellationToken) -> Pool {
    Client::builder(UntilClosed(closed))
        .pool_timer(TokioTimer::new())
        .pool_idle_timeout(IDLE_TIMEOUT)
        .pool_max_idle_per_host(IDLE_PER_HOST)
        .http1_title_case_headers(true)
        .http1_max_headers(MAX_HEADERS)
        .http2_max_header_list_size(MAX_HEADER_LIST)
        .http2_initial_stream_window_size(STREAM_WINDOW)
        .http2_initial_connection_window_size(CONNECTION_WINDOW)
        .build(connector)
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
