//! What a redirect keeps of a request, and where it may lead.

use super::{Fetcher, pattern};
use crate::support::{Reply, Seen, Site};

fn to_the_end(site: &Site, status: u16) -> String {
    site.at("/end", Reply::text("done"));
    site.at("/", Reply::new(status, "Location: /end", "moved"))
}

#[test]
fn the_status_decides_whether_a_post_is_repeated() {
    let site = Site::on(1);
    for fetcher in Fetcher::in_both_modes() {
        for (status, method, body) in [(302, "GET", ""), (303, "GET", ""), (307, "POST", "a=1")] {
            fetcher.fetch(&to_the_end(&site, status), &["--data-binary", "a=1"]).prints("done");
            let seen = site.take("/end");
            assert_eq!((&*seen.method, &*seen.body), (method, body.as_bytes()), "{status}");
        }
    }
}

#[test]
fn a_file_is_uploaded_again_and_a_stream_cannot_be() {
    let (site, data) = (Site::on(1), pattern(300_000));
    for fetcher in Fetcher::in_both_modes() {
        let url = to_the_end(&site, 307);
        fetcher.scratch.write("data", &data);
        fetcher.fetch(&url, &["--data-binary", "@data"]).prints("done");
        assert!(site.take("/end").body == data);
        fetcher.pipe(&url, &[], &data).fails_with(1, "upload a file");
    }
}

#[test]
fn a_loop_ends_after_twenty_redirects() {
    for fetcher in Fetcher::in_both_modes() {
        let site = Site::on(1);
        fetcher.fetch(&site.at("/", Reply::redirect("/")), &[]).fails_with(1, "20 redirects");
        assert_eq!(site.connections(), 21);
    }
}

#[test]
fn the_next_hop_reuses_the_connection() {
    let site = Site::on(1);
    let hop = "HTTP/1.1 302 X\r\nLocation: /\r\nContent-Length: 0\r\n\r\n";
    let url = site.at("/", Reply::raw(hop).then_hang());
    Fetcher::new().fetch(&url, &[]).fails_with(1, "20 redirects");
    // The pool may open a spare while a connection is on its way back.
    assert!(site.connections() < 10, "{} connections", site.connections());
}

#[test]
fn credentials_stay_with_their_origin() {
    let (home, other) = (Site::on(1), Site::on(2));
    let end = other.at("/end", Reply::text(""));
    let url = home.at("/", Reply::new(302, format!("Location: {end}\r\nSet-Cookie: s=1"), ""));
    let headers = ["-H", "Authorization: Bearer t", "-H", "Cookie: own=1", "-H", "X-Kept: 1"];
    for fetcher in Fetcher::in_both_modes() {
        fetcher.fetch(&url, &headers).succeeds();
        let counts =
            |seen: Seen| ["authorization", "cookie", "x-kept"].map(|name| seen.all(name).len());
        assert_eq!((counts(home.take("/")), counts(other.take("/end"))), ([1, 1, 1], [0, 0, 1]));
    }
}

#[test]
fn a_redirect_cannot_lead_to_a_file() {
    for fetcher in Fetcher::in_both_modes() {
        fetcher.scratch.write("note", "secret");
        let note = format!("file://{}", fetcher.scratch.path("note").display());
        let ran = fetcher.fetch(&Site::on(1).at("/", Reply::redirect(&note)), &[]);
        ran.fails_with(1, "redirect was refused");
        assert!(ran.0.stdout.is_empty());
    }
}
