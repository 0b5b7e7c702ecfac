//! A private address is never dialled unless it is allowed.

use super::Fetcher;
use crate::support::{Reply, Site};

#[test]
fn loopback_is_refused_in_any_spelling() {
    let site = Site::on(1);
    let url = site.at("/", Reply::text("secret"));
    let hosts =
        "127.0.0.1 2130706433 0x7f.1 0177.0.0.1 127.0.0.1. a@127.0.0.1 [::ffff:7f00:1] localhost";
    for Fetcher { scratch, mode } in Fetcher::in_both_modes() {
        for host in hosts.split(' ') {
            let ran = scratch.run(&[&["fetch", &url.replace("127.0.0.1", host)], mode].concat());
            ran.fails_with(1, "--allow-private 127.0.0.1");
        }
    }
    assert_eq!(site.connections(), 0);
}

#[test]
fn a_redirect_or_a_given_address_is_checked_like_any_other() {
    for fetcher in Fetcher::in_both_modes() {
        let private = Site::on(9);
        let secret = private.at("/", Reply::text("secret"));
        let resolve = format!("--resolve=a.localhost:{}:127.0.0.9", private.address.port());
        let urls = [
            Site::on(1).at("/", Reply::redirect(&secret)),
            secret.replace("127.0.0.9", "a.localhost"),
        ];
        for url in &urls {
            fetcher.fetch(url, &[&resolve]).fails_with(1, "--allow-private 127.0.0.9");
        }
        assert_eq!(private.connections(), 0);
        for url in &urls {
            fetcher.fetch(url, &[&resolve, "--allow-private", "127.0.0.9"]).prints("secret");
        }
    }
}
