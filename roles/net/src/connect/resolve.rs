//! From a name to addresses, by the system's resolver.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::net::{IpAddr, ToSocketAddrs};

use contracts::{Lookup, lookups};

/// The resolver's files that are replaced as a machine changes networks.
const CHANGING_FILES: [&str; 2] = ["/etc/resolv.conf", "/etc/hosts"];

pub(crate) fn look_up(name: String) -> Lookup {
    let found = (&*name, 0).to_socket_addrs().map_err(|error| error.to_string().into());
    Lookup(found.map(|addresses| addresses.map(|address| address.ip()).collect()))
}

/// Whether one of the resolver's files has been replaced. The sandbox grants access to a file and
/// not to its path, so net cannot open the new one. The resolver would then go on as if the file
/// were empty.
fn is_locked_out() -> bool {
    let is_refused = |error: io::Error| error.kind() == ErrorKind::PermissionDenied;
    CHANGING_FILES.iter().any(|path| File::open(path).is_err_and(is_refused))
}

pub(super) async fn resolve(name: &str, broker: &lookups::Net) -> io::Result<Vec<IpAddr>> {
    let Lookup(found) = if is_locked_out() {
        broker.find(name.to_owned()).await.map_err(io::Error::other)?
    } else {
        let name = name.to_owned();
        tokio::task::spawn_blocking(|| look_up(name)).await?
    };
    found.map_err(|reason| io::Error::other(reason.as_raw()))
}
