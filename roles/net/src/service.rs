//! Serves the broker, which hands over each client's link together with its identity.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use contracts::net_control::net::{InIdle, InServing, Serving};
use contracts::{CookieSource, Identity, Locale, Relation, Zone, net_control};
use http::HeaderValue;
use ipc_core::Unconnected;
use ipc_core::process::Outcome;
use tokio_util::task::TaskTracker;

use crate::allowance::Allowance;
use crate::budgets::Budgets;
use crate::clients;
use crate::connect::tls::Roots;
use crate::connect::{Dialler, System};
use crate::zone::{Partition, Shared, verdict};

/// How long fetches in flight have to finish once the broker has closed its link.
const DRAIN: Duration = Duration::from_millis(250);

/// Lookups at once. Each takes a thread.
const MAX_LOOKUPS: usize = 32;

pub(crate) fn run(broker: net_control::Net) -> Outcome {
    serve(broker.recv()?)
}

/// The role's function, from its first message on.
pub fn serve(
    InIdle::Start { settings, vault, lookups, relay, roots, next: starting }: InIdle,
) -> Outcome {
    let roots = match Roots::new(roots, settings.extra_roots.as_deref()) {
        Ok(roots) => roots.into(),
        Err(reason) => return Ok(starting.refused(reason.into()).map(drop)?),
    };
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .max_blocking_threads(MAX_LOOKUPS)
        .build()?;
    let accept_language = settings.language.as_ref().map(Locale::accept_language);
    let shared = Shared {
        user_agent: HeaderValue::try_from(&settings.user_agent)?,
        accept_language: accept_language.map(HeaderValue::try_from).transpose()?,
        dialler: Dialler::new(
            settings,
            System { lookups: lookups.open()?, relay: relay.map(Unconnected::open).transpose()? },
        )
        .into(),
        roots,
        vault: vault.open()?.into(),
        fetches: TaskTracker::new(),
        pools: Default::default(),
        budgets: Budgets::new(),
    };
    let mut service = Service { shared: shared.into(), zones: HashMap::new() };
    let broker = starting.started()?;
    let outcome = runtime.block_on(async {
        let outcome = service.serve(broker).await;
        service.shared.fetches.close();
        let _ = tokio::time::timeout(DRAIN, service.shared.fetches.wait()).await;
        outcome
    });
    // A lookup cannot be cancelled, and is not worth waiting for.
    runtime.shutdown_background();
    Ok(outcome?)
}

struct Service {
    shared: Arc<Shared>,
    zones: HashMap<Zone, Arc<Partition>>,
}

impl Service {
    async fn serve(&mut self, mut broker: Serving) -> ipc_core::Result<()> {
        loop {
            match broker.recv_async().await? {
                InServing::BindVault(link, reply) => {
                    *self.shared.vault.lock() = link.open()?;
                    reply.send(())?;
                }
                InServing::ServeFetches { zone, link } => {
                    self.within(zone, |zone| clients::serve_fetches(zone, link))
                }
                InServing::ServeLoads { identity, headers, allowance, link } => {
                    let Identity { zone, origin } = identity;
                    let allowance = Allowance::new(allowance);
                    self.within(zone, |zone| {
                        clients::serve_loads(zone, origin, headers, allowance, link)
                    });
                }
                InServing::ServeCookies { identity: Identity { zone, origin }, link } => {
                    self.within(zone, |zone| clients::serve_cookies(zone, origin, link));
                }
                InServing::SetCookie { zone, url, line, reply } => {
                    let source = CookieSource::Http(Relation::SameSite);
                    let answer = self.shared.vault.lock().set(zone, url, source, vec![line]);
                    reply.forward_with(answer, verdict)?;
                }
                InServing::CloseZone(zone, reply) => {
                    if let Some(partition) = self.zones.remove(&zone) {
                        partition.closed.cancel();
                    }
                    self.shared.pools.lock().close(&zone);
                    // It is not forwarded, since the vault must hear of it even if the broker gives up.
                    let forgotten = self.shared.vault.lock().end_session(zone);
                    tokio::spawn(async {
                        // A vault that has died has forgotten them too.
                        let _ = forgotten.await;
                        reply.send(())
                    });
                }
            }
        }
    }

    /// An embedder may name zones without end, and close none. One that has no client, fetch or pool
    /// loses only its TLS sessions here: its cookies are in the vault.
    fn drop_idle_zones(&mut self) {
        let pools = self.shared.pools.lock();
        let idle =
            self.zones.extract_if(|zone, it| Arc::strong_count(it) == 1 && !pools.has_any(zone));
        idle.for_each(|(_, partition)| partition.closed.cancel());
    }

    /// Runs a task until it ends or its zone is closed. A client's error ends that client alone.
    fn within<F>(&mut self, zone: Zone, task: impl FnOnce(Arc<Partition>) -> F)
    where
        F: Future<Output = ipc_core::Result<()>> + Send + 'static,
    {
        if !self.zones.contains_key(&zone) {
            self.drop_idle_zones();
        }
        let partition = self
            .zones
            .entry(zone)
            .or_insert_with_key(|zone| Partition::new(zone.clone(), self.shared.clone()).into());
        let task = partition.closed.clone().run_until_cancelled_owned(task(partition.clone()));
        tokio::spawn(async {
            if let Some(Err(error)) = task.await
                && !matches!(error, ipc_core::Error::Closed | ipc_core::Error::CutShort)
            {
                tracing::warn!(%error, "dropped a client");
            }
        });
    }
}
