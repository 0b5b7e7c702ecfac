//! What is written, and where: `-o`, `-i`, `-f` and terminals.

use std::fs;
use std::process::{Command, Stdio};

use super::Fetcher;
use crate::support::{ALLOW, Ran, Reply, Site};

#[test]
fn a_file_is_created_or_replaced() {
    let (fetcher, site) = (Fetcher::new(), Site::on(1));
    for body in ["the longer one", "short"] {
        fetcher.fetch(&site.at("/", Reply::text(body)), &["-o", "out"]).prints("");
        assert_eq!(fs::read_to_string(fetcher.scratch.path("out")).unwrap(), body);
    }
}

#[test]
fn an_error_status_fails_only_when_asked_and_then_writes_nothing() {
    let url = Site::on(1).at("/", Reply::new(410, "Content-Type: text/plain", "gone"));
    for fetcher in Fetcher::in_both_modes() {
        fetcher.fetch(&url, &[]).prints("gone");
        fetcher.scratch.write("old", "kept");
        for path in ["-", "old", "new"] {
            let ran = fetcher.fetch(&url, &["-f", "-i", "-o", path]);
            ran.fails_with(1, "410");
            assert!(ran.0.stdout.is_empty());
        }
        assert_eq!(fs::read(fetcher.scratch.path("old")).unwrap(), b"kept");
        assert!(!fetcher.scratch.path("new").exists());
    }
}

#[test]
fn the_head_is_shown_byte_for_byte_but_without_http_only_cookies() {
    let start = &b"HTTP/1.1 200 OK\r\nx-name: caf\xe9\r\nx-name: caf\xc3\xa9\r\n"[..];
    let hidden = b"set-cookie: secret=1; HttpOnly\r\n";
    let rest = b"set-cookie: plain=1\r\ncontent-length: 4\r\n\r\nbody";
    let url = Site::on(1).at("/", Reply::raw([start, hidden, rest].concat()));
    for fetcher in Fetcher::in_both_modes() {
        fetcher.fetch(&url, &["-i"]).prints([start, rest].concat());
    }
}

#[test]
fn a_full_disk_is_an_error() {
    let url = Site::on(1).at("/", Reply::text("body"));
    Fetcher::new().fetch(&url, &["-o", "/dev/full"]).fails_with(1, "cannot write /dev/full");
}

#[test]
fn a_terminal_is_shown_all_the_text_and_no_control_character() {
    if Command::new("script").arg("--version").output().is_err() {
        return test_skip::skip("script", "there is no `script` to provide a terminal");
    }
    // It is long enough to come in several reads, which may end within a character or a CRLF.
    let text = format!("tab\there \"é€\" \\ {}\r\n", "long ".repeat(2000));
    let body = format!("{text}{}\x1b]0;title\x07\u{9b}2J\rend", "é\r\n".repeat(200_000));
    let url = Site::on(1).at("/", Reply::chunked(body.as_bytes(), 4099));
    let mut script = Command::new("script");
    script.args(["-qec", &format!("\"$BULKHEAD\" fetch {url} {ALLOW}"), "/dev/null"]);
    script.env("BULKHEAD", env!("CARGO_BIN_EXE_bulkhead")).env("SHELL", "/bin/sh");
    let shown = Ran(script.stdin(Stdio::null()).output().unwrap()).succeeds();

    let rest = shown.strip_prefix(&text).unwrap_or_else(|| panic!("{shown:.200}"));
    let rest = rest.trim_start_matches("é\r\n");
    assert!(
        rest == r"\u{1b}]0;title\u{7}\u{9b}2J\rend",
        "{:.200}",
        rest.escape_debug().to_string()
    );
}

#[test]
fn a_response_may_have_hundreds_of_headers() {
    let headers = Vec::from_iter((0..500).map(|number| format!("X-{number}: 1"))).join("\r\n");
    let url = Site::on(1).at("/", Reply::new(200, &headers, "body"));
    assert!(Fetcher::new().fetch(&url, &["-i"]).succeeds().contains("x-499: 1"));
}
