//! How long one of the engine's processes waits for another that should be reading.

use std::io;
use std::time::Duration;

use ipc_core::{Endpoint, Limits, LinkSet};

/// A peer that lets output wait for this long has hung or is hostile, and loses its link.
pub const STALL_TIMEOUT: Duration = Duration::from_secs(5);

/// The limits of a link whose peer reads at once.
pub fn link_limits() -> Limits {
    Limits::default().stall(STALL_TIMEOUT)
}

/// The set that a service waits on, with its link to the broker in it under `key`.
pub fn service_links<K>(key: K, broker: &impl Endpoint) -> io::Result<LinkSet<K>>
where
    K: Clone + Send + Sync + 'static,
{
    let mut links = LinkSet::new()?;
    broker.set_limits(link_limits());
    links.insert(key, broker).map(|()| links)
}
