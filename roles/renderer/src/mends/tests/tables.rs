//! The sizes of cells. The expected ones are Chromium's.

use blitz_dom::BaseDocument;

use super::{SIDE, lay_out, open, pixel, record};

/// `W(n)` is content that is n wide, and `WRAP` can be from 20 to 60 wide.
fn page(html: &str) -> String {
    let html = html.replace("WRAP", "W(20)W(20)W(20)");
    let html = html.replace("W(", "<i style=display:inline-block;width:").replace(')', "px></i>");
    format!("<style>table{{border-spacing:0}}td{{padding:0}}</style>{html}")
}

/// The width and the height of each element that has the class `c`.
fn sizes(document: &BaseDocument) -> Vec<[f32; 2]> {
    let cells = document.query_selector_all(".c").unwrap();
    let sizes = cells.iter().map(|&id| document.tree()[id].final_layout().size);
    sizes.map(|size| [size.width, size.height]).collect()
}

fn widths(document: &BaseDocument) -> Vec<f32> {
    sizes(document).into_iter().map(|[width, _]| width).collect()
}

#[test]
fn columns_are_as_wide_as_css_has_them_and_not_in_blitz_alone() {
    let cases: [(&str, &[f32]); 17] = [
        ("<table width=200><td class=c>W(10)<td class=c>W(30)", &[50., 150.]),
        ("<table width=60><td class=c>WRAP<td class=c>W(10)W(10)W(10)", &[40., 20.]),
        ("<table width=200><td class=c width=10>W(50)<td class=c>W(10)", &[50., 150.]),
        ("<table width=10><td class=c width=5>W(50)<td class=c>W(10)", &[50., 10.]),
        ("<table width=200><td class=c>W(9)<td>W(9)<tr><td width=30><td>", &[30.]),
        ("<table width=200><td class=c>W(9)<td>W(9)<tr><td width=90%><td>", &[180.]),
        ("<table width=200><td class=c width=10%>W(50)<td class=c width=90%>", &[50., 150.]),
        ("<table><td class=c width=25%>W(30)<td class=c>W(10)", &[30., 90.]),
        ("<table><td class=c width=100%>W(30)<td class=c>WRAP", &[180., 20.]),
        ("<table width=200><col width=10%><col width=90%><td class=c><td>", &[20.]),
        ("<table width=200><colgroup span=2 width=30></colgroup><td><td class=c><td>", &[30.]),
        ("<table><td colspan=2>W(120)<tr><td class=c>W(10)<td class=c>W(30)", &[30., 90.]),
        ("<table width=200><td rowspan=2 class=c>W(9)<td>W(9)<tr><td width=150>", &[50.]),
        ("<table width=200><td class=c style=max-width:10px>W(90)<td>W(30)", &[50.]),
        ("<table width=200 style=table-layout:fixed><td class=c width=10><td width=30>", &[50.]),
        (
            "<table width=200 style=table-layout:fixed><td colspan=2 width=60><td><tr><td class=c>",
            &[30.],
        ),
        (
            "<table width=200><td>W(10)<td><table width=100%><td class=c>W(10)<td class=c>W(20)",
            &[50., 100.],
        ),
    ];
    for (html, expected) in cases {
        let mut document = open(&page(html), true);
        assert_eq!(widths(&document), expected, "{html}");
        lay_out(&mut document, 0.0);
        assert_eq!(widths(&document), expected, "the second layout of {html}");
        assert_ne!(widths(&open(&page(html), false)), expected, "Blitz needs no mend for {html}");
    }
}

#[test]
fn a_height_is_a_minimum_and_not_in_blitz_alone() {
    for (html, expected) in [
        ("<table><td class=c height=10><td><p>", 100.0),
        ("<table class=c height=10><td><p>", 100.0),
        ("<table class=c style=border-collapse:collapse><td style='border:5px solid'><p>", 110.0),
    ] {
        let height = |is_mended| sizes(&open(&page(html), is_mended))[0][1];
        assert_eq!(height(true), expected, "{html}");
        assert_ne!(height(false), expected, "Blitz needs no mend for {html}");
    }
}

#[test]
fn columns_follow_a_change_of_content_or_of_room() {
    let html = "<div><table width=100%><td class=c>W(10)<td class=c>W(30)";
    let mut document = open(&page(html), true);
    for (selector, width, expected) in
        [("i", "90px", [150., 50.]), ("div", "160px", [120., 40.]), ("td", "100px", [100., 60.])]
    {
        let id = document.query_selector(selector).unwrap().unwrap();
        document.set_style_property(id, "width", width);
        lay_out(&mut document, 0.0);
        assert_eq!(widths(&document), expected, "{selector}");
    }
}

#[test]
fn a_table_does_not_move_the_flex_items_around_it() {
    let html = "<div style=display:flex><div style=flex:auto><table width=100%>\
        <td class=c>W(10)<td class=c>W(30)</table></div><div class=c style=flex:auto>";
    assert_eq!(widths(&open(&page(html), true)), [30., 90., 80.]);
}

#[test]
fn deeply_nested_tables_are_laid_out() {
    let html = "<table width=100%><td width=2><td>".repeat(14) + "<div class=c>WRAP";
    assert_eq!(widths(&open(&page(&html), true)), [172.]);
}

#[test]
fn a_calc_that_is_replaced_is_not_read_again() {
    let mut document = open(&page("<table class=c width=200><td>"), true);
    let table = document.query_selector("table").unwrap().unwrap();
    for (limit, expected) in [("calc(50% + 1px)", 101.), ("calc(25% + 2px)", 52.), ("none", 200.)] {
        document.set_style_property(table, "max-width", limit);
        lay_out(&mut document, 0.0);
        assert_eq!(widths(&document), [expected]);
    }
}

#[test]
fn floats_are_still_cleared_after_the_layouts_that_a_table_takes() {
    let html = "<style>#a::after{content:'';display:table;clear:both}</style>\
        <div id=a><div><p style=float:left></div></div>\
        <p style=position:relative;background:red></p><table><td>a<td>b</table>";
    assert_eq!(pixel(record(&mut open(html, true), SIDE, SIDE, 1.0).scene), [0, 128, 0, 255]);
}
