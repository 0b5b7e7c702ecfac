//! How `render` and `fetch` treat the file that they write, and the command its standard streams.

use std::fs::{self, File, Permissions};
use std::io::{self, Read, Write};
use std::net::TcpListener;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::process::Stdio;

use crate::support::{ALLOW, Picture, Ran, Reply, Scratch, Site, page, unshared};

#[test]
fn a_full_disk_leaves_the_old_file_whole_and_no_other() {
    let scratch = Scratch::new();
    scratch.write("small/.keep", "");
    scratch
        .write("page.html", String::from_iter((1_000_000..1_000_900).map(|it| format!("{it} "))));
    let set_up = "mount -t tmpfs -o size=16k none small && echo old > small/old.png";
    let Some(mut command) = unshared(&scratch, set_up) else { return };
    let script = r#"for name in old new; do "$0" render page.html -o small/$name.png; done
        ls -A small; cat small/old.png"#;
    let ran =
        Ran(command.args(["sh", "-c", script, env!("CARGO_BIN_EXE_bulkhead")]).output().unwrap());
    ran.prints("old.png\nold\n");
    assert_eq!(ran.stderr().matches("No space left").count(), 2, "{}", ran.stderr());
}

#[test]
fn a_download_that_is_cut_short_leaves_the_old_file() {
    let (scratch, url) =
        (Scratch::new(), Site::on(1).at("/", Reply::text(vec![b'a'; 1 << 20]).cut_short()));
    scratch.write("out/old", "old");
    for path in ["out/old", "out/new"] {
        scratch.run(&["fetch", &url, ALLOW, "-o", path]).fails_with(1, "cut short");
    }
    assert_eq!(fs::read(scratch.path("out/old")).unwrap(), b"old");
    assert_eq!(fs::read_dir(scratch.path("out")).unwrap().count(), 1);
}

#[test]
fn a_download_that_is_killed_leaves_no_file() {
    let (scratch, listener) = (Scratch::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    scratch.write("out/old", "old");
    let url = listener.local_addr().unwrap().to_string();
    let mut fetch = scratch.command(&["fetch", &url, ALLOW, "-o", "out/old"]).spawn().unwrap();
    let mut stream = listener.accept().unwrap().0;
    assert!(stream.read(&mut [0; 1024]).unwrap() > 0);
    // It is more than the sockets and the ring between here and the file can hold.
    stream.write_all(&[b"HTTP/1.1 200 X\r\n\r\n", &vec![0; 64 << 20][..]].concat()).unwrap();
    fetch.kill().unwrap();
    fetch.wait().unwrap();
    assert_eq!(fs::read(scratch.path("out/old")).unwrap(), b"old");
    assert_eq!(fs::read_dir(scratch.path("out")).unwrap().count(), 1);
}

#[test]
fn a_file_that_is_replaced_keeps_its_mode_and_its_links() {
    let (scratch, url) = (Scratch::new(), Site::on(1).at("/", Reply::text("new")));
    for name in ["private", "there/target", "linked"] {
        scratch.write(name, "the old text");
    }
    fs::set_permissions(scratch.path("private"), Permissions::from_mode(0o640)).unwrap();
    symlink("there/target", scratch.path("soft")).unwrap();
    symlink("there/absent", scratch.path("dangling")).unwrap();
    fs::hard_link(scratch.path("linked"), scratch.path("hard")).unwrap();
    let cases = [
        ("private", "private"),
        ("soft", "there/target"),
        ("dangling", "there/absent"),
        ("hard", "linked"),
    ];
    for (named, changed) in cases {
        scratch.run(&["fetch", &url, ALLOW, "-o", named]).prints("");
        assert_eq!(fs::read(scratch.path(changed)).unwrap(), b"new", "{named}");
    }
    assert_eq!(fs::metadata(scratch.path("private")).unwrap().mode() & 0o777, 0o640);
    let mode = |name| fs::metadata(scratch.path(name)).unwrap().mode();
    assert_eq!(mode("there/absent"), mode("linked"), "a new file has the usual mode");
}

#[test]
fn an_output_that_is_also_an_input_is_refused_by_any_name() {
    let (scratch, html) = (Scratch::new(), page(""));
    scratch.write("a.png", &html);
    scratch.write("b.html", &html);
    symlink("a.png", scratch.path("alias")).unwrap();
    let commands: [&[&str]; 4] = [
        &["render", "a.png", "-o", "./a.png"],
        &["render", "a.png", "-o", "alias"],
        &["render", "a.png", "b.html", "-o", "."],
        &["fetch", "http://127.0.0.1:1/", "--data-binary", "@a.png", "-o", "a.png"],
    ];
    for words in commands {
        scratch.run(words).fails_with(1, "it is also an input");
    }
    let mut piped = scratch.command(&["render", "-", "-o", "a.png"]);
    Ran(piped.stdin(File::open(scratch.path("a.png")).unwrap()).output().unwrap())
        .fails_with(1, "it is also an input");
    assert_eq!(fs::read_to_string(scratch.path("a.png")).unwrap(), html);
    assert_eq!(Picture::read(&scratch.path("b.png")).size, (1280, 800));
}

#[test]
fn a_standard_stream_is_known_for_an_input_without_its_name_in_dev() {
    let (scratch, html) = (Scratch::new(), page(""));
    let set_up = "mkdir -p dev && touch dev/null && mount --bind /dev/null dev/null \
        && mount --rbind dev /dev";
    for words in ["a.html -o - >> a.html", "- -o a.html < a.html"] {
        scratch.write("a.html", &html);
        let Some(mut command) = unshared(&scratch, set_up) else { return };
        let script = format!(r#""$0" render {words}"#);
        command.args(["sh", "-c", &script, env!("CARGO_BIN_EXE_bulkhead")]);
        Ran(command.output().unwrap()).fails_with(1, "it is also an input");
        assert_eq!(fs::read_to_string(scratch.path("a.html")).unwrap(), html);
    }
}

/// A full disk, a pipe that nobody reads, and a descriptor that is not open for writing.
fn unwritable() -> [Stdio; 3] {
    let full = File::options().write(true).open("/dev/full").unwrap();
    [full.into(), io::pipe().unwrap().1.into(), File::open("/dev/null").unwrap().into()]
}

#[test]
fn whatever_cannot_be_written_to_stdout_fails_the_command() {
    let scratch = Scratch::new();
    scratch.write("a.html", page(""));
    scratch.write("b.html", page(""));
    let commands = [
        "render a.html b.html -o out/ --size=9x9 --json",
        "render a.html b.html -o out/ --size=9x9",
        "render a.html -o a.png --size=9x9 --json",
        "render a.html -o - --size=9x9",
        "--help",
        "--version",
        "protocols",
        "completions bash",
    ];
    let mut unnoticed = Vec::new();
    for line in commands {
        for (index, stdout) in unwritable().into_iter().enumerate() {
            let words = Vec::from_iter(line.split(' '));
            let ran = Ran(scratch.command(&words).stdout(stdout).output().unwrap());
            if ran.0.status.code() != Some(1) || !ran.stderr().contains("cannot write to stdout") {
                unnoticed.push((line, index));
            }
        }
    }
    assert_eq!(unnoticed, []);
    assert!(scratch.path("out/a.png").exists() && scratch.path("out/b.png").exists());
}

#[test]
fn reports_and_events_that_cannot_be_written_to_stderr_fail_the_command() {
    let scratch = Scratch::new();
    scratch.write("loud.html", page("<script>console.log(1)</script>"));
    scratch.write("quiet.html", page(""));
    for words in [["loud.html", "-oout/"], ["loud.html", "-oa.png"], ["quiet.html", "-voa.png"]] {
        for stderr in unwritable() {
            let mut command = scratch.command(&["render", "--size=9x9"]);
            let status = command.args(words).stderr(stderr).output().unwrap().status;
            assert_eq!(status.code(), Some(1), "{words:?}");
        }
    }
}
