//! Usage, and the commands that only print.

use crate::support::{Reply, Scratch, Site, page};

#[test]
fn wrong_usage_exits_2_and_names_the_cause() {
    let mistakes: [(&[&str], &str); 11] = [
        (&["--bench-tiles", "5", "ring"], "shm, pool, socket"),
        (&["--bench-stream", "0", "ring"], "a positive number"),
        (&["--single-process", "protocols", "--strict"], "cannot be used with"),
        (&["render", "a.html"], "--output"),
        (&["render", "ftp://127.0.0.1/", "-o", "a.png"], "only http and https"),
        (&["render", "a.html", "-o", "a.png", "--size", "0x5"], "1 to 32767"),
        (&["render", "a.html", "-o", "a.GIF"], "no output in that format"),
        (&["fetch", "http://127.0.0.1:1/", "-H", "User-Agent:"], "always sent"),
        (&["--timeout", "soon"], "number of seconds"),
        (&["--allow-private", "everything"], "an address or a block"),
        (&["--single-process", "--multi-process"], "cannot be used with"),
    ];
    for (words, cause) in mistakes {
        Scratch::new().run(words).fails_with(2, cause);
    }
}

#[test]
fn a_mistake_in_renders_options_comes_with_renders_usage() {
    let ran = Scratch::new().run(&["render", "a.html", "-o", "a.gif"]);
    ran.fails_with(2, "Usage: bulkhead render ");
}

#[test]
fn a_path_that_cannot_be_used_is_named() {
    let scratch = Scratch::new();
    scratch.write("a.html", page(""));
    scratch.run(&["render", "absent.html", "-o", "a.png"]).fails_with(1, "cannot open absent.html");
    scratch
        .run(&["render", "a.html", "-o", "absent/a.png"])
        .fails_with(1, "cannot write absent/a.png");
    assert!(!scratch.path("a.png").exists());
}

#[test]
fn the_manual_shows_the_protocols_as_they_are() {
    let printed = Scratch::new().run(&["protocols"]).succeeds();
    assert!(printed.contains("Blank --> Showing: Broker sends Load"), "{printed}");
    assert!(
        include_str!("../docs/engine-protocols.md").ends_with(&printed),
        "docs/engine-protocols.md is out of date; replace its diagrams with the output of `bulkhead protocols`"
    );
}

#[test]
fn verbose_shows_the_events_of_the_broker_and_of_its_services() {
    let scratch = Scratch::new();
    let ran = scratch.try_render("absent.html", &["-v"]);
    ran.fails_with(1, "a navigation failed tab=TabId(1) error=cannot open absent.html");
    assert!(!scratch.try_render("absent.html", &[]).stderr().contains("a navigation failed"));

    let site = Site::on(1);
    let script =
        "<script>for (const key of 'abc') localStorage.setItem(key, 'x'.repeat(4 << 20))</script>";
    let url = site.at("/", Reply::html(script));
    let ran = scratch.try_render(&url, &["--verbose"]);
    ran.succeeds();
    let said = ran.stderr();
    assert!(said.contains("DEBUG storage::store: refused a change over the quota"), "{said}");
    assert!(said.contains(r#"DEBUG ipc_core: spawned a child role="storage""#), "{said}");
    assert!(!said.contains("TRACE") && !said.contains("deadline"), "{said}");
}
