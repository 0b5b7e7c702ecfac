//! A response's body arrives whole, or the fetch fails.

use contracts::INLINE_LIMIT;

use super::{Fetcher, pattern};
use crate::support::{Reply, Site};

#[test]
fn a_body_of_any_size_arrives_whole() {
    let site = Site::on(1);
    // The last is larger than any message may be.
    for size in [0, 5, INLINE_LIMIT, INLINE_LIMIT + 1, 17 << 20] {
        let body = pattern(size);
        let url = site.at("/", Reply::text(&body));
        for fetcher in Fetcher::in_both_modes() {
            fetcher.fetch(&url, &[]).prints(&body);
        }
    }
}

#[test]
fn a_body_of_unknown_length_arrives_whole() {
    let (site, body) = (Site::on(1), pattern(2 << 20));
    let until_closed = Reply::raw([b"HTTP/1.0 200 X\r\n\r\n", &body[..]].concat());
    for reply in [Reply::chunked(&body, 70_000), until_closed] {
        let url = site.at("/", reply);
        for fetcher in Fetcher::in_both_modes() {
            fetcher.fetch(&url, &[]).prints(&body);
        }
    }
}

#[test]
fn a_truncated_body_is_an_error() {
    let (site, large) = (Site::on(1), pattern(500_000));
    for reply in [Reply::text("small"), Reply::text(&large), Reply::chunked(&large, 70_000)] {
        let url = site.at("/", reply.cut_short());
        for fetcher in Fetcher::in_both_modes() {
            fetcher.fetch(&url, &[]).fails_with(1, "cut short");
        }
    }
}

#[test]
fn an_answer_that_is_not_http_is_an_error() {
    let (fetcher, site) = (Fetcher::new(), Site::on(1));
    for (answer, cause) in [("", "closed"), ("220 mail is ready\r\n\r\n", "invalid HTTP")] {
        fetcher.fetch(&site.at("/", Reply::raw(answer)), &[]).fails_with(1, cause);
    }
}

#[test]
fn the_timeout_ends_a_stall_before_the_head_or_within_the_body() {
    let site = Site::on(1);
    for reply in [Reply::silence(), Reply::chunked(b"start", 5).cut_short().then_hang()] {
        let url = site.at("/", reply);
        for fetcher in Fetcher::in_both_modes() {
            fetcher.fetch(&url, &["--timeout", "0.4"]).fails_with(1, "--timeout");
        }
    }
}
