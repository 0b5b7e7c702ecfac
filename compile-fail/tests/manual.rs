//! What the manual quotes is what the tree holds. Its code runs as doctests.

use std::fs;
use std::path::Path;

const README: &str = include_str!("../../README.md");
const TUTORIAL: &str = include_str!("../../docs/tutorial.md");
const PARSER: &str = include_str!("../../ipc-core/examples/parser.rs");

#[test]
fn the_first_example_is_the_parser_and_takes_fifteen_lines() {
    for page in [README, TUTORIAL] {
        let (_, block) = page.split_once("```rust").unwrap().1.split_once('\n').unwrap();
        assert_eq!(block.split_once("```").unwrap().0, PARSER);
    }
    assert!(PARSER.lines().count() <= 15);
}

#[test]
fn the_tutorial_quotes_the_error_that_the_compiler_gives() {
    let error = include_str!("cases/session/wrong_state.stderr").lines().next().unwrap();
    // The case imports its protocol from this crate. A reader declares it in their own, which has no prefix.
    let error = error.replace("`compile_fail::", "`");
    assert!(TUTORIAL.contains(&error), "{error}");
}

#[test]
fn each_link_between_the_guides_pages_also_works_in_rustdoc() {
    let library = Path::new(env!("CARGO_MANIFEST_DIR")).join("../ipc-core");
    let modules = fs::read_to_string(library.join("src/guide.rs")).unwrap();
    for file in fs::read_dir(library.join("guide")).unwrap().map(Result::unwrap) {
        let (name, page) =
            (file.file_name().into_string().unwrap(), fs::read_to_string(file.path()).unwrap());
        let (before, _) = modules.split_once(&format!("/{name}\"")).expect(&name);
        let (_, definitions) = before.rsplit_once("\n\n").unwrap();
        assert_eq!(
            page.matches("](").count(),
            page.matches("](#").count(),
            "{name} has an inline link"
        );
        for (label, _) in page.lines().filter_map(|line| line.strip_prefix('[')?.split_once("]: "))
        {
            assert!(
                definitions.contains(&format!("[{label}]: ")),
                "guide.rs lacks {name}'s `{label}`"
            );
        }
    }
}
