//! Answers net's DNS lookups, each in a fresh resolver process. A new sandbox can read the current
//! `/etc/resolv.conf` and `/etc/hosts`, which net's cannot once they have been replaced.

use std::net::IpAddr;
use std::thread;
use std::time::Duration;

use contracts::lookups::broker::InOpen;
use contracts::{ResolverFiles, lookups};
use ipc_core::process::{Call, Spawner};
use ipc_core::{Unconnected, Untrusted};

use crate::Error;

/// Longer than the system's resolver takes to give up on three servers.
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(60);

/// Serves the link until net closes it. `Lookups`'s `max_calls` bounds the number of threads.
pub(super) fn serve(spawner: &Spawner) -> Result<Unconnected<lookups::Net>, Error> {
    let (nets, ours) = ipc_core::link::<lookups::Net>()?;
    let (mut link, call) =
        (ours.open()?, Call::new().spawner(spawner.clone()).timeout(LOOKUP_TIMEOUT));
    thread::Builder::new().name("lookups".into()).spawn(move || {
        while let Ok(request) = link.recv() {
            let call = call.clone();
            // A call that cannot be answered fails by being dropped.
            let _ = match request {
                InOpen::Find(name, reply) => reply.send_later(move || look_up(&call, &name)),
                InOpen::Files(reply) => reply.send(ResolverFiles::here()),
            };
        }
    })?;
    Ok(nets)
}

fn look_up(call: &Call, name: &str) -> Result<Vec<IpAddr>, Untrusted> {
    let found = net::resolver(call, name).map_err(|failure| failure.to_string())?;
    Ok(found.map_err(|error| error.to_string())?)
}
