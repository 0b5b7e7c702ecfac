//! Links between programs that did not start each other.

use std::io::{ErrorKind, Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::Arc;
use std::time::Duration;
use std::{fs, process};

use ipc_core::{Credentials, LinkSet, Listener, Unconnected};
use nix::unistd::{getegid, geteuid};

use crate::fixtures::{assert_fails, feed, mirror};

type Feeds = Listener<feed::Server>;

fn first_entry(mut server: feed::Server) -> u32 {
    let feed::server::InOpen::Entry(number, _) = server.recv().unwrap();
    number
}

#[test]
fn a_connected_stream_becomes_a_link() {
    let (one, other) = UnixStream::pair().unwrap();
    Unconnected::<feed::Client>::from(one).open().unwrap().entry(4, Vec::new()).unwrap();
    assert_eq!(first_entry(Unconnected::from(other).open().unwrap()), 4);
}

#[test]
fn only_a_peer_that_greets_is_accepted_and_silent_ones_are_bounded() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("socket");
    let (mut listener, mut set) = (Feeds::bind(&path).unwrap(), LinkSet::new().unwrap());
    set.insert_listener((), &listener).unwrap();
    let mut silent: Vec<_> = (0..70).map(|_| UnixStream::connect(&path).unwrap()).collect();
    UnixStream::connect(&path)
        .unwrap()
        .write_all(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")
        .unwrap();
    let stranger = Unconnected::<mirror::Client>::connect(&path).unwrap().open().unwrap();
    let client = Unconnected::<feed::Client>::connect(&path).unwrap().open().unwrap();
    client.entry(9, Vec::new()).unwrap();

    let (server, peer) = loop {
        set.wait().unwrap();
        if let Some(accepted) = listener.try_accept().unwrap() {
            break accepted;
        }
    };
    assert_eq!(first_entry(server), 9);
    assert_eq!(
        (peer.user, peer.group, peer.process),
        (geteuid().as_raw(), getegid().as_raw(), process::id())
    );
    assert_eq!(Credentials::of(&client).unwrap(), peer);
    assert_fails!(stranger.reflect(Vec::new()).wait(), Mismatch(_));
    assert_eq!(set.wait_timeout(Duration::ZERO).unwrap(), None);

    let is_open = |stream: &mut UnixStream| {
        stream.set_nonblocking(true).unwrap();
        stream
            .read_to_end(&mut Vec::new())
            .is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
    };
    let open: Vec<_> = silent.iter_mut().map(is_open).collect();
    assert_eq!(open, Vec::from_iter((0..70).map(|index| index > 6)));
}

#[test]
fn a_set_lets_go_of_the_key_of_a_listener_that_was_dropped() {
    let directory = tempfile::tempdir().unwrap();
    let (key, mut set) = (Arc::new(()), LinkSet::new().unwrap());
    let listener = Feeds::bind(directory.path().join("socket")).unwrap();
    set.insert_listener(key.clone(), &listener).unwrap();
    drop(listener);
    assert_eq!(set.wait_timeout(Duration::ZERO).unwrap(), None);
    assert_eq!(Arc::strong_count(&key), 1);
}

#[tokio::test]
async fn a_task_accepts_a_peer_that_greets_late() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("socket");
    let mut listener = Feeds::bind(&path).unwrap();
    let late = Unconnected::<feed::Client>::connect(&path).unwrap();
    let greeting = async {
        tokio::task::yield_now().await;
        late.open().unwrap().entry(2, Vec::new()).unwrap();
    };
    let (accepted, ()) = tokio::join!(listener.accept_async(), greeting);
    assert_eq!(first_entry(accepted.unwrap().0), 2);
}

#[test]
fn only_an_abandoned_socket_is_replaced_and_a_listener_removes_its_own() {
    let directory = tempfile::tempdir().unwrap();
    let [path, file] = ["socket", "file"].map(|name| directory.path().join(name));
    fs::write(&file, "text").unwrap();
    drop(UnixListener::bind(&path).unwrap());
    // A child that another test is starting holds the socket open for a moment.
    let listener =
        std::iter::repeat_with(|| Feeds::bind(&path)).take(100_000).find_map(Result::ok).unwrap();
    for taken in [&path, &file] {
        let error = Feeds::bind(taken).unwrap_err();
        assert!(
            error.kind() == ErrorKind::AddrInUse
                && error.to_string().contains(taken.to_str().unwrap())
        );
    }
    drop(listener);
    assert!(!path.exists() && fs::read(file).unwrap() == b"text");
    assert_eq!(
        Unconnected::<feed::Client>::connect(&path).unwrap_err().kind(),
        ErrorKind::NotFound
    );
}
