//! What is shown of a document, and when nothing is.

use std::io::Write;

use contracts::{Body, Progress, Report};
use ipc_core::capability::ring;
use ipc_core::process::{Exit, Spawner};

use crate::tab::{BOX, GREEN, PATIENCE, RED, Setup, Tab, WHITE, page};

fn typed(content_type: &str, bytes: impl AsRef<[u8]>) -> Setup {
    page(bytes).with(|document| document.content_type = contracts::ContentType::parse(content_type))
}

fn streaming(start: &str) -> (Tab, ring::Writer) {
    let (writer, reader) = ring::pair().unwrap();
    let mut writer = writer.open().unwrap();
    writer.write_all(start.as_bytes()).unwrap();
    (page("").with(|document| document.body = Body::Stream(reader)).open(), writer)
}

#[test]
fn a_page_is_painted_and_the_renderer_exits_when_its_link_closes() {
    for spawner in [Spawner::processes(), Spawner::unsandboxed()] {
        let tab = Setup { spawner, ..page(BOX) }.settle();
        assert_eq!((tab.pixel(49, 49), tab.pixel(50, 50)), (RED, WHITE));
        drop(tab.link);
        assert_eq!(tab.child.wait_timeout(PATIENCE), Some(Exit::Success));
    }
}

#[test]
fn the_title_and_meta_tags_are_given_and_cut_to_fit() {
    let html = "<title> a\n b </title><meta property=og:title content=c><meta charset=utf-8>";
    let state = page(html).open().settled();
    assert_eq!((state.title.as_raw(), state.meta), ("a b", vec![("og:title".into(), "c".into())]));

    let long = "x".repeat(70_000);
    let metas = format!("<meta name=a content={}>", &long[..900]).repeat(100);
    let state = page(format!("<title>{long}</title>{metas}")).open().settled();
    assert!(!state.title.as_raw().is_empty() && (1..100).contains(&state.meta.len()));
}

#[test]
fn a_ping_is_answered_while_the_document_streams() {
    let (mut tab, mut writer) = streaming(&BOX[..20]);
    tab.ping();
    writer.write_all(&BOX.as_bytes()[20..]).unwrap();
    writer.finish();
    tab.settled();
    assert_eq!(tab.pixel(9, 9), RED);
}

#[test]
fn stopping_paints_what_has_arrived_and_fails_if_nothing_has() {
    let (mut tab, _writer) = streaming(BOX);
    tab.link.stop().unwrap();
    assert_eq!((tab.painted().progress, tab.pixel(9, 9)), (Progress::Stopped, RED));

    let (mut tab, _writer) = streaming("");
    tab.link.stop().unwrap();
    assert!(tab.failure().contains("stopped"));
}

#[test]
fn a_document_that_is_cut_short_is_shown_in_part() {
    let (mut tab, writer) = streaming(BOX);
    writer.abort("the server hung up");
    tab.settled();
    assert_eq!(tab.pixel(9, 9), RED);
    assert_eq!(tab.reports, [Report::Incomplete("the server hung up".into())]);
}

#[test]
fn the_budget_covers_the_document_and_its_subresources() {
    let html = format!("{BOX}<link rel=stylesheet href=a.css>");
    let within = |budget: usize| {
        let setup = page(&html).serve("/a.css", "text/css", "#box{background:green}");
        setup.with(|document| document.budget = budget as u64)
    };
    assert_eq!(within(html.len() + 22).settle().pixel(9, 9), GREEN);
    for budget in [html.len() + 21, BOX.len()] {
        let tab = within(budget).settle();
        assert!(tab.pixel(9, 9) == RED && tab.reported()[0].contains("download budget"));
    }
    assert!(within(0).open().failure().contains("download budget of 0 bytes"));
}

#[test]
fn text_looks_the_same_in_every_encoding() {
    let expected = typed("text/html; charset=utf-8", "<p>Grüße €").settle().picture();
    assert!(expected.iter().any(|&pixel| pixel != WHITE));
    let utf16: Vec<_> = "\u{feff}<p>Grüße €".encode_utf16().flat_map(u16::to_be_bytes).collect();
    for setup in [
        typed("text/html; charset=windows-1252", b"<p>Gr\xfc\xdfe \x80"),
        typed("text/html", b"<meta charset=iso-8859-15><p>Gr\xfc\xdfe \xa4"),
        typed("text/html; charset=utf-8", utf16),
        typed("", "<p>Grüße €"),
    ] {
        assert!(setup.settle().picture() == expected);
    }
}

#[test]
fn the_type_decides_how_a_document_is_read() {
    let text = typed("application/json", BOX).settle().picture();
    assert!(!text.contains(&RED) && text.iter().any(|&pixel| pixel != WHITE));
    assert_eq!(typed("image/png", "30 30").settle().pixel(29, 29), GREEN);
    assert!(typed("application/zip", "PK").open().failure().contains("application/zip"));

    // Only XML closes an element with a slash.
    let xhtml = "<?xml version='1.0'?><html xmlns='http://www.w3.org/1999/xhtml'><body>\
        <div style='display:none'/><div style='height:50px;background:red'/></body></html>";
    assert_eq!(typed("application/xhtml+xml", xhtml).settle().pixel(20, 20), RED);
    assert_eq!(typed("text/html", xhtml).settle().pixel(20, 20), WHITE);
    assert_eq!(typed("application/xhtml+xml", "").settle().pixel(20, 20), WHITE);
}

#[test]
fn noscript_is_shown_only_without_scripts() {
    for (scripts, colour) in [(false, RED), (true, WHITE)] {
        let setup = page(format!("<body><noscript>{BOX}</noscript>"));
        let picture = setup.with(|it| it.scripts = scripts).settle().picture();
        assert!(picture[0] == colour && picture.iter().all(|it| [colour, WHITE].contains(it)));
    }
}

#[test]
fn malformed_urls_fail_nothing() {
    let urls = "<link rel=stylesheet href='http://'><link rel=stylesheet href=a.css><img src=b.png>\
        <style>@import 'http://[bad'; @import 'c.css'; @import '';</style><img src='http://[bad'>\
        <svg><style>@import 'http://[bad';</style></svg><iframe src=//[></iframe><base href=//[>";
    for url in ["http://home/", "about:blank"] {
        let setup = page(format!("{BOX}{urls}")).with(|it| it.url = url.parse().unwrap());
        assert_eq!(setup.settle().pixel(9, 9), RED);
    }
}

#[test]
fn a_malformed_colour_fails_nothing() {
    assert_eq!(page(format!("<body bgcolor=#é1>{BOX}")).settle().pixel(9, 9), RED);
}

#[test]
fn iframes_past_the_limit_are_left_empty() {
    let tab = page(format!("{BOX}{}", "<iframe srcdoc=a></iframe>".repeat(70))).settle();
    assert_eq!(tab.pixel(9, 9), RED);
    assert!(matches!(
        tab.reports[..],
        [Report::LoadFailed(_, contracts::LoadError::TooManyIframes)]
    ));
}

#[test]
fn deep_nesting_fails_nothing() {
    let levels = [
        "<div style=display:grid>",
        "<span style=display:inline-block>",
        "<table><td>",
        "<b><p></b>",
        "<svg>",
        "<ul><li>",
    ];
    for (level, spawner) in
        levels.into_iter().zip([Spawner::unsandboxed(), Spawner::processes()].iter().cycle())
    {
        let setup = page(format!("{BOX}{}x", level.repeat(1500)));
        assert_eq!(
            Setup { spawner: spawner.clone(), ..setup }.settle().pixel(9, 9),
            RED,
            "{level}"
        );
    }
    let xhtml = format!("<html xmlns='http://www.w3.org/1999/xhtml'>{}", "<div>".repeat(6000));
    typed("application/xhtml+xml", xhtml).settle();
}

#[test]
fn only_an_iframe_of_the_same_origin_is_requested() {
    let frames = "<style>body{margin:0}iframe{border:0;width:60px;height:60px}</style>\
        <iframe src=/in></iframe><iframe src=//other/in></iframe>\
        <iframe srcdoc='<body style=background:red>'></iframe>";
    let tab = page(frames)
        .serve("/in", "text/html", format!("{BOX}<link rel=stylesheet href=a.css><iframe src=/in>"))
        .serve("/a.css", "text/css", "#box{background:green}")
        .settle();
    assert_eq!([9, 69, 129].map(|x| tab.pixel(x, 9)), [GREEN, WHITE, RED]);
    assert_eq!(tab.requests(), ["http://home/in", "http://home/a.css"]);
    assert_eq!(tab.reports, [Report::FrameBlocked("http://other/in".into())]);
}

#[test]
fn a_module_must_be_served_as_javascript() {
    let html = "<script type=module src=a></script><script type=module src=b></script>";
    let tab = page(html).with(|it| it.scripts = true);
    let tab = tab.serve("/a", "text/plain", "console.log('a')");
    let expected = [
        "http://home/a was not loaded: its Content-Type or Content-Disposition does not allow this use",
        "console: b",
    ];
    assert_eq!(
        tab.serve("/b", "text/javascript", "console.log('b')").settle().reported(),
        expected
    );
}
