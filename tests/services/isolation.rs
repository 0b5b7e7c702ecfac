//! The network is used in net's process and nowhere else, and the broker does not take net's word.

use std::path::Path;
use std::{fs, process};

use contracts::{FetchError, Fetching, Headers, HttpVersion, Method, NetBody, fetching};
use engine::Error;
use ipc_core::Message;
use ipc_core::process::Spawner;
use ipc_core::testing::Forgery;
use nix::sys::signal::Signal;
use url::Url;

use crate::support::*;

/// The client's socket, as `/proc/*/fd` names it.
fn client_socket(server: &Server, connection: u16) -> String {
    let ports = [connection, server.address.port()].map(|port| format!(":{port:04X}"));
    // The kernel can skip a row while the table changes.
    eventually("the connection is listed", || {
        fs::read_to_string("/proc/net/tcp").unwrap().lines().find_map(|row| {
            let row: Vec<_> = row.split_whitespace().collect();
            let is_ours = row[1].ends_with(&ports[0]) && row[2].ends_with(&ports[1]);
            is_ours.then(|| format!("socket:[{}]", row[9]))
        })
    })
}

#[test]
fn the_connection_belongs_to_net_and_is_ours_only_when_net_is_a_thread() {
    for (spawner, is_ours) in [(Spawner::processes(), false), (Spawner::unsandboxed(), true)] {
        let (engine, server) = (engine_with(|config| config.spawner = spawner), Server::start());
        let (_response, _sender, connection) = open_stream(&engine, &server, get(&server.url("/")));
        let socket = client_socket(&server, connection);
        assert_eq!(descriptors(process::id()).unwrap().contains(&socket), is_ours);
        if !is_ours && let Some(nets) = descriptors(process_id(&engine, "net").unwrap()) {
            assert!(nets.contains(&socket), "{socket} is not among {nets:?}");
        }
    }
}

#[test]
fn a_stopped_net_makes_no_connection_and_the_broker_keeps_the_deadline() {
    let (engine, server) = (engine(), Server::start());
    let url = server.serve("/", Reply::ok("served"));
    engine.set_cookie(&zone("any"), &url, "starts=net").unwrap();
    let net = process_id(&engine, "net").unwrap();
    send_signal(net, Signal::SIGSTOP);
    let status = || fs::read_to_string(format!("/proc/{net}/status")).unwrap();
    eventually("net has stopped", || status().find("(stopped)"));

    let error = engine.fetch(request(&url, |request| request.timeout = BRIEFLY)).unwrap_err();
    assert!(matches!(error, Error::Fetch(FetchError::TimedOut(BRIEFLY))), "{error}");
    assert_eq!(server.connections(), 0);

    send_signal(net, Signal::SIGCONT);
    assert_eq!(text(engine.fetch(get(&url)).unwrap()), "served");
}

#[test]
fn services_that_cannot_start_are_an_error_and_nothing_is_fetched() {
    let (server, empty) = (Server::start(), tempfile::tempdir().unwrap());
    let url = server.serve("/", Reply::ok(""));

    let absent = Spawner::processes().executable(empty.path().join("absent"));
    let error = engine_with(|config| config.spawner = absent).fetch(get(&url)).unwrap_err();
    assert!(matches!(error, Error::Spawn(_)), "{error}");

    let refusing = engine_with(|config| config.net.user_agent = "two\nlines".to_owned());
    assert_says(refusing.fetch(get(&url)).unwrap_err(), "User-Agent has a control character");
    assert_eq!(server.connections(), 0);
}

#[test]
fn dropping_the_engine_reaps_its_services_though_a_response_is_held() {
    let (engine, server) = (engine(), Server::start());
    let (mut response, _sender, connection) = open_stream(&engine, &server, get(&server.url("/")));
    let ids = ["net", "vault"].map(|role| process_id(&engine, role).unwrap());
    drop(engine);

    for id in ids {
        assert!(!Path::new(&format!("/proc/{id}")).exists(), "{id} is alive or a zombie");
    }
    server.await_close(connection);
    assert_says(std::io::read_to_string(&mut response.body).unwrap_err(), "cut short");
}

/// `contracts::Response`, but with any URL.
#[derive(Message)]
struct AnyResponse(Url, Method, HttpVersion, u16, Headers, NetBody);

#[test]
fn an_answer_whose_final_url_is_not_on_the_web_is_a_violation() {
    let answer_with = |url: &str| {
        let (broker, mut net) = fetching::pair().unwrap();
        let pending = broker.fetch(Broker::request(&"http://localhost/".parse().unwrap()));
        let _call = net.recv().unwrap();
        let (url, body) = (url.parse().unwrap(), NetBody::Inline(Vec::new()));
        let response =
            AnyResponse(url, Method::default(), HttpVersion::Http11, 200, Headers::default(), body);
        let forgery = Forgery::<Fetching>::answer("Fetch", 1);
        forgery.value(Ok::<_, FetchError>(response)).unwrap().send(&net).unwrap();
        pending.wait()
    };
    assert_eq!(answer_with("https://localhost/").unwrap().unwrap().url.scheme(), "https");
    for url in ["file:///notes.txt", "data:text/html,hi", "ftp://localhost/", "about:blank"] {
        let error = answer_with(url).unwrap_err();
        assert!(matches!(error, ipc_core::Error::Violation(_)), "{url}: {error}");
        assert_says(error, "only http and https");
    }
}
