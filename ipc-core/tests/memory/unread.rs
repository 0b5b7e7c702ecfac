//! The bound on descriptors that a peer has left unread.

use std::time::Duration;

use ipc_core::capability::SealedBytes;
use ipc_core::{Endpoint, Error, Limits, Protocol, Transport, link_over};

#[derive(Protocol)]
enum Parcels {
    #[step]
    Parcel(SealedBytes),
}

fn bounded(transport: Transport, limits: Limits) -> (parcels::Client, parcels::Server) {
    let (client, server) = link_over::<parcels::Client>(transport).unwrap();
    let client = client.open().unwrap();
    client.set_limits(limits.unread_descriptors(3));
    (client, server.open().unwrap())
}

#[test]
fn output_waits_until_the_peer_has_read_its_descriptors() {
    for transport in [Transport::Socket, Transport::SharedMemory] {
        let (client, mut server) = bounded(transport, Limits::default());
        client.set_nonblocking(true);
        (0..7).for_each(|_| client.parcel(SealedBytes::new(b"a")).unwrap());
        let batches = [(); 3].map(|()| {
            let is_flushed = client.flush().unwrap();
            (std::iter::from_fn(|| server.try_recv().unwrap()).count(), is_flushed)
        });
        assert_eq!(batches, [(3, false), (3, false), (1, true)], "{transport:?}");
    }
}

#[test]
fn a_peer_that_never_reads_them_has_stalled() {
    let (client, _server) =
        bounded(Transport::Socket, Limits::default().stall(Duration::from_millis(20)));
    let sent = [(); 4].map(|()| client.parcel(SealedBytes::new(b"a")));
    assert!(matches!(sent, [Ok(()), Ok(()), Ok(()), Err(Error::Stalled(_))]), "{sent:?}");
}
