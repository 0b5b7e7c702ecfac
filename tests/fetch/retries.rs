//! Connections that close at a bad moment, and heads that bend the rules.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::sync::mpsc::{self, Receiver};
use std::thread;

use super::Fetcher;
use crate::support::{Reply, Site};

/// `/start` redirects with a 307, and the server then closes that connection on its next request.
/// On a new one it answers `/end` with `answer`. The receiver has the first line of each request.
fn closing_on_reuse(answer: &'static str) -> (String, Receiver<String>) {
    let (listener, (sender, seen)) = (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
    let url = format!("http://{}/start", listener.local_addr().unwrap());
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let read = |stream: &mut dyn Read| {
                let mut head = [0; 4096];
                let length = stream.read(&mut head).unwrap();
                let line = String::from_utf8_lossy(&head[..length])
                    .split(" HTTP")
                    .next()
                    .unwrap()
                    .to_owned();
                sender.send(line.clone()).unwrap();
                line
            };
            if read(&mut stream).ends_with("/start") {
                write!(stream, "HTTP/1.1 307 X\r\nLocation: /end\r\nContent-Length: 0\r\n\r\n")
                    .unwrap();
                read(&mut stream);
            } else {
                stream.write_all(answer.as_bytes()).unwrap();
            }
        }
    });
    (url, seen)
}

const BODY: &str = "HTTP/1.1 200 X\r\nContent-Length: 4\r\n\r\nbody";

#[test]
fn a_safe_request_is_sent_once_more_when_a_reused_connection_closes() {
    for fetcher in Fetcher::in_both_modes() {
        let (url, seen) = closing_on_reuse(BODY);
        fetcher.fetch(&url, &[]).prints("body");
        assert_eq!(Vec::from_iter(seen.try_iter()), ["GET /start", "GET /end", "GET /end"]);
    }
    let (url, seen) = closing_on_reuse("");
    Fetcher::new().fetch(&url, &[]).fails_with(1, "connection closed");
    assert_eq!(seen.try_iter().count(), 3);
}

#[test]
fn neither_a_post_nor_a_request_on_a_new_connection_is_sent_again() {
    let (url, seen) = closing_on_reuse(BODY);
    Fetcher::new().fetch(&url, &["-X", "POST"]).fails_with(1, "connection closed");
    assert_eq!(Vec::from_iter(seen.try_iter()), ["POST /start", "POST /end"]);

    let site = Site::on(1);
    Fetcher::new().fetch(&site.at("/", Reply::raw([])), &[]).fails_with(1, "connection closed");
    assert_eq!(site.connections(), 1);
}

#[test]
fn a_head_may_be_as_irregular_as_browsers_allow() {
    let (fetcher, site) = (Fetcher::new(), Site::on(1));
    let heads = [
        "X-Note: one\r\n\ttwo",
        "X-Note : one",
        "no colon here",
        ": no name",
        "Bad Name: one",
        "X-Note: a\x01b",
        "Content-Length: 4",
    ];
    for head in heads {
        println!("{head:?}");
        fetcher.fetch(&site.at("/", Reply::new(200, head, "body")), &[]).prints("body");
    }
    fetcher
        .fetch(&site.at("/", Reply::raw("HTTP/1.1 200\nX-Note: one\n\nbody")), &[])
        .prints("body");
}
