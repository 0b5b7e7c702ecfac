//! What the manual quotes is what the tree holds. Its code runs as this crate's doctests.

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
    assert!(TUTORIAL.contains(error), "{error}");
}
