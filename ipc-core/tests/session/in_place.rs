//! Endpoints that stay where they are: receiving through `inbox`, and `lend`.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread;

use ipc_core::{Error, Protocol, Transport};

use crate::fixtures::job::host::{Idle, WhileWorking};
use crate::fixtures::job::worker::InIdle;
use crate::fixtures::{MOMENT, assert_fails, job, one_thread, over_each_transport, working};

#[test]
fn only_a_message_that_moves_the_state_replaces_the_endpoint() {
    over_each_transport(|transport| {
        let (mut host, worker) = working(transport);
        assert!(host.inbox().try_recv().unwrap().is_none());
        assert_fails!(host.inbox().recv_timeout(MOMENT), TimedOut);
        let worker = worker.item(1).and_then(|()| worker.done()).unwrap();

        assert!(matches!(host.inbox().recv(), Ok(WhileWorking::Item(1))));
        let WhileWorking::Done(next) = host.inbox().recv().unwrap() else { panic!("not done") };
        let _host = next.replace(host).start(5).unwrap();
        assert!(matches!(worker.recv(), Ok(InIdle::Start(5, _))));
    });
}

#[test]
fn an_endpoint_whose_next_was_ignored_sends_and_receives_nothing() {
    let (mut host, worker) = working(Transport::Auto);
    let worker = worker.done().unwrap();
    drop(host.inbox().recv().unwrap());
    assert_fails!(host.inbox().recv(), Crossed);
    assert_fails!(host.status().wait(), WrongState { .. });
    assert_fails!(host.recv(), Crossed);
    assert_fails!(worker.recv(), Closed);
}

#[test]
fn an_inbox_can_be_awaited_and_given_up_on() {
    one_thread().block_on(async {
        let (mut host, worker) = working(Transport::Auto);
        assert!(tokio::time::timeout(MOMENT, host.inbox().recv_async()).await.is_err());
        let _worker = worker.done().unwrap();
        let done = tokio::spawn(async move { host.inbox().recv_async().await });
        assert!(matches!(done.await.unwrap(), Ok(WhileWorking::Done(_))));
    });
}

/// A host whose worker counts up to what it is asked, or goes if that is 0.
fn counted() -> (Idle, thread::JoinHandle<Error>) {
    let (host, mut idle) = job::pair().unwrap();
    let work = move || -> ipc_core::Result<std::convert::Infallible> {
        loop {
            let InIdle::Start(count @ 1.., working) = idle.recv()? else {
                return Err(Error::Dropped);
            };
            (1..=count).try_for_each(|item| working.item(item))?;
            idle = working.done()?;
        }
    };
    (host, thread::spawn(|| work().unwrap_err()))
}

fn sum(idle: Idle, count: u32) -> ipc_core::Result<(u32, Idle)> {
    let (mut working, mut sum) = (idle.start(count)?, 0);
    loop {
        match working.inbox().recv()? {
            WhileWorking::Item(item) => sum += item,
            WhileWorking::Done(next) => return Ok((sum, next.replace(working))),
        }
    }
}

#[test]
fn a_lent_endpoint_survives_every_error_that_leaves_the_session_in_its_state() {
    let (mut idle, _worker) = counted();
    assert_eq!(idle.lend(|idle| sum(idle, 3)).unwrap(), 6);
    assert_eq!(idle.lend(|_| Err::<((), _), _>("before")), Err("before"));
    assert_eq!(idle.lend(|idle| Err::<((), _), _>(sum(idle, 2).unwrap().0)), Err(3));
    assert_eq!(idle.lend(|idle| sum(idle, 4)).unwrap(), 10);
}

#[test]
fn a_loan_that_stops_in_another_state_ends_the_link_and_says_so() {
    let abandon: [fn(&mut Idle); 3] = [
        |idle| {
            idle.lend(|idle| Err::<((), _), _>(idle.start(1).is_ok())).map_err(drop).unwrap_err()
        },
        |idle| {
            let exchange = |idle: Idle| -> Result<((), _), ()> { panic!("{:?}", idle.start(1)) };
            assert!(catch_unwind(AssertUnwindSafe(|| idle.lend(exchange))).is_err());
        },
        |idle| {
            let exchange = async |idle: Idle| {
                let _working = idle.start(1);
                std::future::pending::<Result<((), _), ()>>().await
            };
            let late = async { tokio::time::timeout(MOMENT, idle.lend_async(exchange)).await };
            assert!(one_thread().block_on(late).is_err());
        },
    ];
    for abandon in abandon {
        let (mut idle, worker) = counted();
        abandon(&mut idle);
        assert!(matches!(worker.join().unwrap(), Error::Closed));
        assert_fails!(idle.estimate(1).wait(), Abandoned { state: "Working", .. });
        assert_fails!(idle.lend(|idle| sum(idle, 1)), Abandoned { state: "Working", .. });
    }
}

#[test]
fn after_its_peer_has_gone_a_lent_endpoint_keeps_saying_that() {
    let (mut idle, _worker) = counted();
    for _ in 0..2 {
        assert_fails!(idle.lend(|idle| sum(idle, 0)), Closed);
    }
}

#[derive(Protocol)]
#[protocol(states(Open = Client, WhileOpen = Server))]
enum Library {
    #[step(Open => WhileOpen)]
    Lend,
    #[step(WhileOpen => Open)]
    Inbox,
}

#[test]
fn a_users_own_names_win() {
    let (client, server) = library::pair().unwrap();
    let client: library::client::WhileOpen = client.lend().unwrap();
    let library::server::InOpen::Lend(server) = server.recv().unwrap();
    let _server = server.inbox().unwrap();
    assert!(client.recv().is_ok());
}
