//! What the server is sent: the method, the headers and the upload.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use super::{Fetcher, pattern};
use crate::support::{Ran, Reply, Site};

#[test]
fn any_method_is_sent() {
    let (fetcher, site) = (Fetcher::new(), Site::on(1));
    let url = site.at("/", Reply::text("done"));
    for method in ["GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "TRACE", "PROPFIND"] {
        fetcher.fetch(&url, &["-X", method]).prints("done");
        let seen = site.take("/");
        assert_eq!(seen.method, method);
        let expects_body = matches!(method, "POST" | "PUT" | "PATCH");
        assert_eq!(seen.all("content-length") == ["0"], expects_body, "{method}");
    }
}

#[test]
fn head_waits_for_no_body() {
    let head = "HTTP/1.1 200 OK\r\ncontent-length: 999999\r\ncontent-encoding: gzip\r\n\r\n";
    let url = Site::on(1).at("/", Reply::raw(head).then_hang());
    Fetcher::new().fetch(&url, &["-X", "HEAD", "-i"]).prints(head);
}

#[test]
fn the_scheme_is_optional_and_the_fragment_is_not_sent() {
    let site = Site::on(1);
    site.at("/a%20b?q=1", Reply::text("found"));
    Fetcher::new().fetch(&format!("{}/a b?q=1#part", site.address), &[]).prints("found");
}

#[test]
fn headers_keep_their_repeats_and_their_bytes() {
    let site = Site::on(1);
    let url = site.at("/", Reply::text(""));
    for fetcher in Fetcher::in_both_modes() {
        let mut command = fetcher.command(&url, &["-H", "X-Tag: one", "-H", "x-tag:two", "-H"]);
        Ran(command.arg(OsStr::from_bytes(b"X-Tag: caf\xe9")).output().unwrap()).succeeds();
        assert_eq!(site.take("/").all("x-tag"), ["one", "two", r"caf\xe9"]);
    }
}

#[test]
fn options_set_headers_as_they_do_in_curl() {
    let (fetcher, site) = (Fetcher::new(), Site::on(1));
    let url = site.at("/", Reply::text(""));
    let cases: [(&[&str], &str, &[&str]); 9] = [
        (&["-H", "X-Empty;"], "x-empty", &[""]),
        (&["-H", "X-Absent:"], "x-absent", &[]),
        (&["-H", "Host: a.example"], "host", &["a.example"]),
        (&["-A", "probe/1"], "user-agent", &["probe/1"]),
        (&["-A", "probe/1", "-H", "User-Agent: own"], "user-agent", &["own"]),
        (&["--data-binary", "a"], "content-type", &["application/x-www-form-urlencoded"]),
        (&["--data-binary", "a", "-H", "Content-Type: a/b"], "content-type", &["a/b"]),
        (&["--data-binary", "a", "-H", "Content-Type:"], "content-type", &[]),
        (&["--data-binary", "abc", "-H", "Content-Length: 1"], "content-length", &["3"]),
    ];
    for (words, name, values) in cases {
        fetcher.fetch(&url, words).succeeds();
        assert_eq!(site.take("/").all(name), values, "{words:?}");
    }
}

#[test]
fn a_malformed_request_is_never_sent() {
    let (fetcher, site) = (Fetcher::new(), Site::on(1));
    let url = site.at("/", Reply::text(""));
    let cases = [
        (["-H", "no colon"], 2, "Name: value"),
        (["-H", "A b: c"], 2, "header's name"),
        (["-H", "A: b\r\nC: d"], 2, "control character"),
        (["-X", "GET /"], 2, "method"),
        (["-A", "a\r\nC: d"], 1, "control character"),
        (["--data-binary", "@missing"], 1, "cannot read missing"),
        (["-o", "missing/out"], 1, "cannot write missing/out"),
    ];
    for (words, status, cause) in cases {
        fetcher.fetch(&url, &words).fails_with(status, cause);
    }
    assert_eq!(site.connections(), 0);
}

#[test]
fn userinfo_becomes_basic_authorization() {
    let site = Site::on(1);
    let url = site.at("/", Reply::text("")).replace("//", "//me:p%40ss@");
    Fetcher::new().fetch(&url, &[]).succeeds();
    let seen = site.take("/");
    assert_eq!(seen.all("authorization"), ["Basic bWU6cEBzcw=="]);
    assert_eq!(seen.all("host"), [site.address.to_string()]);
}

#[test]
fn an_argument_or_a_file_is_uploaded_with_its_length() {
    let (site, large, long) = (Site::on(1), pattern(3 << 20), "x".repeat(100_000));
    let url = site.at("/", Reply::text(""));
    for fetcher in Fetcher::in_both_modes() {
        fetcher.scratch.write("large", &large);
        fetcher.scratch.write("empty", "");
        let cases =
            [("-a=1", &b"-a=1"[..]), (&long, long.as_bytes()), ("@large", &large), ("@empty", b"")];
        for (data, expected) in cases {
            fetcher.fetch(&url, &["--data-binary", data]).succeeds();
            let seen = site.take("/");
            assert!(seen.method == "POST" && seen.body == expected, "{data:.9}");
            if data.len() <= contracts::INLINE_LIMIT {
                assert_eq!(seen.all("content-length"), [expected.len().to_string()]);
            }
        }
    }
}

#[test]
fn stdin_is_streamed_unless_it_is_short() {
    let site = Site::on(1);
    let url = site.at("/", Reply::text(""));
    for fetcher in Fetcher::in_both_modes() {
        for (method, size, is_streamed) in
            [("PUT", 9, false), ("PUT", 3 << 20, true), ("GET", 100_000, true)]
        {
            let data = pattern(size);
            fetcher.pipe(&url, &["-X", method], &data).succeeds();
            let seen = site.take("/");
            assert!(seen.body == data, "{method} of {size} bytes");
            assert_eq!(seen.all("transfer-encoding") == ["chunked"], is_streamed);
        }
    }
}
