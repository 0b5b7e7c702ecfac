//! What net keeps for one zone: its connector, and its calls to the vault.

use std::sync::Arc;

use contracts::{CookieError, CookieSource, FetchError, Identity, WebUrl, Zone, cookie_jar};
use ipc_core::Pending;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::budgets::Budgets;
use crate::connect::tls::Roots;
use crate::connect::{Connector, Dialler};
use crate::pools::{Pool, Pools, new_pool};

/// What all zones have in common.
pub(crate) struct Shared {
    pub user_agent: http::HeaderValue,
    pub accept_language: Option<http::HeaderValue>,
    pub dialler: Arc<Dialler>,
    pub roots: Arc<Roots>,
    /// Replaced when the vault is.
    pub vault: Mutex<cookie_jar::Net>,
    /// The fetches in flight, which a shutdown drains.
    pub fetches: TaskTracker,
    pub pools: Mutex<Pools>,
    pub budgets: Budgets,
}

pub(crate) struct Partition {
    pub zone: Zone,
    pub shared: Arc<Shared>,
    connector: Connector,
    pub closed: CancellationToken,
}

impl Partition {
    pub(crate) fn new(zone: Zone, shared: Arc<Shared>) -> Self {
        let connector = Connector::new(shared.dialler.clone(), shared.roots.clone());
        Self { zone, shared, connector, closed: CancellationToken::new() }
    }

    /// The zone's connections to the origin of `url`.
    pub(crate) fn pool(&self, url: &WebUrl) -> Pool {
        let server = Identity { zone: self.zone.clone(), origin: url.origin() };
        self.shared.pools.lock().get(server, || self.own_pool(&self.closed))
    }

    /// A pool with no connection yet, whose connections are cut once `ended` is cancelled.
    pub(crate) fn own_pool(&self, ended: &CancellationToken) -> Pool {
        new_pool(self.connector.clone(), ended.clone())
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
        verdict(answer.await)
    }
}

/// What came of a `Set` that was sent to the vault.
pub(crate) fn verdict(
    answer: ipc_core::Result<Result<(), CookieError>>,
) -> Result<(), CookieError> {
    answer.map_err(|error| CookieError::Storage(no_answer(&error).into()))?
}

fn no_answer(error: &ipc_core::Error) -> String {
    format!("the cookie vault did not answer: {error}")
}
