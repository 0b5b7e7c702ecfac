//! `bulkhead` with no arguments. It checks its own claims; these check what it shows.

use std::path::Path;

use crate::support::{Picture, Scratch};

fn pictures_of(output: &str) -> Vec<Picture> {
    output.lines().rev().take(2).map(|path| Picture::read(Path::new(path))).collect()
}

#[test]
fn the_demo_tells_its_story_and_says_what_ran_where() {
    let scratch = Scratch::new();
    let (sandboxed, threaded) =
        (scratch.run(&[]).succeeds(), scratch.run(&["--single-process"]).succeeds());
    for role in ["net", "vault", "storage", "font", "gpu", "renderer"] {
        let role = format!("── {role}");
        let line = |output: &str| output.lines().find(|it| it.contains(&role)).unwrap().to_owned();
        assert!(line(&threaded).contains("thread") && line(&threaded).contains("no sandbox"));
        assert_eq!(line(&sandboxed).contains("seccomp"), cfg!(feature = "multi-process"));
    }
    assert!(sandboxed.contains("sealed shared memory"));
    assert_eq!([&sandboxed, &threaded].map(|output| output.matches('✓').count()), [8, 8]);

    let pictures = pictures_of(&sandboxed);
    assert_ne!(pictures[0], pictures[1], "the zones look alike");
    assert_eq!(pictures, pictures_of(&threaded));
}
