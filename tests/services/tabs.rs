//! Commands in, events out, with every role a real process.

use std::fs;

use engine::{Event, Point, Progress, Report, Source};

use crate::support::*;

const MIDDLE: Point = Point { x: 100, y: 50 };

fn is_gone(id: Option<u32>) -> bool {
    !fs::exists(format!("/proc/{}", id.unwrap())).unwrap()
}

#[test]
fn a_link_and_a_redirect_swap_the_renderer_with_no_crash() {
    let (mut browser, home, other) = (Browser::start(), Server::start(), Server::start());
    let end = other.page("/end", "lime", "");
    home.serve("/hop", Reply::redirect(&end));
    let tab = browser.open(home.page("/", "red", "<a href=hop>on</a>"));
    let before = browser.renderer(&tab);

    tab.click(MIDDLE);
    let (location, frame) = browser.arrival(&tab);
    assert_eq!((location.origin, colour(&frame.picture)), (Some(end.origin()), LIME));
    assert_ne!(browser.renderer(&tab).id, before.id);
    eventually("the old renderer is reaped", || is_gone(before.id).then_some(()));
}

#[test]
fn back_forward_and_reload_bring_back_each_page_and_its_scroll() {
    let (mut browser, server) = (Browser::start(), Server::start());
    let tall = "<div style=height:500px></div><div style=height:900px;background:blue></div>";
    let tab = browser.open(server.page("/first", "red", tall));
    tab.scroll(Point { x: 0, y: 600 });
    assert_eq!(colour(&browser.frame(&tab, |frame| frame.page.scroll.y == 600).picture), BLUE);
    tab.navigate(server.page("/second", "lime", ""));
    browser.arrival(&tab);

    tab.back();
    let (location, frame) = browser.arrival(&tab);
    assert_eq!((location.url.path(), frame.page.scroll.y), ("/first", 600));
    tab.forward();
    assert_eq!(colour(&browser.arrival(&tab).1.picture), LIME);
    server.page("/second", "blue", "");
    tab.reload();
    assert_eq!(colour(&browser.arrival(&tab).1.picture), BLUE);
}

#[test]
fn a_form_posted_to_another_site_carries_its_origin_and_no_strict_cookie() {
    let (mut browser, home, bank) = (Browser::start(), Server::start(), Server::on_another_site());
    for line in ["strict=1; SameSite=Strict", "lax=1; SameSite=Lax"] {
        browser.engine.set_cookie(&zone("user"), &bank.url("/"), line).unwrap();
    }
    let form = format!(
        "<form method=post action={}><input type=hidden name=a value='é b'><button>",
        bank.url("/pay")
    );
    let tab = browser.engine.open_tab(small().zone(zone("user")));
    tab.navigate(
        home.serve(
            "/",
            Reply::ok(html("red", &form)).with("content-type", "text/html;charset=utf-8"),
        ),
    );
    browser.arrival(&tab);

    tab.click(MIDDLE);
    let post = bank.next();
    assert_eq!((post.seen.method.as_str(), &post.upload()[..]), ("POST", &b"a=%C3%A9+b"[..]));
    assert_eq!(post.seen.header("origin"), Some(&*home.url("/").origin().to_string()));
    assert_eq!(post.seen.header("cookie"), None);

    tab.navigate(bank.url("/typed"));
    assert_eq!(bank.next().seen.header("cookie"), Some("strict=1; lax=1"));
}

#[test]
fn stop_cancels_a_navigation_and_paints_a_page_that_is_still_loading() {
    let (mut browser, server) = (Browser::start(), Server::start());
    let tab = browser.engine.open_tab(small());
    tab.navigate(server.url("/never"));
    let held = server.next();
    tab.stop();
    assert_says(browser.failure(&tab), "was stopped");
    server.await_close(held.seen.connection);

    tab.navigate(server.page("/", "lime", "<link rel=stylesheet href=never.css>"));
    let held = server.next();
    browser.commit(&tab);
    tab.stop();
    let frame = browser.frame(&tab, |frame| frame.page.progress == Progress::Stopped);
    assert_eq!(colour(&frame.picture), LIME);
    server.await_close(held.seen.connection);
}

#[test]
fn a_new_window_is_the_embedders_to_open_and_stays_cross_site() {
    let (mut browser, home, bank) = (Browser::start(), Server::start(), Server::on_another_site());
    browser.engine.set_cookie(&zone("user"), &bank.url("/"), "strict=1; SameSite=Strict").unwrap();
    let tab = browser.open(home.page(
        "/",
        "red",
        &format!("<a href={} target=_blank>on</a>", bank.url("/")),
    ));
    tab.click(MIDDLE);
    let link = browser.find(&tab, |event| match event {
        Event::WindowRequested { link, was_clicked: true, .. } => Ok(link),
        other => Err(other.into()),
    });
    assert_eq!((link.url(), bank.connections()), (&bank.url("/"), 0));
    let popup = browser.engine.open_tab(small().zone(zone("user")));
    popup.navigate(link);
    assert_eq!(bank.next().seen.header("cookie"), None);
}

#[test]
fn a_cross_origin_iframe_is_reported_and_never_requested() {
    let (engine, home, other) = (engine(), Server::start(), Server::start());
    let inner = other.page("/", "red", "");
    let url = home.page("/", "lime", &format!("<iframe src={inner} width=300 height=200>"));
    let rendered = engine.render(url, small()).wait().unwrap();
    assert_eq!(rendered.reports, [Report::FrameBlocked(inner.as_str().into())]);
    assert_eq!((colour(&rendered.picture), other.connections()), (LIME, 0));
}

#[test]
fn a_local_page_links_only_to_what_is_beneath_it() {
    let (mut browser, root) = (Browser::start(), tempfile::tempdir().unwrap());
    fs::create_dir(root.path().join("deeper")).unwrap();
    fs::write(root.path().join("top.html"), html("red", "<a href=deeper/page.html>down</a>"))
        .unwrap();
    fs::write(root.path().join("deeper/page.html"), html("lime", "<a href=../top.html>up</a>"))
        .unwrap();
    let tab = browser.open(Source::File(root.path().join("top.html")));
    tab.click(MIDDLE);
    assert_eq!(colour(&browser.arrival(&tab).1.picture), LIME);
    tab.click(MIDDLE);
    assert_says(browser.failure(&tab), "not beneath the page's directory");
    tab.back();
    assert_eq!(colour(&browser.arrival(&tab).1.picture), RED);
}

#[test]
fn a_tab_past_the_cap_is_refused_until_one_closes() {
    let mut browser = Browser::with(|config| config.bounds.renderers = 1);
    let first = browser.open(Source::html(html("red", "")));
    let second = browser.engine.open_tab(small());
    assert_says(browser.failure(&second), "all 1 renderers are in use");
    first.close();
    browser.open(Source::html(html("red", ""))).close();
}

#[test]
fn closing_a_zone_closes_its_tabs_and_ends_their_renderers() {
    let (mut browser, server) = (Browser::start(), Server::start());
    let (tab, bystander) = (
        browser.engine.open_tab(small().zone(zone("work"))),
        browser.open(Source::html(html("blue", ""))),
    );
    tab.navigate(server.page("/", "red", ""));
    browser.arrival(&tab);
    let renderer = browser.renderer(&tab);
    browser.engine.close_zone(&zone("work")).unwrap();
    browser.find(&tab, |event| {
        if let Event::TabClosed { .. } = event { Ok(()) } else { Err(event.into()) }
    });
    eventually("the renderer is reaped", || is_gone(renderer.id).then_some(()));
    assert_eq!(browser.repaint(&bystander, 50), BLUE);
}

#[test]
fn shutting_down_leaves_no_process_and_frees_the_profile() {
    let (server, profile) = (Server::start(), tempfile::tempdir().unwrap());
    let start = || Browser::with(|config| config.profile = Some(profile.path().to_owned()));
    let mut browser = start();
    let tab = browser.open(server.page("/", "red", ""));
    let (processes, unfinished) =
        (browser.engine.processes(), browser.engine.render(server.url("/never"), small()));

    browser.engine.shut_down();
    assert!(processes.len() >= 5 && processes.iter().all(|process| is_gone(process.id)));
    assert_says(unfinished.wait().unwrap_err(), "has shut down");
    assert_says(browser.engine.fetch(get(&server.url("/"))).unwrap_err(), "has shut down");
    let last = Vec::from_iter(&mut browser.events);
    assert!(
        matches!(last[..], [.., Event::TabClosed { tab: id, .. }, Event::ShutDown] if id == tab.id())
    );
    start();
}

#[test]
fn each_frame_of_a_scroll_keeps_its_pixels_while_later_ones_come() {
    let (mut browser, server) = (Browser::start(), Server::start());
    let stripes = "<div style=height:500px;background:lime></div><div style=height:500px;background:blue></div>";
    let tab = browser.open(server.page("/", "red", &stripes.repeat(4)));
    let frames = [1, 2, 3, 4].map(|step| {
        tab.scroll(Point { x: 0, y: 550 });
        browser.frame(&tab, |frame| frame.page.scroll.y == 550 * step)
    });
    assert_eq!(frames.map(|frame| colour(&frame.picture)), [BLUE, LIME, BLUE, LIME]);
}
