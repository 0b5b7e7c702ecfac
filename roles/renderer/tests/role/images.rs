//! Images, and the decoders that they go to.

use contracts::{Progress, Report, Size};

use crate::services::Route;
use crate::tab::{BOX, GREEN, RED, WHITE, page};

#[test]
fn an_image_is_laid_out_at_its_natural_size_and_decoded_once() {
    let html = "<body style=margin:0><img src=i style=display:block><img src=i style=width:20px>\
        <div style='height:9px;background:url(i)'></div>";
    let tab = page(html).serve("/i", "image/png", "80 40").settle();
    assert_eq!([(79, 39), (80, 39), (20, 50)].map(|(x, y)| tab.pixel(x, y)), [GREEN, WHITE, WHITE]);
    assert_eq!(
        tab.picture().iter().filter(|&&it| it == GREEN).count(),
        80 * 40 + 20 * 10 + 200 * 9
    );
    assert_eq!((tab.requests().len(), tab.services.state.lock().decoded.len()), (1, 1));
}

#[test]
fn a_decoder_that_refuses_crashes_or_lies_costs_only_its_image() {
    let tab =
        page(format!("{BOX}<img src=data:,junk><img src=data:,crash><img src=data:,lie>")).settle();
    assert!(tab.pixel(9, 9) == RED && !tab.picture().contains(&GREEN));
    assert_eq!(tab.reports.iter().filter(|it| matches!(it, Report::BrokenImage(..))).count(), 3);
}

#[test]
fn an_inline_svg_takes_its_size_colours_and_symbols_from_the_page() {
    let html = "<body style='margin:0;color:blue'><style>.a{stroke:red}</style>\
        <svg style=display:none><symbol id=s><circle r='4'/></symbol></svg>\
        <svg viewBox='0 0 2 1' style=height:30px @click=f><use class=a xlink:href='#s'/></svg>";
    let tab = page(html).settle();
    assert_eq!((tab.pixel(59, 29), tab.pixel(60, 29)), (GREEN, WHITE));
    let [(svg, size)] = &tab.services.state.lock().decoded.clone()[..] else { panic!("not one") };
    assert_eq!(*size, Size::new(60, 30).ok());
    for part in
        [r#"width="60""#, r#"color="rgb(0, 0, 255)""#, r#"stroke="rgb(255, 0, 0)""#, "<circle"]
    {
        assert!(svg.contains(part) && !svg.contains('@'), "{part} in {svg}");
    }
}

#[test]
fn an_svg_with_only_proportions_fills_its_line() {
    let tab =
        page("<div style=width:40px><svg viewBox='0 0 1 1' style=fill:red></svg></div>").settle();
    assert_eq!(tab.picture().iter().filter(|&&it| it == GREEN).count(), 40 * 40);
}

#[test]
fn more_images_than_descriptors_are_decoded_eight_at_a_time() {
    let images: String = (1..=1100).map(|n| format!("<img src='data:,{n} 1' hidden>")).collect();
    let setup = page(images);
    setup.services.state.lock().withheld = Some(Vec::new());
    let mut tab = setup.open();
    let withheld = |state: &crate::services::State| state.withheld.iter().flatten().count();
    tab.services.wait_until(|state| withheld(state) >= 8);
    tab.ping();
    assert_eq!(withheld(&tab.services.state.lock()), 8);
    tab.services.release_decoders();
    tab.settled();
    assert_eq!((tab.services.state.lock().decoded.len(), tab.reports.len()), (1100, 0));
}

#[test]
fn an_image_that_never_comes_holds_no_other_back() {
    let html = format!("<style>#box{{background:url('data:,1 1')}}</style>{BOX}<img src=slow>");
    let mut tab = page(html).route("/slow", Route::Hang).live().open();
    while (tab.painted().progress, tab.pixel(9, 9)) != (Progress::Loading, GREEN) {}
    tab.link.stop().unwrap();
    assert_eq!(tab.painted().progress, Progress::Stopped);
}

#[test]
fn a_flood_of_reports_arrives_whole() {
    let long = "x".repeat(3000);
    let images: String = (0..1000).map(|n| format!("<img src=no:{n}{long} hidden>")).collect();
    let mut tab = page(format!("{BOX}{images}")).with(|it| it.budget = u64::MAX).open();
    tab.settled();
    assert_eq!(tab.reports.len(), 1000);
}

#[test]
fn the_largest_image_fits_in_a_renderer_beside_another() {
    let html = "<body style=margin:0><img src='data:,1 1' hidden><img src=data:,photo>";
    assert_eq!(page(html).settle().pixel(199, 99), GREEN);
}

#[test]
fn an_image_in_content_is_shown_at_its_natural_size() {
    let html =
        "<style>body{margin:0}i::before{content:url(i);display:block;width:5px}</style><i></i>";
    let shown = page(html).serve("/i", "image/png", "30 20").settle();
    assert_eq!(
        [(25, 15), (35, 15), (25, 25)].map(|(x, y)| shown.pixel(x, y)),
        [GREEN, WHITE, WHITE]
    );
}

#[test]
fn a_background_that_is_spaced_too_finely_is_left_out() {
    for (size, colour) in [("10px", GREEN), (".01px", WHITE)] {
        let html = format!("<div style='height:50px;background:url(i) 0 0/{size} space'></div>");
        assert_eq!(page(html).serve("/i", "image/png", "8 8").settle().pixel(12, 12), colour);
    }
}

#[test]
fn one_source_is_chosen_and_its_density_sets_the_size() {
    for (markup, width) in [
        ("<img srcset='no 3x, i 2x'>", 40),
        ("<img src=i srcset='no 2x'>", 80),
        ("<img src=no srcset='no 9w,i 80w , no 99w' sizes='(min-width:999px) 9px, 10vw'>", 20),
        (
            "<picture><source srcset=no type=image/avif><source srcset=no media=print>\
            <source srcset=i media=(max-width:200px)><img src=no></picture>",
            80,
        ),
    ] {
        let tab = page(format!("<body style=margin:0><style>img{{display:block}}</style>{markup}"));
        let tab = tab.serve("/i", "image/png", "80 40").settle();
        assert_eq!(tab.requests(), ["http://home/i"], "{markup}");
        assert_eq!([tab.pixel(width - 1, 0), tab.pixel(width, 0)], [GREEN, WHITE], "{markup}");
    }
}

#[test]
fn scripts_hear_of_each_image_before_the_page_has_loaded_and_cannot_loop() {
    let html = "<img src=i onload='console.log(offsetWidth)'>\
        <img src=data:,junk onerror='console.log(`lost`); failures++; this.src = `data:,junk${failures % 2}`'>\
        <script>let failures = 0; const outside = new Image(); outside.src = 'data:,3 4';\
        onload = () => console.log(outside.naturalHeight)</script>";
    let tab = page(html).with(|it| it.scripts = true).serve("/i", "image/png", "80 40").settle();
    let logged = tab.reported().into_iter().filter(|it| it.starts_with("console"));
    let (lost, rest): (Vec<_>, Vec<_>) = logged.partition(|it| it.ends_with("lost"));
    assert_eq!((lost.len(), &*rest.join(", ")), (8, "console: 80, console: 4"));
}

#[test]
fn an_svg_with_only_proportions_does_not_widen_a_box_that_fits_its_content() {
    let html = "<div style=float:left><p style=width:30px></p><svg viewBox='0 0 1 1'></svg></div>";
    assert_eq!(page(html).settle().picture().iter().filter(|&&it| it == GREEN).count(), 30 * 30);
}
