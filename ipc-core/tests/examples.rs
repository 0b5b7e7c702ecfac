//! Runs each example, and checks what it prints.

use std::env::{self, consts::EXE_SUFFIX};
use std::process::Command;

/// Each line of the example's output must start with the corresponding one of `expected`.
#[track_caller]
fn assert_prints(example: &str, expected: &[&str]) {
    let examples = env::current_exe().unwrap().with_file_name("..").join("examples");
    let program = examples.join(format!("{example}{EXE_SUFFIX}"));
    assert!(program.exists(), "build the examples first, as `cargo test` with no filter does");
    let output = Command::new(program).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let printed = String::from_utf8(output.stdout).unwrap();
    assert_eq!(printed.lines().count(), expected.len(), "{printed}");
    for (line, start) in printed.lines().zip(expected) {
        assert!(line.starts_with(start), "expected {start:?} in:\n{printed}");
    }
}

/// What an example prints of an act that its policy forbids, which depends on what stops the act.
fn forbidden(
    on_linux: &'static str,
    elsewhere: &'static str,
    unstopped: &'static str,
) -> &'static str {
    if cfg!(linux_backend) {
        on_linux
    } else if test_skip::is_listed("sandbox") {
        test_skip::skip("sandbox", "nothing stops the example's forbidden act");
        unstopped
    } else {
        elsewhere
    }
}

#[test]
fn the_parser_is_stopped_at_its_bug() {
    let killed = "`parse` was killed by SIGSYS for the system call clone";
    assert_prints("parser", &["Some(42)", forbidden(killed, "None", "Some(0)")]);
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
        forbidden(
            "steal: `plugin` was killed by SIGSYS for the system call open",
            "steal: `plugin` failed: ",
            "steal: [package]",
        ),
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
#[cfg(linux_backend)]
fn gzip_unpacks_a_file_and_is_stopped_at_a_bomb() {
    let expected = [
        "letter.gz: 11 bytes",
        "fake.gz: `gzip` exited with status 1: gzip: stdin: not in gzip format",
        "bomb.gz: `gzip` printed more than",
    ];
    assert_prints("convert", &expected);
}

#[test]
#[cfg(linux_backend)]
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
    let intact = "the report has 5242880 bytes";
    let expected = [
        r#"unpacked "report.txt", 5242880 bytes"#,
        forbidden("refused: ", "refused: ", r#"unpacked "../first/report.txt""#),
        forbidden(intact, intact, "the report has 1 bytes"),
    ];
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
