//! The mends for inline text, shadows and filters. In the test font a glyph is 0.6 em wide.

use anyrender::recording::RenderCommand;
use anyrender::{ImageRenderer, PaintScene, Scene};
use anyrender_vello_cpu::VelloCpuImageRenderer;
use blitz_dom::{BaseDocument, QualName, local_name, ns};
use peniko::kurbo::Affine;

use super::{SIDE, open, pixel};
use crate::mends::hints::QUIRKS;
use crate::mends::{apply_colour_filters, enable_features, lay_out, record};

const GREEN: [u8; 4] = [0, 128, 0, 255];
const CLEAR: [u8; 4] = [0; 4];

const STYLES: &str = "<style>body{font:20px/30px monospace}.large{font:200px/100px monospace}\
    .clamp{display:-webkit-box;-webkit-box-orient:vertical;-webkit-line-clamp:2;overflow:hidden}\
    .cut{white-space:nowrap;overflow:hidden;text-overflow:ellipsis}</style>";

fn page(html: &str, is_mended: bool) -> BaseDocument {
    enable_features();
    open(&[STYLES, html].concat(), is_mended)
}

fn drawing(document: &mut BaseDocument) -> Scene {
    let mut recording = record(document, SIDE, SIDE, 1.0);
    apply_colour_filters(&mut recording);
    recording.scene
}

/// The colour at each place.
fn picture(html: &str) -> impl Fn(usize, usize) -> [u8; 4] + use<> {
    let (scene, mut pixels) = (drawing(&mut page(html, true)), Vec::new());
    VelloCpuImageRenderer::new(SIDE, SIDE)
        .render_to_vec(|it| it.append_scene(scene, Affine::IDENTITY), &mut pixels);
    move |x, y| pixels.as_chunks().0[y * SIDE as usize + x]
}

/// The left and the top of the `<u>`, in whole pixels.
fn place(document: &BaseDocument) -> (f64, f64) {
    let id = document.query_selector("u").unwrap().unwrap();
    let bounds = document.get_client_bounding_rect(id).unwrap();
    (bounds.x.round(), bounds.y.round())
}

fn set_style(document: &mut BaseDocument, selector: &str, css: &str) {
    let id = document.query_selector(selector).unwrap().unwrap();
    document.mutate().set_attribute(id, QualName::new(None, ns!(), local_name!("style")), css);
    lay_out(document, 0.0);
}

#[test]
fn each_mend_works_and_is_still_needed() {
    let pages = [
        "<a style='padding:99px;background:green'>x</a>",
        "<a style='border:60px solid green'>x</a>",
        "<style>a::before{content:'';padding:99px;background:green}</style><a></a>",
        "<a class=large style=background:green><b>&nbsp;</b></a>",
        "<a style='position:relative;left:44px;top:35px;color:green'>█</a>",
        "<div class=large style=background:green><a style=opacity:0>█</a></div>",
        "<div class=clamp style=line-height:20px>a<br>b<br>c<br>d</div><p>",
        "<div class=cut style='width:70px;font:40px/100px monospace;background:green'>████</div>",
        "<div class=large style=background:green><div style='color:#0000;background:red;background-clip:text'>&nbsp;█</div></div>",
        "<a class=large style='background:linear-gradient(green,green);-webkit-background-clip:text;-webkit-text-fill-color:transparent'>█</a>",
        "<div class=large style='color:#0000;text-shadow:0 0 2px green'>█</div>",
        "<div class=large style='-webkit-text-stroke:150px green'>█</div>",
        "<div class=large style='-webkit-text-fill-color:green'>█</div>",
        "<p style='background:red;box-shadow:inset 0 0 0 999px green'>",
        "<p style='background:red;box-shadow:inset 0 0 #0000,inset 60px 0 green'>",
        "<p style='box-shadow:inset 60px 0 green,inset 70px 0 red'>",
        "<p><i style='position:absolute;left:90px;top:90px;padding:9px;border-radius:50%;box-shadow:0 0 0 45px red'></i>",
        "<div style='margin-left:48px;height:99px;border-left:5px solid green;border-radius:4px'></div>",
        "<p style='margin-left:99px;transform:translate3d(-99%,0,1px)'>",
        "<p style='width:30px;transform:scale3d(3,1,3)'>",
        "<div style=visibility:hidden><div><p style=visibility:visible></div></div>",
    ];
    let faults = pages.iter().filter_map(|html| {
        let (mended, mut plain) = (pixel(drawing(&mut page(html, true))), Scene::default());
        blitz_paint::paint_scene(&mut plain, &mut page(html, false), 1.0, SIDE, SIDE, 0, 0);
        match (mended == GREEN, pixel(plain) == GREEN) {
            (true, false) => None,
            (false, _) => Some(format!("{mended:?} in {html}")),
            (true, true) => Some(format!("Blitz needs no mend for {html}")),
        }
    });
    assert_eq!(Vec::from_iter(faults), [""; 0]);
}

#[test]
fn the_edges_of_a_span_take_room_and_do_not_change_where_lines_can_break() {
    for (html, expected) in [
        ("<a>x</a><u>x</u>", (52.0, 0.0)),
        // Spaces collapse across an edge.
        ("x <a> x </a> <u>x</u>", (88.0, 0.0)),
        // The start goes to the next line with its word, and the end takes its word along.
        ("xxxxxxxxxxxxx <a><u>xxx</u></a>", (20.0, 30.0)),
        ("<a>xxxxxxxxxx <u>xxx</u></a>", (0.0, 30.0)),
        ("<a>xxxxxxxxxx </a> <u>xxx</u>", (0.0, 30.0)),
        ("<div style=text-align:right><a><u>x</u> </a></div>", (168.0, 0.0)),
    ] {
        let html = format!("<style>a{{margin:0 9px;border:solid 1px;padding:10px}}</style>{html}");
        assert_eq!(place(&page(&html, true)), expected, "{html}");
    }
}

#[test]
fn a_span_over_two_lines_has_a_side_border_only_at_each_end() {
    let at = picture(
        "<a style='color:#0000;background:blue;border-inline:5px solid green'>xxxxxxxxxx xxxxxxxxxx</a>",
    );
    let blue = [0, 0, 255, 255];
    assert_eq!([at(2, 15), at(123, 15), at(127, 15)], [GREEN, blue, CLEAR]);
    assert_eq!([at(2, 45), at(123, 45), at(127, 45)], [blue, GREEN, CLEAR]);
}

#[test]
fn a_line_that_is_cut_ends_in_an_ellipsis_that_fits() {
    let lefts = |html| {
        let runs = drawing(&mut page(html, true)).commands.into_iter().filter_map(|it| match it {
            RenderCommand::GlyphRun(run) => {
                Some(run.glyphs.iter().map(|it| it.x.round()).collect())
            }
            _ => None,
        });
        runs.collect::<Vec<Vec<f32>>>()
    };
    assert_eq!(lefts("<div class=cut style=width:40px>xxxx</div>"), [vec![0.0, 12.0], vec![24.0]]);
    assert_eq!(lefts("<div class=cut style=width:40px>xxx</div>"), [[0.0, 12.0, 24.0]]);
    let clamped = lefts("<div class=clamp style=width:40px>x<br>x xxx</div>");
    assert_eq!(clamped[1..3], [[0.0], [12.0]]);
}

#[test]
fn a_clamp_counts_the_lines_of_the_blocks_inside_it() {
    let html =
        "<div class=clamp style=padding:5px><div style=margin:9px>a</div>b<br>c</div><u>x</u>";
    assert_eq!(place(&page(html, true)), (0.0, 88.0));
}

#[test]
fn a_mend_ends_with_the_style_that_called_for_it() {
    let mut document = page("<a style=padding:9px>x</a><u>x</u>", true);
    set_style(&mut document, "a", "");
    assert_eq!(place(&document), (12.0, 0.0));

    let mut document = page("<div class=clamp>a<br>b<br>c</div><u>x</u>", true);
    set_style(&mut document, "div", "--bulkhead-line-clamp:none");
    assert_eq!(place(&document), (0.0, 90.0));
}

#[test]
fn layouts_and_drawings_leave_no_nodes_behind() {
    let html = "<style>a,a::after{content:'y';padding:9px;background:red}</style> <a> x </a>";
    let mut document = page(html, true);
    let state = |it: &BaseDocument| (it.tree().len(), it.root_element().outer_html());
    let before = state(&document);
    for _ in 0..3 {
        lay_out(&mut document, 0.0);
        drawing(&mut document);
    }
    assert_eq!(state(&document), before);
    assert!(before.1.contains("<a> x </a>"), "{before:?}");
}

#[test]
fn a_hidden_box_shows_nothing_of_its_own_around_a_visible_child() {
    let at = picture(
        "<div style='visibility:hidden;background:red;border:5px solid'>██<p style=visibility:visible></div>",
    );
    assert_eq!([at(2, 2), at(15, 20), at(150, 50), at(50, 50)], [CLEAR, CLEAR, CLEAR, GREEN]);
}

#[test]
fn a_shadow_fades_with_a_deviation_of_half_its_blur() {
    let at = picture("<p style='height:200px;box-shadow:0 0 20px black'>");
    // One deviation outside the edge, 16% of a blur's weight is still inside.
    assert!(at(110, 100)[3].abs_diff(38) <= 4, "{:?}", at(110, 100));
}

#[test]
fn filters_change_colours_in_order_from_the_inside_out() {
    for (html, expected) in [
        ("<p style=filter:grayscale(1)>", [92, 92, 92, 255]),
        ("<p style='filter:brightness(0) invert(1) blur(1px)'>", [255; 4]),
        ("<div style=filter:brightness(0)><p style=filter:invert(1)></div>", [0, 0, 0, 255]),
        ("<p style='background:linear-gradient(red,red);filter:invert(1)'>", [0, 255, 255, 255]),
        ("<p style='filter:opacity(0)'>", CLEAR),
        ("<div style=filter:invert(1);height:9px></div><p>", GREEN),
    ] {
        assert_eq!(picture(html)(50, 50), expected, "{html}");
    }
}

#[test]
fn a_gradient_repeats_below_a_short_page_unless_in_quirks_mode() {
    let html = "<body style='height:30px;background:linear-gradient(red 50%,green 0)'>";
    let mut document = page(html, true);
    assert_eq!(pixel(drawing(&mut document)), [255, 0, 0, 255]);
    document.remove_user_agent_stylesheet(&QUIRKS);
    assert_eq!(pixel(drawing(&mut document)), GREEN);
}

#[test]
fn absurd_lengths_do_not_spoil_the_rest_of_the_page() {
    for css in [
        "padding:1e30px;border:1e30px solid #0000;border-radius:1e30px",
        "margin:0 -1e30px;background:#0001;font-size:0",
        "text-shadow:1e30px 1e30px 1e30px;-webkit-text-stroke:1e30px #0000",
        "display:block;border-radius:50%;box-shadow:0 0 0 1e30px #0001,inset 0 0 1e30px -1e30px",
        "display:block;transform:scale(0);background:red;background-clip:text;text-shadow:0 0 9px",
    ] {
        let html = format!("<a style='{css}'>x x</a><p style=position:absolute;top:0>");
        assert_eq!(picture(&html)(50, 50), GREEN, "{css}");
    }
}

#[test]
fn the_copies_that_shadows_make_of_text_are_bounded() {
    let shadows = ["1px 1px"; 2000].join(",");
    let html =
        format!("<div style='font:1px/0 monospace;text-shadow:{shadows}'>{}", "x ".repeat(9000));
    let glyphs = drawing(&mut page(&html, true)).commands.into_iter().map(|it| match it {
        RenderCommand::GlyphRun(run) => run.glyphs.len(),
        _ => 0,
    });
    assert!((18_000..5_000_000).contains(&glyphs.sum::<usize>()));
}

#[test]
fn a_span_is_isolated_in_text_that_turns_out_to_run_from_right_to_left() {
    let document =
        super::open("<div dir=auto>א a <span style=unicode-bidi:isolate>b</span></div>", true);
    let block = document.query_selector("div").unwrap().unwrap();
    let lines = document.tree()[block].element_data().unwrap().inline_layout_data.as_ref().unwrap();
    assert_eq!(lines.text, "א a \u{2067}b\u{2069}");
}
