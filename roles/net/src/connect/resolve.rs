//! From a name to addresses, by the system's resolver.

use std::io;
use std::net::{IpAddr, ToSocketAddrs};

use contracts::{ResolverFiles, lookups};
use ipc_core::process::Call;
use ipc_core::sandbox::Policy;

/// Answers one of net's [`Lookups`](contracts::Lookups) in a fresh process.
#[ipc_core::sandboxed(policy = || Policy::minimal().dns(), max_size = 64 << 10)]
pub fn resolver(_: &Call, name: &str) -> io::Result<Vec<IpAddr>> {
    look_up(name)
}

fn look_up(name: &str) -> io::Result<Vec<IpAddr>> {
    Ok((name, 0).to_socket_addrs()?.map(|address| address.ip()).collect())
}

pub(super) async fn resolve(name: &str, broker: &lookups::Net) -> io::Result<Vec<IpAddr>> {
    let name = name.to_owned();
    // A grant is for a file and not for its path, so net cannot read one that has been replaced.
    if broker.files().await.map_err(io::Error::other)? == ResolverFiles::here() {
        return tokio::task::spawn_blocking(move || look_up(&name)).await?;
    }
    let found = broker.find(name).await.map_err(io::Error::other)?;
    found.map_err(|reason| io::Error::other(reason.as_raw()))
}
