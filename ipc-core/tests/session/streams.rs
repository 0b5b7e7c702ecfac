//! Calls that have many answers.

use std::thread;
use std::time::Duration;

use futures_util::TryStreamExt;
use ipc_core::capability::SealedBytes;
use ipc_core::testing::Forgery;
use ipc_core::{Endpoint, Error, Limits, LinkSet, Message, Protocol, StreamError, StreamReply};

use self::table::server::InOpen;
use crate::fixtures::{assert_fails, failure, over_each_transport, pair};

#[derive(Debug, PartialEq, Message)]
pub(crate) struct Locked {
    row: u32,
}

#[derive(Protocol)]
#[protocol(max_calls = 1)]
pub(crate) enum Table {
    #[call(stream = u32, error = Locked)]
    Rows,
    #[call(stream = SealedBytes)]
    Pages,
    #[call(reply = u32)]
    Count,
    #[step]
    Touch,
    #[event]
    Touched,
}

fn next_rows(server: &mut table::Server) -> StreamReply<u32, Locked> {
    let Ok(InOpen::Rows(reply)) = server.recv() else { panic!("no rows were asked for") };
    reply
}

/// Sends rows until the caller is too far behind, and counts them.
fn fill(reply: &StreamReply<u32, Locked>) -> usize {
    (0..).take_while(|_| reply.has_room()).inspect(|&row| reply.send(row).unwrap()).count()
}

#[test]
fn a_long_stream_arrives_in_order_and_then_its_error() {
    over_each_transport(|transport| {
        let (client, mut server) = pair::<table::Client>(transport);
        let mut rows = client.rows().into_iter();
        thread::spawn(move || {
            let reply = next_rows(&mut server);
            (0..10_000).for_each(|row| reply.send(row).unwrap());
            reply.fail(Locked { row: 7 }).unwrap();
        });
        assert!(rows.by_ref().take(10_000).map(Result::unwrap).eq(0..10_000));
        assert!(matches!(rows.next(), Some(Err(StreamError::Failed(Locked { row: 7 })))));
        assert!(rows.next().is_none());
    });
}

#[tokio::test]
async fn a_stream_of_capabilities_can_be_awaited_at_both_ends() {
    let (client, mut server) = table::pair().unwrap();
    tokio::spawn(async move {
        let Ok(InOpen::Pages(reply)) = server.recv_async().await else { panic!() };
        for page in 0..100 {
            reply.send_async(SealedBytes::new(&[page])).await.unwrap();
        }
        reply.finish().unwrap();
    });
    let pages: Vec<_> =
        client.pages().map_ok(|page| page.map().unwrap()[0]).try_collect().await.unwrap();
    assert_eq!(pages, Vec::from_iter(0..100));
}

#[test]
fn a_stream_that_is_cut_short_never_passes_for_a_whole_one() {
    let (client, mut server) = table::pair().unwrap();
    let mut rows = client.rows();
    let reply = next_rows(&mut server);
    reply.send(1).unwrap();
    drop((reply, server));
    assert_eq!(rows.recv().unwrap(), Some(1));
    assert!(matches!(rows.recv(), Err(StreamError::Link(Error::Dropped))));
}

#[test]
fn a_stream_that_is_not_read_holds_up_no_call_even_with_another_waiting() {
    over_each_transport(|transport| {
        let (client, mut server) = pair::<table::Client>(transport);
        let (_unread, _waiting) = (client.rows(), client.rows());
        let reply = next_rows(&mut server);
        assert_eq!(fill(&reply), 64);
        let count = client.count();
        let Ok(InOpen::Count(answer)) = server.recv() else { panic!("it was held up") };
        answer.send(3).unwrap();
        assert_eq!(count.wait().unwrap(), 3);
    });
}

#[test]
fn dropping_a_stream_stops_its_sender_and_frees_its_slot() {
    over_each_transport(|transport| {
        let (client, mut server) = pair::<table::Client>(transport);
        let serving = thread::spawn(move || {
            [(); 2].map(|()| {
                let reply = next_rows(&mut server);
                failure((0..).try_for_each(|row| reply.send(row)))
            })
        });
        for _ in 0..2 {
            assert_eq!(client.rows().into_iter().nth(100).unwrap().unwrap(), 100);
        }
        assert!(matches!(serving.join().unwrap(), [Error::Cancelled, Error::Cancelled]));
    });
}

#[test]
fn a_set_tells_when_a_stream_has_an_item_and_when_its_sender_has_room() {
    let (client, mut server) = table::pair().unwrap();
    let mut rows = client.rows();
    let (reply, mut set) = (next_rows(&mut server), LinkSet::new().unwrap());
    set.insert("client", &client).and_then(|()| set.insert("server", &server)).unwrap();
    assert!(matches!(rows.recv_timeout(Duration::ZERO), Err(StreamError::Link(Error::TimedOut))));
    set.watch("item", &rows);
    let sent = fill(&reply);
    assert_fails!(reply.send(0), Full);
    set.watch("room", &reply);
    assert_eq!(set.wait().unwrap(), "item");
    assert_eq!(set.wait_timeout(Duration::ZERO).unwrap(), None);
    (0..sent).for_each(|_| assert!(rows.recv().unwrap().is_some()));
    assert_eq!(set.wait().unwrap(), "room");
}

#[test]
fn a_server_that_floods_a_stream_or_a_plain_call_with_items_is_refused() {
    for (call, items) in [("Rows", 65), ("Count", 1)] {
        let (client, server) = table::pair().unwrap();
        let _calls =
            if call == "Rows" { (Some(client.rows()), None) } else { (None, Some(client.count())) };
        for _ in 0..items {
            client.check_open().unwrap();
            Forgery::<Table>::item(call, 1).value(0u32).unwrap().send(&server).unwrap();
        }
        assert!(failure(client.check_open()).to_string().contains("no stream or has no room"));
    }
}

#[test]
fn a_caller_gains_nothing_by_credit_for_items_that_it_has_not_read() {
    let (client, mut server) = table::pair().unwrap();
    let _rows = client.rows();
    let reply = next_rows(&mut server);
    reply.send(0).unwrap();
    Forgery::<Table>::credit("Rows", 1, 1).send(&client).unwrap();
    server.check_open().unwrap();
    Forgery::<Table>::credit("Rows", 1, 1).send(&client).unwrap();
    assert_fails!(server.check_open(), Violation(_));
}

#[test]
fn a_stream_behind_a_full_inbox_goes_on_once_that_is_emptied_and_a_failed_one_stays_failed() {
    let (mut client, mut server) = table::pair().unwrap();
    client.set_limits(Limits::default().messages(1));
    let mut rows = client.rows();
    let reply = next_rows(&mut server);
    (0..2).for_each(|_| server.touched().unwrap());
    reply.send(5).unwrap();
    drop(reply);
    assert!(matches!(rows.recv(), Err(StreamError::Link(Error::InboxFull))));
    (0..2).for_each(|_| drop(client.recv().unwrap()));
    assert_eq!(rows.recv().unwrap(), Some(5));
    (0..2).for_each(|_| assert!(matches!(rows.recv(), Err(StreamError::Link(Error::Dropped)))));
}

#[test]
fn the_receiving_thread_does_not_wait_for_credit_behind_its_own_inbox() {
    let (client, mut server) = table::pair().unwrap();
    server.set_limits(Limits::default().messages(1));
    let (_rows, _sender) = (client.rows(), server.sender());
    let reply = next_rows(&mut server);
    fill(&reply);
    (0..2).for_each(|_| client.touch().unwrap());
    assert_fails!(reply.send(0), InboxFull);
}
