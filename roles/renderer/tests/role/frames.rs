//! Tiles, scrolling and the compositor.

use contracts::{Framing, Input, Point, Size};

use crate::tab::{BOX, GREEN, RED, Tab, WHITE, page};

/// Red for 1000 pixels, and then green for 4000.
const TALL: &str = "<body style=margin:0><div style=height:1000px;background:red></div>\
    <div id=é style=height:4000px;background:green></div>";

fn down(y: i32) -> Point {
    Point { x: 0, y }
}

/// Gives where it ends up, and how many tiles it paints.
fn scroll(tab: &mut Tab, by: i32) -> (i32, usize) {
    tab.services.state.lock().puts = 0;
    tab.input(Input::Scroll(down(by)));
    let y = tab.painted().scroll.y;
    (y, tab.services.state.lock().puts)
}

#[test]
fn a_full_page_spans_many_tiles_from_its_top() {
    let setup = page(TALL).with(|it| (it.framing, it.scroll) = (Framing::FullPage, Some(down(9))));
    let mut tab = setup.open();
    let state = tab.settled();
    assert_eq!((state.height, state.scroll), (5000, down(0)));
    assert_eq!([999, 1000, 2048, 4999].map(|y| tab.pixel(199, y)), [RED, GREEN, GREEN, GREEN]);
}

#[test]
fn scrolling_paints_only_what_comes_into_sight() {
    let mut tab = page(TALL).live().with(|it| it.viewport = Size::new(50, 600).unwrap()).settle();
    assert_eq!(scroll(&mut tab, 100), (100, 0));
    assert_eq!(scroll(&mut tab, 310), (410, 1));
    assert_eq!((tab.pixel(9, 589), tab.pixel(9, 590)), (RED, GREEN));
    assert_eq!(scroll(&mut tab, i32::MAX).0, 4400);
    assert_eq!(scroll(&mut tab, i32::MIN), (0, 3));
    assert_eq!(tab.pixel(9, 599), RED);
}

#[test]
fn a_fixed_box_stays_where_it_is() {
    let fixed = "<div style='position:fixed;top:0;width:20px;height:20px;background:white'></div>";
    let mut tab = page(format!("{TALL}{fixed}")).live().settle();
    for by in [30, 900] {
        scroll(&mut tab, by);
        assert_eq!((tab.pixel(9, 19), tab.pixel(9, 20)), (WHITE, RED));
    }
}

#[test]
fn a_shadow_crosses_from_one_tile_to_the_next() {
    let html = "<body style=margin:0><div style='height:240px;box-shadow:0 0 0 40px red'></div>";
    let tab = page(html).live().with(|it| it.viewport = Size::new(200, 300).unwrap()).settle();
    assert_eq!(tab.pixel(100, 265), RED);
}

#[test]
fn a_page_opens_at_its_fragment_or_where_it_was_left() {
    let at = |scroll| {
        let url = "http://home/#é".parse().unwrap();
        page(TALL).with(|it| (it.url, it.scroll) = (url, scroll)).open().settled().scroll
    };
    assert_eq!((at(None), at(Some(down(7)))), (down(1000), down(7)));
}

#[test]
fn resizing_lays_the_page_out_again() {
    let style = "<style>@media (min-width:2100px){#box{width:100%;background:green}}</style>";
    let mut tab = page(format!("{style}{BOX}")).live().settle();
    tab.input(Input::Resize(Size::new(2100, 60).unwrap()));
    tab.painted();
    assert_eq!((tab.pixel(2099, 49), tab.pixel(2099, 59)), (GREEN, WHITE));
}

#[test]
fn a_new_compositor_is_given_the_whole_frame() {
    let mut tab = page(TALL).live().settle();
    tab.services.state.lock().is_compositor_doomed = true;
    assert_eq!(scroll(&mut tab, 10), (10, 1));
    assert_eq!(tab.pixel(9, 9), RED);
}
