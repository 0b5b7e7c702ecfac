//! The loops that serve all the clients of a listener.

use std::path::PathBuf;
use std::sync::{Arc, Barrier};
use std::thread;
use std::time::Duration;

use ipc_core::testing::Forgery;
use ipc_core::{
    Listener, Pending, Protocol, Service, StreamReply, TryError, Unconnected, Uploaded,
};
use tempfile::TempDir;

use self::desk::server::InOpen;
use crate::fixtures::{GUARD, MOMENT, OVERSIZE, assert_fails, one_thread};

#[derive(Protocol)]
enum Desk {
    #[call(reply = u32)]
    Slow(u32),
    #[call(stream = Vec<u8>)]
    Read(usize),
    #[call(upload = Vec<u8>, reply = usize)]
    Write,
    #[event]
    Served,
}

struct Address(PathBuf, #[expect(dead_code, reason = "it holds the directory")] TempDir);

impl Address {
    fn connect(&self) -> desk::Client {
        Unconnected::connect(&self.0).unwrap().open().unwrap()
    }
}

fn listen() -> (Listener<desk::Server>, Address) {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("socket");
    (Listener::bind(&path).unwrap(), Address(path, directory))
}

/// `Slow(0)` panics, and `Slow(1)` waits at `barrier`.
fn handle(message: InOpen, barrier: &Arc<Barrier>) -> ipc_core::Result<()> {
    match (message, barrier.clone()) {
        (InOpen::Slow(number, reply), barrier) => reply.send_later(move || {
            if number == 1 {
                barrier.wait();
            }
            100 / number
        }),
        (InOpen::Read(count, reply), _) => {
            reply.finish_with((0..count).map(|_| Ok(vec![0; OVERSIZE])))
        }
        (InOpen::Write(items, reply), _) => {
            reply.send_later(|| items.into_iter().flatten().map(|item| item.len()).sum())
        }
    }
}

/// One client leaves every kind of call hanging, and the other is served meanwhile.
fn assert_no_client_holds_up_another(address: &Address) {
    let (idler, client) = (address.connect(), address.connect());
    let (mut endless, _unfinished) = (idler.read(usize::MAX), idler.write());
    assert!(endless.recv().unwrap().is_some());

    // It is longer than a client's overflow.
    assert_eq!(
        client.read(80).into_iter().map(|item| item.unwrap().len()).sum::<usize>(),
        80 * OVERSIZE
    );
    let (upload, answer) = client.write();
    upload.send_all((0..5).map(|_| vec![0; OVERSIZE])).unwrap();
    assert_eq!(answer.wait().unwrap(), 5 * OVERSIZE);

    let rogue = address.connect();
    Forgery::of(Desk::Served).unwrap().send(&rogue).unwrap();
    assert_fails!(rogue.slow(4).wait(), Closed);
    assert_eq!(client.slow(4).wait().unwrap(), 25);
}

#[test]
fn one_thread_streams_and_answers_later_for_every_client() {
    let ((listener, address), barrier) = (listen(), Arc::new(Barrier::new(2)));
    let (service, shared) = (Service::new(listener).unwrap(), barrier.clone());
    thread::spawn(move || service.run(|_, message| handle(message, &shared)));

    let client = address.connect();
    let slow = client.slow(1);
    assert_no_client_holds_up_another(&address);
    assert_fails!(client.slow(0).wait(), Dropped);
    barrier.wait();
    assert_eq!(slow.wait().unwrap(), 100);
}

struct Clerk;

impl desk::server::AsyncHandler for Clerk {
    async fn slow(&self, number: u32) -> u32 {
        100 / number
    }

    async fn read(&self, count: usize, reply: StreamReply<Vec<u8>>) -> ipc_core::Result<()> {
        reply.finish_with((0..count).map(|_| Ok(vec![0; OVERSIZE])))
    }

    async fn write(&self, mut upload: Uploaded<Vec<u8>>) -> usize {
        let mut total = 0;
        while let Ok(Some(item)) = upload.recv_async().await {
            total += item.len();
        }
        total
    }
}

#[test]
fn tokio_serves_every_client_until_its_future_is_dropped() {
    let (listener, address) = listen();
    one_thread().block_on(async {
        let service = tokio::spawn(listener.serve_async(|link, _| link.serve_async(Clerk)));
        let client = tokio::task::spawn_blocking(move || {
            assert_fails!(address.connect().slow(0).wait(), Closed | ipc_core::Error::Dropped);
            assert_no_client_holds_up_another(&address);
            let client = address.connect();
            client.slow(5).wait().map(|_| client).unwrap()
        });
        let mut client = client.await.unwrap();
        service.abort();
        assert_fails!(client.recv_async().await, Closed);
    });
}

#[test]
fn a_service_chooses_its_clients_and_reaches_them_between_messages() {
    let ((listener, address), barrier) = (listen(), Arc::new(Barrier::new(2)));
    let mut numbers = [None, Some(1), Some(2)].into_iter();
    let admit = move |_: &_, peer: ipc_core::Credentials| {
        assert_eq!(peer.process, std::process::id());
        numbers.next()?
    };
    let mut service = Service::admitting(listener, admit).unwrap();
    let serve = |service: &mut Service<_, u32>, timeout| {
        let served = service.serve_timeout(timeout, |client, message| {
            handle(message, &barrier).map(|()| client.state)
        });
        served.unwrap()
    };
    assert_eq!(serve(&mut service, MOMENT), None);

    let [refused, mut first, second] = [(); 3].map(|()| address.connect());
    let _call = second.slow(4);
    assert_eq!(serve(&mut service, GUARD), Some(2));
    assert_fails!(refused.slow(4).wait(), Closed);
    service.clients().for_each(|client| client.link.served());
    assert!(first.recv().is_ok());
}

#[test]
fn a_newcomer_waits_while_the_service_is_full_or_works_for_a_client_that_has_left() {
    let ((listener, address), barrier) = (listen(), Arc::new(Barrier::new(2)));
    let (service, shared) = (Service::new(listener).unwrap().max_clients(1), barrier.clone());
    thread::spawn(move || service.run(|_, message| handle(message, &shared)));
    let unserved = |call: Pending<u32>| match call.wait_timeout(Duration::from_millis(300)) {
        Err(TryError::Again(call, _)) => call,
        other => panic!("{other:?}"),
    };

    let first = address.connect();
    let slow = first.slow(1);
    first.slow(4).wait().unwrap();
    let waiting = unserved(address.connect().slow(5));
    drop((first, slow));
    let waiting = unserved(waiting);
    barrier.wait();
    assert_eq!(waiting.wait().unwrap(), 20);
}
