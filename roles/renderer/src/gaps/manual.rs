//! Checks the manual against the table.

use super::limits;
use super::table::{DRAWN, NO_EFFECT, UNLISTED};

fn quoted(names: &str) -> String {
    Vec::from_iter(names.split_ascii_whitespace().map(|name| format!("`{name}`"))).join(" ")
}

#[test]
fn the_manual_has_the_table() {
    let mut properties = String::from("| Kind | Properties |\n|---|---|\n");
    let others = [("No effect", NO_EFFECT), ("Reported all the same", UNLISTED)];
    for (kind, names) in DRAWN.into_iter().chain(others) {
        properties += &format!("| {kind} | {} |\n", quoted(names));
    }
    let mut limits = String::from("| Kind | Reported |\n|---|---|\n");
    for (kind, list) in limits::ALL {
        let all = Vec::from_iter(list.iter().map(|limit| limit.what));
        limits += &format!("| {kind} | {} |\n", all.join("; "));
    }
    let manual = include_str!("../../../../docs/pages.md");
    assert!(
        manual.contains(&properties) && manual.contains(&limits),
        "docs/pages.md must have these tables:\n\n{properties}\n{limits}"
    );
}
