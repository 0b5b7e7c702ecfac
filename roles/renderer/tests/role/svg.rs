//! SVG, drawn by the real decoder's code, and measured by scripts.

use contracts::Size;

use crate::tab::{GREEN, RED, Setup, Tab, WHITE, page};

const SQUARE: &str = "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 2 2'>\
    <rect width='1' height='2' fill='green'/></svg>";

fn drawn(html: &str) -> Setup {
    let setup = page(format!(
        "<!doctype html><meta charset=utf-8><style>body{{margin:0}}svg,img{{display:block}}</style>{html}"
    ));
    setup.services.state.lock().decodes_in_earnest = true;
    setup
}

fn with_fonts(setup: Setup) -> Tab {
    setup.services.state.lock().fonts = Some(crate::fonts::serve);
    setup.settle()
}

fn text(attributes: &str) -> String {
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='99' height='30'><text y='20' {attributes}>Will it</text></svg>"
    )
}

/// What each expression gives, with numbers to one decimal.
fn measured(svg: &str, expressions: &[&str]) -> Vec<String> {
    let script = format!(
        "<script>const keys = it => ('a' in it ? [...'abcdef'] : 'width' in it ? ['x','y','width','height'] : ['x','y']);\
        const show = it => (typeof it == 'object' ? keys(it).map(key => show(it[key])).join(' ') : +(+it).toFixed(1));\
        for (const it of [{}]) console.log(show(it))</script>",
        expressions.join(",")
    );
    let reported =
        drawn(&format!("{svg}{script}")).with(|it| it.scripts = true).settle().reported();
    reported.into_iter().map(|it| it.trim_start_matches("console: ").to_owned()).collect()
}

#[test]
fn inline_text_has_the_pages_web_fonts_and_an_image_has_only_the_systems() {
    let web = "<style>@font-face{font-family:Absent;src:url(f)}</style>";
    let show = |html: String, family| {
        let setup = drawn(&html).serve("/f", "font/ttf", dejavu::sans_mono::regular());
        with_fonts(setup.serve("/i", "image/svg+xml", text(family))).picture()
    };
    let mono = show(text("font-family=monospace"), "");
    assert!(mono != show(text(""), ""));
    assert!(mono == show(web.to_owned() + &text("font-family=Absent"), ""));
    assert!(mono == show(text("font-family=Installed"), ""));

    let image =
        |family| show(format!("{web}<p style=font-family:Absent;margin:0></p><img src=i>"), family);
    assert!(image("font-family='Installed'") == image("font-family='monospace'"));
    assert!(image("font-family='Absent'") == image("font-family='serif'"));
}

#[test]
fn text_in_an_image_that_no_font_has_is_reported() {
    let tab =
        drawn("<img src=i>").serve("/i", "image/svg+xml", text("").replace("it", "漢")).settle();
    assert_eq!(tab.reported()[0], "the picture lacks some text, since no font has U+6F22");
}

#[test]
fn an_svg_without_text_takes_one_decoder() {
    let tab = drawn(SQUARE).settle();
    assert_eq!(tab.services.state.lock().decoded.len(), 1);
}

#[test]
fn an_image_with_text_is_drawn_only_for_its_box_unless_a_script_could_draw_it() {
    for html in ["<img src=i width=495>", "<p style='height:150px;background:url(i) 0 0/495px'>"] {
        let [plain, scripted] = ["", "<script>0</script>"].map(|script| {
            let setup = drawn(&format!("{html}{script}")).serve("/i", "image/svg+xml", text(""));
            let tab = setup.with(|it| it.scripts = true).settle();
            let decoders = tab.services.state.lock().decoded.len();
            (decoders, tab.picture())
        });
        assert_eq!((plain.0, scripted.0), (2, 3), "{html}");
        assert!(plain.1 == scripted.1 && plain.1.iter().any(|&it| it != WHITE), "{html}");
    }
}

#[test]
fn the_pages_styles_reach_a_shape() {
    for (css, markup) in [
        (
            "rect{fill:url(#g)}stop{stop-color:green}",
            "<linearGradient id=g><stop/></linearGradient><rect/>",
        ),
        ("svg{fill:green}rect{fill:green}", "<g fill=red><rect/></g>"),
        ("g{fill:green}rect{fill:inherit}", "<g><rect fill=red /></g>"),
        ("rect{fill:currentColor}", "<g color=green><rect/></g>"),
        ("svg{color:oklch(0.51975 0.17686 142.495)}", "<rect fill=currentcolor />"),
        ("", "<rect fill='color-mix(in srgb, green, green)'/>"),
        ("svg{--a:0 128 0}", "<rect fill='rgb(var(--b, var(--a)))'/>"),
        ("rect{fill:green;transform:translate(50px)}", "<rect x=-50 transform=scale(9) />"),
        (
            "rect{fill:green;rotate:180deg;transform-box:fill-box;transform-origin:0 50%}",
            "<rect x=20 />",
        ),
        ("rect{fill:green;stroke:red;stroke-width:2em}", "<g font-size=1><rect/></g>"),
        (".h{display:none}", "<rect fill=green /><rect class=h />"),
        (
            "",
            "<use href=#i /></svg><svg style=display:none><style>.a{fill:green}</style><rect id=i class=a width=20 height=20 />",
        ),
    ] {
        let html = format!(
            "<style>rect{{width:20px;height:20px}}{css}</style><svg width=40 height=40>{markup}</svg>"
        );
        let tab = drawn(&html).settle();
        assert_eq!([tab.pixel(10, 10), tab.pixel(30, 10)], [GREEN, WHITE], "{css} {markup}");
    }
}

#[test]
fn styles_set_text_as_its_attributes_do() {
    let css = "<style>text{text-anchor:end;dominant-baseline:hanging;font:italic 1em serif;\
        letter-spacing:2px;text-transform:uppercase}</style>";
    let attributes =
        "x=99 text-anchor=end dominant-baseline=hanging font-style=italic letter-spacing=2";
    let expected = drawn(&text(attributes).replace("Will it", "WILL IT")).settle().picture();
    assert!(expected.iter().any(|&it| it != WHITE));
    assert!(drawn(&format!("{css}{}", text("x=99"))).settle().picture() == expected);
}

#[test]
fn the_roots_own_transform_is_applied_once() {
    let html = "<svg width=40 height=40 style='transform:scale(.5)'><rect width=40 height=40 fill=red /></svg>";
    assert_eq!(drawn(html).settle().picture().iter().filter(|&&it| it == RED).count(), 20 * 20);
}

#[test]
fn an_image_with_only_proportions_is_sized_as_css_says_and_is_sharp() {
    let layer = |css| format!("<div style='width:100px;height:60px;{css}'></div>");
    for (html, left, right) in [
        (layer("background:url(i) no-repeat"), 0, 30),
        (layer("background:url(i) 0 0/100% 100%"), 20, 50),
        (layer("background:url(i) 0 0/cover"), 0, 50),
        (layer("background:green;mask:url(i) no-repeat"), 0, 30),
        ("<img src=i>".into(), 0, 100),
        ("<img src=i style=max-height:40px>".into(), 0, 20),
        ("<img src=i width=100 height=60>".into(), 20, 50),
    ] {
        let tab = drawn(&html).serve("/i", "image/svg+xml", SQUARE).settle();
        let expected = (0..120).map(|x| if (left..right).contains(&x) { GREEN } else { WHITE });
        assert!((0..120).map(|x| tab.pixel(x, 9)).eq(expected), "{html}");
    }
}

#[test]
fn an_image_is_drawn_again_only_for_a_box_that_its_first_picture_does_not_suit() {
    let html =
        "<img src=i width=3 height=3><img src=i width=90 height=70><img src=i width=90 height=70>";
    let tab = drawn(html).serve("/i", "image/svg+xml", SQUARE).settle();
    let sizes: Vec<_> = tab.services.state.lock().decoded.iter().map(|it| it.1).collect();
    assert_eq!(sizes, [None, Size::new(90, 70).ok()]);
}

#[test]
fn a_gap_is_reported_only_where_a_browser_would_draw_it() {
    let svg = |attributes, body| {
        format!(
            "<svg xmlns='http://www.w3.org/2000/svg' width='9' height='9' {attributes}>{body}</svg>"
        )
    };
    let reports = |html: &str, image: &str| {
        drawn(html).serve("/i", "image/svg+xml", image).settle().reports.len()
    };
    for (source, inline, image) in [
        (svg("style='overflow:visible'", "<rect width='20' height='9'/>"), 1, 0),
        (svg("style='overflow:visible'", "<rect width='9' height='9'/>"), 0, 0),
        (svg("", "<rect width='20' height='9'/>"), 0, 0),
        (svg("", "<use href='icons.svg#a'/>"), 1, 0),
        (svg("", "<g style='fill:var(--a)'/>"), 0, 1),
        (svg("", "<image href='data:,junk'/>"), 1, 1),
    ] {
        assert_eq!(
            (reports(&source, ""), reports("<img src=i>", &source)),
            (inline, image),
            "{source}"
        );
    }
}

#[test]
fn scripts_measure_shapes_as_chromium_does() {
    let svg = "<svg id=s width=400 height=200 viewBox='10 0 100 100' style='margin:10px;padding:5px'>\
        <defs><rect id=d width=5 height=6 /></defs><use id=u href=#d x=7 y=8 />\
        <g id=g transform='translate(5 5) rotate(30)'><rect id=r x=1 y=2 width=50% height=10 />\
        <circle id=c cx=5 cy=5 r=10 /><rect height=500 /></g><rect id=h display=none width=4 height=4 />\
        <path id=p d='M0 0C10 20 30 20 40 0A5 5 0 0 0 50 0z'/>\
        <svg x=10 y=10 width=20 height=20 viewBox='0 0 2 2'><rect id=n width=1 height=1 /></svg></svg>";
    let (expressions, expected): (Vec<_>, Vec<_>) = [
        ("g.getBBox()", "-5 -5 56 20"),
        ("p.getBBox()", "0 0 50 15"),
        ("u.getBBox()", "7 8 5 6"),
        ("h.getBBox()", "0 0 0 0"),
        ("c.getBoundingClientRect()", "81.3 11.3 54.6 54.6"),
        ("p.getTotalLength()", "118.4"),
        ("(p.className.baseVal = '7', +p.classList[0])", "7"),
        ("p.getPointAtLength(25)", "18.7 14.9"),
        ("n.getCTM()", "10 0 0 10 10 10"),
        ("n.getScreenCTM()", "20 0 0 20 115 35"),
        ("s.createSVGPoint().matrixTransform(c.getScreenCTM().inverse())", "-51.7 15.4"),
        ("s.viewBox.baseVal", "10 0 100 100"),
        ("r.width.baseVal.value", "50"),
        ("(r.width.baseVal.value = 3, r.getBBox())", "1 2 3 10"),
        ("c.ownerSVGElement === s && s instanceof SVGSVGElement", "1"),
    ]
    .into_iter()
    .unzip();
    assert_eq!(measured(svg, &expressions), expected);
}

#[test]
fn scripts_measure_text_in_the_font_that_draws_it() {
    // Each glyph of the embedded monospace face is 0.602 em wide, 0.928 above its baseline and 0.236 below.
    let svg = "<style>#t{font-size:2em}</style><svg font-family=monospace font-size=50>\
        <text id=t x=200 y=100 text-anchor=middle> a  <tspan id=s dy=10>bc</tspan> </text></svg>";
    let expressions =
        ["t.getComputedTextLength()", "t.getSubStringLength(1, 2)", "t.getBBox()", "s.getBBox()"];
    assert_eq!(
        measured(svg, &expressions),
        ["240.8", "120.4", "79.6 7 240.8 127", "200 17 120.4 117"]
    );
}

#[test]
fn measuring_a_bomb_or_a_cycle_of_uses_ends() {
    let levels =
        (0..40).map(|n| format!("<g id=g{n}><use href=#g{0} /><use href=#g{0} /></g>", n + 1));
    let svg = format!(
        "<svg width=0 height=0><g id=c><use href=#c /><rect width=1 height=2 /></g>{}\
        <rect id=g40 data-long='{}'/></svg>",
        String::from_iter(levels),
        " ".repeat(1 << 19),
    );
    let reported = measured(&svg, &["c.getBBox()", "g0.getBBox()"]);
    assert_eq!(reported[1], "0 0 1 2");
    assert!(reported[0].contains("this large or deep"), "{reported:?}");
}

#[test]
fn absurd_numbers_are_measured_without_harm() {
    let svg = "<svg width=0 height=0><g id=g><path id=p d='M0 0h1A1e300 1e300 0 1 1 1 1'/>\
        <circle r=1e300 /><rect width=1e308 height=1e308 rx=1e308 /><text font-size=1e300>a</text>\
        <text font-size=-1 font-weight=65535>a</text><text font-size=0>a</text></g></svg>";
    assert_eq!(measured(svg, &["(g.getBBox(), p.getPointAtLength(0))"]), ["0 0"]);
}

#[test]
fn an_svg_with_only_proportions_measures_as_it_is_drawn_and_can_still_be_sized() {
    let svgs = "<div style=width:80px><svg id=a viewBox='0 0 2 1' width=20></svg>\
        <svg id=b viewBox='0 0 4 1'></svg></div>";
    let resized = "(b.setAttribute('width', 40), b.getBoundingClientRect())";
    assert_eq!(
        measured(svgs, &["a.getBoundingClientRect()", "b.getBoundingClientRect()", resized]),
        ["0 0 20 10", "0 10 80 20", "0 10 40 10"]
    );
}
