//! What a picture lacks is reported, and nothing else is.

use std::collections::BTreeSet;

use contracts::{Framing, Report};

use crate::tab::{BOX, GREEN, Setup, page};

fn gaps_of(setup: Setup) -> Vec<String> {
    let gaps = setup.settle().reports.into_iter().map(|report| match report {
        Report::Unsupported(what) => what.as_raw().to_owned(),
        other => other.to_string(),
    });
    gaps.collect()
}

fn gaps(html: &str) -> Vec<String> {
    gaps_of(page(format!("<!doctype html>{html}")).with(|it| it.scripts = true))
}

#[test]
fn css_that_nobody_has_listed_is_reported() {
    for (css, expected) in [
        ("p{sparkle:3 stars}", "`sparkle: 3 stars`"),
        ("p{--a:lots;-webkit-sparkle:var(--a)}", "`sparkle: lots`"),
        ("p{display:block;display:carousel}", "`display: carousel`"),
        ("p{background:plasma(1)}", "`background: plasma(1)`"),
        ("p{mix-blend-mode:multiply}", "`mix-blend-mode: multiply`"),
        ("p::after{content:'';columns:2}", "`column-count: 2`"),
        ("p:sparkling{color:red}", "`:sparkling`"),
        ("p:not(:sparkling){color:red}", "`:sparkling`"),
        ("p::first-line{color:red}", "`::first-line`"),
        ("@container (width>0){p{color:red}}", "`@container`"),
        ("p{@media (sparkle){color:red}}", "`@media (sparkle)`"),
    ] {
        assert_eq!(gaps(&format!("<style>{css}</style><p>a")), [expected], "{css}");
    }
}

#[test]
fn it_is_reported_wherever_it_was_written() {
    let expected = ["`sparkle: 1`"];
    assert_eq!(gaps("<p style=sparkle:1>a"), expected);
    assert_eq!(gaps("<p id=p>a<script>p.setAttribute('style', 'sparkle:1')</script>"), expected);
    assert_eq!(gaps("<iframe srcdoc='<p style=sparkle:1>a'></iframe>"), expected);
    let linked = page("<link rel=stylesheet href=a><p>a").serve("/a", "text/css", "@import 'b';");
    assert_eq!(gaps_of(linked.serve("/b", "text/css", "p{sparkle:1}")), expected);
}

#[test]
fn css_that_does_not_apply_or_cannot_show_is_not() {
    let css = "i{sparkle:1} i::first-line, p::-moz-sparkle, p::-webkit-scrollbar{color:red}\
        @media print{p{sparkle:1}} @container (width>0){i{color:red}} p:hover{sparkle:1}\
        p{cursor:sparkle;transition:top 1s;mso-hide:all;padding:none;shimmer:none}\
        p{display:carousel;display:block;glitter:1;columns:2} p:only-child{glitter:none;columns:auto}\
        @media (prefers-reduced-motion:reduce){p{sparkle:1}}";
    assert_eq!(gaps(&format!("<style>{css}</style><p>a")), [""; 0]);
}

#[test]
fn what_is_hidden_or_outside_the_picture_is_not() {
    let content = "<video></video><p style=sparkle:1>a</p><iframe src=http://other/></iframe>\
        <iframe srcdoc='<script>1</script>'></iframe>";
    let within = |style| {
        format!(
            "<style>video,iframe{{width:9px;height:9px}}</style><div style='{style}'>{content}</div>"
        )
    };
    assert_eq!(gaps(&within("")).len(), 4);
    for style in [
        "display:none",
        "visibility:hidden",
        "opacity:0",
        "height:0;overflow:hidden",
        "position:absolute;width:1px;height:1px;clip:rect(0,0,0,0)",
        "margin-top:200px",
        "transform:translateX(-999px)",
    ] {
        assert_eq!(gaps(&within(style)), [""; 0], "{style}");
    }
    let below = page(within("margin-top:200px")).with(|it| it.scripts = true);
    assert_eq!(gaps_of(below.with(|it| it.framing = Framing::FullPage)).len(), 4);
}

#[test]
fn what_comes_back_up_from_below_the_picture_is() {
    for style in [
        "position:fixed;top:0",
        "position:absolute;top:0",
        "position:relative;top:-999px",
        "translate:0 -999px",
    ] {
        let html = format!(
            "<body style=margin:0><div style=height:999px></div><div><div style='{style}'><ruby>a<rt>b"
        );
        assert_eq!(gaps(&html), ["ruby"], "{style}");
    }
}

#[test]
fn a_picture_of_one_element_has_only_its_gaps() {
    let html = "<p style=sparkle:1>a</p><div style=margin-top:200px><p style=glitter:1>b</div>";
    let setup = page(html).with(|it| it.presentation.selector = Some("div".into()));
    assert_eq!(gaps_of(setup), ["`glitter: 1`"]);
}

#[test]
fn selectors_that_blitz_lacks_match() {
    for (markup, selector) in [
        ("<i lang=fr-CA><i>", "i:lang(fr) > #box"),
        ("<i lang=fr><i lang=en><i>", "i:not(:lang(fr)) > #box"),
        ("<i lang=fr><i lang=en><i lang=fr><i>", "i:lang(fr) > #box"),
        ("<i dir=rtl><i dir=ltr>", "#box:dir(ltr)"),
        ("<input hidden required placeholder=a>", ":required:placeholder-shown:read-write + #box"),
        ("<i id=here>", ":target > #box"),
        ("<x-a>", ":not(:defined) > #box:defined"),
        (
            "<x-a><script>customElements.define('x-a', class extends HTMLElement {})</script>",
            "x-a:defined > #box",
        ),
    ] {
        let square = BOX.replace("<div", &format!("{markup}<div"));
        let html =
            format!("<style>{selector}, ::-webkit-scrollbar {{background:green}}</style>{square}");
        let tab = page(html)
            .with(|it| (it.scripts, it.url) = (true, "http://home/#here".parse().unwrap()));
        let tab = tab.settle();
        assert_eq!((tab.pixel(9, 9), tab.reported()), (GREEN, vec![]), "{selector}");
    }
}

#[test]
fn what_a_mend_draws_is_supported_and_nothing_else_that_stylo_lacks() {
    let html = "<script>console.log(['background-clip:text', '-webkit-line-clamp:2', 'new:1', 'color:new']\
        .map(it => CSS.supports(it)).join())</script>";
    assert_eq!(gaps(html), ["console: true,true,false,false"]);
}

#[test]
fn a_change_to_a_style_sheet_that_we_cannot_make_is_reported() {
    for change in
        ["sheet.media = 'print'", "sheet.media.mediaText = 'print'", "sheet.rules[0].name = 'b'"]
    {
        let html = format!("<style id=a>@keyframes a {{}}</style><script>a.{change}</script>");
        assert_eq!(gaps(&html).len(), 1, "{change}");
    }
}

#[test]
fn scrolling_an_element_into_view_is_reported_if_anything_would_move() {
    for (call, count) in [
        ("b.scrollIntoView()", 1),
        ("b.scrollIntoView({block:'nearest'})", 0),
        ("a.scrollIntoView()", 0),
        ("c.scrollIntoView(false)", 1),
    ] {
        let html = format!(
            "<!doctype html><style>i{{display:block;height:20px}}</style>\
            <div style=height:50px;overflow:auto><i id=a></i><i id=b></i><i id=c></i></div><script>{call}</script>"
        );
        assert_eq!(gaps(&html).len(), count, "{call}");
    }
}

#[test]
fn what_an_animation_filled_forwards_outlasts_a_restyle() {
    let html = "<style>@keyframes in{to{opacity:1}}p{opacity:0;animation:in 1s forwards}</style><p id=p>a</p>\
        <script>p.offsetTop; setTimeout(() => { document.body.className = 'a'; p.offsetTop;\
        console.log(getComputedStyle(p).opacity) }, 9)</script>";
    assert_eq!(gaps(html), ["console: 1"]);
}

#[test]
fn a_script_sees_no_mark() {
    let html = "<x-a id=a></x-a><script>console.log(a.cloneNode().outerHTML, a.attributes.length)</script>";
    assert_eq!(gaps(html), [r#"console: <x-a id="a"></x-a> 1"#]);
}

#[test]
fn each_limit_in_the_manual_is_met_by_its_example() {
    const DOT: &str = "<svg xmlns='http://www.w3.org/2000/svg' width='1' height='1'/>";
    let all = page(include_str!("limits.html")).with(|it| it.framing = Framing::FullPage);
    let all = all.serve("/font", "font/ttf", dejavu::sans_mono::regular());
    let short = page("<!doctype html><body style='background:url(dot) center'>");
    let reported = [all, short].map(|it| gaps_of(it.serve("/dot", "image/svg+xml", DOT)));

    let manual = include_str!("../../../../docs/pages.md");
    let rows = manual.lines().skip_while(|line| *line != "| Kind | Reported |").skip(2);
    let cells = rows.map_while(|row| row.strip_suffix(" |")?.rsplit("| ").next());
    let listed = BTreeSet::from_iter(cells.flat_map(|cell| cell.split("; ")));
    let reported = BTreeSet::from_iter(reported.iter().flatten().map(String::as_str));
    assert_eq!(Vec::from_iter(listed.symmetric_difference(&reported)), [&""; 0]);
}

#[test]
fn a_drawing_that_runs_out_of_clips_is_reported() {
    let html = "<i style='float:left;width:2px;height:2px;overflow:hidden;opacity:.5'>a</i>";
    assert_eq!(gaps(&html.repeat(500)), [""; 0]);
    assert_eq!(gaps(&html.repeat(600)), ["more clips and effects than can be drawn at once"]);
}

#[test]
fn imports_beyond_the_limits_are_reported_and_a_cycle_is_not() {
    let many = |count| format!("<style>{}</style>", "@import 'data:text/css,';".repeat(count));
    assert_eq!(gaps(&many(256)), [""; 0]);
    assert_eq!(gaps(&many(300).repeat(2)), ["more than 256 `@import`s in a document"]);

    let chain = |levels: usize, last: &str| {
        let mut setup = page("<style>@import '1';</style>");
        for level in 1..levels {
            setup =
                setup.serve(&format!("/{level}"), "text/css", format!("@import '{}';", level + 1));
        }
        gaps_of(setup.serve(&format!("/{levels}"), "text/css", last))
    };
    assert_eq!(chain(8, ""), [""; 0]);
    assert_eq!(chain(3, "@import '1'; @import '2';"), [""; 0]);
    assert_eq!(chain(9, ""), ["more than 8 levels of `@import`"]);
}

#[test]
fn presentational_attributes_beyond_the_limit_are_reported() {
    let fonts =
        |count| String::from_iter((0..count).map(|it| format!("<font color=#{it:06}></font>")));
    assert_eq!(gaps(&fonts(1024).repeat(2)), [""; 0]);
    assert_eq!(gaps(&fonts(1025)), ["more than 1024 values of presentational attributes"]);
}

#[test]
fn a_background_with_too_many_spaced_copies_is_reported() {
    let spaced = |size| {
        let html = format!("<div style='height:50px;background:url(i) 0 0/{size} space'></div>");
        gaps_of(page(html).serve("/i", "image/png", "8 8"))
    };
    assert_eq!(spaced("0"), [""; 0]);
    assert_eq!(spaced(".01px"), ["a background with more than 16384 spaced copies"]);
}

#[test]
fn an_iframe_is_drawn_with_the_mends() {
    let html = "<iframe style=position:absolute;top:0;left:0 srcdoc='<a style=padding:99px;background:green>x'>";
    assert_eq!(page(html).settle().pixel(50, 50), GREEN);
}

#[test]
fn a_script_matches_what_a_style_sheet_does() {
    let html = "<input required><script>console.log(document.querySelectorAll(':required').length,
        matchMedia('(prefers-reduced-motion: no-preference)').matches);
        try { document.querySelector(':visible') } catch (error) { console.log(error.name) }
        document.querySelector(':invalid')</script>";
    assert_eq!(gaps(html), ["console: 1 true", "console: SyntaxError", "`:invalid` in a script"]);
}
