//! The options of `bulkhead render` that shape a picture, and what it says of one.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{ALLOW, GREEN, GREEN_CSS, RED, Reply, Scratch, Site, WHITE, page};

#[test]
fn a_picture_can_be_of_one_element_scaled_dark_and_transparent() {
    let scratch = Scratch::new();
    let style = "<style>p{margin:900px 7px;width:20px;height:10px;border-right:10px solid #0000}\
        p{background:red padding-box}@media(prefers-color-scheme:dark){p{background-color:#0808}}</style>";
    scratch.write("a.html", format!("<!doctype html>{style}<p></p>"));
    let picture = scratch.render("a.html", &["--selector=p", "--scale=2"]);
    assert_eq!((picture.size, picture.at(39, 19), picture.at(40, 0)), ((60, 20), RED, WHITE));
    let picture = scratch.render("a.html", &["--selector=p", "--dark", "--transparent"]);
    let [_, green, _, alpha] = picture.at(0, 0);
    assert!(green.abs_diff(0x88) < 3 && alpha == 0x88, "{green} {alpha}");
    assert_eq!(picture.at(25, 0), [0; 4]);
    assert_eq!(scratch.render("a.html", &["--scale=0.5"]).size, (160, 120));
    let moved = "position:absolute;left:50%;top:50%;transform:translate(-50%,-50%);background:red";
    scratch.write(
        "b.html",
        format!("<table cellspacing=0 cellpadding=0 style='{moved}'><tr><td width=40 height=30>"),
    );
    for selector in ["--selector=table", "--selector=tr"] {
        let picture = scratch.render("b.html", &[selector]);
        assert_eq!((picture.size, picture.at(0, 0), picture.at(39, 29)), ((40, 30), RED, RED));
    }
    scratch.try_render("a.html", &["--selector=b"]).fails_with(1, "`b` matches nothing");
    // The reason is sent last, once nothing of the page's holds the renderer's link.
    scratch.write(
        "c.html",
        "text<script>window.kept = [document.body, fetch, setTimeout(() => kept, 1e6)]</script>",
    );
    scratch.try_render("c.html", &["--selector=b"]).fails_with(1, "`b` matches nothing");
    for flag in ["--wait-for=[", "--selector=["] {
        scratch
            .try_render("a.html", &[flag])
            .fails_with(1, "bulkhead: `[` is not a valid selector");
    }
    scratch.try_render("a.html", &["--scale=0"]).fails_with(2, "from 0.1 to 8");
}

#[test]
fn what_is_written_as_an_emoji_is_in_colour() {
    if !Path::new("/usr/share/fonts/truetype/noto/NotoColorEmoji.ttf").exists() {
        return test_skip::skip("emoji-font", "Noto Color Emoji is not installed");
    }
    let scratch = Scratch::new();
    // A green square, a heart that asks for colour, and one that does not.
    let lines = ["&#x1f7e9;", "&#x2764;&#xfe0f;", "&#x2764;"].map(|it| format!("<div>{it}</div>"));
    scratch
        .write("a.html", format!("<body style='margin:0;font:64px/80px serif'>{}", lines.concat()));
    let picture = scratch.render("a.html", &[]);
    let [square, heart, plain] = [40, 120, 200].map(|y| picture.at(28, y));
    assert!(square[1] > 150 && square[2] < 100, "{square:?}");
    assert!(heart[0] > 200 && heart[1] < 130, "{heart:?}");
    assert_eq!(plain, [0, 0, 0, 255]);
}

#[test]
fn a_late_timer_fires_only_if_it_is_waited_for() {
    let scratch = Scratch::new();
    let script = format!(
        "setTimeout(() => document.head.innerHTML += '<style id=a>{GREEN_CSS}</style>', 600e3)"
    );
    scratch.write("a.html", page(&format!("<script>{script}</script>")));
    let colours = ["--delay=9", "--delay=600", "--wait-for=#a"]
        .map(|it| scratch.render("a.html", &[it]).of_box());
    assert_eq!(colours, [RED, GREEN, GREEN]);
    let ran = scratch.try_render("a.html", &["--wait-for=#b", "--fail"]);
    assert!(ran.stderr().contains("lacks an element that matches `#b`"), "{}", ran.stderr());
    assert_eq!(ran.0.status.code(), Some(1));
    let long = format!("--wait-for=#{}", "b".repeat(100_000));
    assert_eq!(scratch.try_render("a.html", &[&long, "--fail"]).0.status.code(), Some(1));
}

#[test]
fn the_format_follows_the_extension() {
    let scratch = Scratch::new();
    scratch.write("a.html", page(""));
    scratch
        .run(&["render", "a.html", "--size=9x16384", "-o", "b.webp"])
        .fails_with(1, "16383 pixels a side");
    scratch.run(&["render", "a.html", "-o", "a.pdf"]).succeeds();
    assert!(fs::read(scratch.path("a.pdf")).unwrap().starts_with(b"%PDF-"));
    for (name, start) in [("a.JPG", &b"\xff\xd8"[..]), ("a.webp", b"RIFF"), ("a.txt", b"\x89PNG")] {
        scratch.run(&["render", "a.html", "--size=99x99", "-o", name]).succeeds();
        assert!(fs::read(scratch.path(name)).unwrap().starts_with(start), "{name}");
    }
    scratch.run(&["render", "a.html", "-o", "a.gif"]).fails_with(2, "no output in that format");
    scratch.run(&["render", "a.html", "-o", "a.jpg", "--transparent"]).fails_with(2, "JPEG has no");
}

#[test]
fn a_format_can_be_named_and_a_jpeg_has_a_quality() {
    let scratch = Scratch::new();
    scratch.write("a.html", page(""));
    let run =
        |more: &[&str]| scratch.run(&[&["render", "a.html", "--size=120x120"], more].concat());
    let [low, usual, high] = ["--quality=1", "--quality=90", "--quality=100"]
        .map(|quality| run(&["-o-", "--format=jpeg", quality]).0.stdout);
    assert!(low.starts_with(b"\xff\xd8") && low.len() < usual.len() && usual.len() < high.len());
    run(&["-o-", "--format=jpg"]).prints(usual);
    run(&["-oout/", "--format=webp"]).prints("a.html\tout/a.webp\n");
    run(&["-oa.png", "--format=webp"]).fails_with(2, "the output's extension");
    run(&["-oa.jpg", "--quality=101"]).fails_with(2, "from 1 to 100");
    for output in ["-oa.png", "-oout/"] {
        run(&[output, "--quality=50"]).fails_with(2, "only JPEG has a quality");
    }
}

#[test]
fn headers_go_to_the_named_origin_alone_and_only_at_its_own_request() {
    let (own, other) = (Site::on(1), Site::on(2));
    let back = other.at("/back", Reply::redirect(&own.at("/returned", Reply::css(""))));
    own.at("/away", Reply::redirect(&back));
    own.at("/own", Reply::css(""));
    let lured = own.at("/lured", Reply::html(page("")));
    let foreign = other.at("/page", Reply::html(format!("<script>location = '{lured}'</script>")));
    let links = ["own", "away", &other.at("/foreign", Reply::css(""))];
    let links = links.map(|url| format!("<link rel=stylesheet href={url}>")).concat();
    let url = own.at("/", Reply::html(format!("{links}<body onload=\"location = '{foreign}'\">")));
    Scratch::new().render(&url, &["-H", "X-Key: secret"]);
    for (site, paths, expected) in [
        (&own, &["/", "/own", "/away"][..], &["secret"][..]),
        (&own, &["/returned", "/lured"], &[]),
        (&other, &["/back", "/foreign", "/page"], &[]),
    ] {
        for path in paths {
            assert_eq!(site.take(path).all("x-key"), expected, "{path}");
        }
    }
}

#[test]
fn a_file_loads_from_the_web_or_from_its_directory_and_never_both() {
    let (scratch, site) = (Scratch::new(), Site::on(1));
    scratch.write("a.css", GREEN_CSS);
    scratch.write("green.html", page("<link rel=stylesheet href=a.css>"));
    scratch.write(
        "web.html",
        page(&format!("<link rel=stylesheet href={}>", site.at("/", Reply::css(GREEN_CSS)))),
    );
    scratch.write("leads.html", page("<meta http-equiv=refresh content=0;url=web.html>"));
    assert_eq!((scratch.render("web.html", &[]).of_box(), site.connections()), (RED, 0));
    let colours = ["web.html", "green.html", "leads.html"]
        .map(|it| scratch.render(it, &["--web-resources"]).of_box());
    assert_eq!(colours, [GREEN, RED, RED]);
}

#[test]
fn each_line_of_a_list_is_answered_before_the_next_is_written() {
    let (scratch, site) = (Scratch::new(), Site::on(1));
    scratch.write(
        "a.html",
        "<meta charset=utf-8><title>é\u{9b}</title><meta property=og:type content=x>",
    );
    let gone = site.at("/gone", Reply::new(404, "Content-Type: text/html", "<img src=data:,>"));
    let words = ["render", "--list=-", "--json", "--fail", "--size=99x99", "-o", "out", ALLOW];
    let mut command = scratch.command(&words);
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut list, mut lines) =
        (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    let mut ask = |input: &str| {
        write!(list, "{input}\r\n\n").unwrap();
        let line = lines.next().unwrap().unwrap();
        assert!(line.is_ascii(), "{line}");
        line.parse::<Value>().unwrap()
    };
    let first = ask("\u{feff}a.html");
    let facts = ["title", "meta", "output", "complete", "reports"].map(|key| first[key].clone());
    assert_eq!(
        json!(facts),
        json!(["é\u{9b}", [{ "name": "og:type", "content": "x" }], "out/a.png", true, []])
    );
    let second = ask(&gone);
    assert_eq!(
        json!([second["url"], second["status"], second["complete"]]),
        json!([gone, 404, false])
    );
    assert_eq!(ask("-")["error"], "a list cannot name stdin");
    drop(list);
    let ended = child.wait_with_output().unwrap();
    assert!(
        String::from_utf8_lossy(&ended.stderr).ends_with("2 of 3 inputs failed\n"),
        "{ended:?}"
    );
}
