//! Runs each example, and checks what it prints.

use std::env;
use std::process::Command;

/// Each line of the example's output must start with the corresponding one of `expected`.
#[track_caller]
fn assert_prints(example: &str, expected: &[&str]) {
    let program = env::current_exe().unwrap().with_file_name("..").join("examples").join(example);
    assert!(program.exists(), "build the examples first, as `cargo test` with no filter does");
    let output = Command::new(program).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let printed = String::from_utf8(output.stdout).unwrap();
    assert_eq!(printed.lines().count(), expected.len(), "{printed}");
    for (line, start) in printed.lines().zip(expected) {
        assert!(line.starts_with(start), "expected {start:?} in:\n{printed}");
    }
}

#[test]
fn the_parser_is_stopped_at_its_bug() {
    let killed = "`parse` was killed by SIGSYS for the system call clone";
    assert_prints("parser", &["Ok(Some(42))", killed]);
}

#[test]
fn the_thumbnailer_outlasts_bad_input_cancellation_a_crash_and_a_hang() {
    let expected = [
        "text.png: Invalid PNG signature",
        "tall.png: cancelled",
        "crash.png: `thumbnailer` panicked: index out of bounds",
        "hang.png: `thumbnailer` was killed at its deadline",
        "orange.png: 100%, Some([255, 128, 0, 255])",
    ];
    assert_prints("thumbnailer", &expected);
}

#[test]
fn the_plugin_has_only_what_is_granted_and_not_revoked() {
    let expected = [
        "read: not granted",
        "read: the notes",
        "paste: not granted",
        "paste: the clipboard",
        "paste: revoked",
        "steal: `plugin` was killed by SIGSYS for the system call open",
    ];
    assert_prints("plugins", &expected);
}

#[test]
fn the_server_answers_every_client_whatever_the_others_send() {
    let expected = [
        "0/0: `divider` was killed at its deadline",
        "1/0: `divider` panicked: attempt to divide by zero",
        "84/2: 42",
        "half: not a fraction",
        "9/3: 3",
    ];
    assert_prints("server", &expected);
}

#[test]
fn gzip_unpacks_a_file_and_is_stopped_at_a_bomb() {
    let expected = [
        "letter.gz: 11 bytes",
        "fake.gz: `gzip` exited with status 1: gzip: stdin: not in gzip format",
        "bomb.gz: `gzip` printed more than",
    ];
    assert_prints("convert", &expected);
}

#[test]
fn the_daemon_tells_every_subscriber_of_every_change() {
    let expected = [
        "volume was None",
        "volume was Some(3)",
        "watcher 0 heard that volume is 3",
        "watcher 0 heard that volume is 7",
        "watcher 1 heard that volume is 3",
        "watcher 1 heard that volume is 7",
    ];
    assert_prints("daemon", &expected);
}

#[test]
fn an_upload_cannot_reach_another_customers_directory() {
    let expected =
        [r#"unpacked "report.txt", 5242880 bytes"#, "refused: ", "the report has 5242880 bytes"];
    assert_prints("upload", &expected);
}

#[test]
fn the_plugin_and_its_host_call_each_other_but_not_for_ever() {
    let expected = [
        r#"{greeting}!: Ok("Hello, world!")"#,
        r#"{secret}: Err("there is no"#,
        r#"{loop}: Err("`Templates` refused the call: its calls and callbacks are nested"#,
    ];
    assert_prints("scripting", &expected);
}
