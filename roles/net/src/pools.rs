//! The connections that are kept for reuse: a pool for each zone and origin, and only so many pools.

use std::collections::VecDeque;
use std::time::Duration;

use contracts::{Identity, Zone};
use hyper_util::client::legacy::Client;
use hyper_util::rt::TokioTimer;
use tokio_util::sync::CancellationToken;

use crate::connect::Connector;
use crate::upload::Upload;

/// Pools that are kept in all zones together. Dropping one closes only its idle connections.
const MAX_POOLS: usize = 128;

/// Idle connections in a pool.
const MAX_IDLE: usize = 8;

/// How long a connection is kept for reuse.
const IDLE_TIMEOUT: Duration = Duration::from_secs(60);

/// Bytes in an HTTP/2 response's headers.
const MAX_HEADER_LIST: u32 = 256 << 10;

/// Bytes of one HTTP/2 response that may wait for a slow reader.
const STREAM_WINDOW: u32 = 256 << 10;

/// The same for a connection: enough that 64 stalled streams stop no other. It also bounds what a
/// server can make net hold by sending one byte to a frame.
const CONNECTION_WINDOW: u32 = 65 * STREAM_WINDOW;

/// Lines in an HTTP/1 response's head. hyper's own 100 are too few for some sites' cookies.
const MAX_HEADERS: usize = 1024;

pub(crate) type Pool = Client<Connector, Upload>;

/// The pools, from the least to the most recently used.
#[derive(Default)]
pub(crate) struct Pools(VecDeque<(Identity, Pool)>);

impl Pools {
    pub(crate) fn get(&mut self, server: Identity, make: impl FnOnce() -> Pool) -> Pool {
        let known = self.0.iter().rposition(|(other, _)| *other == server);
        let pool = known.and_then(|index| self.0.remove(index)).map_or_else(make, |(_, pool)| pool);
        if self.0.len() == MAX_POOLS {
            self.0.pop_front();
        }
        self.0.push_back((server, pool.clone()));
        pool
    }

    pub(crate) fn has_any(&self, zone: &Zone) -> bool {
        self.0.iter().any(|(server, _)| server.zone == *zone)
    }

    pub(crate) fn close(&mut self, zone: &Zone) {
        self.0.retain(|(server, _)| server.zone != *zone);
    }
}

/// Its connections are cut when `closed` is cancelled.
pub(crate) fn new_pool(connector: Connector, closed: CancellationToken) -> Pool {
    Client::builder(UntilClosed(closed))
        .pool_timer(TokioTimer::new())
        .pool_idle_timeout(IDLE_TIMEOUT)
        .pool_max_idle_per_host(MAX_IDLE)
        .http1_title_case_headers(true)
        .http1_max_headers(MAX_HEADERS)
        .http1_allow_obsolete_multiline_headers_in_responses(true)
        .http1_allow_spaces_after_header_name_in_responses(true)
        .http1_ignore_invalid_headers_in_responses(true)
        .http2_max_header_list_size(MAX_HEADER_LIST)
        .http2_initial_stream_window_size(STREAM_WINDOW)
        .http2_initial_connection_window_size(CONNECTION_WINDOW)
        .build(connector)
}

/// Runs a pool's connections. Dropping the pool would end only those that are idle.
#[derive(Clone)]
struct UntilClosed(CancellationToken);

impl<F: Future<Output = ()> + Send + 'static> hyper::rt::Executor<F> for UntilClosed {
    fn execute(&self, task: F) {
        tokio::spawn(self.0.clone().run_until_cancelled_owned(task));
    }
}
