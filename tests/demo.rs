//! `bulkhead` with no arguments.

use std::path::Path;

use crate::support::{Picture, Scratch, WHITE};

fn picture_of(output: &str) -> Picture {
    Picture::read(Path::new(output.lines().last().unwrap()))
}

#[test]
fn the_demo_renders_its_site_and_says_what_ran_where() {
    let scratch = Scratch::new();
    let (sandboxed, threaded) =
        (scratch.run(&[]).succeeds(), scratch.run(&["--single-process"]).succeeds());
    for role in ["net", "renderer"] {
        let line =
            |output: &str| output.lines().find(|line| line.contains(role)).unwrap().to_owned();
        assert!(
            line(&threaded).contains("thread") && line(&threaded).contains("no sandbox"),
            "{threaded}"
        );
        assert_eq!(
            line(&sandboxed).contains("seccomp"),
            cfg!(feature = "multi-process"),
            "{sandboxed}"
        );
    }
    assert_ne!(picture_of(&sandboxed).at(10, 10), WHITE, "the stylesheet did not load");
    assert_eq!(picture_of(&sandboxed), picture_of(&threaded));
}
