//! Each page is green at one place once it is mended. When Blitz alone gets it right, its mend can go.

mod controls;
mod generated;
mod inline;
mod sight;
mod tables;

use anyrender::{ImageRenderer, PaintScene, Scene};
use anyrender_vello_cpu::VelloCpuImageRenderer;
use blitz_dom::{BaseDocument, DocumentConfig, UserAgentStylesheet};
use blitz_traits::shell::{ColorScheme, Viewport};
use contracts::ContentType;
use markup::{Content, Source};
use peniko::kurbo::Affine;
use style::context::QuirksMode;
use style::stylesheets::Origin;

use crate::mends::{DEFAULTS, Hints, animations, dialect, enter_quirks_mode, lay_out, record};

const SIDE: u32 = 200;

fn open(html: &str, is_mended: bool) -> BaseDocument {
    let mut sheets = vec![UserAgentStylesheet::default_sheet()];
    sheets.extend(is_mended.then(|| DEFAULTS.clone()));
    let mut document = BaseDocument::new(DocumentConfig {
        viewport: Some(Viewport::new(SIDE, SIDE, 1.0, ColorScheme::Light)),
        font_ctx: Some(blitz_dom::build_single_font_ctx(dejavu::sans_mono::regular())),
        ua_stylesheets: sheets,
        ..DocumentConfig::default()
    });
    let html = format!(
        "<style>body{{margin:0}}p{{margin:0;width:100px;height:100px;background:green}}</style>{html}"
    );
    let content_type = &ContentType::parse("text/html;charset=utf-8");
    let source = Source {
        bytes: html.as_bytes(),
        content_type,
        content: Content::Html,
        scripts: false,
        depth: 99,
    };
    markup::parse(&mut document, &source);
    if is_mended {
        enter_quirks_mode(&mut document);
        let all = Vec::from_iter(document.tree().iter().map(|(id, _)| id));
        Hints::default().update(&mut document, &all);
        dialect::StyleAttributes::default().update(&mut document, &all, QuirksMode::Quirks);
        for id in document.query_selector_all("style").unwrap() {
            let css = document.tree()[id].text_content();
            let css = dialect::sheet(&css, QuirksMode::NoQuirks);
            document.add_stylesheet_for_node(document.make_stylesheet(css, Origin::Author), id);
        }
        lay_out(&mut document, 0.0);
    } else {
        document.resolve(0.0);
    }
    document
}

fn pixel(scene: Scene) -> [u8; 4] {
    let mut pixels = Vec::new();
    VelloCpuImageRenderer::new(SIDE, SIDE)
        .render_to_vec(|it| it.append_scene(scene, Affine::IDENTITY), &mut pixels);
    pixels.as_chunks().0[50 * SIDE as usize + 50]
}

#[test]
fn each_mend_works_and_is_still_needed() {
    const GREEN: [u8; 4] = [0, 128, 0, 255];
    const LARGE: &str = "font:200px/100px monospace";
    let pages = [
        "<table><tr><td bgcolor=green width=100 height=100></table>",
        "<table cellpadding=60><tr><td style=background:green></table>",
        "<table cellspacing=45><tr><td style=background:green width=20 height=20></table>",
        "<table><tr><td valign=TOP height=300><p></table>",
        "<font color=green style='LARGE'>█</font>",
        "<p style='width:0;padding-left:100'>",
        "<div style=font-size:1px><table><tr><td><p style=width:5em></table>",
        "<table><tr><td style=display:block><p></table>",
        "<div style=display:table><p></div>",
        "<div><i style=display:table-cell><p style=width:9px></p></i><i style=display:table-cell><p></p></i></div>",
        "<table width=100><caption style=height:100px;background:green></caption><tr><td>x</table>",
        "<table width=200><tr><td width=90% height=100 style=background:green><td>a b c d e f g h i j k l m n o p q r s t u v w x y z</table>",
        "<table style=border-collapse:collapse><tr><td width=99 height=9><tr><td style='border-bottom:80px solid green'></table>",
        "<table style=border-collapse:collapse><tr style='border-top:80px solid green'><td width=99></table>",
        "<div style=display:flex;width:194px><i></i><i></i><i style=background:green></i></div><style>div{flex-flow:row-reverse wrap}i{flex:0 0 33.333333%;height:99px}</style>",
        "<div style=background:green;width:999px;height:99px><input size=2 style=height:99px></div>",
        "<style>td{border:9px solid red;padding:0}body{background:green}</style><table style=border-collapse:collapse><tr><td colspan=2><p style=width:9px></p><tr><td><p style=width:18px></p><td><p style=width:18px></p></table>",
        "<input type=DATE value=██ style='LARGE;color:green;height:100px'>",
        "<div style='LARGE;color:green;font-style:italic;text-indent:-78px'>█</div>",
        "<div style='filter:blur(0);height:9px'><p></div>",
        "<body style=background:green><div style=background:red;height:99px></div><div style=opacity:.999;height:1px><p style=margin-top:-99px;float:left></div>",
        "<body style=background:linear-gradient(green,green);height:9px>",
        "<body style=overflow:hidden;height:9px><p>",
        "<p style='background:radial-gradient(circle at 5px 5px,red 2%,green 0%)'>",
        "<pre style='margin:0;font:10px/100px monospace'>\t<p style=display:inline-block;vertical-align:top;width:9px></pre>",
        "<canvas width=9px height=9px></canvas><p></p>",
        "<canvas width=9 height=60><div></div></canvas><canvas style=background:green width=99 height=60></canvas>",
        "<img alt=█ style='LARGE;color:green'>",
        "<style>:root{--a:green}::placeholder{color:var(--a)}</style><input placeholder=██ style='LARGE;height:100px'>",
        "<p style='LARGE'><i style=visibility:hidden>█</i>",
        "<div style=height:9px><p style=position:relative></div><p style=background:red>",
        "<div style='LARGE;color:green;position:relative;z-index:0'>█<p style=position:absolute;top:0;z-index:-1;background:red></div>",
        "<p style='background:linear-gradient(in hsl,rgb(128 128 0) -49950px,rgb(0 128 128) 50051px)'>",
        "<p style='background:linear-gradient(red,red 1%,green,green,green,red 80px,red,red,red,red,red,red)'>",
        "<p style='width:999px;background:linear-gradient(45deg,red 25%,green 0) 0 0/100px 100px'>",
        "<p style='width:999px;height:60px;background:linear-gradient(to bottom right,red 30%,green 0)'>",
        "<div style='font:100px/100px monospace;color:green;text-indent:-40px'>x<script></script>█<div></div></div>",
        "<table style=border-collapse:collapse><thead style='border-top:80px solid green'><td width=99></table>",
        "<pre style='margin:0;font:10px/100px monospace;tab-size:16'>\t<p style=display:inline-block;vertical-align:top;width:9px;margin-left:-50px></pre>",
        "<table><thead><td><tbody><td><p></p><thead><td><p style=background:red></table>",
        "<div style=line-height:99px;width:100px>a<p style=float:right;width:60px></p><div></div></div>",
        "<div style=line-height:99px><p style=position:absolute></p>a</div>",
        "<div style=height:1px;margin-bottom:40px></div><a id=a> <b></b></a><p style=margin-top:40px>",
        "<div style=height:1px;margin-bottom:40px></div><div><a></a></div><p style=margin-top:40px>",
        "<ul style=margin:0;line-height:99px;background:green><li></li></ul>",
        "<table style=border-collapse:collapse;padding:60px><td><p></table>",
        "<div style=height:9px><p style=float:left></div><p style=background:red>",
        "<p style=position:absolute></p><div style=height:9px;overflow:hidden><p style=position:relative;z-index:1;background:red>",
        "<div style=position:relative;z-index:1;height:99px;background:red><p style=position:fixed>",
        "<i style=float:left;width:9px;height:9px></i><p></p><div style=clear:both><div><p style=float:left;background:red>",
        "<table cellspacing=0 cellpadding=0 style='font:6px/6px monospace'><td>a<br>a<br>a<br>a<br>a<br>a<br>a<br>a<br></table><p>",
        "<p></p><div style=opacity:0><p style=position:fixed;top:0;background:red>",
    ];
    let faults = pages.iter().filter_map(|page| {
        let html = page.replace("LARGE", LARGE);
        let mended = pixel(record(&mut open(&html, true), SIDE, SIDE, 1.0).scene);
        let mut plain = Scene::default();
        blitz_paint::paint_scene(&mut plain, &mut open(&html, false), 1.0, SIDE, SIDE, 0, 0);
        match (mended == GREEN, pixel(plain) == GREEN) {
            (true, false) => None,
            (false, _) => Some(format!("{mended:?} in {page}")),
            (true, true) => Some(format!("Blitz needs no mend for {page}")),
        }
    });
    assert_eq!(Vec::from_iter(faults), [""; 0]);
}

#[test]
fn what_an_animation_filled_forwards_is_lost_in_a_restyle_unless_it_is_revived() {
    let html = "<style>@keyframes a{to{background:green}}\
        p{background:red;animation:a 1s forwards}.a,.b{color:blue}</style><p>";
    let seen = [false, true].map(|revives| {
        let mut document = open(html, true);
        lay_out(&mut document, 9.0);
        let id = document.query_selector("p").unwrap().unwrap();
        for class in ["a", "b"] {
            document.mutate().set_attribute(id, blitz_dom::qual_name!("class"), class);
            if revives {
                animations::revive(&mut document, 9.0);
            }
            lay_out(&mut document, 9.0);
        }
        lay_out(&mut document, 99.0);
        pixel(record(&mut document, SIDE, SIDE, 1.0).scene)
    });
    assert_eq!(seen, [[255, 0, 0, 255], [0, 128, 0, 255]]);
}

#[test]
#[should_panic = "not yet implemented"]
fn vello_alone_still_panics_on_a_filter_that_changes_colours() {
    let (mut document, mut plain) = (open("<p style=filter:sepia(1)>", false), Scene::default());
    blitz_paint::paint_scene(&mut plain, &mut document, 1.0, SIDE, SIDE, 0, 0);
    pixel(plain);
}

#[test]
fn of_two_collapsed_borders_only_the_wider_takes_room() {
    let html = "<table style=border-collapse:collapse cellpadding=0>\
        <tr><td colspan=2 style='border-bottom:30px solid red'>\
        <tr><td rowspan=2 width=20 style='border-top:60px solid blue;border-right:20px solid red'>\
        <td width=99 style='border-top:30px solid blue'>\
        <tr><td height=9 style='border-left:40px solid green'></table>";
    let document = open(html, true);
    let cells = document.query_selector_all("td").unwrap();
    let borders = cells.iter().map(|&id| document.tree()[id].final_layout().border);
    let borders = Vec::from_iter(borders.map(|it| [it.top, it.right, it.bottom, it.left]));
    // The first cell's edge loses on the left and is needed on the right, as is the second's above.
    let expected = [[0, 0, 30, 0], [60, 20, 0, 0], [0, 0, 0, 0], [0, 0, 0, 40]];
    assert_eq!(borders, expected.map(|sides| sides.map(|side: u8| f32::from(side))));
}

#[test]
fn a_placeholder_is_drawn_in_grey_and_is_no_value() {
    let html = "<input placeholder=██ style='font:200px/100px monospace;height:100px'>";
    let mut document = open(html, true);
    assert_eq!(pixel(record(&mut document, SIDE, SIDE, 1.0).scene), [117, 117, 117, 255]);
    let mut plain = Scene::default();
    blitz_paint::paint_scene(&mut plain, &mut document, 1.0, SIDE, SIDE, 0, 0);
    assert_eq!(pixel(plain), [255; 4]);
}

#[test]
fn layouts_leave_the_tree_as_it_was_and_no_boxes_behind() {
    let html = format!(
        "<pre>\t</pre><img alt=a><div><i style=display:table-cell>a</i></div>\
        <table><caption>b</caption><tr><td style=display:block>c{}{}</table>",
        "<td colspan=1000>".repeat(70),
        "<tr><td colspan=1000 rowspan=99>".repeat(70)
    );
    let mut document = open(&html, true);
    let (nodes, markup) = (document.tree().len(), document.root_element().outer_html());
    for _ in 0..3 {
        lay_out(&mut document, 0.0);
    }
    assert_eq!(
        (document.tree().len(), document.root_element().outer_html()),
        (nodes, markup.clone())
    );
    assert!(markup.contains('\t') && markup.matches("1000").count() == 140, "{markup}");
}

#[test]
fn no_mend_spoils_a_page_or_panics() {
    const MOVING: &str = "<style>@keyframes a{to{opacity:.99}}i,p{animation:a 1s infinite}</style>";
    for page in [
        "<div style=display:table><p></p><img style=display:table></div>",
        "<i style=display:table-cell><p></p></i>",
        "<table><caption><p></p></caption></table>",
        "<div style=display:flex><table><caption><p></p></caption></table><hr width=99></div>",
        "<table style=opacity:0;position:absolute><caption style=height:99px>a</caption></table><p>",
        "<table width=200><tr><td width=10% style=color:#0000;background:green height=99>aaaaaaaaa<td></table>",
        "<img width=99 height=9 alt='█ █ █ █ █ █ █' style=position:absolute;font-size:99px><p>",
    ] {
        let mut document = open(&[MOVING, page].concat(), true);
        lay_out(&mut document, 0.0);
        assert_eq!(pixel(record(&mut document, SIDE, SIDE, 1.0).scene), [0, 128, 0, 255], "{page}");
    }
}
