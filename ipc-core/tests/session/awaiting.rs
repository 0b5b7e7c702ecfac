//! Endpoints and calls under tokio.

use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Wake, Waker};
use std::thread;

use ipc_core::{Endpoint, LinkSet, Transport};
use tokio::runtime::Builder;
use tokio::task::{JoinSet, yield_now};
use tokio::time::{sleep, timeout};

use crate::fixtures::{
    Doubler, MOMENT, OVERSIZE, assert_counts_to, assert_fails, assert_sleeps, entries, feed, job,
    next_ask, one_thread, over_each_transport, pair, rpc, working,
};

fn on_each_runtime(transport: Transport, test: impl AsyncFn(Transport)) {
    one_thread().block_on(test(transport));
    let threads = Builder::new_multi_thread().worker_threads(2).enable_all().build().unwrap();
    threads.block_on(test(transport));
}

/// Notes whether it has been woken.
#[derive(Default)]
struct Flag(AtomicBool);

impl Flag {
    /// Polls a future that must not be ready.
    fn after_polling(future: Pin<&mut impl Future>) -> Arc<Self> {
        let flag = Arc::<Self>::default();
        assert!(future.poll(&mut Context::from_waker(&Waker::from(flag.clone()))).is_pending());
        flag
    }

    fn is_raised(&self) -> bool {
        self.0.load(Ordering::SeqCst)
    }
}

impl Wake for Flag {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Ordering::SeqCst);
    }
}

#[test]
fn a_stream_is_held_back_by_its_reader_without_blocking_a_thread() {
    const ITEMS: u32 = 3000;
    over_each_transport(|transport| {
        on_each_runtime(transport, async |transport| {
            let (mut host, worker) = working(transport);
            tokio::spawn(async move {
                for number in 0..ITEMS {
                    worker.writable().await.unwrap();
                    worker.item(number).unwrap();
                }
                worker.writable().await.unwrap();
                worker.done().unwrap().flushed().await.unwrap();
            });
            let mut numbers = Vec::new();
            loop {
                host.readable().await.unwrap();
                let job::host::InWorking::Item(number, next) = host.recv().unwrap() else { break };
                numbers.push(number);
                host = next;
            }
            assert_counts_to(&numbers, ITEMS);
        });
    });
}

#[test]
fn a_cancelled_receive_loses_nothing() {
    over_each_transport(|transport| {
        on_each_runtime(transport, async |transport| {
            let (client, mut server) = pair::<feed::Client>(transport);
            timeout(MOMENT, server.recv_async()).await.unwrap_err();
            let client = thread::spawn(move || {
                (0..4).for_each(|number| client.entry(number, vec![7; OVERSIZE]).unwrap());
            });
            let mut numbers = Vec::new();
            loop {
                tokio::select! {
                    biased;
                    received = server.recv_async() => {
                        let Ok(feed::server::InOpen::Entry(number, bytes)) = received else { break };
                        assert!(bytes == vec![7; OVERSIZE]);
                        numbers.push(number);
                    }
                    () = yield_now() => {}
                }
            }
            client.join().unwrap();
            assert_counts_to(&numbers, 4);
        });
    });
}

#[test]
fn thousands_of_tasks_await_calls_on_one_link() {
    over_each_transport(|transport| {
        on_each_runtime(transport, async |transport| {
            let (client, mut server) = pair::<rpc::Client>(transport);
            let server = tokio::spawn(async move {
                while let Ok(call) = server.recv_async().await {
                    call.answer_with(&mut Doubler).unwrap();
                }
            });
            let callers = JoinSet::from_iter((0..5000).map(|number| {
                let call = client.ask(number);
                async move { assert_eq!(call.await.unwrap(), number * 2) }
            }));
            drop(client);
            callers.join_all().await;
            server.await.unwrap();
        });
    });
}

#[test]
fn a_reply_is_woken_by_its_own_cancellation_and_by_no_other_traffic() {
    over_each_transport(|transport| {
        on_each_runtime(transport, async |transport| {
            let (client, mut server) = pair::<rpc::Client>(transport);
            let (dropped, kept) = (client.ask(0), client.ask(1));
            let [(_, first), (_, second)] = [(); 2].map(|()| next_ask(&mut server));
            let mut bystander = pin!(second.cancelled());
            let flag = Flag::after_polling(bystander.as_mut());
            tokio::join!(biased; first.cancelled(), async { drop(dropped) });
            assert!(!flag.is_raised());
            tokio::join!(biased; bystander, async { drop(kept) });
        });
    });
}

#[test]
fn a_closure_wakes_calls_replies_and_receives() {
    over_each_transport(|transport| {
        on_each_runtime(transport, async |transport| {
            let (client, mut server) = pair::<rpc::Client>(transport);
            let asked = client.ask(0);
            let (_, reply) = next_ask(&mut server);
            let call = tokio::spawn(server.ask_back(0));
            let reply = tokio::spawn(async move { reply.cancelled().await });
            let received = tokio::spawn(async move { server.recv_async().await });
            yield_now().await;
            drop((client, asked));
            reply.await.unwrap();
            assert_fails!(call.await.unwrap(), Closed);
            assert_fails!(received.await.unwrap(), Closed);
        });
    });
}

#[test]
fn queued_output_still_leaves_after_the_endpoint_is_dropped() {
    over_each_transport(|transport| {
        on_each_runtime(transport, async |transport| {
            let (client, server) = pair::<feed::Client>(transport);
            client.writable().await.unwrap();
            (0..3).for_each(|number| client.entry(number, vec![0; OVERSIZE]).unwrap());
            drop(client);
            assert_counts_to(&tokio::task::spawn_blocking(|| entries(server)).await.unwrap(), 3);
        });
    });
}

#[test]
fn a_link_outlives_the_runtime_that_drove_it() {
    over_each_transport(|transport| {
        let (client, server) = pair::<rpc::Client>(transport);
        let server = thread::spawn(move || server.serve(Doubler));
        for number in 0..2 {
            assert_eq!(one_thread().block_on(client.ask(number)).unwrap(), number * 2);
        }
        assert_eq!(client.ask(2).wait().unwrap(), 4);
        drop(client);
        server.join().unwrap().unwrap();
    });
}

#[test]
fn tasks_take_a_link_over_from_a_set_that_is_dropped() {
    over_each_transport(|transport| {
        let (client, mut server) = pair::<rpc::Client>(transport);
        let mut set = LinkSet::new().unwrap();
        set.insert((), &client).unwrap();
        let mut call = pin!(client.ask(1));
        let flag = Flag::after_polling(call.as_mut());
        drop(set);
        assert!(flag.is_raised(), "nothing would ever move the link's bytes");
        next_ask(&mut server).1.send(2).unwrap();
        assert_eq!(one_thread().block_on(call).unwrap(), 2);
    });
}

#[test]
fn links_that_are_idle_or_hung_up_let_the_runtime_sleep() {
    over_each_transport(|transport| {
        let runtime = one_thread();
        let (_client, idle) = pair::<feed::Client>(transport);
        let (client, hung_up) = pair::<feed::Client>(transport);
        (0..100).for_each(|number| client.entry(number, Vec::new()).unwrap());
        drop(client);
        runtime.block_on(idle.writable()).unwrap();
        runtime.block_on(hung_up.readable()).unwrap();
        assert_sleeps(|idle| runtime.block_on(async { sleep(idle).await }));
    });
}
