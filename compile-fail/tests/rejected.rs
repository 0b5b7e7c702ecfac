//! Checks that every case is rejected with the errors in its snapshot, and that those are fair.
//!
//! After changing a case or a diagnostic, rewrite the snapshots and read the difference:
//! `TRYBUILD=overwrite cargo test -p compile-fail --test rejected illegal`.

use std::fs;

#[path = "support/case.rs"]
mod case;

use case::Case;

#[test]
fn illegal_programs_fail_as_their_snapshots_say() {
    let suite = trybuild::TestCases::new();
    for case in case::all().unwrap() {
        suite.compile_fail(case.path);
    }
}

#[test]
fn every_case_has_a_twin() {
    assert_every_case("mark the illegal line with `// twin:`", |case| case.mistakes().count() > 0);
}

#[test]
fn each_mistake_makes_one_error_on_its_own_line() {
    // rustc repeats an unmet bound for each signature and type that states it.
    const REPEATED: &str = "linking_at_a_later_state";
    assert_every_case("the errors are not on the marked lines, one each", |case| {
        let mut errors = error_lines(case);
        if case.name() == REPEATED {
            errors.dedup();
        }
        errors.into_iter().eq(case.mistakes().map(|(line, _)| Some(line)))
    });
}

#[test]
fn snapshots_hold_on_any_machine() {
    // rustc quotes std only if rust-src is installed, and a long list of impls varies with what is linked.
    const UNSTABLE: [&str; 5] = ["$RUST", "$CARGO", "--> /", "::: /", "and $N others"];
    assert_every_case("the snapshot quotes code from outside the workspace", |case| {
        let snapshot = snapshot(case);
        !UNSTABLE.iter().any(|text| snapshot.contains(text))
    });
}

#[track_caller]
fn assert_every_case(complaint: &str, holds: impl Fn(&Case) -> bool) {
    let cases = case::all().unwrap();
    assert!(!cases.is_empty(), "there are no cases in {}", case::DIRECTORY);
    let failed: Vec<_> = cases.iter().filter(|case| !holds(case)).map(Case::name).collect();
    assert!(failed.is_empty(), "{complaint}: {failed:#?}");
}

fn snapshot(case: &Case) -> String {
    let path = case.path.with_extension("stderr");
    fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

/// The line of each diagnostic in order, or `None` for one that points outside the case.
fn error_lines(case: &Case) -> Vec<Option<usize>> {
    let (snapshot, arrow) = (snapshot(case), format!("--> {}:", case.path.display()));
    let line_in = |place: &str| place.trim().strip_prefix(&arrow)?.split(':').next()?.parse().ok();
    let mut lines: Vec<_> = (snapshot.lines().zip(snapshot.lines().skip(1)))
        .filter(|(heading, _)| heading.starts_with("error") || heading.starts_with("warning"))
        .map(|(_, place)| line_in(place))
        .collect();
    lines.sort();
    lines
}
