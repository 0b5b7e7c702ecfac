//! Many fetches at once: their limit, their independence, and what is left of them afterwards.

use std::io::{self, Cursor, ErrorKind, Read};
use std::thread;
use std::time::Duration;

use contracts::{Credentials, Fetching, Mode};
use engine::{Error, FetchError, Upload};
use http::Method;
use ipc_core::process::Spawner;

use crate::support::*;

/// Bytes in a body that no ring and no socket can hold at once.
const LARGE: usize = 24 << 20;

/// Longer than the engine waits for a peer that reads nothing.
const SILENCE: Duration = Duration::from_secs(6);

#[test]
fn fetches_beyond_the_limit_wait_their_turn_and_each_gets_its_own_answer() {
    const EXTRA: usize = 16;
    let (engine, server, elsewhere) = (engine(), Server::start(), Server::start());
    thread::scope(|scope| {
        for number in 0..Fetching::LIMIT + EXTRA {
            let (engine, url) = (&engine, server.url(&format!("/{number}")));
            scope.spawn(move || assert_eq!(text(engine.fetch(get(&url)).unwrap()), url.path()));
        }
        let mut held: Vec<_> = (0..Fetching::LIMIT).map(|_| server.next()).collect();
        for answered in 0..Fetching::LIMIT + EXTRA {
            // Another zone is not held up, and its round trip gives an excess time to show.
            cookies_sent(&engine, &zone("other"), &elsewhere);
            assert_eq!(server.seen().len(), Fetching::LIMIT + answered.min(EXTRA));
            let latest = held.pop().unwrap();
            let path = latest.seen.path.clone();
            latest.answer(Reply::ok(path));
            held.extend((answered < EXTRA).then(|| server.next()));
        }
    });
}

#[test]
fn an_unfinished_body_counts_against_the_limit_until_it_is_dropped() {
    let (engine, server) = (engine(), Server::start());
    let open = |_| open_stream(&engine, &server, get(&server.url("/open")));
    let mut streams: Vec<_> = (0..Fetching::LIMIT).map(open).collect();
    let url = server.serve("/", Reply::ok("served"));

    let error = engine.fetch(request(&url, |request| request.timeout = BRIEFLY)).unwrap_err();
    assert!(matches!(error, Error::Fetch(FetchError::TimedOut(_))), "{error}");
    assert_eq!(server.seen().len(), Fetching::LIMIT);

    let (response, _sender, _) = streams.pop().unwrap();
    drop(response);
    assert_eq!(text(engine.fetch(get(&url)).unwrap()), "served");
}

#[test]
fn a_slow_reader_holds_up_only_its_own_fetch() {
    let (engine, server, bytes) = (engine(), Server::start(), pattern(LARGE));
    let url = server.serve("/", Reply::ok(bytes.clone()));
    let unread = engine.fetch(get(&url)).unwrap();
    for mut response in [engine.fetch(get(&url)).unwrap(), unread] {
        let mut received = Vec::new();
        response.body.read_to_end(&mut received).unwrap();
        assert!(received == bytes);
    }
}

#[test]
fn a_silent_server_is_no_stall_for_a_head_a_body_or_a_page() {
    let (engine, broker, server) = (engine(), Broker::start(), Server::start());
    let (url, page) = (server.url("/"), broker.page(&server));
    let fetch = || assert_eq!(text(engine.fetch(get(&url)).unwrap()), "late");
    thread::scope(|scope| {
        scope.spawn(fetch);
        let head = server.next();
        scope.spawn(fetch);
        let body = server.next().stream();
        scope.spawn(|| {
            let response = page.read(subrequest(&url, Mode::SameOrigin, Credentials::Omit));
            assert_eq!(bytes_of(response.unwrap().body), b"late");
        });
        let pages_body = server.next().stream();

        thread::sleep(SILENCE);
        head.answer(Reply::ok("late"));
        for sender in [body, pages_body] {
            sender.send("late".into()).unwrap();
        }
    });
}

#[test]
fn dropping_a_body_closes_its_connection() {
    for spawner in [Spawner::processes(), Spawner::unsandboxed()] {
        let (engine, server) = (engine_with(|config| config.spawner = spawner), Server::start());
        let (response, _sender, connection) = open_stream(&engine, &server, get(&server.url("/")));
        drop(response);
        server.await_close(connection);
    }
}

#[test]
fn dropping_a_call_closes_its_connection() {
    let (broker, server) = (Broker::start(), Server::start());
    let page = broker.page(&server);
    let call = page.loader.load(subrequest(&server.url("/"), Mode::Cors, Credentials::Omit));
    let held = server.next();
    drop(call);
    server.await_close(held.seen.connection);
}

#[test]
fn a_timeout_closes_the_connection_before_the_head_and_after_it() {
    // Long enough for the request to arrive on a busy machine.
    const TIMEOUT: Duration = Duration::from_secs(1);
    let (engine, server) = (engine(), Server::start());
    cookies_sent(&engine, &zone("starts net"), &server);
    let hasty = || request(&server.url("/"), |request| request.timeout = TIMEOUT);
    let (mut response, _sender, streaming) = open_stream(&engine, &server, hasty());

    assert_says(engine.fetch(hasty()).unwrap_err(), "timed out after 1s");
    let held = server.next();
    server.await_close(held.seen.connection);
    // Nobody has read this body, so it is net that kept the deadline.
    server.await_close(streaming);
    assert_eq!(response.body.read(&mut [0]).unwrap_err().kind(), ErrorKind::TimedOut);
}

#[test]
fn net_keeps_no_descriptor_of_a_fetch_however_it_ended() {
    let (engine, server) = (engine(), Server::start());
    let closing = |length| Reply::ok(vec![b'x'; length]).with("connection", "close");
    let (small, large) =
        (server.serve("/small", closing(9)), server.serve("/large", closing(1 << 20)));
    engine.set_cookie(&zone("any"), &small, "starts=net").unwrap();
    let net = process_id(&engine, "net").unwrap();
    let Some(before) = descriptors(net) else { return };

    for _ in 0..30 {
        text(engine.fetch(get(&small)).unwrap());
        text(engine.fetch(get(&large)).unwrap());
        drop(engine.fetch(get(&large)).unwrap());
        // Keep `_sender` until the connection closes. If the body ended first, net would keep the
        // connection for reuse.
        let (open, _sender, connection) = open_stream(&engine, &server, get(&server.url("/open")));
        drop(open);
        server.await_close(connection);
        engine.fetch(get_in(&zone("brief"), &small)).unwrap();
        engine.close_zone(&zone("brief")).unwrap();
    }
    // The one more is the link of the default zone.
    let is_level = || descriptors(net).filter(|after| after.len() <= before.len() + 1);
    eventually("net has as few descriptors as before", is_level);
}

#[test]
fn a_large_upload_arrives_whole() {
    let (engine, server, bytes) = (engine(), Server::start(), pattern(LARGE));
    let reader = Box::new(Cursor::new(bytes.clone()));
    for upload in [Upload::Bytes(bytes.clone()), Upload::Reader(reader)] {
        thread::scope(|scope| {
            scope.spawn(|| {
                let held = server.next();
                assert!(held.upload() == bytes);
                held.answer(Reply::ok("stored"));
            });
            assert_eq!(text(engine.fetch(put(&server, upload)).unwrap()), "stored");
        });
    }
}

#[test]
fn an_upload_whose_source_fails_is_an_error_and_not_a_shorter_upload() {
    struct Failing;
    impl Read for Failing {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(io::Error::other("the disk is gone"))
        }
    }
    let (engine, server) = (engine(), Server::start());
    let upload = Upload::Reader(Box::new(Cursor::new("start").chain(Failing)));
    assert_says(engine.fetch(put(&server, upload)).unwrap_err(), "the disk is gone");
}

#[test]
fn an_unfinished_upload_ends_with_its_fetch() {
    let (engine, server) = (engine(), Server::start());
    let (source, _unfinished) = io::pipe().unwrap();
    thread::scope(|scope| {
        scope.spawn(|| server.next().answer(Reply::ok("enough")));
        let upload = Upload::Reader(Box::new(source));
        assert_eq!(text(engine.fetch(put(&server, upload)).unwrap()), "enough");
    });
    server.await_close(server.last().connection);
}

fn put(server: &Server, upload: Upload) -> engine::Request {
    request(&server.url("/"), |request| {
        (request.method, request.body) = (Method::PUT, Some(upload))
    })
}
