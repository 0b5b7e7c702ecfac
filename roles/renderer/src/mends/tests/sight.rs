//! The mends pass over what lies below a drawing, and over nothing else.

use super::{SIDE, open, pixel};
use crate::mends::record;

/// Green only if it is mended, since Blitz paints nothing inside a hidden box.
const MENDED: &str = "<div style=visibility:hidden><p style=visibility:visible></p></div>";

#[test]
fn what_comes_into_a_drawing_from_far_away_is_mended() {
    let pages = [
        ("<div style=margin-top:5000px>MENDED</div>", 5000.0),
        ("<div style=height:1px><div style=padding-top:5000px>MENDED</div></div>", 5000.0),
        ("<table><caption style=height:5000px>MENDED</caption><td>x</table>", 0.0),
        ("GAP<div><div style=position:absolute;top:0>MENDED</div></div>", 0.0),
        ("GAP<div><div style=position:fixed;top:0>MENDED</div></div>", 0.0),
        ("GAP<div><div style=position:relative;top:-5000px>MENDED</div></div>", 0.0),
        ("GAP<div style=transform:translateY(-5000px)><div>MENDED</div></div>", 0.0),
    ];
    for (page, y) in pages {
        let html = page.replace("MENDED", MENDED).replace("GAP", "<div style=height:5000px></div>");
        let mut document = open(&html, true);
        document.set_viewport_scroll(blitz_dom::Point { x: 0.0, y });
        assert_eq!(pixel(record(&mut document, SIDE, SIDE, 1.0).scene), [0, 128, 0, 255], "{page}");
    }
}
