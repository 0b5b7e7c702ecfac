//! A peer that is only slow loses nothing, and one whose sender gave up is told.

use std::io::{Read, Write};
use std::sync::mpsc::channel;
use std::thread;
use std::time::Duration;

use ipc_core::capability::{SealedBytes, ring};
use ipc_core::process::Outcome;
use ipc_core::{Clients, Endpoint, Error, Limits, LinkSet, Protocol, Role, Transport};

use crate::events::watch;
use crate::fixtures::{
    GUARD, MOMENT, OVERSIZE, assert_counts_to, assert_fails, entries, feed, fill, mirror,
    over_each_transport, pair,
};

/// Longer than any limit that would pass for a generous default.
const PAUSE: Duration = Duration::from_secs(6);

/// One test, so that the pause is taken once. Each case gives what to check after it.
#[test]
fn no_link_or_ring_ends_because_its_peer_pauses() {
    let cases = [
        ("dropped under tokio", dropped_under_tokio()),
        ("client of a service", client_of_a_service()),
        ("send behind a full inbox", send_behind_a_full_inbox()),
        ("rings", rings()),
    ];
    thread::sleep(PAUSE);
    let failed = cases.map(|(name, check)| thread::spawn(check).join().err().map(|_| name));
    assert_eq!(failed, [None; 4]);
}

type Check = Box<dyn FnOnce() + Send>;

fn dropped_under_tokio() -> Check {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let (client, server) = feed::pair().unwrap();
    runtime.block_on(client.writable()).unwrap();
    let sent = fill(&client, 0, 16_000);
    Box::new(move || {
        assert_counts_to(&entries(server), sent);
        drop(runtime);
    })
}

fn client_of_a_service() -> Check {
    let (mut set, mut clients) = (LinkSet::new().unwrap(), Clients::new());
    let (client, link) = mirror::pair().unwrap();
    clients.admit(&mut set, |id| id, link, ()).unwrap();
    thread::spawn(move || {
        while !clients.is_empty() {
            clients.serve(set.wait().unwrap(), |_, mirror::server::InOpen::Reflect(_, reply)| {
                reply.send(vec![0; OVERSIZE])
            });
        }
    });
    let answer = client.reflect(Vec::new());
    Box::new(move || assert_eq!(answer.wait().unwrap().len(), OVERSIZE))
}

fn send_behind_a_full_inbox() -> Check {
    let (client, mut server) = watch::pair().unwrap();
    (0..100).for_each(|number| server.changed(number).unwrap());
    let sending = thread::spawn(move || client.upload(vec![0; OVERSIZE]).map(|()| client));
    Box::new(move || {
        drop(server.recv().unwrap());
        drop(sending.join().unwrap().unwrap());
    })
}

fn rings() -> Check {
    let [(unopened_writer, reader), (writer, unopened_reader)] =
        [(); 2].map(|()| ring::pair().unwrap());
    let write = |end: ring::WriteEnd| {
        let mut writer = end.open().unwrap();
        writer.write_all(&vec![0; OVERSIZE]).unwrap();
        writer.finish();
    };
    let read = |end: ring::ReadEnd| {
        assert_eq!(end.open().unwrap().read_to_end(&mut Vec::new()).unwrap(), OVERSIZE);
    };
    let waiting = [thread::spawn(move || read(reader)), thread::spawn(move || write(writer))];
    Box::new(move || {
        write(unopened_writer);
        read(unopened_reader);
        waiting.into_iter().for_each(|thread| thread.join().unwrap());
    })
}

#[track_caller]
fn assert_cut_short(mut server: feed::Server) {
    let gapless = (0..).try_for_each(|expected| {
        server.recv().map(|feed::server::InOpen::Entry(number, _)| assert_eq!(number, expected))
    });
    assert_fails!(gapless, CutShort);
    server.enough().expect("a notice to a closed peer is no error");
}

#[test]
fn a_reader_is_told_when_queued_output_is_dropped() {
    fn without_a_driver(client: feed::Client, size: usize) {
        client.set_nonblocking(true);
        fill(&client, 0, size);
    }
    fn with_its_set(client: feed::Client, size: usize) {
        let mut set = LinkSet::new().unwrap();
        set.insert((), &client).unwrap();
        fill(&client, 0, size);
        drop(client);
    }
    fn with_its_runtime(client: feed::Client, size: usize) {
        let runtime = tokio::runtime::Runtime::new().unwrap();
        runtime.block_on(client.writable()).unwrap();
        fill(&client, 0, size);
        drop(client);
    }
    fn at_a_stall_limit(client: feed::Client, size: usize) {
        client.set_nonblocking(true);
        fill(&client, 0, size);
        client.set_nonblocking(false);
        client.set_limits(Limits::default().stall(MOMENT));
        assert_fails!(client.flush(), Stalled(_));
    }
    over_each_transport(|transport| {
        for lose in [without_a_driver, with_its_set, with_its_runtime, at_a_stall_limit] {
            // A socket takes a small frame whole or not at all, and some sizes fill a lane exactly.
            for size in (0..10).chain([700, 4000, 16_000, OVERSIZE]) {
                let (client, server) = pair::<feed::Client>(transport);
                lose(client, size);
                assert_cut_short(server);
            }
        }
    });
}

#[test]
fn a_reader_is_told_when_descriptors_that_were_held_back_are_dropped() {
    over_each_transport(|transport| {
        let (mut client, server) = pair::<watch::Client>(transport);
        server.set_nonblocking(true);
        server.set_limits(Limits::default().unread_descriptors(1));
        (0..2).for_each(|_| server.snapshot(SealedBytes::new(b"a"), Vec::new()).unwrap());
        drop(server);
        drop(client.recv().unwrap());
        assert_fails!(client.recv(), CutShort);
    });
}

pub(crate) static QUITTER: Role<feed::Client> = Role::new("quitter", quit_with_output_queued);

fn quit_with_output_queued(link: feed::Client) -> Outcome {
    link.set_nonblocking(true);
    fill(&link, 0, 0);
    std::process::exit(0)
}

#[test]
#[cfg(linux_processes)]
fn a_reader_is_told_when_a_process_exits_with_output_queued() {
    let (child, server) = QUITTER.spawn().unwrap();
    child.wait();
    assert_cut_short(server);
}

#[test]
fn a_link_that_is_as_full_as_it_can_be_with_nothing_queued_closes_as_usual() {
    over_each_transport(|transport| {
        let fill_up_to = |most| {
            let (client, server) = pair::<feed::Client>(transport);
            client.set_nonblocking(true);
            let has_left = |&number: &u32| {
                client.entry(number, vec![0; 100]).unwrap();
                client.flush().unwrap()
            };
            ((0..most).take_while(has_left).count() as u32, server)
        };
        let (capacity, _) = fill_up_to(u32::MAX);
        let (sent, server) = fill_up_to(capacity);
        assert_counts_to(&entries(server), sent);
    });
}

#[derive(Protocol)]
pub(crate) enum Echo {
    #[step]
    Say(Vec<u8>),
    #[event]
    Said(Vec<u8>),
}

struct Echoer(echo::server::OpenSender);

impl echo::server::Handler for Echoer {
    fn say(&mut self, bytes: Vec<u8>) {
        // Either side may be the one to find the deadlock.
        if let Err(error) = self.0.said(bytes) {
            assert!(matches!(error, Error::Deadlocked | Error::Closed), "{error}");
        }
    }
}

#[test]
fn a_client_that_never_receives_from_its_handler_is_deadlocked() {
    for transport in [Transport::Auto, Transport::Socket, Transport::SharedMemory] {
        let (client, server) = pair::<echo::Client>(transport);
        let (echoer, (ended, endings)) = (Echoer(server.sender()), channel());
        let server_ended = ended.clone();
        thread::spawn(move || server_ended.send(server.serve(echoer)));
        thread::spawn(move || ended.send((0..).try_for_each(|_| client.say(vec![0; 100]))));
        let endings = [(); 2].map(|()| endings.recv_timeout(GUARD).unwrap());
        assert!(endings.iter().any(|end| matches!(end, Err(Error::Deadlocked))), "{endings:?}");
    }
}

#[test]
fn two_blocked_sends_are_no_deadlock_while_another_thread_could_receive() {
    const MESSAGES: usize = 4;
    over_each_transport(|transport| {
        let (mut client, mut server) = pair::<echo::Client>(transport);
        client.set_limits(Limits::default().messages(1));
        server.set_limits(Limits::default().messages(1));
        let sender = server.sender();
        thread::scope(|scope| {
            scope.spawn(|| (0..MESSAGES).for_each(|_| sender.said(vec![0; OVERSIZE]).unwrap()));
            scope.spawn(|| {
                (0..MESSAGES).for_each(|_| client.say(vec![0; OVERSIZE]).unwrap());
                (0..MESSAGES).for_each(|_| drop(client.recv().unwrap()));
            });
            // Time enough for a deadlock to be found, were it one.
            thread::sleep(Duration::from_secs(1));
            (0..MESSAGES).for_each(|_| drop(server.recv().unwrap()));
        });
    });
}
