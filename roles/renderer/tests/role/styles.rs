//! Stylesheets and fonts, and the loader that they come through.

use contracts::Progress;

use crate::services::Route;
use crate::tab::{BOX, GREEN, RED, Setup, page};

const TO_GREEN: &str = "#box{background:green}";

#[test]
fn urls_resolve_against_the_base_and_against_where_a_sheet_came_from() {
    let tab = page(format!("<base href=/base/><link rel=stylesheet href=a.css>{BOX}"))
        .route("/base/a.css", Route::Redirect("/moved/a.css"))
        .serve("/moved/a.css", "text/css", "@import 'http://[bad'; @import 'b.css';")
        .serve("/moved/b.css", "text/css", format!("@import 'b.css'; {TO_GREEN}"))
        .settle();
    assert_eq!(tab.pixel(9, 9), GREEN);
}

#[test]
fn a_sheet_is_read_in_its_own_encoding() {
    let tab = page(format!("<link rel=stylesheet href=a.css><div class=ж>{BOX}"))
        .serve("/a.css", "text/css", b"@charset \"koi8-r\"; .\xd6 #box{background:green}")
        .settle();
    assert_eq!(tab.pixel(9, 9), GREEN);
}

#[test]
fn a_sheet_applies_only_to_its_media() {
    let link = "<link rel=stylesheet href='data:text/css,div{background:green!important}'";
    for (media, colour) in [("print", RED), ("(max-width:300px)", GREEN)] {
        for sheet in [
            format!("{link} media={media}>"),
            format!("<style media={media}>{TO_GREEN}</style>"),
            format!("<style>@import 'a.css' {media};</style>"),
        ] {
            let tab = page(sheet.clone() + BOX).serve("/a.css", "text/css", TO_GREEN).settle();
            assert_eq!(tab.pixel(9, 9), colour, "{sheet}");
        }
    }
}

#[test]
fn only_the_web_fonts_that_are_used_are_loaded() {
    let faces = "<style>@font-face{font-family:Used;src:url(used.ttf)}\
        @font-face{font-family:Unused;src:url(unused.ttf)}\
        @font-face{font-family:Greek;src:url(greek.ttf);unicode-range:U+370-3FF}</style>";
    let tab = page(format!("{faces}<p style='font-family:Greek,used'>Wide"))
        .serve("/used.ttf", "font/ttf", dejavu::sans_mono::bold())
        .settle();
    assert_eq!(tab.requests(), ["http://home/used.ttf"]);
    let fallback = page(format!("{faces}<p style='font-family:Greek,used'>Wide")).settle();
    assert!(tab.picture() != fallback.picture());
}

#[test]
fn every_subset_that_the_text_needs_is_loaded_and_drawn() {
    use dejavu::{sans, sans_mono};

    let face = |name: &str, range: &str| {
        format!("@font-face{{font-family:F;font-weight:400;src:url({name});unicode-range:{range}}}")
    };
    let faces = [
        ("hebrew", "U+5D0-5EA"),
        ("greek", "U+370-3FF"),
        ("gone", "U+61-62"),
        ("latin", "U+20,U+63-7A"),
    ];
    let faces = faces.map(|(name, range)| face(name, range)).concat();
    let shown = |style: &str, body: &str| {
        page(format!(
            "<meta charset=utf-8><style>{style}p{{font:20px/40px F;margin:0}}</style><p>{body}"
        ))
        // The first has no Hebrew, and the second's Latin letters are wider.
        .serve("/latin", "font/ttf", sans_mono::regular())
        .serve("/hebrew", "font/ttf", sans::bold())
        .settle()
    };
    let tab = shown(&faces, "cliff ab א");
    let mut requests = tab.requests();
    requests.sort();
    assert_eq!(requests, ["http://home/gone", "http://home/hebrew", "http://home/latin"]);
    let apart = "@font-face{font-family:F;src:url(latin)}@font-face{font-family:H;src:url(hebrew)}";
    assert!(tab.picture() == shown(apart, "cliff ab <span style=font-family:H>א").picture());
}

#[test]
fn a_blur_has_no_seam_between_tiles_and_no_filter_stops_the_page() {
    let filtered = |filter: &str| {
        let style = format!("#box{{background:green;width:200px;height:240px;filter:{filter}}}");
        let viewport = contracts::Size::new(200, 400).unwrap();
        page(format!("{BOX}<style>{style}</style>"))
            .live()
            .with(|it| it.viewport = viewport)
            .settle()
    };
    // The first tile ends at 256.
    let tab = filtered("grayscale(0) blur(20px)");
    let (above, below) = (tab.pixel(99, 255)[0], tab.pixel(99, 256)[0]);
    assert!(below < 240 && above.abs_diff(below) < 8, "{above}, {below}");
    assert_eq!(filtered("drop-shadow(0 60px 0 red)").pixel(99, 280), RED);
    for harmless in ["sepia(0)", "drop-shadow(1e9px 0 0 red)", "url(#a)"] {
        assert_eq!(filtered(harmless).pixel(99, 99), GREEN, "{harmless}");
    }
    assert_eq!(filtered("blur(10px);transform:scale(1000)").pixel(99, 99), GREEN);
    assert_ne!(filtered("blur(1e9px)").pixel(99, 99), GREEN);
}

#[test]
fn thai_breaks_between_words_that_have_no_space() {
    let words = "ภาษาไทย".repeat(9);
    let html = format!(
        "<meta charset=utf-8><p style='width:99px;font:16px/30px serif;background:green;color:#0000'>{words}"
    );
    assert_eq!(page(html).settle().pixel(20, 95), GREEN);
}

#[test]
fn an_animation_is_shown_at_its_end() {
    let style = "<style>@keyframes a{to{background:green}}#box{animation:a 2s forwards}</style>";
    assert_eq!(page(format!("{style}{BOX}")).settle().pixel(9, 9), GREEN);
}

#[test]
fn a_live_page_waits_for_its_stylesheets_until_it_is_stopped() {
    let html = format!("<link rel=stylesheet href=a.css>{BOX}");
    let mut tab = page(html).route("/a.css", Route::Hang).live().open();
    tab.services.wait_until(|state| !state.requests.is_empty());
    tab.click(9, 9);
    tab.ping();
    tab.link.stop().unwrap();
    assert_eq!((tab.painted().progress, tab.pixel(9, 9)), (Progress::Stopped, RED));
}

#[test]
fn loads_that_net_took_with_it_fail_and_later_ones_go_to_the_next() {
    let style = "<link rel=stylesheet href=a.css><style>#box{background:url(i)}</style>";
    let tab = page(format!("{style}{BOX}"))
        .route("/a.css", Route::Crash)
        .serve("/i", "image/png", "1 1")
        .settle();
    assert_eq!(tab.reported(), ["http://home/a.css was not loaded: the load failed"]);
    assert_eq!(tab.pixel(9, 9), GREEN);
}

#[test]
fn only_the_faces_that_match_a_used_style_are_loaded() {
    let faces = [
        ("300", "normal"),
        ("500", "normal"),
        ("600", "normal"),
        ("900", "normal"),
        ("400", "italic"),
    ];
    let faces = faces.map(|(weight, style)| {
        format!(
            "@font-face{{font-family:F;font-weight:{weight};font-style:{style};src:url({weight})}}"
        )
    });
    let style = "p::after{content:'b';font-weight:700}";
    let tab = page(format!("<style>{}{style}</style><p style=font-family:F>a", faces.concat()));
    assert_eq!(tab.settle().requests(), ["http://home/500", "http://home/900"]);
}

#[test]
fn a_superscript_is_raised_in_spite_of_a_reset() {
    let picture = |style| page(format!("2<sup style='{style}'>8</sup>")).settle().picture();
    assert!(
        picture("position:relative;top:-.5em;vertical-align:baseline")
            != picture("vertical-align:baseline")
    );
}

#[test]
fn a_deferred_sheet_is_turned_on_by_its_load_event() {
    for (link, loads) in [
        ("rel=stylesheet media=print onload=\"this.media='all'\"", 1),
        ("rel=preload as=style onload=\"this.rel='stylesheet'\"", 2),
    ] {
        let tab = page(format!("<link href=a.css {link}>{BOX}")).with(|it| it.scripts = true);
        let tab = tab.serve("/a.css", "text/css", TO_GREEN).settle();
        assert_eq!((tab.pixel(9, 9), tab.requests().len()), (GREEN, loads), "{link}");
    }
}

#[test]
fn has_matches_also_after_a_script_has_changed_what_is_inside() {
    let html = format!(
        "<style>body:has(i.on) #box{{background:green}}</style>{BOX}<p><i id=i></i></p>\
        <script>box.offsetWidth; setTimeout(() => i.className = 'on', 9)</script>"
    );
    assert_eq!(page(html).with(|it| it.scripts = true).settle().pixel(9, 9), GREEN);
}

fn scripted(html: String) -> Setup {
    page(html).with(|it| it.scripts = true)
}

#[test]
fn a_rule_that_a_script_inserts_outlasts_a_second_parse_of_its_sheet() {
    for then in ["", "style.media = 'screen'", "setTimeout(() => style.media = 'screen')"] {
        let script = format!(
            "const style = document.createElement('style');
            style.textContent = '#box:lang(en) {{ background: red }}';
            document.head.append(style);
            style.sheet.insertRule('#box:lang(en) {{ background: green }}', 1); {then}"
        );
        let tab = scripted(format!("<html lang=en>{BOX}<script>{script}</script>")).settle();
        assert_eq!(tab.pixel(9, 9), GREEN, "{then}");
    }
}

#[test]
fn a_link_that_a_script_puts_first_loses_to_a_later_sheet() {
    let script =
        "document.head.insertAdjacentHTML('afterbegin', '<link rel=stylesheet href=a.css>')";
    let tab = scripted(format!("{BOX}<style>{TO_GREEN}</style><script>{script}</script>"))
        .serve("/a.css", "text/css", "#box{background:red}")
        .settle();
    assert_eq!((tab.pixel(9, 9), tab.requests().len()), (GREEN, 1));
}

#[test]
fn css_that_we_lack_is_reported_however_a_script_writes_it() {
    for (script, reports) in [
        ("sheet.insertRule('#box { shape-inside: circle() }')", 1),
        ("sheet.insertRule('#box {}'); sheet.cssRules[0].style.shapeInside = 'circle()'", 1),
        ("box.style.shapeInside = 'circle()'; box.style.top = 0", 1),
        ("box.style.cssText = 'shape-inside: circle()'; box.style.top = 0", 1),
        ("box.style.shapeInside = 'circle()'; box.style.shapeInside = ''", 0),
        ("box.style.display = 'novel'; box.style.display = 'block'", 0),
        ("box.style.width = undefined + 'px'", 0),
    ] {
        let html =
            format!("{BOX}<style id=s></style><script>const {{ sheet }} = s; {script}</script>");
        let reported = scripted(html).settle().reported();
        assert_eq!(reported.len(), reports, "{script}: {reported:?}");
        assert!(reported.iter().all(|it| it.contains("shape-inside")), "{reported:?}");
    }
}

#[test]
fn the_embedders_sheets_apply_last_and_scripts_cannot_see_them() {
    let script = "<script>for (let i = 0; i < 9; i++) document.head.append(\
        Object.assign(document.createElement('style'), {textContent: '#box{background:red}'}));\
        document.title = document.styleSheets.length</script>";
    for scripts in [false, true] {
        let html = format!("{BOX}<style>#box{{background:red}}</style>{script}");
        let setup = page(html).with(|document| {
            document.scripts = scripts;
            document.presentation.css = vec!["#box{background:blue}".into(), TO_GREEN.into()];
        });
        let mut tab = setup.open();
        assert_eq!(tab.settled().title.as_raw(), if scripts { "11" } else { "" });
        assert_eq!(tab.pixel(9, 9), GREEN);
    }
}
