//! Connects net to servers on this machine, which an AppContainer is cut off from.
//!
//! Net's address guard decides where a page may go. This only keeps a compromised net from using
//! the broker to reach anything but the loopback addresses, or to start threads without end.

use std::io;
use std::io::ErrorKind::{TimedOut, WouldBlock};
use std::net::{Shutdown, SocketAddr, TcpStream};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use contracts::relaying::broker::InOpen;
use contracts::{NetSettings, Relayed, relaying};
use ipc_core::Unconnected;
use ipc_core::capability::ring;
use ipc_core::sandbox::{Layer, Layers};

use crate::Error;

/// Connections at once: as many as net can have in flight and idle. Each takes two threads.
const MAX_CONNECTIONS: usize = 2048;

/// Bytes in each of a connection's two rings.
const WINDOW: usize = 64 << 10;

/// How often a wait for a silent server checks that net is still there. On Windows, shutting a socket
/// down does not end that wait.
const IDLE_CHECK: Duration = Duration::from_secs(1);

/// Whether a net with these layers and settings may need a relay.
pub(super) fn is_needed(layers: &Layers, settings: &NetSettings) -> bool {
    // A missing container counts too, so that all of Windows takes one path.
    let mut layers = layers.in_force().chain(layers.missing().map(|(layer, _)| layer));
    layers.any(|layer| layer == Layer::AppContainer)
        && (settings.proxy.is_some() || !settings.allow_private.is_empty())
}

/// Serves the link until net closes it.
pub(super) fn serve() -> Result<Unconnected<relaying::Net>, Error> {
    serve_at_most(MAX_CONNECTIONS)
}

fn serve_at_most(connections: usize) -> Result<Unconnected<relaying::Net>, Error> {
    let (nets, ours) = ipc_core::link::<relaying::Net>()?;
    let mut link = ours.open()?;
    thread::Builder::new().name("relay".into()).spawn(move || {
        let places = Arc::new(());
        while let Ok(InOpen::Connect(address, reply)) = link.recv() {
            let place = (Arc::strong_count(&places) <= connections).then(|| places.clone());
            let connect = move || connect(address, place).map_err(|error| error.to_string().into());
            // A call that cannot be answered fails by being dropped.
            let _ = reply.send_later(connect);
        }
    })?;
    Ok(nets)
}

/// `place` is held for as long as the connection has a thread.
fn connect(address: SocketAddr, place: Option<Arc<()>>) -> io::Result<Relayed> {
    let host = address.ip().to_canonical();
    if !host.is_loopback() {
        return Err(io::Error::other("it is not a loopback address"));
    }
    let place = place.ok_or_else(|| io::Error::other("too many connections are open already"))?;
    let server = TcpStream::connect((host, address.port()))?;
    server.set_nodelay(true)?;
    server.set_read_timeout(Some(IDLE_CHECK))?;
    let ((to_server, from_net), (to_net, from_server)) =
        (ring::pair_with_window(WINDOW)?, ring::pair_with_window(WINDOW)?);
    let (mut from_net, mut to_net) = (from_net.open()?, to_net.open()?);

    let sending = Arc::new((server, place));
    let receiving = sending.clone();
    thread::Builder::new().name("relay out".into()).spawn(move || {
        let _ = io::copy(&mut from_net, &mut &sending.0);
        // A server that refused the rest of a request may have answered it, so wait until net is done.
        let _ = io::copy(&mut from_net, &mut io::sink());
        // Net never closes only its own half.
        let _ = sending.0.shutdown(Shutdown::Both);
    })?;
    thread::Builder::new().name("relay in".into()).spawn(move || {
        match pass_on(&receiving.0, &mut to_net) {
            Ok(()) => to_net.finish(),
            Err(error) => to_net.abort(error),
        }
    })?;
    Ok(Relayed { to_server, from_server })
}

fn pass_on(mut server: &TcpStream, to_net: &mut ring::Writer) -> io::Result<()> {
    loop {
        match io::copy(&mut server, to_net) {
            Err(error) if matches!(error.kind(), TimedOut | WouldBlock) => to_net.keep_alive()?,
            copied => return copied.map(drop),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};
    use std::net::{Ipv4Addr, TcpListener};
    use std::time::Instant;

    use super::*;

    fn relay_and_server() -> (relaying::Net, TcpListener, SocketAddr) {
        let server = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let address = server.local_addr().unwrap();
        (serve_at_most(2).unwrap().open().unwrap(), server, address)
    }

    #[test]
    fn bytes_and_their_end_pass_both_ways() {
        let (relay, server, address) = relay_and_server();
        let Relayed { to_server, from_server } = relay.connect(address).wait().unwrap().unwrap();
        let sent: Vec<_> = (0..=256).map(|byte| byte as u8).cycle().take(1 << 20).collect();
        let (mut writer, mut echoed) = (to_server.open().unwrap(), Vec::new());
        thread::scope(|scope| {
            scope.spawn(|| {
                let (stream, _) = server.accept().unwrap();
                io::copy(&mut (&stream).take(1 << 20), &mut &stream).unwrap();
            });
            scope.spawn(|| writer.write_all(&sent).unwrap());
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
    fn connections_are_bounded_and_one_that_net_drops_is_freed() {
        let (relay, server, address) = relay_and_server();
        let connect = || relay.connect(address).wait().unwrap();
        let [(first, _silent), _second] = [1, 2].map(|_| (connect().unwrap(), server.accept()));
        assert_eq!(connect().unwrap_err().as_raw(), "too many connections are open already");

        drop(first);
        let dropped = Instant::now();
        while connect().is_err() {
            assert!(dropped.elapsed() < Duration::from_secs(60), "its place is still taken");
        }
    }
}
