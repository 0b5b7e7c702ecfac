//! Zones share no connection and no cookie, and closing one ends all that it holds.

use std::collections::HashSet;
use std::{io, thread};

use contracts::{Fetching, Zone, fetching};
use engine::{CookieError, Error, FetchError, Upload};
use ipc_core::Endpoint;

use crate::support::*;

#[test]
fn a_connection_is_reused_within_a_zone_and_never_across_zones() {
    const ROUNDS: usize = 5;
    let (engine, server) = (engine(), Server::start());
    let zones = [zone("work"), zone("home"), Zone::throwaway()];
    let mut used = zones.each_ref().map(|_| HashSet::new());
    for _ in 0..ROUNDS {
        for (zone, used) in zones.iter().zip(&mut used) {
            cookies_sent(&engine, zone, &server);
            used.insert(server.last().connection);
        }
    }
    assert!(used.iter().all(|used| used.len() < ROUNDS), "none was reused: {used:?}");
    let all: Vec<_> = used.iter().flatten().collect();
    assert_eq!(HashSet::<_>::from_iter(&all).len(), all.len(), "one was shared: {used:?}");
}

#[test]
fn the_embedders_cookie_is_sent_in_its_zone_alone() {
    let (engine, server) = (engine(), Server::start());
    engine.set_cookie(&zone("work"), &server.url("/"), "login=1; HttpOnly").unwrap();
    assert_eq!(cookies_sent(&engine, &zone("work"), &server), "login=1");
    assert_eq!(cookies_sent(&engine, &zone("home"), &server), "");

    let error = engine.set_cookie(&zone("work"), &server.url("/"), "__Host-a=1").unwrap_err();
    assert!(matches!(error, Error::Cookie(CookieError::Refused(_))), "{error}");
}

#[test]
fn closing_a_zone_forgets_its_session_cookies_and_no_others() {
    let (engine, server) = (engine(), Server::start());
    let cases =
        [(zone("closed"), "kept=1"), (Zone::throwaway(), ""), (zone("open"), "session=1; kept=1")];
    for (zone, _) in &cases {
        for line in ["session=1", "kept=1; Max-Age=3600"] {
            engine.set_cookie(zone, &server.url("/"), line).unwrap();
        }
    }
    cases[..2].iter().for_each(|(zone, _)| engine.close_zone(zone).unwrap());
    for (zone, expected) in &cases {
        assert_eq!(cookies_sent(&engine, zone, &server), *expected, "{zone:?}");
    }
}

#[test]
fn a_cookie_set_just_before_its_zone_closes_is_answered_and_then_forgotten() {
    let (broker, server) = (Broker::start(), Server::start());
    for _ in 0..20 {
        let set = broker.net.set_cookie(Zone::default(), server.url("/"), b"session=1".to_vec());
        broker.net.close_zone(Zone::default()).wait_timeout(GUARD).unwrap();
        assert_eq!(set.wait_timeout(GUARD).unwrap(), Ok(()));
        assert_eq!(broker.page(&server).cookies(), "");
    }
}

#[test]
fn closing_a_zone_ends_its_fetches_with_the_reason_and_spares_other_zones() {
    let (engine, server, doomed) = (engine(), Server::start(), zone("doomed"));
    let url = server.url("/");
    let (spared, sender, _) = open_stream(&engine, &server, get(&url));
    let (streaming, _sender, _) = open_stream(&engine, &server, get_in(&doomed, &url));
    thread::scope(|scope| {
        let waiting = scope.spawn(|| engine.fetch(get_in(&doomed, &url)));
        let _held = server.next();
        engine.close_zone(&doomed).unwrap();
        let error = waiting.join().unwrap().unwrap_err();
        assert!(matches!(error, Error::Fetch(FetchError::ZoneClosed)), "{error}");
        server.seen()[1..].iter().for_each(|seen| server.await_close(seen.connection));
    });
    assert_says(io::read_to_string(streaming.body).unwrap_err(), "the zone was closed");

    sender.send("spared".into()).unwrap();
    drop(sender);
    assert_eq!(text(spared), "spared");
}

#[test]
fn closing_a_zone_closes_its_connections_whether_idle_or_uploading() {
    let (engine, server, doomed) = (engine(), Server::start(), Zone::default());
    let (source, _unfinished) = io::pipe().unwrap();
    thread::scope(|scope| {
        scope.spawn(|| server.next().answer(Reply::ok("enough")));
        let upload = Some(Upload::Reader(Box::new(source)));
        engine.fetch(request(&server.url("/"), |request| request.body = upload)).unwrap();
    });
    cookies_sent(&engine, &doomed, &server);

    engine.close_zone(&doomed).unwrap();
    server.seen().iter().for_each(|seen| server.await_close(seen.connection));
}

#[test]
fn closing_a_zone_fails_queued_calls_and_revokes_its_pages() {
    let (broker, server) = (Broker::start(), Server::start());
    let page = broker.page(&server);
    let (ours, nets) = ipc_core::link::<fetching::Client>().unwrap();
    broker.net.serve_fetches(Zone::default(), nets).unwrap();
    let link = ours.open().unwrap();
    let call = |_| link.fetch(Broker::request(&server.url("/")));
    let calls: Vec<_> = (0..Fetching::LIMIT + 4).map(call).collect();
    let _held: Vec<_> = (0..Fetching::LIMIT).map(|_| server.next()).collect();

    broker.net.close_zone(Zone::default()).wait_timeout(GUARD).unwrap();
    for (number, call) in calls.into_iter().enumerate() {
        match call.wait() {
            Ok(answer) => assert_eq!(answer.unwrap_err(), FetchError::ZoneClosed),
            Err(error) => assert!(number >= Fetching::LIMIT, "call {number}: {error}"),
        }
    }
    assert_eq!(server.seen().len(), Fetching::LIMIT);
    eventually("the page's links close", || {
        page.loader.check_open().err().and(page.jar.check_open().err())
    });
}

#[test]
fn net_keeps_nothing_for_a_named_zone_that_is_idle_and_its_session_goes_on() {
    let (broker, server) = (Broker::start(), Server::start());
    let open = |number: u32| broker.page_in(zone(&number.to_string()), &server);
    let cookies = |number| open(number).jar.read("/".into()).wait_timeout(GUARD).unwrap();
    open(0).jar.write("/".into(), b"a=1".into()).wait_timeout(GUARD).unwrap();
    let visit = |numbers: std::ops::Range<u32>| {
        numbers.for_each(|number| assert_eq!(cookies(number), b""));
        private_memory(broker.net_id())
    };
    let (before, after) = (visit(1..500), visit(500..5000));
    assert!(after < before + 256, "net grew from {before} to {after} KiB");
    assert_eq!(cookies(0), b"a=1");
}
