//! How a test says that it cannot run on this host, so that CI can refuse an unexpected skip.

use std::fmt::Display;
use std::io::{self, Write};
use std::{env, thread};

/// What the host is expected to lack, with commas between. Where it is unset, every skip passes.
const EXPECTED: &str = "BULKHEAD_EXPECTED_SKIPS";

/// Says that the running test, or a part of it, is left out because the host lacks `need`.
///
/// `need` is a short name such as `landlock`, the same in every test that has that need.
///
/// # Panics
/// If `BULKHEAD_EXPECTED_SKIPS` is set and does not list `need`.
#[track_caller]
pub fn skip(need: &str, reason: impl Display) {
    assert!(
        is_expected(need, env::var(EXPECTED).ok().as_deref()),
        "this host lacks `{need}`, which {EXPECTED} does not list: {reason}"
    );
    let test = thread::current();
    let line =
        format!("skipped {} for lack of `{need}`: {reason}\n", test.name().unwrap_or("a test"));
    // The harness would swallow `eprintln!`.
    let _ = io::stderr().write_all(line.as_bytes());
}

/// Whether `BULKHEAD_EXPECTED_SKIPS` is set, and lists `need`.
pub fn is_listed(need: &str) -> bool {
    env::var(EXPECTED).is_ok_and(|list| is_expected(need, Some(&list)))
}

fn is_expected(need: &str, list: Option<&str>) -> bool {
    list.is_none_or(|list| list.split(',').any(|listed| listed.trim() == need))
}

#[test]
fn a_list_allows_only_what_it_names() {
    assert!(is_expected("landlock", None));
    assert!(is_expected("landlock", Some("cgroup, landlock")));
    assert!(!is_expected("landlock", Some("cgroup,landlock-network")));
    assert!(!is_expected("landlock", Some("")));
}
