//! Cookies within a run, and between runs in a profile.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::Fetcher;
use crate::support::{Reply, Site};

const PROFILE: &str = "--profile=p";
const JAR: &str = "p/cookies.redb";

fn log_in(site: &Site) -> String {
    site.at("/", Reply::new(200, "Set-Cookie: kept=1; Max-Age=999\r\nSet-Cookie: session=1", ""))
}

/// The cookies that a new run sends to `site`.
fn sent(fetcher: &Fetcher, site: &Site, words: &[&str]) -> String {
    fetcher.fetch(&site.at("/echo", Reply::text("")), words).succeeds();
    site.take("/echo").all("cookie").join("\n")
}

#[test]
fn a_cookie_from_a_redirect_joins_the_callers_on_the_next_hop() {
    let site = Site::on(1);
    site.at("/end", Reply::text(""));
    let url = site.at("/", Reply::new(302, "Location: /end\r\nSet-Cookie: s=1; HttpOnly", ""));
    for fetcher in Fetcher::in_both_modes() {
        fetcher.fetch(&url, &["-H", "Cookie: own=1"]).succeeds();
        assert_eq!(site.take("/end").all("cookie"), ["own=1; s=1"]);
    }
}

#[test]
fn a_profile_keeps_each_zones_persistent_cookies_and_no_session_cookie() {
    let site = Site::on(1);
    for fetcher in Fetcher::in_both_modes() {
        fetcher.fetch(&log_in(&site), &[PROFILE, "--zone=work"]).succeeds();
        assert_eq!(sent(&fetcher, &site, &[PROFILE, "--zone=work"]), "kept=1");
        assert_eq!(sent(&fetcher, &site, &[PROFILE, "--zone=personal"]), "");
    }
}

#[test]
fn trace_carries_no_cookie_for_the_server_to_echo() {
    let (fetcher, site) = (Fetcher::new(), Site::on(1));
    fetcher.fetch(&log_in(&site), &[PROFILE]).succeeds();
    assert_eq!(sent(&fetcher, &site, &[PROFILE, "-X", "TRACE"]), "");
}

#[test]
fn without_a_profile_nothing_outlives_the_run() {
    let (fetcher, site) = (Fetcher::new(), Site::on(1));
    let directory = fetcher.scratch.path(".");
    let mut command = fetcher.command(&log_in(&site), &[]);
    assert!(command.env("HOME", &directory).status().unwrap().success());
    assert_eq!(fs::read_dir(directory).unwrap().count(), 0);
    assert_eq!(sent(&fetcher, &site, &[]), "");
}

#[test]
fn only_its_owner_can_read_a_profile() {
    let fetcher = Fetcher::new();
    fetcher.fetch(&log_in(&Site::on(1)), &[PROFILE]).succeeds();
    let mode = |name| fs::metadata(fetcher.scratch.path(name)).unwrap().permissions().mode();
    assert_eq!((mode("p") & 0o777, mode(JAR) & 0o777), (0o700, 0o600));
}

#[test]
fn a_profile_serves_one_engine_at_a_time_and_survives_its_death() {
    let site = Site::on(1);
    site.at("/wait", Reply::silence());
    let url = site.at("/", Reply::new(302, "Location: /wait\r\nSet-Cookie: s=1; Max-Age=999", ""));
    for fetcher in Fetcher::in_both_modes() {
        let mut first = fetcher.command(&url, &[PROFILE]).spawn().unwrap();
        site.take("/wait");
        let second = fetcher.fetch(&url, &[PROFILE]);
        first.kill().unwrap();
        first.wait().unwrap();
        second.fails_with(1, "the profile p is in use");
        assert_eq!(sent(&fetcher, &site, &[PROFILE]), "s=1");
    }
}

#[test]
fn a_corrupt_cookie_file_is_named_and_left_alone() {
    let url = log_in(&Site::on(1));
    for fetcher in Fetcher::in_both_modes() {
        fetcher.fetch(&url, &[PROFILE]).succeeds();
        let whole = fs::read(fetcher.scratch.path(JAR)).unwrap();
        for corrupt in [&b"something else".repeat(999), &whole[..whole.len() / 2]] {
            fetcher.scratch.write(JAR, corrupt);
            fetcher.fetch(&url, &[PROFILE]).fails_with(1, JAR);
            assert!(fs::read(fetcher.scratch.path(JAR)).unwrap() == corrupt);
        }
    }
}
