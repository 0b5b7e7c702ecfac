//! Every call gets one answer, whatever else happens on its link.

use std::thread;

use ipc_core::{Endpoint, Error, Limits, TryError};

use crate::fixtures::{
    GUARD, JOB_SLOTS, MOMENT, assert_fails, job, next_ask, over_each_transport, pair, rpc, working,
};

#[test]
fn a_server_can_call_back_before_it_answers() {
    over_each_transport(|transport| {
        let (mut client, mut server) = pair::<rpc::Client>(transport);
        let outer = client.ask(1);
        let (number, outer_reply) = next_ask(&mut server);
        let inner = server.ask_back(number + 10);
        let rpc::client::InOpen::AskBack(number, inner_reply) = client.recv().unwrap();
        inner_reply.send(number + 100).unwrap();
        outer_reply.send(inner.wait().unwrap() + 1000).unwrap();
        assert_eq!(outer.wait().unwrap(), 1111);
    });
}

#[test]
fn answers_in_any_order_find_their_calls() {
    over_each_transport(|transport| {
        let (client, mut server) = pair::<rpc::Client>(transport);
        let mut calls: Vec<_> = (0..50).map(|number| (number, client.ask(number))).collect();
        let mut replies: Vec<_> = calls.iter().map(|_| next_ask(&mut server)).collect();
        let mut random = fastrand::Rng::with_seed(7);
        random.shuffle(&mut replies);
        random.shuffle(&mut calls);
        replies.into_iter().for_each(|(number, reply)| reply.send(number).unwrap());
        calls.into_iter().for_each(|(number, call)| assert_eq!(call.wait().unwrap(), number));
    });
}

#[test]
fn a_deadline_hands_the_call_back_uncancelled() {
    over_each_transport(|transport| {
        let (client, mut server) = pair::<rpc::Client>(transport);
        let Err(TryError::Again(call, _)) = client.ask(1).wait_timeout(MOMENT) else { panic!() };
        let Err(TryError::Again(call, _)) = call.try_wait() else { panic!() };
        let (_, reply) = next_ask(&mut server);
        assert!(!reply.is_cancelled());
        reply.send(2).unwrap();
        assert_eq!(call.try_wait().unwrap(), 2);
    });
}

#[test]
fn the_server_sees_a_cancellation_and_may_still_answer() {
    over_each_transport(|transport| {
        let (client, mut server) = pair::<rpc::Client>(transport);
        let (dropped, kept) = (client.ask(1), client.ask(2));
        let [(_, late), (_, wanted)] = [(); 2].map(|()| next_ask(&mut server));
        drop(dropped);
        assert!(late.is_cancelled() && !wanted.is_cancelled());
        late.send(10).unwrap();
        wanted.send(20).unwrap();
        assert_eq!(kept.wait().unwrap(), 20);
    });
}

#[test]
fn a_caller_that_has_gone_counts_as_cancelled() {
    over_each_transport(|transport| {
        let (client, mut server) = pair::<rpc::Client>(transport);
        let call = client.ask(1);
        let (_, reply) = next_ask(&mut server);
        drop((client, call));
        assert!(reply.is_cancelled());
        reply.send(2).unwrap();
    });
}

#[test]
fn a_dropped_reply_fails_its_call_alone() {
    over_each_transport(|transport| {
        let (client, mut server) = pair::<rpc::Client>(transport);
        let (first, second) = (client.ask(1), client.ask(2));
        drop(next_ask(&mut server));
        next_ask(&mut server).1.send(4).unwrap();
        assert_fails!(first.wait(), Dropped);
        assert_eq!(second.wait().unwrap(), 4);
    });
}

#[test]
fn calls_that_cross_a_change_of_state_fail_whether_sent_or_queued() {
    over_each_transport(|transport| {
        let (host, worker) = working(transport);
        let worker = worker.done().unwrap();
        let calls: Vec<_> = (0..2 * JOB_SLOTS).map(|_| host.status()).collect();
        let job::host::InWorking::Done(host) = host.recv().unwrap() else { panic!() };
        let Err(TryError::Again(worker, _)) = worker.try_recv() else { panic!("it was delivered") };
        calls.into_iter().for_each(|call| assert_fails!(call.wait(), Crossed));

        let _host = host.start(7).unwrap();
        assert!(matches!(worker.recv(), Ok(job::worker::InIdle::Start(7, _))));
    });
}

#[test]
fn a_reply_is_legal_after_the_state_has_moved_on() {
    over_each_transport(|transport| {
        let (host, mut worker) = working(transport);
        let call = host.status();
        let job::worker::InWorking::Status(reply) = worker.recv().unwrap() else { panic!() };
        let _worker = worker.done().unwrap();
        reply.send(5).unwrap();
        assert_eq!(call.wait().unwrap(), 5);
    });
}

#[test]
fn waiting_behind_a_full_inbox_is_an_error_that_loses_no_message() {
    over_each_transport(|transport| {
        let (mut host, worker) = working(transport);
        host.set_limits(Limits::default().messages(2));
        (0..3).for_each(|number| worker.item(number).unwrap());
        assert_fails!(host.status().wait(), InboxFull);
        for expected in 0..3 {
            let job::host::InWorking::Item(number, next) = host.recv().unwrap() else { panic!() };
            assert_eq!(number, expected);
            host = next;
        }
    });
}

#[test]
fn waiting_behind_a_full_inbox_fails_again_once_a_sender_or_a_set_is_dropped() {
    over_each_transport(|transport| {
        let (host, worker) = working(transport);
        host.set_limits(Limits::default().messages(2));
        (0..3).for_each(|number| worker.item(number).unwrap());
        let mut set = ipc_core::LinkSet::new().unwrap();
        set.insert((), &host).unwrap();
        let sender = host.sender();

        let mut call = host.status();
        for drainer in [Box::new(set) as Box<dyn Send>, Box::new(sender)] {
            let Err(TryError::Again(waiting, _)) = call.try_wait() else { panic!("it gave up") };
            call = waiting;
            drop(drainer);
        }
        assert_fails!(call.wait_timeout(GUARD).map_err(Error::from), InboxFull);
    });
}

#[test]
fn calls_beyond_the_limit_go_in_order_and_ahead_of_a_later_step() {
    use job::worker::{Any, InAny};
    const CALLS: u32 = 5 * JOB_SLOTS;
    over_each_transport(|transport| {
        let (host, worker) = pair::<job::Host>(transport);
        let calls: Vec<_> = (0..CALLS).map(|number| host.estimate(number)).collect();
        assert!(!host.has_room());
        let host = thread::spawn(move || host.start(CALLS).unwrap());

        let mut worker = Any::from(worker);
        for first in (0..CALLS).step_by(JOB_SLOTS as usize) {
            let batch: Vec<_> = (0..JOB_SLOTS).map(|_| worker.recv().unwrap()).collect();
            if first + JOB_SLOTS < CALLS {
                assert_fails!(worker.recv_timeout(MOMENT), TimedOut);
            }
            for (expected, call) in (first..).zip(batch) {
                let InAny::Estimate(number, reply) = call else { panic!("{call:?} overtook") };
                assert_eq!(number, expected);
                reply.send(number).unwrap();
            }
        }
        assert!(matches!(worker.recv(), Ok(InAny::Start(CALLS))));
        drop(host.join().unwrap());
        (0..).zip(calls).for_each(|(number, call)| assert_eq!(call.wait().unwrap(), number));
    });
}

#[test]
fn a_cancelled_call_holds_its_slot_until_it_is_answered() {
    use job::worker::{Any, InAny};
    over_each_transport(|transport| {
        let (host, worker) = pair::<job::Host>(transport);
        let mut worker = Any::from(worker);
        let cancelled: Vec<_> = (0..JOB_SLOTS).map(|number| host.estimate(number)).collect();
        let held: Vec<_> = cancelled.iter().map(|_| worker.recv().unwrap()).collect();
        drop(cancelled);
        drop(host.estimate(98));
        let _waiting = host.estimate(99);
        assert!(worker.try_recv().unwrap().is_none() && !host.has_room());

        drop(held);
        assert!(host.has_room());
        assert!(matches!(worker.recv(), Ok(InAny::Estimate(99, _))), "98 was never to be sent");
    });
}
