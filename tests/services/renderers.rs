//! What becomes of tabs when their processes die or hang.

use std::time::Duration;

use engine::{Event, Source};
use nix::sys::signal::Signal;

use crate::support::*;

#[test]
fn a_crash_ends_one_tab_and_three_refuse_its_origin() {
    let (mut browser, server) = (Browser::start(), Server::start());
    let url = server.page("/", "red", "");
    let (tab, bystander) = (browser.open(url.clone()), browser.open(url));
    for crashes in 1..=3 {
        send_signal(browser.renderer(&tab).id.unwrap(), Signal::SIGKILL);
        assert_says(browser.crash(&tab), "the renderer process was killed by SIGKILL");
        tab.reload();
        if crashes < 3 {
            browser.arrival(&tab);
        }
    }
    assert_says(browser.failure(&tab), "crashed 3 times in 30s");
    assert_eq!(browser.repaint(&bystander, 50), RED);
}

#[test]
fn a_renderer_that_stops_is_killed_and_delays_no_other_tab() {
    let mut browser = Browser::with(|config| config.bounds.hang = Duration::from_secs(3));
    let [hung, bystander] = ["red", "blue"].map(|it| browser.open(Source::html(html(it, ""))));
    send_signal(browser.renderer(&hung).id.unwrap(), Signal::SIGSTOP);
    (0..1000).for_each(|x| hung.click(engine::Point { x, y: 0 }));
    assert_eq!(browser.repaint(&bystander, 50), BLUE);
    assert_says(browser.crash(&hung), "hung for 3s");
}

#[test]
fn a_tab_outlives_each_service_and_the_embedder_hears_of_the_restart() {
    let (mut browser, server) = (Browser::start(), Server::start());
    let url = server.page("/", "lime", "text");
    let tab = browser.open(url.clone());
    for (height, role) in (50..).zip(["gpu", "font", "net", "vault", "zygote"]) {
        eventually("it has started", || process_id(&browser.engine, role));
        kill(&browser.engine, role);
        browser.open(url.clone()).close();
        let Event::ServiceRestarted { role: name, exit, .. } = browser.next(None) else { panic!() };
        assert_eq!((name, &*exit.to_string()), (role, "was killed by SIGKILL"));
        assert_eq!(browser.repaint(&tab, height), LIME, "{role}");
    }
}

#[test]
fn a_stopped_service_holds_up_only_the_tabs_that_need_it() {
    let (mut browser, server) = (Browser::start(), Server::start());
    let waiting = browser.open(server.page("/", "red", ""));
    let net = process_id(&browser.engine, "net").unwrap();
    send_signal(net, Signal::SIGSTOP);
    waiting.reload();
    let local = tempfile::NamedTempFile::with_suffix(".html").unwrap();
    std::fs::write(&local, html("blue", "")).unwrap();
    browser.open(Source::File(local.path().into())).close();
    send_signal(net, Signal::SIGCONT);
    browser.arrival(&waiting);
}

#[test]
fn a_hung_service_is_replaced_and_no_other() {
    let (mut browser, server) =
        (Browser::with(|config| config.bounds.hang = Duration::from_secs(2)), Server::start());
    let url = server.serve("/", Reply::ok(""));
    browser.engine.fetch(get(&url)).unwrap();
    let net = process_id(&browser.engine, "net");
    send_signal(process_id(&browser.engine, "vault").unwrap(), Signal::SIGSTOP);
    let Event::ServiceRestarted { role, exit, .. } = browser.next(None) else { panic!() };
    assert_eq!((role, &*exit.to_string()), ("vault", "was killed at its deadline"));
    browser.engine.fetch(get(&url)).unwrap();
    assert_eq!(process_id(&browser.engine, "net"), net);
}
