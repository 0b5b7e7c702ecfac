//! Connects net to servers on this machine, which an AppContainer is cut off from.
//!
//! Net's address guard decides where a page may go. This only keeps a compromised net from using
//! the broker to reach anything but the loopback addresses, or to start threads without end.

use std::io;
use std::net::{Shutdown, SocketAddr, TcpStream};
use std::sync::Arc;
use std::thread;

use contracts::relaying::broker::InOpen;
use contracts::{NetSettings, Relayed, relaying};
use ipc_core::Unconnected;
use ipc_core::capability::ring;
use ipc_core::sandbox::{Layer, Layers};

use crate::Error;

/// Connections at once. Each takes two threads and two rings.
const MAX_CONNECTIONS: usize = 256;

/// Whether a net with these layers and settings may need a relay.
pub(super) fn is_needed(layers: &Layers, settings: &NetSettings) -> bool {
    // A missing container counts too, so that all of Windows takes one path.
    let mut layers = layers.in_force().chain(layers.missing().map(|(layer, _)| layer));
    layers.any(|layer| layer == Layer::AppContainer)
        && (settings.proxy.is_some() || !settings.allow_private.is_empty())
}

/// Serves the link until net closes it.
pub(super) fn serve() -> Result<Unconnected<relaying::Net>, Error> {
    let (nets, ours) = ipc_core::link::<relaying::Net>()?;
    let mut link = ours.open()?;
    thread::Builder::new().name("relay".into()).spawn(move || {
        let places = Arc::new(());
        while let Ok(InOpen::Connect(address, reply)) = link.recv() {
            let place = (Arc::strong_count(&places) <= MAX_CONNECTIONS).then(|| places.clone());
            let connect = move || connect(address, place).map_err(|error| error.to_string().into());
            // A call that cannot be answered fails by being dropped.
            let _ = reply.send_later(connect);
        }
    })?;
    Ok(nets)
}

/// `place` is held for as long as the connection has a thread.
fn connect(address: SocketAddr, place: Option<Arc<()>>) -> io::Result<Relayed> {
    if !address.ip().to_canonical().is_loopback() {
        return Err(io::Error::other("it is not a loopback address"));
    }
    let is_full = || format!("{MAX_CONNECTIONS} connections to this machine are open already");
    let place = place.ok_or_else(|| io::Error::other(is_full()))?;
    let server = TcpStream::connect(address)?;
    server.set_nodelay(true)?;
    let ((to_server, from_net), (to_net, from_server)) = (ring::pair()?, ring::pair()?);
    let (mut from_net, mut to_net) = (from_net.open()?, to_net.open()?);

    let sending = Arc::new((server, place));
    let receiving = sending.clone();
    thread::Builder::new().name("relay out".into()).spawn(move || {
        let _ = io::copy(&mut from_net, &mut &sending.0);
        // A server that refused the rest of a request may have answered it, so that can still be read.
        let _ = sending.0.shutdown(Shutdown::Write);
    })?;
    thread::Builder::new().name("relay in".into()).spawn(move || {
        match io::copy(&mut &receiving.0, &mut to_net) {
            Ok(_) => to_net.finish(),
            Err(error) => to_net.abort(error),
        }
    })?;
    Ok(Relayed { to_server, from_server })
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};
    use std::net::{Ipv4Addr, TcpListener};

    use super::*;

    fn relay_and_server() -> (relaying::Net, TcpListener, SocketAddr) {
        let server = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let address = server.local_addr().unwrap();
        (serve().unwrap().open().unwrap(), server, address)
    }

    #[test]
    fn bytes_and_their_end_pass_both_ways() {
        let (relay, server, address) = relay_and_server();
        let Relayed { to_server, from_server } = relay.connect(address).wait().unwrap().unwrap();
        let sent: Vec<_> = (0..=256).map(|byte| byte as u8).cycle().take(1 << 20).collect();
        let mut echoed = Vec::new();
        thread::scope(|scope| {
            scope.spawn(|| {
                let (stream, _) = server.accept().unwrap();
                io::copy(&mut &stream, &mut &stream).unwrap();
            });
            scope.spawn(|| {
                let mut writer = to_server.open().unwrap();
                writer.write_all(&sent).unwrap();
                writer.finish();
            });
            from_server.open().unwrap().read_to_end(&mut echoed).unwrap();
        });
        assert!(echoed == sent);
    }

    #[test]
    fn only_a_loopback_address_is_dialled() {
        let (relay, _server, address) = relay_and_server();
        // The kernel would take this address for the server's.
        let unspecified = (Ipv4Addr::UNSPECIFIED, address.port()).into();
        let refusal = relay.connect(unspecified).wait().unwrap().unwrap_err();
        assert_eq!(refusal.as_raw(), "it is not a loopback address");
    }

    #[test]
    fn connections_are_bounded() {
        rlimit::increase_nofile_limit(u64::MAX).unwrap();
        let (relay, server, address) = relay_and_server();
        let open = |_| (relay.connect(address).wait().unwrap().unwrap(), server.accept().unwrap());
        let _open: Vec<_> = (0..MAX_CONNECTIONS).map(open).collect();
        let refusal = relay.connect(address).wait().unwrap().unwrap_err();
        assert!(refusal.as_raw().contains("are open already"), "{refusal}");
    }
}
