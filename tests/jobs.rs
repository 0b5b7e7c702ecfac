//! The lines of `bulkhead render --list` that are JSON jobs.

use std::fs;
use std::io::{BufRead, BufReader, Lines, Write};
use std::os::unix::fs::symlink;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use crate::support::{
    ALLOW, GREEN, GREEN_CSS, Picture, RED, Ran, Reply, Scratch, Site, page, unshared,
};

/// The command, with jobs on stdin and pictures in `out`. Its stdin stays open between jobs.
struct Worker {
    child: Child,
    records: Lines<BufReader<ChildStdout>>,
}

impl Worker {
    fn start(scratch: &Scratch, more: &[&str]) -> Self {
        let mut command = scratch.command(&["render", "--list=-", "--json", "-oout", ALLOW]);
        command.args(["--size=120x110", "--jobs=2"]).args(more);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        Self { records: BufReader::new(child.stdout.take().unwrap()).lines(), child }
    }

    fn send(&mut self, line: impl AsRef<[u8]>) {
        self.child.stdin.as_ref().unwrap().write_all(&[line.as_ref(), b"\n"].concat()).unwrap();
    }

    fn ask(&mut self, line: impl AsRef<[u8]>) -> String {
        self.send(line);
        self.records.next().unwrap().unwrap()
    }

    /// Returns the path of the job's picture.
    #[track_caller]
    fn renders(&mut self, job: Value) -> String {
        let record: Value = self.ask(job.to_string()).parse().unwrap();
        assert_eq!(record.get("id"), job.get("id"));
        record["output"].as_str().unwrap_or_else(|| panic!("{record}")).to_owned()
    }

    #[track_caller]
    fn refuses(&mut self, job: Value, cause: &str) {
        let record: Value = self.ask(job.to_string()).parse().unwrap();
        assert_eq!(record.get("id"), job.get("id"));
        assert!(record["error"].as_str().is_some_and(|it| it.contains(cause)), "{job}: {record}");
    }

    fn finish(self) -> Ran {
        Ran(self.child.wait_with_output().unwrap())
    }
}

#[test]
fn flags_are_defaults_that_a_job_overrides_both_ways() {
    let scratch = Scratch::new();
    scratch.write("a.html", page("<body style=height:300px>"));
    let mut worker = Worker::start(&scratch, &["--full-page", "--scale=2", "--css", GREEN_CSS]);
    let narrow = "div{width:70px!important}";
    let cases = [
        (json!({ "full-page": false }), (240, 220), GREEN),
        (json!({ "full_page": null, "scale": 1, "css": [] }), (120, 110), RED),
        (json!({ "selector": "div", "scale": null }), (100, 100), GREEN),
        (json!({ "selector": null, "size": "60x60", "css": "p{}" }), (120, 600), RED),
        (json!({ "selector": "div", "css": [narrow, GREEN_CSS] }), (140, 200), GREEN),
        (json!({}), (240, 600), GREEN),
    ];
    for (mut job, size, colour) in cases {
        job["input"] = json!("a.html");
        let picture = Picture::read(&scratch.path(&worker.renders(job.clone())));
        assert_eq!((picture.size, picture.of_box()), (size, colour), "{job}");
    }
    worker.finish().succeeds();
}

#[test]
fn a_job_has_its_own_headers_language_zone_and_timeout() {
    let (scratch, site) = (Scratch::new(), Site::on(1));
    let url = site.at("/", Reply::new(200, "Content-Type: text/html\r\nSet-Cookie: a=1", ""));
    let flags = ["-HX-Key: all", "--locale=fr", "--zone=one", "--timeout=3000"];
    let mut worker = Worker::start(&scratch, &flags);
    let cases = [
        (json!({}), ["all", "fr", ""]),
        (json!({ "locale": "de-CH" }), ["all", "de-CH,de;q=0.9", "a=1"]),
        (json!({ "header": ["X-Key: a", "X-Key: b"], "zone": "two" }), ["a b", "fr", ""]),
        (json!({ "header": "Accept-Language: it", "locale": "de", "zone": null }), ["", "it", ""]),
    ];
    for (mut job, expected) in cases {
        job["input"] = json!(url);
        worker.renders(job);
        let seen = site.take("/");
        assert_eq!(
            ["x-key", "accept-language", "cookie"].map(|it| seen.all(it).join(" ")),
            expected
        );
    }
    worker
        .refuses(json!({ "input": site.at("/never", Reply::silence()), "timeout": 0.2 }), "200ms");
    let header = format!("X-Key: {}", "a".repeat(1 << 20));
    worker.refuses(json!({ "input": url, "header": header }), "the headers are too large");
    worker.finish().fails_with(1, "2 of 6 inputs failed");
}

#[test]
fn a_jobs_language_goes_with_every_request_of_its_page() {
    let (scratch, first, last) = (Scratch::new(), Site::on(1), Site::on(2));
    let (sheet, put) = (first.at("/sheet", Reply::css("")), first.at("/put", Reply::text("")));
    let html = format!(
        "<link rel=stylesheet href={sheet}><script>fetch('{put}', {{method: 'PUT'}}).catch(() => 0);
        fetch('{sheet}?own', {{mode: 'no-cors', headers: {{'Accept-Language': 'it'}}}})</script>"
    );
    let url = first.at("/", Reply::redirect(&last.at("/page", Reply::html(&html))));
    scratch.write("a.html", &html);
    let mut worker = Worker::start(&scratch, &["--locale=fr", "--web-resources"]);
    let cases = [
        (json!({ "input": url, "locale": "de" }), &["de"][..]),
        (json!({ "html": html, "locale": "ja" }), &["ja"]),
        (json!({ "input": "a.html" }), &["fr"]),
        (json!({ "html": html, "locale": null }), &[]),
    ];
    for (job, expected) in cases {
        worker.renders(job);
        // No more than the preflight of the PUT is sent.
        for path in ["/sheet", "/put"] {
            assert_eq!(first.take(path).all("accept-language"), expected, "{path}");
        }
        assert_eq!(first.take("/sheet?own").all("accept-language"), ["it"]);
    }
    assert_eq!(last.take("/page").all("accept-language"), ["de"]);
    worker.finish().succeeds();
}

#[test]
fn a_job_lets_a_file_reach_the_web_only_if_the_command_does() {
    let (scratch, site) = (Scratch::new(), Site::on(1));
    scratch.write("a.html", "");
    let css = format!("@import '{}';", site.at("/", Reply::css("")));
    let job = |is_on| json!({ "input": "a.html", "css": css, "web-resources": is_on });
    let [mut closed, mut open] =
        [&[][..], &["--web-resources"]].map(|flags| Worker::start(&scratch, flags));
    closed.refuses(job(true), "not given --web-resources");
    closed.renders(job(false));
    open.renders(job(false));
    assert_eq!(site.connections(), 0);
    open.renders(job(true));
    site.take("/");
    closed.finish();
    open.finish().succeeds();
}

#[test]
fn a_url_that_is_refused_does_not_show_its_password() {
    let scratch = Scratch::new();
    let mut worker = Worker::start(&scratch, &[]);
    for url in ["http://me:secret/1@127.0.0.1/", "ftp://me:secret@127.0.0.1/"] {
        for line in [url.to_owned(), json!({ "input": url }).to_string()] {
            let record = worker.ask(line);
            assert!(record.contains("URL") && !record.contains("secret"), "{record}");
        }
    }
    let ran = worker.finish();
    ran.fails_with(1, "line 1: failed: it is not a URL: invalid port number");
    assert!(!ran.stderr().contains("secret"), "{}", ran.stderr());
}

#[test]
fn a_wrong_key_fails_its_job_alone_and_is_named() {
    let scratch = Scratch::new();
    let mut worker = Worker::start(&scratch, &[]);
    let mistakes = [
        (json!({ "size": "0x5" }), "`size`: expected"),
        (json!({ "size": ["9x9"] }), "`size`: expected a string or a number"),
        (json!({ "dark": "yes" }), "`dark`: expected true or false"),
        (json!({ "timeout": -1 }), "`timeout`: expected a positive number"),
        (json!({ "format": "gif" }), "`format`: expected one of png, jpeg, webp"),
        (json!({ "header": "X-Key secret" }), "`header`: expected `Name: value`"),
        (json!({ "full-page": true, "selector": "p" }), "cannot be used with `full-page`"),
        (json!({ "wait-for": "p", "wait_for": "b" }), "given twice"),
        (json!({ "size": "9000x9", "scale": 8 }), "over the limit"),
        (json!({ "\x1b[2J": 1 }), r"`\u{1b}[2J`: a job has no such key"),
        (json!({ "output": 5 }), "`output`: expected a string"),
        (json!({ "input": "-" }), "`input`: a list cannot name stdin"),
        (json!({ "input": "a.html" }), "either `input` or `html`"),
    ];
    let powers = "allow-private profile cacert resolve max-memory single-process cgroup list help";
    let powers = powers.split(' ').map(|key| (json!({ key: "1" }), "a job has no such key"));
    for (id, (mut job, cause)) in mistakes.into_iter().chain(powers).enumerate() {
        (job["id"], job["html"]) = (json!(id), json!("secret"));
        worker.refuses(job, cause);
    }
    worker.renders(json!({ "html": "" }));
    let ran = worker.finish();
    ran.fails_with(1, "line 3: failed: `dark`");
    ran.fails_with(1, "22 of 23 inputs failed");
    assert!(!ran.stderr().contains("secret") && !ran.stderr().contains('\x1b'), "{}", ran.stderr());
}

#[test]
fn a_broken_line_fails_alone_with_its_id_and_is_not_repeated() {
    let scratch = Scratch::new();
    scratch.write("{draft}.html", "");
    let mut worker = Worker::start(&scratch, &[]);
    let endings = [
        (Vec::new(), "on one line: EOF"),
        (b"\xff\"}".to_vec(), "in UTF-8"),
        ([&vec![b'a'; 128 << 20][..], b"\"}"].concat(), "over the limit of 128 MiB"),
    ];
    for (ending, cause) in endings {
        let record = worker.ask([&br#"{"id": 7, "html": "secret"#[..], &ending].concat());
        assert!(record.starts_with(r#"{"id":7,"#) && record.contains(cause), "{record:.200}");
        assert!(!record.contains("secret"), "{record:.200}");
    }
    for line in [r#"[ {"html": "secret"} ]"#, r#"  "X-Key: secret","#] {
        assert!(worker.ask(line).contains("a job is a JSON object"), "{line}");
    }
    assert!(worker.ask("{draft}.html").contains("out/draft.png"));
    let ran = worker.finish();
    ran.fails_with(1, "5 of 6 inputs failed");
    assert!(!ran.stderr().contains("secret"));
}

#[test]
fn a_record_repeats_the_id_exactly_and_html_keeps_its_characters() {
    let scratch = Scratch::new();
    let mut worker = Worker::start(&scratch, &[]);
    let id = r#"{"z":123456789012345678901234567890,"a":[1.50,"#;
    let html = "<meta charset=shift_jis><title>é€</title>";
    let record = worker.ask(format!("{{\"html\": \"{html}\", \"id\": {id}\r\"é\"]}}}}"));
    assert!(record.starts_with(&format!(r#"{{"id":{id} "\u00e9"]}},"#)), "{record}");
    let record: Value = record.parse().unwrap();
    assert_eq!([&record["input"], &record["title"]], ["line 1", "é€"]);
    worker.finish().succeeds();
}

#[test]
fn an_output_stays_beneath_the_directory_and_spares_inputs_and_the_profile() {
    let scratch = Scratch::new();
    for name in ["out/real/page.html", "away/old.png"] {
        scratch.write(name, "old");
    }
    let links =
        [("real", "in"), ("../away", "far"), ("../away/old.png", "old"), ("../away/new", "new")];
    for (target, name) in links {
        symlink(target, scratch.path("out").join(name)).unwrap();
    }
    let mut worker = Worker::start(&scratch, &["--profile=out/profile"]);
    let mistakes = [
        (scratch.path("away/a.png").display().to_string(), "beneath -o"),
        ("real/../../away/a.png".into(), "beneath -o"),
        ("far/more/a.png".into(), "symbolic link"),
        ("old".into(), "symbolic link"),
        ("new".into(), "symbolic link"),
        ("-".into(), "stdout"),
        ("a/".into(), "the name of a file"),
        ("a\nb.png".into(), "control character"),
        ("profile/a.png".into(), "inside the profile"),
        ("in/page.html".into(), "also an input"),
    ];
    for (output, cause) in mistakes {
        worker.refuses(json!({ "input": "out/real/page.html", "output": output }), cause);
    }
    assert_eq!(worker.renders(json!({ "html": "", "output": "./in/a/b.png" })), "out/in/a/b.png");
    worker.refuses(json!({ "html": "", "output": "real/a/b.png" }), "another job's output");
    worker.finish();
    assert_eq!(fs::read_dir(scratch.path("away")).unwrap().count(), 1);
    for name in ["out/real/page.html", "away/old.png"] {
        assert_eq!(fs::read(scratch.path(name)).unwrap(), b"old");
    }
}

#[test]
#[cfg(feature = "multi-process")]
fn the_lockdown_stops_a_link_that_is_made_after_the_check() {
    let (scratch, server) = (Scratch::new(), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    if scratch.run(&["doctor"]).succeeds().contains("Landlock: missing") {
        return test_skip::skip("landlock", "the lockdown guards no file without it");
    }
    fs::create_dir(scratch.path("away")).unwrap();
    let mut worker = Worker::start(&scratch, &[]);
    let url = format!("http://{}/", server.local_addr().unwrap());
    worker.send(json!({ "input": url, "output": "late/a.png" }).to_string());
    // The path has passed its check by the time that the page is asked for.
    let stream = server.accept().unwrap().0;
    BufReader::new(&stream).lines().find(|line| line.as_ref().unwrap().is_empty());
    fs::remove_dir(scratch.path("out/late")).unwrap();
    symlink("../away", scratch.path("out/late")).unwrap();
    (&stream).write_all(b"HTTP/1.1 200 X\r\nContent-Length: 1\r\n\r\na").unwrap();
    let record = worker.records.next().unwrap().unwrap();
    assert!(record.contains("cannot write out/late/a.png: Permission denied"), "{record}");
    worker.finish();
    assert_eq!(fs::read_dir(scratch.path("away")).unwrap().count(), 0);
}

#[test]
fn a_job_names_no_output_in_a_directory_that_is_the_profile() {
    let scratch = Scratch::new();
    let mut worker = Worker::start(&scratch, &["--profile=out"]);
    worker.refuses(json!({ "html": "", "output": "cookies.redb" }), "inside the profile");
    assert_eq!(worker.renders(json!({ "html": "" })), "out/html.png");
    worker.finish();
}

/// The mount stands in for a file system that ignores case, where `PROFILE` is such a name.
#[test]
fn a_job_cannot_reach_the_profile_by_another_name() {
    let scratch = Scratch::new();
    scratch.write("profile/cookies.redb", "old");
    scratch.write("jobs", json!({ "html": "", "output": "alias/cookies.redb" }).to_string());
    let set_up = "mkdir -p out/alias && mount --bind profile out/alias";
    let Some(mut command) = unshared(&scratch, set_up) else { return };
    command.arg(env!("CARGO_BIN_EXE_bulkhead"));
    command.args(["render", "--list=jobs", "-oout", "--profile=profile"]);
    Ran(command.output().unwrap()).fails_with(1, "inside the profile");
    assert_eq!(fs::read(scratch.path("profile/cookies.redb")).unwrap(), b"old");
}

#[test]
fn only_a_job_with_the_same_id_replaces_another_jobs_picture() {
    let (scratch, site) = (Scratch::new(), Site::on(1));
    let mut worker = Worker::start(&scratch, &[]);
    let colour = || Picture::read(&scratch.path("out/html.png")).of_box();
    let job = |id, css| json!({ "id": id, "html": page(""), "css": css, "output": "html.png" });
    worker.renders(job(1, ""));
    worker.refuses(job(2, GREEN_CSS), "another job's output");
    assert_eq!(worker.renders(json!({ "id": 1, "html": "" })), "out/html-2.png");
    worker.refuses(json!({ "html": "", "output": "html-2.png" }), "another job's output");
    assert_eq!(colour(), RED);
    worker.renders(job(1, GREEN_CSS));
    assert_eq!(colour(), GREEN);
    fs::remove_file(scratch.path("out/html.png")).unwrap();
    worker.renders(job(2, ""));

    let slow = site.at("/", Reply::silence());
    worker.send(json!({ "input": slow, "output": "a.png", "timeout": 3000 }).to_string());
    site.take("/");
    worker.refuses(json!({ "html": "", "output": "a.png" }), "another job's output");
    worker.child.kill().unwrap();
    worker.finish();
}

#[test]
fn a_picture_that_gets_the_inode_of_a_deleted_input_can_be_redone() {
    let scratch = Scratch::new();
    scratch.write("out/a.html", "");
    let mut worker = Worker::start(&scratch, &[]);
    worker.renders(json!({ "input": "out/a.html" }));
    fs::remove_file(scratch.path("out/a.html")).unwrap();
    for _ in 0..2 {
        worker.renders(json!({ "id": 1, "html": "", "output": "b.png" }));
    }
    worker.finish().succeeds();
}

#[test]
fn a_default_format_or_quality_applies_only_where_it_fits() {
    let scratch = Scratch::new();
    let mut worker = Worker::start(&scratch, &["--format=jpeg", "--quality=5"]);
    let mut render = |mut job: Value, path: &str, start: &[u8]| {
        job["html"] = json!(page(""));
        assert_eq!(worker.renders(job), path);
        let bytes = fs::read(scratch.path(path)).unwrap();
        assert!(bytes.starts_with(start), "{path}");
        bytes.len()
    };
    let coarse = render(json!({}), "out/html.jpg", b"\xff\xd8");
    assert!(coarse < render(json!({ "output": "a", "quality": 100.0 }), "out/a", b"\xff\xd8"));
    render(json!({ "output": "a.png" }), "out/a.png", b"\x89PNG");
    render(json!({ "format": "webp" }), "out/html.webp", b"RIFF");
    worker.refuses(json!({ "html": "", "output": "b.png", "quality": 5 }), "only JPEG");
    worker.refuses(json!({ "html": "", "output": "b.png", "format": "webp" }), "extension");
    worker.refuses(json!({ "html": "", "output": "b.gif" }), "no output in that format");
    worker.finish();
}

#[test]
fn a_batch_shows_its_progress_on_a_terminal_and_nowhere_else() {
    if Command::new("script").arg("--version").output().is_err() {
        return test_skip::skip("script", "there is no `script` to provide a terminal");
    }
    let scratch = Scratch::new();
    scratch.write("a", "");
    scratch.write("list", "a");
    let shown = |inputs: &str| {
        let line = format!("\"$BULKHEAD\" render {inputs} -oout/ --size=9x9 >/dev/null");
        let mut script = Command::new("script");
        script.args(["-qec", &line, "/dev/null"]).current_dir(scratch.path("."));
        script.env("BULKHEAD", env!("CARGO_BIN_EXE_bulkhead")).env("SHELL", "/bin/sh");
        Ran(script.stdin(Stdio::null()).output().unwrap()).succeeds().replace("\r\x1b[K", "|")
    };
    assert!(shown("a a").ends_with("|0 of 2 done||1 of 2 done||2 of 2 done|"));
    assert!(shown("--list list").ends_with("|0 done||1 done|"));
    assert!(!scratch.run(&["render", "a", "-oout/", "--size=9x9"]).stderr().contains("done"));
}
