//! The liveness check, and a set's timers and removal.

use std::time::{Duration, Instant};

use ipc_core::capability::ring;
use ipc_core::{Endpoint, LinkSet, TryError, ping};

use crate::fixtures::{
    GUARD, JOB_SLOTS, MOMENT, assert_fails, assert_sleeps, feed, job, over_each_transport, pair,
    working,
};

#[test]
fn a_ping_is_answered_only_when_the_program_has_come_to_it() {
    over_each_transport(|transport| {
        let (client, mut server) = pair::<feed::Client>(transport);
        client.entry(0, Vec::new()).unwrap();
        let Err(TryError::Again(answer, _)) = ping(&client).try_wait() else { panic!() };
        drop(server.recv().unwrap());
        let Err(TryError::Again(answer, _)) = answer.wait_timeout(MOMENT) else {
            panic!("it is busy")
        };
        assert!(server.try_recv().unwrap().is_none());
        answer.wait().unwrap();
        drop(server);
        assert_fails!(ping(&client).wait(), Closed);
    });
}

#[test]
fn a_set_answers_pings_with_no_report_in_any_state_and_past_calls_that_wait() {
    over_each_transport(|transport| {
        let (host, worker) = working(transport);
        let _calls: Vec<_> = (0..=JOB_SLOTS).map(|_| host.status()).collect();
        let mut worker = job::worker::Any::from(worker);
        let _replies: Vec<_> = (0..JOB_SLOTS).map(|_| worker.recv().unwrap()).collect();
        let mut set = LinkSet::new().unwrap();
        set.insert("host", &host).and_then(|()| set.insert("worker", &worker)).unwrap();
        for answer in [ping(&host), ping(&worker)] {
            set.watch("answer", &answer);
            assert_eq!(set.wait().unwrap(), "answer");
            answer.try_wait().unwrap();
        }
    });
}

#[test]
fn timers_come_in_order_unless_cancelled() {
    let (mut set, start) = (LinkSet::new().unwrap(), Instant::now());
    set.set_timer("never", Duration::MAX);
    set.set_timer("first", MOMENT);
    let cancelled = set.set_timer("cancelled", MOMENT);
    set.set_timer("second", 2 * MOMENT);
    set.cancel_timer(cancelled);
    assert_eq!([set.wait().unwrap(), set.wait().unwrap()], ["first", "second"]);
    assert!(start.elapsed() >= 2 * MOMENT);
    assert_sleeps(|idle| {
        set.set_timer("idle", idle);
        assert_eq!(set.wait_timeout(GUARD).unwrap(), Some("idle"));
    });
}

#[test]
fn neither_a_busy_link_nor_a_busy_timer_starves_the_other() {
    let ((client, server), mut set) = (feed::pair().unwrap(), LinkSet::new().unwrap());
    client.entry(0, Vec::new()).unwrap();
    set.insert("link", &server).unwrap();
    let keys = [(); 6].map(|()| {
        set.set_timer("timer", Duration::ZERO);
        set.wait().unwrap()
    });
    assert!(keys.contains(&"link") && keys.contains(&"timer"), "{keys:?}");
}

#[test]
fn what_is_removed_from_a_set_is_reported_no_more_and_works_on() {
    let ((client, mut server), mut set) = (feed::pair().unwrap(), LinkSet::new().unwrap());
    let (writer, reader) = ring::pair().unwrap();
    let (mut writer, mut reader) = (writer.open().unwrap(), reader.open().unwrap());
    set.insert_reader((), &reader).and_then(|()| set.wait()).unwrap();
    assert_eq!(reader.read_timeout(&mut [0], MOMENT).unwrap(), None);
    set.insert((), &server).unwrap();
    assert_eq!(
        [set.remove(&server), set.remove(&server), set.remove_reader(&reader)],
        [true, false, true]
    );

    client.entry(0, Vec::new()).unwrap();
    std::io::Write::write_all(&mut writer, b"x").unwrap();
    assert_eq!(set.wait_timeout(MOMENT).unwrap(), None);
    assert!(set.is_empty() && server.recv().is_ok() && server.flush().unwrap());
    assert_eq!(reader.read_timeout(&mut [0], GUARD).unwrap(), Some(1));
}
