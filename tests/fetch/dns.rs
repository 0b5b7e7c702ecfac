//! The system's resolver, at work inside the sandbox.
//!
//! Each test runs itself again in new user, mount and network namespaces, where its own name server
//! is the only one that a query can reach.

use std::collections::BTreeSet;
use std::io::{Read, Write};
use std::net::{TcpListener, UdpSocket};
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{env, fs, thread};

use parking_lot::Mutex;

use super::Fetcher;
use crate::support::{ALLOW, Ran, Reply, Scratch, Site, unshared};

/// Set for the second run. It names the network namespace of the first.
const OUTER_NETWORK: &str = "BULKHEAD_TEST_OUTER_NETWORK";

/// The whole of `/etc` is the test's own, so that a file in it can be replaced.
const SET_UP: &str = "ip link set lo up && mount --bind etc /etc";

/// Also where the resolver asks if it has no configuration.
const FIRST_SERVER: &str = "127.0.0.1:53";

/// The first label of each name that a name server was asked for.
static ASKED: Mutex<BTreeSet<Vec<u8>>> = Mutex::new(BTreeSet::new());

pub(super) fn in_a_private_network(test: impl FnOnce(Fetcher)) {
    let network = fs::read_link("/proc/self/ns/net").unwrap_or_default();
    if let Some(outer) = env::var_os(OUTER_NETWORK) {
        assert_ne!(outer, network);
        start_name_server(FIRST_SERVER);
        return test(Fetcher::new());
    }
    let scratch = Scratch::new();
    scratch.write("etc/resolv.conf", "nameserver 127.0.0.1\nsearch .\n");
    scratch.write("etc/hosts", "127.0.0.1 listed.test\n");
    let Some(mut again) = unshared(&scratch, SET_UP) else { return };
    let name = thread::current().name().unwrap().to_owned();
    again.arg(env::current_exe().unwrap()).args(["--exact", &name]).env(OUTER_NETWORK, network);
    let ran = Ran(again.output().unwrap());
    let report = String::from_utf8_lossy(&ran.0.stdout);
    assert!(report.contains("ok. 1 passed"), "{report}{}", ran.stderr());
}

fn start_name_server(address: &str) {
    let is_first = address == FIRST_SERVER;
    let datagrams = UdpSocket::bind(address).unwrap();
    thread::spawn(move || {
        let mut query = [0; 512];
        while let Ok((length, client)) = datagrams.recv_from(&mut query) {
            datagrams.send_to(&answer(&query[..length], true, is_first), client).unwrap();
        }
    });
    let streams = TcpListener::bind(address).unwrap();
    thread::spawn(move || {
        for mut stream in streams.incoming().flatten() {
            let mut length = [0; 2];
            while stream.read_exact(&mut length).is_ok() {
                let mut query = vec![0; u16::from_be_bytes(length).into()];
                stream.read_exact(&mut query).unwrap();
                let answer = answer(&query, false, is_first);
                let length = (answer.len() as u16).to_be_bytes();
                stream.write_all(&[&length, &answer[..]].concat()).unwrap();
            }
        }
    });
}

/// The first label of the name chooses the answer.
fn answer(query: &[u8], is_datagram: bool, is_first_server: bool) -> Vec<u8> {
    const HEADER: usize = 12;
    const TYPE_A: [u8; 2] = [0, 1];
    /// The question's name, type A, the Internet class, no caching, and four bytes to follow.
    const RECORD: [u8; 12] = [0xc0, HEADER as u8, 0, 1, 0, 1, 0, 0, 0, 0, 0, 4];
    const ALLOWED: [u8; 4] = [127, 0, 0, 1];
    const REFUSED: [u8; 4] = [127, 0, 0, 9];
    static IS_REBOUND: AtomicBool = AtomicBool::new(false);

    let name_length = query[HEADER..].iter().position(|&byte| byte == 0).unwrap() + 1;
    let question = &query[HEADER..][..name_length + 4];
    let label = &question[1..][..question[0].into()];
    ASKED.lock().insert(label.to_vec());
    let is_truncated = label == b"truncated" && is_datagram;
    let is_missing = label == b"missing";
    let addresses = match label {
        _ if is_truncated || is_missing || question[name_length..][..2] != TYPE_A => vec![],
        // Nothing listens on the second.
        b"several" => vec![REFUSED, [127, 0, 0, 3], ALLOWED],
        b"hundreds" => (0..400_u16)
            .map(u16::to_be_bytes)
            .map(|[high, low]| [127, 1, high, low])
            .chain([ALLOWED])
            .collect(),
        b"rebound" if IS_REBOUND.swap(true, Ordering::Relaxed) => vec![REFUSED],
        b"elsewhere" if !is_first_server => vec![ALLOWED],
        b"one" | b"truncated" | b"rebound" => vec![ALLOWED],
        _ => vec![],
    };
    let flags = [if is_truncated { 0x83 } else { 0x81 }, if is_missing { 0x83 } else { 0x80 }];
    let counts = [1, addresses.len() as u16, 0, 0].map(u16::to_be_bytes);
    let mut answer = [&query[..2], &flags, counts.as_flattened(), question].concat();
    for address in addresses {
        answer.extend(RECORD.into_iter().chain(address));
    }
    answer
}

/// An allowed site and a private one, both on port 80.
fn sites() -> [Site; 2] {
    [1, 9].map(|host| Site::bind(([127, 0, 0, host], 80).into()))
}

#[test]
fn a_name_resolves_from_the_hosts_file_or_an_answer_of_any_size() {
    in_a_private_network(|fetcher| {
        let [allowed, private] = sites();
        allowed.at("/", Reply::text("found"));
        for name in ["listed", "one", "several", "hundreds", "truncated"] {
            println!("{name}");
            fetcher.fetch(&format!("http://{name}.test/"), &[]).prints("found");
        }
        assert_eq!(private.connections(), 0);
    });
}

#[test]
fn a_running_engine_follows_the_resolvers_files_when_they_are_replaced() {
    in_a_private_network(|fetcher| {
        let replace = |name, text| {
            fs::write("/etc/new", text).unwrap();
            fs::rename("/etc/new", format!("/etc/{name}")).unwrap();
        };
        sites()[0].at("/", Reply::text("found"));
        start_name_server("127.0.0.53:53");
        for (file, text, name) in [
            ("hosts", "127.0.0.1 added.test\n", "added.test"),
            ("resolv.conf", "nameserver 127.0.0.53\nsearch .\n", "elsewhere.test"),
        ] {
            let gate = TcpListener::bind("127.0.0.1:0").unwrap();
            let url = format!("http://listed.test:{}/", gate.local_addr().unwrap().port());
            replace("hosts", "127.0.0.1 listed.test\n");
            let mut command = fetcher.scratch.command(&["fetch", &url, ALLOW]);
            let engine = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
            let mut first = gate.accept().unwrap().0;
            assert!(first.read(&mut [0; 1024]).unwrap() > 0);
            replace(file, text);
            write!(first, "HTTP/1.1 302 X\r\nLocation: //{name}/\r\nContent-Length: 0\r\n\r\n")
                .unwrap();
            Ran(engine.wait_with_output().unwrap()).prints("found");
        }
    });
}

#[test]
fn a_family_that_is_unreachable_does_not_use_up_the_attempts() {
    in_a_private_network(|fetcher| {
        sites()[0].at("/", Reply::text("found"));
        let unreachable: String = (1..=20).map(|host| format!("fd00::{host},")).collect();
        let resolve = format!("--resolve=both.test:80:{unreachable}127.0.0.1");
        fetcher.fetch("both.test", &[&resolve, "--allow-private=fd00::/8"]).prints("found");
    });
}

#[test]
fn a_name_without_an_address_is_an_error_and_not_a_death() {
    in_a_private_network(|fetcher| {
        for name in ["missing.test", "empty.test"] {
            fetcher.fetch(name, &[]).fails_with(1, &format!("cannot resolve {name}"));
        }
    });
}

#[test]
fn with_a_proxy_only_its_own_name_is_looked_up() {
    in_a_private_network(|fetcher| {
        let proxy = Site::on(1);
        proxy.at("http://forwarded.test/", Reply::redirect("https://tunnelled.test/"));
        let option = format!("--proxy=http://one.test:{}", proxy.address.port());
        let mut command = fetcher.command("forwarded.test", &[&option]);
        // The file that it may name is not in this `/etc`.
        let ran = Ran(command.env_remove("SSL_CERT_FILE").output().unwrap());
        ran.fails_with(1, "CONNECT tunnelled.test:443");
        assert_eq!(Vec::from_iter(&*ASKED.lock()), [b"one"]);
    });
}

#[test]
fn a_name_that_is_rebound_to_a_private_address_is_refused() {
    in_a_private_network(|fetcher| {
        let [allowed, private] = sites();
        allowed.at("/", Reply::redirect("/secret"));
        fetcher.fetch("rebound.test", &[]).fails_with(1, "--allow-private 127.0.0.9");
        assert_eq!((allowed.connections(), private.connections()), (1, 0));
    });
}
