//! Uploads that nobody began, and ones that do not wait for room.

use ipc_core::testing::Forgery;
use ipc_core::{Endpoint, Protocol, Transport};

use crate::harness::*;

#[derive(Protocol)]
#[protocol(states(Open = Client))]
enum Depot {
    #[call(Open, upload = Vec<u8>, max_size = 1 << 20)]
    Put,
    #[call(Open, upload = Vec<u8>, outcomes(Kept => Open))]
    Keep,
    #[call(Open)]
    Touch,
    #[call(Open, from = Server, upload = Vec<u8>)]
    Push,
}

fn item(call: &str, number: u64, size: usize) -> Forgery<Depot> {
    Forgery::uploaded(call, number).value(vec![0u8; size]).unwrap()
}

fn first_error(server: depot::Server) -> ipc_core::Error {
    let mut server = depot::server::Any::from(server);
    // The messages are kept, since the items of an upload that was dropped are ignored.
    let mut kept = Vec::new();
    loop {
        match server.recv_timeout(GUARD) {
            Ok(message) => kept.push(message),
            Err(error) => return error,
        }
    }
}

#[test]
fn an_item_that_belongs_to_no_upload_is_refused() {
    for transport in TRANSPORTS {
        for (call, number) in
            [("Put", 0), ("Put", 2), ("Touch", 1), ("Keep", 1), ("Push", 1), ("Put", u64::MAX)]
        {
            let (client, server) = open::<depot::Client>(transport);
            let _begun = client.put();
            item(call, number, 1).send(&client).unwrap();
            assert_violation(
                &first_error(server),
                &format!("an upload that no `{call}` has begun"),
            );
        }
    }
}

#[test]
fn an_upload_that_nobody_reads_can_make_the_server_hold_little() {
    for (size, count) in [(64 << 10, 1), (40 << 10, 2), (0, 65)] {
        let (client, server) = open::<depot::Client>(Transport::Socket);
        let _begun = client.put();
        client.set_nonblocking(true);
        (0..count).for_each(|_| item("Put", 1, size).send(&client).unwrap());
        assert_violation(&first_error(server), "an item for `Put`");

        let (client, server) = open::<depot::Client>(Transport::Socket);
        let (_upload, waiting) = client.keep().unwrap();
        (0..count).for_each(|_| item("Keep", 1, size).send(&waiting).unwrap());
        assert_violation(&first_error(server), "an item for `Keep`");
    }
}

#[test]
fn an_item_that_is_too_large_or_malformed_ends_the_link() {
    let (client, server) = open::<depot::Client>(Transport::Socket);
    let _begun = client.put();
    Forgery::<Depot>::uploaded("Put", 1).claim_length(2 << 20).send(&client).unwrap();
    assert_violation(&first_error(server), "over its limit of 1048576");

    let (client, server) = open::<depot::Client>(Transport::Socket);
    let _begun = client.put();
    Forgery::<Depot>::uploaded("Put", 1).bytes(&[200]).send(&client).unwrap();
    let depot::server::InOpen::Put(mut items, _reply, _server) = server.recv().unwrap() else {
        panic!()
    };
    assert_violation(&items.recv().unwrap_err().into(), "`Put`");
}

#[test]
fn a_call_cannot_take_an_uploads_number() {
    for number in [1 << 61, 1 << 62, 1 << 63] {
        let (client, mut server) = open::<sink::Client>(Transport::Socket);
        let call = Header { call: number, ..Header::ASK };
        Witness::new().send_raw(&client, &call.bytes(), 0);
        assert_violation(&server.recv_timeout(GUARD).unwrap_err(), "call number");
    }
}
