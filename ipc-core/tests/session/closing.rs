//! A link closes when its last handle goes, and says so after its last message.

use ipc_core::{Endpoint, Limits, link_over};

use crate::fixtures::{
    assert_counts_to, assert_fails, entries, feed, next_ask, over_each_transport, pair, rpc,
};

#[test]
fn everything_received_is_delivered_before_the_closure() {
    over_each_transport(|transport| {
        let (client, server) = pair::<feed::Client>(transport);
        server.set_limits(Limits::default().messages(3));
        // The client closes with this unread, which the kernel reports as a reset.
        server.enough().unwrap();
        (0..100).for_each(|number| client.entry(number, Vec::new()).unwrap());
        drop(client);
        server.enough().expect("a notice to a closed peer is no error");
        assert_counts_to(&entries(server), 100);
    });
}

#[test]
fn an_end_that_is_opened_after_its_peer_has_gone_still_gets_its_messages() {
    over_each_transport(|transport| {
        let (client, server) = link_over::<feed::Client>(transport).unwrap();
        client.open().unwrap().entry(0, Vec::new()).unwrap();
        assert_counts_to(&entries(server.open().unwrap()), 1);
    });
}

#[test]
fn after_the_closure_only_a_notice_succeeds() {
    over_each_transport(|transport| {
        let (mut client, _) = pair::<feed::Client>(transport);
        assert_fails!(client.recv(), Closed);
        assert_fails!(client.try_recv(), Closed);
        assert_fails!(client.check_open(), Closed);
        assert_fails!(client.entry(0, Vec::new()), Closed);

        let (_, mut server) = pair::<feed::Client>(transport);
        assert_fails!(server.recv(), Closed);
        server.enough().unwrap();
    });
}

#[test]
fn a_pending_call_and_its_reply_outlive_both_endpoints() {
    over_each_transport(|transport| {
        let (client, mut server) = pair::<rpc::Client>(transport);
        let call = client.ask(1);
        drop(client);
        let (_, reply) = next_ask(&mut server);
        assert!(server.try_recv().unwrap().is_none());
        drop(server);
        assert!(!reply.is_cancelled());
        reply.send(2).unwrap();
        assert_eq!(call.wait().unwrap(), 2);
    });
}

#[test]
fn the_link_closes_with_its_last_handle() {
    over_each_transport(|transport| {
        let (client, mut server) = pair::<rpc::Client>(transport);
        let (sender, receiver) = (client.sender(), client.receiver());
        drop((client, receiver));
        server.check_open().unwrap();
        drop(sender);
        assert_fails!(server.recv(), Closed);
    });
}

#[test]
fn a_call_that_nobody_can_receive_any_more_fails_instead_of_hanging() {
    over_each_transport(|transport| {
        let (client, mut server) = pair::<rpc::Client>(transport);
        let _held = client.ask(1);
        let (_, reply) = next_ask(&mut server);
        drop(server);
        let unheard = client.ask(2);
        assert!(!reply.is_cancelled());
        assert_fails!(unheard.wait(), Dropped);
        drop(reply);
        assert_fails!(client.ask(3).wait(), Closed);
    });
}
