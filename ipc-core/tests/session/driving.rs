//! Driving an endpoint without a set or a runtime: timeouts, polling, threads and `Any`.

use std::collections::HashMap;
use std::thread;

use ipc_core::{Endpoint, Error, Limits, TryError};

use crate::fixtures::{
    Doubler, MOMENT, OVERSIZE, assert_counts_to, assert_fails, assert_sleeps, entries, feed, fill,
    job, over_each_transport, pair, rpc, working,
};

#[test]
fn a_step_that_is_not_sent_hands_the_endpoint_back() {
    over_each_transport(|transport| {
        let (mut host, worker) = working(transport);
        worker.set_nonblocking(true);
        while worker.item(0).is_ok() {}
        let Err(TryError::Again(mut worker, Error::Full)) = worker.try_done() else { panic!() };
        let _idle = loop {
            let job::host::InWorking::Item(0, next) = host.recv().unwrap() else { panic!() };
            host = next;
            worker = match worker.try_done() {
                Ok(idle) => break idle,
                Err(TryError::Again(worker, Error::Full)) => worker,
                Err(error) => panic!("{error}"),
            };
        };
    });
}

#[test]
fn a_timeout_hands_the_endpoint_back() {
    over_each_transport(|transport| {
        let (host, worker) = working(transport);
        let Err(TryError::Again(host, _)) = host.recv_timeout(MOMENT) else { panic!() };
        let Err(TryError::Again(host, _)) = host.try_recv() else { panic!() };
        worker.item(1).unwrap();
        assert!(matches!(host.try_recv(), Ok(job::host::InWorking::Item(1, _))));
    });
}

#[test]
fn a_blocked_receive_sleeps() {
    over_each_transport(|transport| {
        let (_client, mut server) = pair::<feed::Client>(transport);
        assert_sleeps(|idle| assert_fails!(server.recv_timeout(idle), TimedOut));
    });
}

#[test]
fn a_timeout_in_the_middle_of_a_message_loses_none_of_it() {
    over_each_transport(|transport| {
        let (client, mut server) = pair::<feed::Client>(transport);
        client.set_nonblocking(true);
        client.entry(0, vec![7; OVERSIZE]).unwrap();
        assert_fails!(server.recv_timeout(MOMENT), TimedOut);
        client.set_nonblocking(false);
        let client = thread::spawn(move || client.flush().unwrap());
        let feed::server::InOpen::Entry(_, bytes) = server.recv().unwrap();
        assert!(bytes == vec![7; OVERSIZE] && client.join().unwrap());
    });
}

#[test]
fn a_step_that_fails_as_full_is_not_sent() {
    over_each_transport(|transport| {
        let (client, server) = pair::<feed::Client>(transport);
        client.set_nonblocking(true);
        let queued = fill(&client, 0, 1000);
        assert!(!client.has_room() && !client.flush().unwrap());

        let server = thread::spawn(move || entries(server));
        client.set_nonblocking(false);
        client.entry(queued, Vec::new()).unwrap();
        drop(client);
        assert_counts_to(&server.join().unwrap(), queued + 1);
    });
}

#[test]
fn a_blocking_send_gives_up_at_its_stall_limit() {
    over_each_transport(|transport| {
        let (client, _server) = pair::<feed::Client>(transport);
        client.set_limits(Limits::default().stall(MOMENT));
        assert_fails!(client.entry(0, vec![0; OVERSIZE]), Stalled(MOMENT));
    });
}

#[test]
#[cfg(linux_backend)]
fn outside_loops_drive_both_ends_by_their_descriptors() {
    use std::os::fd::AsFd;

    use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

    const ENTRIES: u32 = 300;

    fn wait_for(endpoint: &impl AsFd, events: PollFlags) {
        poll(&mut [PollFd::new(endpoint.as_fd(), events)], PollTimeout::NONE).unwrap();
    }

    over_each_transport(|transport| {
        let (client, mut server) = pair::<feed::Client>(transport);
        let client = thread::spawn(move || {
            client.set_nonblocking(true);
            for number in 0..ENTRIES {
                let size = if number % 100 == 0 { OVERSIZE } else { 10 };
                client.entry(number, vec![0; size]).unwrap();
                while !client.flush().unwrap() {
                    wait_for(&client, PollFlags::POLLIN | PollFlags::POLLOUT);
                }
            }
        });
        let mut numbers = Vec::new();
        loop {
            match server.try_recv() {
                Ok(Some(feed::server::InOpen::Entry(number, _))) => numbers.push(number),
                Ok(None) => wait_for(&server, PollFlags::POLLIN),
                Err(Error::Closed) => break,
                Err(error) => panic!("{error}"),
            }
        }
        client.join().unwrap();
        assert_counts_to(&numbers, ENTRIES);
    });
}

#[test]
fn a_sender_and_a_receiver_work_beside_their_endpoints() {
    over_each_transport(|transport| {
        let (host, worker) = working(transport);
        let (sender, mut receiver) = (host.sender(), worker.receiver());
        let host = thread::spawn(move || host.recv().unwrap());
        let (heard, hears) = std::sync::mpsc::channel();
        let receiver = thread::spawn(move || {
            loop {
                match receiver.recv() {
                    Ok(job::worker::InWorking::Status(reply)) => reply.send(9).unwrap(),
                    Ok(job::worker::InWorking::Cancel) => heard.send(()).unwrap(),
                    Err(error) => return error,
                }
            }
        });
        assert_eq!(sender.status().wait().unwrap(), 9);
        sender.cancel().unwrap();
        hears.recv().unwrap();

        let _worker = worker.done().unwrap();
        assert!(matches!(receiver.join().unwrap(), Error::Crossed));
        assert!(matches!(host.join().unwrap(), job::host::InWorking::Done(_)));
    });
}

#[test]
fn a_sender_from_an_earlier_visit_to_a_state_reaches_nobody() {
    over_each_transport(|transport| {
        let (host, worker) = working(transport);
        let stale = host.sender();
        let worker = worker.done().unwrap();
        let job::host::InWorking::Done(host) = host.recv().unwrap() else { panic!() };
        let _host = host.start(0).unwrap();
        let job::worker::InIdle::Start(_, mut worker) = worker.recv().unwrap() else { panic!() };

        stale.cancel().unwrap();
        assert_fails!(stale.status().wait(), Crossed);
        assert!(worker.try_recv().unwrap().is_none());
    });
}

#[test]
fn many_threads_call_on_one_link() {
    over_each_transport(|transport| {
        let (client, server) = pair::<rpc::Client>(transport);
        let server = thread::spawn(move || server.serve(Doubler));
        thread::scope(|scope| {
            for first in (0..8).map(|thread| thread * 1000) {
                let sender = client.sender();
                scope.spawn(move || {
                    for number in first..first + 300 {
                        assert_eq!(sender.ask(number).wait().unwrap(), number * 2);
                    }
                });
            }
        });
        drop(client);
        server.join().unwrap().unwrap();
    });
}

#[test]
fn endpoints_move_in_place_in_a_map_and_a_wrong_state_loses_nothing() {
    use job::{host, worker};
    over_each_transport(|transport| {
        let (mut hosts, mut workers) = (HashMap::new(), HashMap::new());
        for key in 0..3 {
            let (host, worker) = pair::<job::Host>(transport);
            hosts.insert(key, host::Any::from(host));
            workers.insert(key, worker::Any::from(worker));
        }
        for (&key, host) in &mut hosts {
            assert_fails!(host.cancel(), WrongState { message: "Cancel", state: "Idle", .. });
            host.start(key).unwrap();
            assert_fails!(host.start(9), WrongState { message: "Start", state: "Working", .. });
            assert!(matches!(host, host::Any::Working(_)));
        }
        for (&key, worker) in &mut workers {
            assert_fails!(worker.done(), WrongState { .. });
            assert!(matches!(worker.recv(), Ok(worker::InAny::Start(sent)) if sent == key));
            worker.done().unwrap();
            assert!(worker.try_recv().unwrap().is_none());
        }
        for host in hosts.values_mut() {
            assert!(matches!(host.recv(), Ok(host::InAny::Done)));
            assert!(matches!(host, host::Any::Idle(_)));
        }
    });
}
