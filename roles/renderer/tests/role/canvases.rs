//! What canvases need of the renderer: fonts and frames.

use crate::tab::{Setup, page};

/// A page whose script has the context `c` of a canvas that fills the viewport.
fn drawing(head: &str, script: &str) -> Setup {
    let html = format!(
        "<meta charset=utf-8>{head}<body style=margin:0><canvas width=200 height=100></canvas>
        <script>const c = document.querySelector('canvas').getContext('2d'); {script}</script>"
    );
    page(html).with(|document| document.scripts = true)
}

#[test]
fn a_web_font_has_come_by_the_load_event_if_the_document_or_a_canvas_uses_it() {
    let face = "<style>@font-face{font-family:Own;src:url(own.ttf)}</style>";
    let draw = "onload = () => { c.font = '40px Own'; c.fillText('Wide', 0, 50) }";
    let expected =
        drawing("", "c.font = 'bold 40px monospace'; c.fillText('Wide', 0, 50)").settle();
    for (head, before) in [
        ("<p style=font-family:Own;position:absolute;opacity:0>W</p>", ""),
        ("", "c.font = '9px Own'; c.measureText('W');"),
    ] {
        let tab = drawing(&[face, head].concat(), &[before, draw].concat())
            .serve("/own.ttf", "font/ttf", dejavu::sans_mono::bold())
            .settle();
        assert!(tab.picture() == expected.picture(), "{head}{before}");
    }
}

#[test]
fn a_character_that_no_font_has_is_reported() {
    let reported = drawing("", "c.fillText('a漢', 0, 50)").settle().reported();
    assert_eq!(reported, ["the picture lacks some text, since no font has U+6F22"]);
}

#[test]
fn a_tab_shows_what_a_click_draws_and_clears() {
    let script = "let isDrawn; onclick = () => c[(isDrawn = !isDrawn) ? 'fillRect' : 'clearRect'](0, 0, 200, 100)";
    let mut tab = drawing("", script).live().settle();
    for shade in [0, 255] {
        tab.click(9, 9);
        tab.painted();
        assert_eq!(tab.pixel(50, 50), [shade; 3]);
    }
}
